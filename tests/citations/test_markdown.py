"""No Markdown structure hides a false quote from `verify`, and code is still not prose."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judgefetch._citations.claims.markdown import prose_lines

A, B = "https://ref.example/a", "https://ref.example/b"
FALSE = "The city says “the bridge was closed for good”"
CLAIM = f"{FALSE} [1]."


@pytest.fixture(autouse=True)
def pages(lab):
    lab.page(A, "The bridge opened to traffic in May.")
    lab.page(B, "The ferry service ended in June.")


@pytest.fixture
def checked(verify):
    """The statuses of the claims in `text`, after a sentence that cites another page."""

    def run(text):
        ran = verify({"answer": f"The ferry has stopped [2].\n\n{text}", "citations": [A, B]})
        return [c["status"] for c in ran.citations if c["url"] != B and c["claim"]]

    return run


@pytest.mark.parametrize("below", ["```\ny = 2\n```", "```py\ny = 2\n```"])
@pytest.mark.parametrize(
    "above",
    [
        "- ```sh\n  ls\n  ```",
        "1. ```sh\nls\n```",
        "> ```\n> ls\n> ```",
        "> - ```\n>   ls",
        "````\n```\n````",
        "~~~\n```\n~~~",
        "```text\n```sh\nls\n```\n```",
        "```text\n- ```sh\n  ls\n  ```\n```",
        "```\n    ```\n```",
        "```markdown\n```\nls\n```\n```",
        "Run this: ```sh\nls\n```",
        "```sh\nls```",
        "```sh\nls",
        "```a\n" * 30,
    ],
)
def test_a_false_quote_between_code_blocks(checked, above, below):
    assert checked(f"{above}\n\n{CLAIM}\n\n{below}") == ["quote_missing"]


@pytest.mark.parametrize(
    "text",
    [
        f"```markdown\n{CLAIM}\n```",
        f"```Markdown\n```\nls\n```\n{CLAIM}\n```\nls\n```\n```",
        f"````md\n```\nx[1]\n```\n{CLAIM}\n````",
        f"```\n{CLAIM}",
        f"```{CLAIM}",
        f"    {CLAIM}",
        f"- a\n\n\t\t\t{CLAIM}",
        f"<div>\n{CLAIM}\n</div>",
        f"<!--\n{CLAIM}",
        f"{'- ' * 40}a\n\n{CLAIM}",
        f"{'> ' * 40}{CLAIM}",
        "".join(f"{'  ' * depth}- a\n" for depth in range(30)) + f"{'  ' * 30}- {CLAIM}",
        f"| a |\n|---|\n| b | {CLAIM} |",
        f"# {CLAIM}",
        f"{CLAIM}\n---",
        f"[Note]: {CLAIM}",
        f"[Note]: so\n{CLAIM}",
        f"a\r```\rls\r```\r{CLAIM}\u2028\0",
    ],
)
def test_no_structure_hides_a_claim(checked, text):
    assert checked(text) == ["quote_missing"]


@pytest.mark.parametrize(
    "text",
    [
        f"- ```\n  {CLAIM}\n  ```",
        f"1. Run:\n\n        ```\n        {CLAIM}\n        ```",
        f"> ~~~\n> {CLAIM}\n> ~~~",
        f"````\n```\n{CLAIM}\n```\n````",
        f"```\r\n{CLAIM}\r\n```\r\n" * 30,
    ],
)
def test_code_is_no_claim(checked, text):
    assert checked(text) == []


@pytest.mark.parametrize(
    ("marker", "definition"),
    [
        ("[ref]", f"\n[ref]:\n{A}"),
        ("[ref]", f"[ref]:\r\n    <{A}>\r\n    'A title'"),
        ("[here][The  Ref]", f'\n[the ref]:\n  {A} "A title"'),
        ("[ref][]", f"\n> [ref]:\n> {A}"),
        ("[ref]", f"\n- [ref]:\n  {A}"),
        ("[^a]", f"\n[^a]:\n    {A} (read in May)"),
        ("[^a]", f"\n[^a]: The city's report\n    {A}"),
        ("[7]", f"\n[7] The city's report\n{A}"),
    ],
)
def test_a_definition_with_its_url_on_the_next_line(checked, marker, definition):
    assert checked(f"{FALSE} {marker}.\n{definition}") == ["quote_missing"]


def test_each_row_of_a_table_stands_alone(checked):
    assert checked("a | b\n--|--\nc | “the ferry service ended” [1] | d\ne | [2]") == [
        "quote_missing"
    ]


def test_a_wrapped_line_may_begin_with_a_year():
    assert [line.text for line in prose_lines("It was\n2020. So")] == ["It was", "2020. So"]


PIECES = [*"\n\n\r\t >-#|=•\0", "\r\n", "- ", "1. ", "# ", "---", "[a]:", A, "word", "> " * 9]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_lines_keep_their_offsets_and_no_word_is_lost(text):
    lines = list(prose_lines(text))
    assert all(text.startswith(line.text, line.start) for line in lines)
    assert sum(line.text.count("word") for line in lines) == text.count("word")

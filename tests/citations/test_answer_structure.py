"""What headings, lists and bibliographies do to an answer's claims, through `verify`."""

import pytest

A, B = "https://ref.example/a", "https://ref.example/b"
FALSE = "The city says “the bridge was closed for good”"
SLANG = "Locals say “we will cross it when we come to it” a lot."


@pytest.fixture(autouse=True)
def pages(lab):
    lab.page(A, "The bridge opened to traffic in May.")
    lab.page(B, "The ferry service ended in June.")


@pytest.fixture
def claims(verify):
    def run(text, field="statement"):
        [result] = verify({"answer": text, "citations": [A, B]}).results
        return [claim[field] for claim in result["claims"]]

    return run


@pytest.mark.parametrize("sources", [f"## Sources\n\n1. [City]({A})", f"References:\n- {A}"])
def test_beside_a_titled_list_of_sources_a_numbered_list_is_prose(verify, sources):
    text = "The port says “the ferry service ended in June” [1].\n\n## Best bridges\n\n"
    ran = verify({"answer": f"{text}1. {FALSE}, [site]({B})\n\n{sources}", "citations": [A]})
    assert [(c["url"], c["status"]) for c in ran.citations] == [
        (A, "quote_missing"),
        (B, "quote_missing"),
    ]


def test_further_reading_leaves_an_untitled_list_of_sources_as_it_is(verify):
    ran = verify(f"{FALSE} [1].\n\n1. {A}\n\n## Further reading\n- {B}")
    assert ran.statuses == ["quote_missing", "fetched"]


@pytest.mark.parametrize("heading", ["## {}", "**{}**", "{}\n====="])
def test_a_bare_link_reaches_back_no_further_than_a_heading(claims, checker, heading):
    history, slang, study = map(heading.format, ["History", "Slang", "Further study"])
    text = f"The bridge opened [1].\n\n{history}\n\nIt met. Cats can fly.\n\n{slang}\n\n{SLANG}"
    verdicts = claims(f"{text}\n\n{study}\n\n- [City archive]({A})", "verdict")
    assert verdicts == ["supported", "uncited", "uncited", "uncited"]


@pytest.mark.parametrize("between", ["", "---\n\n", "### Read more\n\n"])
def test_a_bare_link_cites_the_prose_of_its_own_section(claims, between):
    text = f"{SLANG}\n\n---\n\n## 4. Bridges\n\n{FALSE}.\n\n{between}See {A}"
    assert claims(text) == [SLANG, f"{FALSE}."]
    assert claims(text, "verdict") == ["uncited", "unsupported"]


def test_a_source_under_a_table_cites_its_rows(claims):
    text = f"## Bridges\n\n| Name | Opened |\n|---|---|\n| North | May |\n\nSee {A}"
    assert claims(text) == ["| North | May |"]


def test_a_quotation_keeps_its_citation_when_a_later_section_has_a_bare_link(claims):
    text = f"It is shut [1]. {FALSE}.\n\n## Study\n\n{B}"
    assert claims(text, "verdict") == ["unchecked", "unsupported"]


@pytest.mark.parametrize(
    ("text", "statements"),
    [
        ("**The bridge is unsafe for trucks [1]**", ["**The bridge is unsafe for trucks **"]),
        (
            "- **It is rusty**\n- **It sways**\n\nGo [1].",
            ["**It is rusty**", "**It sways**", "Go."],
        ),
        ("- **团队背景**  \n  大桥五月通车[1]。", ["大桥五月通车。"]),
        ("- **Background**\n  - It opened [1].", ["It opened."]),
        ("1. **Background**\n  - It opened [1].", ["It opened."]),
        ("- **Background**\n\n  It opened [1].", ["It opened."]),
        ("**1. Node.js**\n\nIt opened [1].\n**Next:**\n- Go [1].", ["It opened.", "Go."]),
        ("**The bridge**\nopened in May [1].", ["**The bridge** opened in May."]),
        ("It opened [1]. **Never cross it**", ["It opened.", "**Never cross it**"]),
        ("Steps:\n\n1[2]. Take the ferry.", ["Take the ferry."]),
    ],
)
def test_labels_and_item_numbers_are_no_claims_but_bold_statements_are(claims, text, statements):
    assert claims(text) == statements


@pytest.mark.parametrize(
    "bibliography",
    [
        f"## Sources consulted\n\n- Smith J. Bridges. Nature 2020. {A}\n- City, Report, 2021. {B}",
        f"**Reference list**\n\n- The city's report. {A}",
        "References\n\nSmith J, Lee K. Bridges. Nature. 2020;4:11-19.\n\nLee K. Ferries. Oslo.",
        "References\n\nCity Council. Annual report. Oslo: The Council, 2021.",
        "Smith J, Lee K. Bridges of the north. Nature. 2020 Jan;4(2):11-19.",
    ],
)
def test_a_bibliography_has_no_claims(claims, bibliography):
    assert claims(f"The bridge opened [1].\n\n{bibliography}") == ["The bridge opened."]


def test_prose_after_a_bibliography_is_still_checked(claims):
    text = f"References\n\nLee K. Ferries. Oslo.\n\n{FALSE} ({A}) as of May 3, 2020."
    assert claims(text, "verdict") == ["unsupported"]


@pytest.mark.parametrize(
    "marker", ["[ID:2]", "[id: 2]", "[source_id=2]", "(doc_id=2)", "[chunk 2]"]
)
def test_a_marker_may_name_an_id(claims, marker):
    text = f"The city says “the bridge opened to traffic in May” {marker}."
    assert claims(text, "verdict") == ["unsupported"]
    assert claims(text, "citations") == [[B]]


def test_an_entry_may_be_labelled_with_an_id(claims):
    assert claims(f"{FALSE} [ID:7].\n\n[ID:7] {A}", "citations") == [[A]]

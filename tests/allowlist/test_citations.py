"""URLs as people, models and providers write them."""

from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judgefetch_allowlist.rules.citations import find_urls, given_urls, iter_urls

A = "https://ref.example/a"
B = "https://other.example/b"
PLANET = "https://ref.example/wiki/Mercury_(planet)"

SURROUNDINGS = [
    "@",
    "see @.",
    "(see @).",
    "((@))",
    "@, and",
    "@; and",
    "is it @?!",
    "@...",
    "@… and",
    "@—and",
    "@(see below)",
    "[x](@)",
    '[x](@ "Title")',
    "[x]( @ 'Title' )",
    "[x](<@>)",
    "([x](@))[3][4].",
    "[x](@",
    "![alt](@)",
    "[@](@)",
    "[@]",
    "[1]: @",
    '[1]: <@> "Title"',
    "[^note]: @.",
    "[1]@",
    "@[1]",
    "@[1][2].",
    "@.[^1]",
    "@\\[1\\]",
    "@¹",
    "<@>",
    "<@|a label>",
    "| <@\\|label> |",
    "<@|www.ref.example>",
    "&lt;@&gt;",
    "*@*",
    "**@**'s",
    "**see @.**",
    "_@_",
    "__see @__.",
    "~~@~~",
    "`@`",
    "```\n@\n```",
    "|@|yes|",
    "| x | @ |",
    '<a href="@">x</a>',
    "<A HREF = '@'>x</A>",
    "<a href=@>@</a>",
    "<p>@</p>",
    "@<br>next",
    '{"url": "@"}',
    '"one\\n@\\ntwo"',
    "['@','@']",
    "\\url{@}",
    "“@”",
    "‘@’",
    "«@»",
    "见@，然后",
    "（@）。",
    "「@」",
    "@【4†source】",
    "@\u00a0and",
    "@،",
    "@۔",
    "@॥",
    "@– and",
    "Source:@",
    "Source.@",
    "see@",
]
URLS = [
    A,
    PLANET,
    "https://ref.example",
    "HTTP://Ref.Example./a",
    "https://ref.example:8443/v?id=7&copy=1&reg=2",
    "https://ref.example/html/書籍.html",
    "https://straße.example/",
    "https://ref.example/p#:~:text=a%20type",
    "https://ref.example/wiki/Michelson–Morley",
    "https://ref.example/v?f[a][0]=1&ids=2",
    "https://ref.example/10.1016/S0140-6736(20)30183-5",
    "https://ref.example/10.1002/(SICI)1097(1999)12:3<45::AID-ABC6>3.0.CO;2-X",
    "https://ref.example/10.1890/0012(1997)078[1277:TEOT]2.0.CO;2",
    "https://archive.example/web/2020/https://ref.example/a",
    "https://go.example/?url=https://ref.example/a",
    "https://ref.example@evil.test/",
    "https://user:pw@[::1]:8080/",
    "http://[::1]/",
    "http://[::ffff:169.254.169.254]",
    "http://0x7f.1/",
]


@pytest.mark.parametrize("around", SURROUNDINGS)
def test_a_url_is_found_whatever_surrounds_it(around):
    for url in URLS:
        assert find_urls(around.replace("@", url)) == [url]


@pytest.mark.parametrize(
    ("text", "urls"),
    [
        (f"{B} then {A} and {B}", [B, A]),
        (f"{A}{B}", [A, B]),
        (f"{A},{B};{A}|{B}", [A, B]),
        (f"{A}({B})", [A, B]),
        (f"[{A}]({B})", [A, B]),
        (f"[x]({A})[y]({B})", [A, B]),
        (f"[x]({A}_Inc.)", [f"{A}_Inc."]),
        (f"[x]({A}（一）)", [f"{A}（一）"]),
        (f"[x](<{A} b.pdf>)", [f"{A} b.pdf"]),
        (r"[x](https://ref.example/wiki/Mercury\_\(planet\))", [PLANET]),
        (r"see https://ref.example/wiki/Mercury\_\(planet\).", [PLANET]),
        (r'"https:\/\/ref.example\/a"', [A]),
        (f'<a href="{A}?id=7&amp;p=2&#38;copy=1">', [f"{A}?id=7&p=2&copy=1"]),
        (f"{A}?id=7&copyright;x", [f"{A}?id=7&copyright;x"]),
        (f"watch {A}?v=x1_ now", [f"{A}?v=x1_"]),
        (f"{A}/O'Brien's_book", [f"{A}/O'Brien's_book"]),
        (f"{A}?family=x|y", [f"{A}?family=x|y"]),
        (f"{A}/scan[1].pdf", [f"{A}/scan[1].pdf"]),
        ("访问https://ref.example获取", ["https://ref.example"]),
        (f"{A}.html中的内容", [f"{A}.html"]),
        ("https://abc中文.example/a", ["https://abc中文.example/a"]),
        (f"詳細は{A}を参照。{B}에서 확인", [A, B]),
        (f"详见{A}?id=7了解更多，{B},然后", [f"{A}?id=7", B]),
        (f"{A}/wiki/Xの悲劇 {A}/Python中文", [f"{A}/wiki/Xの悲劇", f"{A}/Python中文"]),
        ("https://ref.example's own, https://ref.example(2020)", ["https://ref.example"]),
        ("https://ref.example,x@evil.test", ["https://ref.example,x@evil.test"]),
        (f'[https://ref.ex...]({A}) <a href="{B}">https://other.example/…</a>', [A, B]),
        ("Www.ref.example/a says", ["https://Www.ref.example/a"]),
        ("see www.ref.example/a.", ["https://www.ref.example/a"]),
        (f"[www.ref.example]({A})", [A]),
        (f"{A}&lt;4::A&gt;3.0.CO;2-X {A}\\<4::A\\>3.0.CO;2-X", [f"{A}<4::A>3.0.CO;2-X"]),
        ("[x](ref.example/a) [y](<//other.example/b>)", [A, B]),
        ('<a href="ref.example/a">x</a> <other.example/b|y>', [A, B]),
        ("[1]: ref.example/a.\n[x](ref.example)", [A, "https://ref.example"]),
        ("[x](README.md) [x](./a.b/c) [x](docs/a.md) f[0](req.body) [a]: Node.js/Deno", []),
        (f"[1]: {A}_Inc.\n[2]: {A}_D.C.\n[3]: {A}.", [f"{A}_Inc.", f"{A}_D.C.", A]),
        ("read file:///etc/passwd.", ["file:///etc/passwd"]),
        ("gopher://127.0.0.1:6379/_x", ["gopher://127.0.0.1:6379/_x"]),
        ("[x](javascript:alert(1))", ["javascript:alert(1)"]),
        ("the data:none, https:// or https://... a@www.ref.example awww.ok ://x", []),
    ],
)
def test_particular_spellings(text, urls):
    assert find_urls(text) == urls


def test_spans_cover_each_mention_as_written():
    text = f"[x]({A}\\_b), {B}. {B}"
    assert [(text[start:end], url) for start, end, url in iter_urls(text)] == [
        (f"{A}\\_b", f"{A}_b"),
        (B, B),
        (B, B),
    ]


PIECES = [
    "https://",
    "www.",
    "a.com",
    "]: ",
    "data:",
    "](",
    'href="',
    "&#0;",
    *"a/()[]<>\\_|?=. \n'\"中\ud800",
]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_spans_never_overlap(text):
    done = 0
    for start, end, url in iter_urls(text):
        assert done <= start < end <= len(text)
        assert url
        done = end


def test_strings_given_beside_the_text():
    assert given_urls([f"[1] {A}", f" {B}_Inc. ", A, "Smith 2020", None]) == [A, f"{B}_Inc."]
    assert given_urls(A) == given_urls(iter([urlsplit(A)])) == given_urls({"url": A}) == [A]
    assert given_urls(None) == []
    assert given_urls(r"https://evil.test\@ref.example") == [r"https://evil.test\@ref.example"]
    assert given_urls([{"url": f"{A} b.pdf"}]) == [f"{A}%20b.pdf"]


def test_providers_shapes_as_dicts():
    quoted = {"cited_text": B, "title": B, "snippet": B, "text": B}
    for citation in [
        {"type": "url_citation", "url": A, **quoted},
        {"type": "url_citation", "url_citation": {"url": A, **quoted}},
        {"type": "search_result_location", "source": A, **quoted},
        {"type": "text", "citations": [{"url": A, **quoted}], **quoted},
        {"citations": [A], "search_results": [{"url": A, **quoted}]},
        SimpleNamespace(url=A, **quoted),
        {"web": None, "retrieved_context": {"uri": A, **quoted}},
        {"groundingChunks": [{"web": {"uri": A}}, {"retrievedContext": quoted}]},
        {"sources": [{"type": "document", "document": {"url": A, **quoted}}], **quoted},
        {"source": "web", "link": A, **quoted},
        [
            {"type": "reasoning"},
            {"type": "web_search_call", "action": {"url": B}},
            {"type": "code_execution_tool_result", "content": [{"url": B}]},
            {"type": "message", "content": [{"type": "output_text", "annotations": [{"url": A}]}]},
        ],
    ]:
        assert given_urls([citation]) == [A]
    for kind in ["file_citation", "char_location", "page_location", "text"]:
        assert given_urls([{"type": kind, **quoted}]) == []
    assert given_urls([{"type": "search_result_location", "source": "doc-7", **quoted}]) == []


def test_providers_shapes_as_sdk_objects():
    anthropic = pytest.importorskip("anthropic.types")
    chat = pytest.importorskip("openai.types.chat.chat_completion_message")
    cited = {"type": "web_search_result_location", "encrypted_index": "x", "cited_text": B}
    span = {"start_index": 0, "end_index": 1, "title": B}
    blocks = [
        anthropic.TextBlock(type="text", text=B),
        anthropic.ServerToolUseBlock(type="server_tool_use", id="1", name="web_search", input={}),
        anthropic.TextBlock(type="text", text=B, citations=[{"url": A, **cited}]),
        chat.Annotation(type="url_citation", url_citation={"url": PLANET, **span}),
    ]
    assert given_urls(blocks) == [A, PLANET]
    with pytest.raises(TypeError, match="this Usage"):
        given_urls([anthropic.Usage(input_tokens=1, output_tokens=1)])


@pytest.mark.parametrize("item", [7, A.encode(), {"title": A}, {"url": 7}, object()])
def test_an_unknown_shape_is_a_type_error(item):
    with pytest.raises(TypeError, match=f"citations= takes .* this {type(item).__name__}"):
        given_urls([item])

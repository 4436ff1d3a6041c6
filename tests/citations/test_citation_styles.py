"""Each way of tying a quotation to its source, through `verify`."""

import json
from pathlib import Path

import pytest

from judgefetch._citations.input.answers import AnswerFile

A, B = "https://ref.example/a", "https://ref.example/b"
FERRY = "“the ferry service ended in June”"
BRIDGE = "“the bridge opened to traffic in May”"


@pytest.fixture(autouse=True)
def pages(lab):
    lab.page(A, "The bridge opened to traffic in May.")
    lab.page(B, "The ferry service ended in June.")


def found(ran):
    return [(citation["source"], citation["status"]) for citation in ran.citations]


@pytest.mark.parametrize(
    "marker",
    [
        *("[1, p. 4]", "[1, pp. 2-3, 9]", "[1 p2]", "[1: page iv]", "[1, §2]", "[1, Table 2]"),
        *("[1, p. 2; 1, ch. 3]", "[1, abstract]", "[Source 1: The city]", "【1，第2页】", "［1］"),
        *("[cite: 1]", "[citation:1]", "[Ref. 1]", "[source: 1]", "[doc1]", "[web:1]", "[S1]"),
        *("[see 1]", "[#1]", "[^1^]", "[1](#note-1)", "(Source 1)", "<sup>[1]</sup>"),
        *("<sup>1</sup>", "¹", f"<{A}|the city>", f"<{A}|www.ref.example>", "[x](ref.example/a)"),
        *("[r].\n\n[r]: ref.example/a", f"[r].\n\n[r]: {A}"),
    ],
)
def test_a_marker_ties_a_quotation_to_one_source(verify, marker):
    text = f"The ferry has stopped [2]. The city says {FERRY}{marker}."
    ran = verify({"answer": text, "citations": [A, B]})
    assert found(ran) == [(B, "fetched"), (A, "quote_missing")]


@pytest.mark.parametrize("marker", ["[cite: 1, 2]", "[1 and 2]", "[Source 1, Source 2]"])
def test_a_marker_of_several_sources(verify, marker):
    ran = verify({"answer": f"[cite_start]It says {FERRY} {marker}.", "citations": [A, B]})
    assert found(ran) == [(A, "fetched"), (B, "quote_found")]
    assert ran.citations[0]["claim"] == f"It says {FERRY}."


def test_other_things_in_brackets_are_no_markers(verify):
    text = "In [1, n], [1.5], [1:2], [1 page], [Table 1], [page 1], [FY2031], m² it rose [2]."
    assert found(verify({"answer": text, "citations": [A, B]})) == [(B, "fetched"), (A, "fetched")]


CHAT_MARKS = [
    "\ue200cite\ue202turn0search0\ue201",
    "\ue200filecite\ue202turn0file1\ue202L3-L9\ue201",
    "citeturn0news12",
    ":contentReference[oaicite:0]{index=0}",
    "【4:0†report.pdf】",
]


@pytest.mark.parametrize("mark", CHAT_MARKS)
def test_a_chat_products_mark_has_no_url(verify, mark):
    ran = verify(f"It opened. {mark} It is long.")
    assert (ran.outcomes, ran.citations[0]["claim"]) == ([("unverifiable", "no_url")], "It opened.")


def annotation(text, words, url):
    start = text.index(words)
    return {
        "type": "url_citation",
        "url": url,
        "start_index": start,
        "end_index": start + len(words),
    }


@pytest.mark.parametrize("mark", [*CHAT_MARKS, "[2]"])
def test_an_annotation_gives_a_mark_its_url(verify, mark):
    text = f"It says {FERRY}. {mark}"
    ran = verify({"answer": text, "annotations": [annotation(text, mark, A)]})
    assert found(ran) == [(A, "quote_missing")]


def rows(intro, one, between, other):
    """The same reply from each provider: `one` cites A, and `other` cites B."""
    text = intro + one + between + other
    cited = [(one, A), (other, B)]
    notes = [annotation(text, *each) for each in cited]
    yield {"answer": text, "annotations": notes}
    yield {"answer": text, "citations": [A, B], "annotations": json.dumps(notes)}
    nested = [{"type": "url_citation", "url_citation": each} for each in notes]
    yield {"response": {"choices": [{"message": {"content": text, "annotations": nested}}]}}
    rest = text.removeprefix(intro)
    later = {"text": rest, "annotations": [annotation(rest, *each) for each in cited]}
    yield {"output": [{"type": "message", "content": [{"text": intro}, later]}]}
    a, b = ({"text": words, "citations": [{"url": url, "cited_text": "x"}]} for words, url in cited)
    yield {"response": {"content": [{"text": intro}, a, {"text": between, "citations": None}, b]}}
    cohere = [
        {"start": text.index(words), "text": words, "sources": [{"document": {"url": url}}]}
        for words, url in cited
    ]
    yield {"response": {"message": {"content": [{"text": text}], "citations": cohere}}}
    chunks = [{"web": None, "retrievedContext": {"uri": A}}, {"web": {"uri": B}}]
    supports = []
    for number, (words, _) in enumerate(cited):
        start = text.encode().index(words.encode())
        segment = {"startIndex": start, "endIndex": start + len(words.encode())}
        supports.append({"segment": segment, "groundingChunkIndices": [number]})
    grounding = {"groundingChunks": chunks, "groundingSupports": supports}
    content = {"parts": [{"text": "Let me think.", "thought": True}, {"text": text}]}
    yield {"response": {"candidates": [{"content": content, "groundingMetadata": grounding}]}}
    yield {"answer": text, "grounding_metadata": grounding}
    yield {"answer": text, **grounding}
    by_text = [
        {"segment": {"text": words, "part_index": 1}, "grounding_chunk_indices": [number]}
        for number, (words, _) in enumerate(cited)
    ]
    yield {"answer": text, "citations": {"grounding_chunks": chunks, "grounding_supports": by_text}}


@pytest.mark.parametrize("between", [". ", ".\r\n\r\n- ", ", and "])
@pytest.mark.parametrize(("quote", "status"), [(FERRY, "quote_missing"), (BRIDGE, "quote_found")])
def test_a_provider_ties_a_span_to_its_source(verify, between, quote, status):
    answers = list(
        rows("桥和渡轮的消息" * 9 + "。\n\n", f"It says {quote}", between, "No boat runs.")
    )
    assert found(verify(*answers)) == [(A, status), (B, "fetched")] * len(answers)


def test_a_quotation_of_a_document_is_not_sought_in_the_next_page(verify):
    document = {"type": "char_location", "cited_text": "x"}
    content = [
        {"text": f"Your file says {BRIDGE}. ", "citations": [document]},
        {"text": "No boat runs.", "citations": [{"url": B}]},
    ]
    outcomes = verify({"answer": content}).outcomes
    assert outcomes == [("unverifiable", "excerpt_only"), ("fetched", None)]


@pytest.mark.parametrize(
    "citation",
    [
        {"web": None, "retrieved_context": {"uri": A, "text": B}},
        {"maps": {"uri": A}},
        {"url": A, "start_index": 0, "end_index": 0},
        {"url": A, "start_index": 900, "end_index": 990},
        {"url": A, "start_index": None, "end_index": "x"},
        {"url": A, "start": 0, "end": 3, "text": "The bridge"},
        "ref.example/a",
    ],
)
def test_a_source_with_no_span_bears_on_the_whole_answer(verify, citation):
    ran = verify({"answer": f"Hello.\n\nIt says {FERRY}.", "citations": [citation]})
    assert found(ran) == [(A, "quote_missing")]


@pytest.mark.parametrize(("size", "count"), [(9, 5_001), (500_000, 21)])
def test_too_many_annotations_are_refused(verify, size, count):
    notes = [{"url": A, "start_index": 0, "end_index": size}] * count
    ran = verify({"answer": "a" * size, "annotations": notes})
    assert (ran.code, "split the answer" in ran.results[0]["error"]) == (2, True)


@pytest.mark.parametrize(("check", "sent"), [("X", "X"), ("#", "%23")])
def test_a_doi_with_angle_brackets_is_requested_whole(verify, lab, check, sent):
    lab.page(f"{A}/12:3%3C45::AID-ABC6%3E3.0.CO;2-{sent}", "The ferry service ended in June.")
    ran = verify(f"It says {FERRY} ({A}/12:3<45::AID-ABC6>3.0.CO;2-{check}).")
    assert ran.statuses == ["quote_found"]


def test_a_huge_character_reference_stops_nothing(verify):
    assert verify(f"&#{'9' * 5000}; It says {FERRY} ({A}).").statuses == ["quote_missing"]


def test_a_rows_subject_and_whether_it_has_an_id(tmp_path):
    given = [{"id": 2, "Subject ID": 7, "subject": "art"}, {"subject": "lee"}, {"user_id": "u"}]
    path = Path(tmp_path, "a.json")
    path.write_text(json.dumps([row | {"answer": "a"} for row in given]))
    read = [(row.id, row.has_id, row.subject) for row in AnswerFile(path, {})]
    assert read == [(2, True, "7"), (2, False, "lee"), (3, False, None)]
    assert list(AnswerFile(path, {"subject": "user_id"}))[2].subject == "u"


FALSE = "“the bridge was closed for good”"


@pytest.mark.parametrize("marker", ["[ID:{}]", "[{}]", "[doc{}]"])
def test_an_answer_that_uses_zero_counts_from_it(verify, marker):
    zero, one = map(marker.format, (0, 1))
    ran = verify({"answer": f"It is open {zero}. It says {BRIDGE} {one}.", "references": [A, B]})
    assert found(ran) == [(A, "fetched"), (B, "quote_missing")]


@pytest.mark.parametrize("marker", ["[0, 1]", "[1,0]", "[0-1]"])
def test_so_does_one_that_has_zero_only_among_several(verify, marker):
    text = f"It says {BRIDGE} {marker}. It says {FERRY} [1]."
    ran = verify({"answer": text, "references": [A, B]})
    assert sorted(found(ran)) == [(A, "quote_found"), (B, "fetched"), (B, "quote_found")]


@pytest.mark.parametrize(
    "zero",
    [
        *("`a[0]`", "sys.argv[0]", "x[0]", "the range [0, 1]", "a probability [0, 1]"),
        *("[0, 1] as the bounds", "noise [0, 5]", "this [2], and noise [0, 1]"),
    ],
)
def test_an_index_does_not_change_the_count(verify, zero):
    ran = verify({"answer": f"Take {zero}. It says {BRIDGE} [1].", "references": [A, B]})
    assert (A, "quote_found") in found(ran)


@pytest.mark.parametrize(
    "claim",
    [
        *(
            "It says {} (Hale, 2031).",
            "It says {} (Hale et al. 2031, p. 4).",
            "Hale (2031) says {}.",
        ),
        *("It says {} [Hale & Wu, 2031].", "It says {} (see Hale 2031a)."),
        *(
            "It says {} [Hale2031].",
            "It says {} [@hale2031bridges, p. 4].",
            "It says {} [HaleWu2031a].",
        ),
        "It says {} \\citep{{hale_2031}}.",
        "Recently Hale and Wu (2031) said {}.",
    ],
)
@pytest.mark.parametrize(
    "entry", ["Hale, R., & Wu, B. (2031a). Bridges.", "R. Hale, Bridges, 2031a."]
)
def test_an_author_and_a_year_cite_their_entry(verify, claim, entry):
    entries = f"Hale, R. (2019). Ferries. {B}\n\n{entry} {A}"
    ran = verify(f"It has stopped ({B}).\n\n{claim.format(FALSE)}\n\nReferences\n\n{entries}")
    assert found(ran) == [(B, "fetched"), (A, "quote_missing")]


@pytest.mark.parametrize("title", ["References\n", ""])
@pytest.mark.parametrize(("one", "other"), [("Hale2031", "wu:1999"), ("HW+31", "Wu99")])
def test_a_key_cites_the_entry_that_has_it(verify, title, one, other):
    entries = f"{title}[{one}] Bridges. {A}\n[{other}] Ferries. {B}"
    ran = verify(f"It says {FERRY} [{one}]. It says {FERRY} [{other}][Lee2020].\n\n{entries}")
    assert ran.statuses == ["quote_missing", "quote_found", "dead"]
    assert len(ran.results[0]["claims"]) == 2


def test_a_key_whose_entry_has_no_url_is_not_invented(verify):
    entries = f"References\n[Hale2031] Bridges. {A}\n[Wu1999] Ferries. Oslo: Fjord Press"
    ran = verify(f"It says {FERRY} [Hale2031, Wu1999].\n\n{entries}")
    assert ran.outcomes == [("unverifiable", "other_page_unread"), ("unverifiable", "no_url")]


def test_a_line_that_only_opens_like_an_entry_is_a_claim(verify):
    assert verify(f"[Day10] It says {FERRY} ({A}).").statuses == ["quote_missing"]


@pytest.mark.parametrize(
    "citation",
    [
        *("[Hale2031]", "[@hale]", "\\cite{bridges}", "[^note]", "[the report][hale]", "[1a]"),
        *("(Hale et al., 2031)", "(Hale & Wu, 2031)", "[Hale, 2031]", "[0, 7]", "[1-30]"),
        *("[Source: Reuters]", "(source: Reuters)", "[Source A]", "(passage 9)", "as known,⁹"),
        *("([the report](report.pdf))", "(ISBN 978-0-306-40615-7)"),
    ],
)
def test_a_citation_that_leads_nowhere_is_reported(verify, citation):
    ran = verify({"answer": f"It is open [1]. It is long {citation}.", "citations": [A]})
    assert ran.outcomes == [("fetched", None), ("unverifiable", "no_url")]
    assert ran.results[0]["outcome"] == "unsure"


def test_so_is_an_author_whom_the_list_lacks(verify):
    entries = f"References\n\nHale, R. (2031). Bridges. {A}"
    ran = verify(f"It is open (Wu 1999; Hale 2031). It is long (Lee, 2020).\n\n{entries}")
    assert [each["source"] for each in ran.citations] == [A, "[Wu 1999]", "[Lee, 2020]"]


@pytest.mark.parametrize("label", ["9", "ref"])
@pytest.mark.parametrize("citations", [[], [A]])
def test_a_link_whose_label_has_no_definition_cites_the_url_in_its_words(verify, label, citations):
    ran = verify({"answer": f"It says {BRIDGE} [{A}][{label}].", "citations": citations})
    assert (found(ran), ran.citations[0]["claim"]) == ([(A, "quote_found")], f"It says {BRIDGE}.")


@pytest.mark.parametrize("ids", [(0, 1), (101, 205)])
def test_ids_that_the_answer_plainly_does_not_use(verify, ids):
    sources = [{"id": id, "url": url} for id, url in zip(ids, (A, B), strict=True)]
    ran = verify({"answer": f"It says {BRIDGE} [1]. It says {FERRY} [2].", "sources": sources})
    assert ran.statuses == ["quote_found"] * 2


@pytest.mark.parametrize("key", ["id", "label"])
def test_a_sources_own_label_outranks_its_position(verify, key):
    sources = [{key: "5", "url": B}, {key: 2, "url": A}, {key: "port", "url": B}]
    text = f"It says {BRIDGE} [2]. It says {FERRY} [5]. One says {FERRY} [port]."
    assert verify({"answer": text, "sources": sources}).statuses == ["quote_found"] * 3


@pytest.mark.parametrize(
    "form",
    [
        f"<think>It says {FALSE} [1]. See {A}/gone.\n```</think>\n{{}}",
        f"It says {FALSE} [1]. See {A}/gone\n</think>\n\n{{}}",
        f"It says {FALSE} [1].</think>{{}}",
        f"[THINK]It says {FALSE} [1].[/THINK]{{}}",
        f"It says {FALSE} [1].[/THINK]{{}}",
        f"◁think▷It says {FALSE} [1].◁/think▷{{}}",
        f"<|channel|>analysis<|message|>It says {FALSE} [1].<|end|>"
        "<|start|>assistant<|channel|>final<|message|>{}",
        f"analysisIt says {FALSE} [1].assistantfinal{{}}",
        f"{{}}\n\n```sh\ncurl {A}/items/YOUR_ITEM_ID\n```",
        f"{{}} Run `curl {A}/gone` now.",
        f"{{}} Send a POST to `{A}/gone`.",
        f"{{}} Use `{A}/{{{{id}}}}`.",
    ],
)
def test_reasoning_and_sample_code_cite_nothing(verify, form):
    ran = verify({"answer": form.format(f"It says {BRIDGE} [1]."), "citations": [A]})
    assert found(ran) == [(A, "quote_found")]


@pytest.mark.parametrize(
    "text",
    [
        "So. <think>It says {} [1].</think>",
        "<think>It says {} [1].",
        "[THINK]It says {} [1].",
        "<|channel|>analysis<|message|>It says {} [1].",
        "It says {} [1]. A model writes </think> when it is done.",
        "It says {} [1]. `So.</think>` ends it.",
        "It says {} [1].\n```\n</think>\n```",
        f"It says {{}} (source: `{A}`).",
    ],
)
def test_neither_hides_a_false_quote(verify, text):
    assert found(
        verify({"answer": f"{text.format(FALSE)}\n\nNo boat runs [2].", "citations": [A, B]})
    )[0] == (A, "quote_missing")


@pytest.mark.parametrize("link", ["[{} (archived copy)]({})", "[{}]({})", '<a href="{1}">{0}</a>'])
@pytest.mark.parametrize("form", ["It says {} ({}).", "It says {} [1].\n\nSources:\n1. {}"])
def test_only_a_links_target_is_cited(verify, link, form):
    gone = f"{A}/gone"
    ran = verify(*(form.format(BRIDGE, link.format(*urls)) for urls in [(gone, A), (A, gone)]))
    assert found(ran) == [(A, "quote_found"), (gone, "dead")]


@pytest.mark.parametrize("field", ["context", "source", "retrieved_contexts"])
@pytest.mark.parametrize(
    "row",
    [
        {"answer": f"It is so. It says {BRIDGE} [1].", "citations": [A]},
        {"answer": f"It says {BRIDGE}.", "citations": [A]},
        {"answer": f"It says {BRIDGE} ({A})."},
        {"answer": f"It says {BRIDGE} [1].\n\n[1] {A}"},
    ],
)
def test_a_web_answers_context_is_not_its_source(verify, row, field):
    ran = verify({**row, field: ["The customer lives up north."]})
    assert (ran.code, found(ran)) == (0, [(A, "quote_found")])

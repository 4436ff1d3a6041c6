"""Answers whose sources are in their own row."""

import json
from pathlib import Path

import pandas
import pytest
from langchain_core.documents import Document
from langchain_core.load import dumpd

import judgefetch.judge
from judgefetch._citations.input.answers import answers_of

SAVED = Path(__file__).parent / "saved_rows"
A, B = "https://ref.example/a", "https://ref.example/b"
TEXTS = ["The bridge opened to traffic in May.", "The ferry service ended in June."]
BRIDGE = "The city says “the bridge opened to traffic in May”"
FERRY = "The port says “the ferry service ended in June”"
FALSE = "The city says “the bridge was closed for good”"
TRUE_THEN_SWAPPED = [f"{BRIDGE} [1]. {FERRY} [2].", f"{FERRY} [1]. {BRIDGE} [2]."]
FOUND_THEN_MISSING = ["quote_found"] * 2 + ["quote_missing"] * 2
FILES = [
    {"source": "docs/bridge.md", "text": TEXTS[0]},
    {"source": "docs/ferry.md", "text": TEXTS[1]},
]


@pytest.fixture(autouse=True)
def no_config(lab):
    yield
    assert lab.requests == []


def checked(answer, chunks, **more):
    [result] = judgefetch.judge.verify([{"answer": answer, "contexts": chunks, **more}])
    assert result.error is None
    return result


def found(*arguments, **more):
    return [(each.source, each.status) for each in checked(*arguments, **more).citations]


def statuses(rows):
    return [each.status for row in judgefetch.judge.verify(rows) for each in row.citations]


@pytest.mark.parametrize(
    "path",
    [
        path
        for tool in ("ragas", "deepeval", "llamaindex", "cohere", "promptfoo")
        for path in sorted(SAVED.glob(f"{tool}*"))
    ],
    ids=lambda path: path.name,
)
def test_rows_are_checked_as_their_library_saved_them(cli, path):
    ran = cli("verify", path, "--json")
    assert (ran.code, ran.statuses) == (1, FOUND_THEN_MISSING)
    assert not any(citation.get("url") for citation in ran.citations)


def test_promptfoos_table_has_an_answer_for_each_prompt(lab):
    path = SAVED / "several-prompts.csv"
    fetcher = lab.fetcher(["other.example"])
    one, two, error = judgefetch.judge.verify(path, fetcher, group_by=["provider", "Description"])
    assert (one.answer, one.outcome) == ("-1 It rose [1].", "passed")
    assert one.groups == {"provider": "echo", "Description": "first"}
    assert two.answer.startswith("- Well.\n")
    assert error.error.endswith("line 3: promptfoo got no answer from echo; run that test again")


@pytest.mark.parametrize(
    ("row", "said"), [(b"a,PASS,1,extra", "4 cells under 3"), (b"caf\xe9,PASS,1", "not UTF-8")]
)
def test_a_bad_row_of_promptfoos_table_is_reported(row, said):
    Path("rows.csv").write_bytes(b"[echo] p,Status,Score\nSo.,PASS,1\n" + row)
    good, bad = judgefetch.judge.verify("rows.csv")
    assert (good.answer, f"line 3: {said}" in bad.error) == ("So.", True)


def test_the_example_needs_no_config(cli):
    ran = cli("verify", SAVED.parents[2] / "examples/ragas.jsonl", "--json")
    assert [result["outcome"] for result in ran.results] == ["passed", "passed", "failed"]


@pytest.mark.parametrize("save", [lambda same: same, dumpd, Document.model_dump])
@pytest.mark.parametrize("names", [("result", "source_documents"), ("answer", "context")])
def test_langchains_documents(names, save):
    documents = [Document(text, metadata={"source": A, "page": 3}) for text in TEXTS]
    chunks = list(map(save, documents))
    rows = [{"query": "?", names[0]: text, names[1]: chunks} for text in TRUE_THEN_SWAPPED]
    assert statuses(rows) == FOUND_THEN_MISSING
    pandas.DataFrame(rows).to_csv("rows.csv")
    assert statuses("rows.csv") == FOUND_THEN_MISSING


def test_azures_citations():
    cited = [
        {"content": text, "title": "News", "url": url, "filepath": None, "chunk_id": "0"}
        for text, url in zip(TEXTS, (A, B), strict=True)
    ]
    texts = [text.replace("[", "[doc") for text in TRUE_THEN_SWAPPED]
    rows = [
        {"choices": [{"message": {"content": t, "context": {"citations": cited}}}]} for t in texts
    ]
    assert statuses(rows) == FOUND_THEN_MISSING


@pytest.mark.parametrize(
    "context",
    [
        f"[1] {TEXTS[0]}\n\n[2] {TEXTS[1]}",
        f"Source 2: {TEXTS[1]}\nSource 1: {TEXTS[0]}",
        {"2": TEXTS[1], "1": TEXTS[0]},
        [{"id": 2, "text": TEXTS[1]}, {"id": 1.0, "text": TEXTS[0]}],
        [{"id": 4711, "text": TEXTS[0]}, {"id": "f3a", "content": TEXTS[1]}],
        [{"id": 0, "text": TEXTS[0]}, {"id": 1, "text": TEXTS[1]}],
        {"data_points": {"text": [f"a.md: {TEXTS[0]}", f"b.md: {TEXTS[1]}"]}},
        json.dumps(TEXTS),
        f"[{TEXTS[0]!r}\n {TEXTS[1]!r}]",
    ],
)
def test_a_number_selects_a_chunk_by_its_label_or_else_its_position(context):
    rows = [{"answer": text, "context": context} for text in TRUE_THEN_SWAPPED]
    assert statuses(rows) == FOUND_THEN_MISSING


@pytest.mark.parametrize(
    "marker",
    [
        *("[ferry.md]", "[docs/ferry.md]", "[Source: ferry.md, p. 2]", "(source: ferry.md)"),
        *("([notice](ferry.md))", "([notice](./docs/ferry.md#june))", "【ferry.md】", "[2]"),
    ],
)
def test_a_name_selects_a_chunk(marker):
    assert found(f"{BRIDGE} {marker}.", FILES) == [("docs/ferry.md", "quote_missing")]


def test_a_chunks_url_is_only_its_label():
    [citation] = checked(f"{FERRY} ({A}).", [{"url": A, "text": TEXTS[1]}]).citations
    assert (citation.source, citation.url, citation.status) == (A, A, "quote_found")


def test_chunks_of_one_file_keep_apart():
    chunks = [{"source": "news.md", "text": text} for text in TEXTS]
    expected = [("news.md", "quote_missing"), ("news.md (2)", "quote_found")]
    assert found(f"{FERRY} [1]. {FERRY} [2].", chunks) == expected


@pytest.mark.parametrize("entry", ["news.md", "The city's news"])
def test_the_answers_own_list_may_name_chunks(entry):
    chunks = [{"source": "news.md", "text": text} for text in [*"abcdef", TEXTS[0]]]
    outcomes = [
        checked(f"{q} [1].\n\nSources:\n[1] {entry}", chunks).outcome for q in (BRIDGE, FALSE)
    ]
    assert outcomes == ["passed", "failed"]


def test_ids_in_a_field_of_their_own():
    ids = ["kb-7", "kb-3"]
    assert found(f"{FERRY} [kb-3].", TEXTS, retrieved_context_ids=ids) == [("kb-3", "quote_found")]
    assert checked(f"{FERRY} [kb-1].", TEXTS, retrieved_context_ids=ids).outcome == "failed"


@pytest.mark.parametrize("cell", ["[7, 3]", "[7 3]", "['7' '3']"])
def test_ids_in_a_cell(cell):
    assert found(f"{FERRY} [3].", TEXTS, retrieved_context_ids=cell) == [("chunk 3", "quote_found")]


def test_with_no_marker_each_claim_is_checked_against_all_chunks(checker):
    result = checked(f"{TEXTS[1]} {TEXTS[0]} Cats can fly.", TEXTS)
    assert [claim.verdict for claim in result.claims] == ["supported", "supported", "undecided"]
    assert checked(f"{FALSE}.", TEXTS).outcome == "failed"


@pytest.mark.parametrize("marker", ["[3]", "[Source 3]", "[tunnel.md]", "([plan](tunnel.md))"])
def test_a_marker_that_selects_no_chunk_fails(marker):
    assert checked(f"A tunnel is planned {marker}.", FILES).outcome == "failed"


@pytest.mark.parametrize(
    ("marker", "chunks"),
    [
        ("[3]", ["A tunnel is planned.[3]"]),
        ("[2]", "\n".join(TEXTS)),
        ("[2]", ",".join(TEXTS)),
        ("[1]", [{"id": 17, "text": TEXTS[0]}, {"id": 40, "text": TEXTS[1]}]),
        ("([plan](tunnel.md))", [{"source": "a.md", "text": "See [the plan](tunnel.md)."}]),
    ],
)
def test_a_marker_that_may_be_honest_does_not(marker, chunks):
    assert checked(f"A tunnel is planned {marker}.", chunks).outcome != "failed"


@pytest.mark.parametrize("marker", ["[Hale2031]", "(Hale et al., 2031)", "[Source: the city]"])
def test_a_citation_that_selects_nothing_leaves_its_claim_with_all_chunks(checker, marker):
    result = checked(f"{TEXTS[0][:-1]} {marker}.", TEXTS)
    assert [claim.verdict for claim in result.claims] == ["supported"]
    assert [each.status for each in result.citations] == ["fetched", "fetched", "unverifiable"]
    assert checked(f"{FALSE} {marker}.", TEXTS).outcome == "failed"


UNRESOLVED = [
    *(" (Smith et al., 2019).", " [Source: made-up.pdf].", " [policy](made-up.md).", " [kb-9]."),
    *(".<sup>7</sup>", " (Source: made-up.pdf, p. 3).", " [made-up.pdf].", " (made-up.pdf, p. 3)."),
    *(" [Smith2019].", " [1] (Smith et al., 2019).", " (Document 7)."),
]


@pytest.mark.parametrize("ending", UNRESOLVED)
def test_an_answer_with_a_citation_that_selects_nothing_is_unsure(checker, ending):
    assert checked(TEXTS[0][:-1] + ending, TEXTS).outcome == "unsure"


@pytest.mark.parametrize("ending", [*UNRESOLVED, " [7]."])
def test_a_citation_that_is_copied_from_a_chunk_is_no_fault(checker, ending):
    text = TEXTS[0][:-1] + ending
    assert checked(text, [text, TEXTS[1]]).outcome == "passed"


@pytest.mark.parametrize(
    ("ending", "other"),
    [
        (" (Smith et al., 2019).", "Smith et al. (2004) studied ferries."),
        (" (Smith et al., 2019).", "A smith made the rails in 2019."),
        (" [7].", "Ferries are slow.[7]"),
        (" (Source: made-up.pdf, p. 3).", {"source": "bridge.pdf", "text": TEXTS[0]}),
    ],
)
def test_a_citation_that_is_only_like_a_chunks_own_is_unsure(checker, ending, other):
    assert checked(TEXTS[0][:-1] + ending, [TEXTS[0], other]).outcome == "unsure"


def test_an_author_whom_a_chunk_cites_is_no_citation():
    answer = "A tunnel is planned (Hale et al., 2031) [1]."
    assert found(answer, ["Hale et al. plan a tunnel."]) == [("chunk 1", "fetched")]


@pytest.mark.parametrize(
    "row",
    [
        {"contexts": [{"url": A, "title": "News", "snippet": "The bridge…"}]},
        {"contexts": [A]},
        {"source": "a-data-set"},
        {"context": {"user": "ann", "tier": "gold"}},
    ],
)
def test_what_is_no_chunk_convicts_no_quote(row):
    [result] = judgefetch.judge.verify([{"answer": f"{BRIDGE}.", **row}])
    assert [claim.verdict for claim in result.claims] == ["uncited"]


@pytest.mark.parametrize(
    "sentence",
    [
        "I could not find any information about {} in the provided documents.",
        "The context does not mention {}.",
        "The context does not mention or define {} but only the cost.",
        "Sorry, I can't find {} in the documents.",
        "I'm unable to find any details on {}.",
        "The provided documents don’t contain information regarding {}.",
        "The documents do not contain {}.",
        "The report never uses the phrase {} [1].",
        "The city does not say {} [1].",
        "There is no mention of {} in the context.",
        "There is nothing in the sources about {}.",
        "None of the retrieved passages mention {}.",
        "The context does not mention {0}, {0} or {0}.",
        "The term {} does not appear in the documents.",
        "{} is not mentioned in the provided context.",
        "My search for {} returned no results.",
    ],
)
def test_words_that_are_said_to_be_absent_are_no_false_quote(checker, sentence):
    answer = sentence.format('"parental leave for contractors"')
    assert checked(answer, TEXTS).outcome == "unsure"


@pytest.mark.parametrize(
    "sentence",
    [
        "The context does not mention tolls, but says {}.",
        "I could not find the date, and the city says {}.",
        'The city does not say "it is open", but {}.',
        'The city does not say "it is open", {} is what it says.',
        "The city does not only say {}.",
        "The city did not hesitate to say {}.",
        "The city does not fail to mention {}.",
        "The city did not say {} until June.",
        "It is not true that the city does not say {}.",
        "I could not find a clearer statement than {}.",
        "I have no information about tolls except {}.",
        "Inspectors did not find {}.",
        "Not surprisingly, {}.",
        "The words {} are not mentioned again.",
        "The city says {}, which is not mentioned in the context.",
    ],
)
def test_a_false_quote_cannot_hide_behind_a_denial_of_something_else(sentence):
    answer = sentence.format('"the bridge was closed for good"')
    assert checked(answer, TEXTS).claims[0].missing_quotes == ["the bridge was closed for good"]


def test_a_table_in_one_of_deepevals_chunks_is_not_cut_at_its_bars():
    row = {
        "answer": "It says “North | opened in May” [1].",
        "retrieval_context": "North | opened in May",
    }
    assert statuses([row]) == ["quote_found"]


@pytest.mark.parametrize("cell", ["['a', 'b', 'cut sho", "['a' 'b' ... 'z']"])
def test_a_list_that_was_cut_short_is_an_error(cell):
    [result] = judgefetch.judge.verify([{"answer": "So [2].", "contexts": cell}])
    assert "cut short" in result.error


GOLD = {"answer": f"{BRIDGE}.", "contexts": TEXTS}


@pytest.mark.parametrize(
    ("gold", "value", "field"),
    [
        *(("answer", f"{BRIDGE}.", name) for name in ("response", "output", "result")),
        *(("answer", "May", name) for name in ("generated_answer", "prediction", "model_output")),
        ("answer", ["May", "in May"], "prediction"),
        ("answer", 2021, "response"),
        ("output", f"{BRIDGE}.", "generated_text"),
    ],
)
def test_a_gold_answer_is_not_checked_in_place_of_the_models(cli, gold, value, field):
    row = {gold: value, field: f"{FALSE}.", "contexts": TEXTS}
    Path("rows.jsonl").write_text(f"{json.dumps(GOLD)}\n{json.dumps(row)}\n")
    ran = cli("verify", "rows.jsonl", "--json")
    assert (ran.code, ran.out) == (2, "")
    assert f"line 2: the fields {gold} and {field} differ" in ran.err
    assert "--answer-field" in ran.err
    [unread] = judgefetch.judge.verify([row])
    assert f"{gold} and {field} differ" in unread.error
    [named] = judgefetch.judge.verify([row], fields={"answer": field})
    assert named.outcome == "failed"


@pytest.mark.parametrize(("said", "is_ambiguous"), [(FALSE, True), (BRIDGE, False)])
def test_nor_in_place_of_a_providers_whole_reply(said, is_ambiguous):
    reply = {"choices": [{"message": {"role": "assistant", "content": f"{said}."}}]}
    [result] = judgefetch.judge.verify([GOLD | {"response": reply}])
    assert ("answer and response differ" in (result.error or "")) == is_ambiguous


@pytest.mark.parametrize(
    "more", [{"response": f" {BRIDGE}.\n"}, {"output": ""}, {"result": "pass"}, {"prediction": 1}]
)
def test_a_field_that_is_no_second_answer(more):
    assert checked(f"{BRIDGE}.", TEXTS, **more).outcome == "passed"


@pytest.mark.parametrize("nothing", [[], "[]", "", [[]]])
@pytest.mark.parametrize("field", ["retrieval_context", "retrieved_chunks", "contexts"])
def test_gold_context_does_not_stand_in_for_an_empty_retrieval(field, nothing):
    row = {"actual_output": f"{BRIDGE}.", field: nothing, "context": TEXTS}
    [result] = judgefetch.judge.verify([row])
    assert (result.outcome, result.citations) == ("unsure", [])
    [answer] = answers_of([("row 1", row)], {})
    assert answer.protected == tuple(TEXTS)


def test_an_empty_cell_is_an_empty_retrieval_too():
    Path("rows.csv").write_text(f"actual_output,retrieval_context,context\n{BRIDGE}.,,{TEXTS[0]}\n")
    assert statuses("rows.csv") == []
    [named] = judgefetch.judge.verify("rows.csv", fields={"source": "context"})
    assert named.outcome == "passed"


@pytest.mark.parametrize("field", ["documents", "contexts"])
@pytest.mark.parametrize("save", [list, json.dumps, repr])
def test_chromas_chunks_for_one_query(field, save):
    rows = [{"answer": answer, field: save([TEXTS])} for answer in TRUE_THEN_SWAPPED]
    assert statuses(rows) == FOUND_THEN_MISSING


@pytest.mark.parametrize("chunk", [[TEXTS[0], 0.3], ["Bridges", TEXTS[0]], ["Bridges", TEXTS]])
def test_a_lone_chunk_with_its_score_or_title_is_one(chunk):
    cited = found(f"{BRIDGE} [1]. So [2].", [chunk])
    assert [status for _, status in cited] == ["quote_found", "dead"]


KEYED = [{"id": "kb-7", "text": TEXTS[0]}, {"id": "kb-8", "text": TEXTS[1]}]


@pytest.mark.parametrize(
    "pointer",
    [
        *({"source_id": 1}, {"source_id": 0}, {"id": 2}, {"id": "kb-7"}, {"chunk_id": "kb-7"}),
        {"source": "kb-7"},
    ],
)
def test_a_structured_citations_quote_is_checked(pointer):
    for quote, faults in [(TEXTS[0], []), ("The bridge was closed for good.", ["quote_missing"])]:
        result = checked("The bridge opened.", KEYED, citations=[{**pointer, "quote": quote}])
        assert (result.faults, len(result.claims)) == (faults, 1)
        assert any(citation.quotes == [quote] for citation in result.citations)


@pytest.mark.parametrize(
    ("citation", "outcome", "unread"),
    [
        ("kb-7", "passed", []),
        ("kb-99", "failed", [("[kb-99]", "dead")]),
        ({"id": "kb-99"}, "failed", [("[kb-99]", "dead")]),
        ({"source_id": 9, "quote": TEXTS[0]}, "failed", [("[9]", "dead")]),
        ("made-up.pdf", "unsure", [("[made-up.pdf]", "unverifiable")]),
        ({"title": "Bridges", "quote": "It fell down."}, "unsure", [("[Bridges]", "unverifiable")]),
    ],
)
def test_a_citation_of_no_chunk_is_reported(citation, outcome, unread):
    result = checked("The bridge opened.", KEYED, citations=[citation])
    others = [(each.source, each.status) for each in result.citations if each.status != "fetched"]
    assert (result.outcome, others) == (outcome, unread)


def test_gold_answers_are_no_citations():
    assert checked("So.", KEYED, references=["In May", "2021", "42"]).outcome == "passed"


@pytest.mark.parametrize(
    "marker",
    [
        *(f" [{word} 2]" for word in ("Context", "Chunk", "Passage", "Excerpt", "Document")),
        *(" [Source 2]", " [Snippet 2]", " [context_2]", " (Context 2)", " [Search result 2]"),
        *(" <sup>2</sup>", " in 2021<sup>2</sup>", " today<sup>2</sup>", " today²"),
        *(" about it<sup>2</sup>", " of 40%<sup>2</sup>", " (twice)<sup>2</sup>"),
    ],
)
def test_other_spellings_of_a_number_select_its_chunk(marker):
    assert found(f"{BRIDGE}{marker}.", TEXTS) == [("chunk 2", "quote_missing")]


@pytest.mark.parametrize(
    "power",
    [
        *("40 m<sup>2</sup>", "40km<sup>2</sup>", "40 m²", "9 metres<sup>2</sup>", "5 in²"),
        *("10<sup>2</sup>", "(a + b)<sup>2</sup>", "R<sup>2</sup>", "heavy <sup>2</sup>H"),
        *("10⁻²", "mass/height²", "chi²", "its span<sup>2</sup>"),
    ],
)
def test_a_power_is_no_marker(power):
    result = checked(f"{BRIDGE} of {power}.", [*TEXTS, "Load grows with span<sup>2</sup>."])
    assert (result.outcome, result.claims[0].statement) == ("passed", f"{BRIDGE} of {power}.")


@pytest.mark.parametrize(
    ("entry", "outcome"),
    [
        ('[1] "The bridge was closed for good after the collapse."', "failed"),
        ('[1] "The bridge was closed for good in 2021."', "failed"),
        ('[1] The city says "Bridge shut for good"', "failed"),
        ('1. news.md: "…was closed for good"', "failed"),
        ('[1] news.md\n- news.md: "The bridge was closed for good."', "failed"),
        ('[1] "The bridge was closed for good"', "unsure"),
        ('[1] "The bridge was closed for good." Daily News', "unsure"),
        ('[1] "The ferry service ended in June 2021."', "passed"),
        ('[1] "The Bridge Was Closed for Good."', "passed"),
        ('[1] "A short history of the bridge"', "passed"),
        ('[1] "Why the ferry was stopped."', "passed"),
    ],
)
def test_a_quote_in_the_list_of_sources_is_checked_and_a_title_is_not(checker, entry, outcome):
    text = f"{TEXTS[0]} The ferry service ended in June 2021."
    chunks = [{"source": "news.md", "title": "Why the ferry was stopped", "text": text}]
    assert checked(f"{TEXTS[0][:-1]} [1].\n\nSources:\n{entry}", chunks).outcome == outcome

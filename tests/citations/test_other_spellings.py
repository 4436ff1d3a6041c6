"""Less usual spellings of a citation, none of which may be dropped or tied to another source."""

import pytest
from inspect_ai.model import ChatMessageAssistant, ContentText, ModelOutput, UrlCitation

A, B, GONE = "https://ref.example/a", "https://ref.example/b", "https://ref.example/gone"
TEXTS = ["The bridge opened to traffic in May.", "The ferry service ended in June."]
BRIDGE = "The city says “the bridge opened to traffic in May”"
FERRY = "The port says “the ferry service ended in June”"


@pytest.fixture(autouse=True)
def pages(lab):
    lab.page(A, TEXTS[0])
    lab.page(B, TEXTS[1])
    lab.page(GONE, status=404)


def faults(ran):
    return [result["faults"][:1] for result in ran.results]


def test_an_author_cites_the_entry(verify):
    styles = {
        "(R. Hale, 2031)": "Hale, R. (2031). Bridges.",
        "(as cited in *Hale*, 2031)": "Hale, R. (2031). Bridges.",
        "(Hale, n.d.)": "Hale, R. (n.d.). Bridges.",
        "(Hale 4)": 'Hale, Ruth. "Bridges." 2031.',
        "(WHO, 2031)": "World Health Organization. (2031). Bridges.",
        "(NHS, 2031)": "Health Service (NHS). (2031). Bridges.",
        "(Department of Transport, 2031)": "Department of Transport. (2031). Bridges.",
        "(Python 3)": "Python Software Foundation. (2031). Bridges.",
    }
    answers = [
        f"It stopped ({B}).\n\n{FERRY} {marker}.\n\n## References\n{entry} {A}"
        for marker, entry in styles.items()
    ]
    assert faults(verify(*answers)) == [["quote_missing"]] * 7 + [[]]


def test_a_sources_own_number_outranks_its_position(verify):
    labels = [("label", "[2]", "[1]"), ("label", "Source 2", "Source 1")]
    labels += [(name, 2, 1) for name in ("number", "ref", "index")]
    answer = f"{BRIDGE} [2]. {FERRY} [1]."
    rows = [
        {"answer": answer, "sources": [{name: two, "url": A}, {name: one, "url": B}]}
        for name, two, one in labels
    ]
    assert verify(*rows).statuses == ["quote_found"] * 10


def test_a_file_selects_its_chunk(verify):
    chunks = [{"source": "bridge.md", "text": TEXTS[0]}, {"source": "ferry.md", "text": TEXTS[1]}]
    markers = ["(source: `bridge.md`)", "[`bridge.md`]", '[notice](bridge.md "The bridge")']
    rows = [{"answer": f"{FERRY} {marker}.", "context": chunks} for marker in markers]
    assert verify(*rows).statuses == ["quote_missing"] * 3


def test_printed_arrays_are_lists(verify):
    cells = [f"array({TEXTS}, dtype=object)", '{"' + '","'.join(TEXTS) + '"}']
    rows = [{"answer": f"{FERRY} [2].", "contexts": cell} for cell in cells]
    assert verify(*rows).statuses == ["quote_found"] * 2


def test_commands_and_a_links_words_cite_nothing(verify):
    ran = verify(
        f"{BRIDGE} ({A}).\n\nRun:\n\n    curl -X POST {GONE}",
        f"{BRIDGE} ({A}).\n\nRun <code>http GET {GONE}</code>",
        {"answer": f"{BRIDGE} [1].", "citations": [f"[{GONE}]({A})"]},
    )
    assert ran.statuses == ["quote_found"] * 3


def test_a_search_result_of_the_request_is_a_chunk(verify):
    content = [{"type": "text", "text": text} for text in TEXTS]
    result = {"type": "search_result", "source": GONE, "title": "Notice", "content": content}
    citation = {
        "type": "search_result_location",
        "source": GONE,
        "cited_text": "".join(TEXTS),
        "search_result_index": 0,
    }
    rows = [
        {
            "messages": [{"role": "user", "content": [result]}],
            "answer": [{"type": "text", "text": text, "citations": [citation]}],
        }
        for text in (FERRY, "It says “the bridge was closed for good”")
    ]
    assert verify(*rows).statuses == ["quote_found", "quote_missing"]


def test_no_providers_citation_is_dropped(verify):
    said = {"type": "text", "text": FERRY}
    recited = {"citationSources": [{"endIndex": 40, "uri": A}]}
    ran = verify(
        {"answer": [said, {"type": "tool_reference", "url": A}]},
        {"candidates": [{"content": {"parts": [said]}, "citationMetadata": recited}]},
        {"answer": [said, {"type": "reference", "reference_ids": [1]}]},
        {"answer": FERRY, "citations": [{"type": "memory_citation", "id": "m1", "title": "Note"}]},
    )
    unknown = ("unverifiable", "unknown_citation")
    assert ran.outcomes == [("quote_missing", None)] * 2 + [unknown] * 2


def test_chunks_are_found_where_harnesses_keep_them(verify):
    answer = f"{FERRY} [1]."
    results = {"retrievalResults": [{"content": {"text": text}} for text in TEXTS]}
    turn = {"output": {"text": answer, "retrievedPassages": results}}
    rows = [
        {"conversationTurns": [turn]},
        {"answer": answer, **results},
        {"outputs": {"answer": answer, "documents": TEXTS}},
        {"response": answer, "retrieved_context": [{"content": text} for text in TEXTS]},
        {"output": answer, "docs": [{"text": text} for text in TEXTS]},
    ]
    assert verify(*rows).statuses == ["quote_missing"] * 5


def test_inspects_whole_output_keeps_its_citations(verify):
    said = ContentText(text=FERRY, citations=[UrlCitation(url=A, cited_text=(0, len(FERRY)))])
    output = ModelOutput.from_message(ChatMessageAssistant(content=[said]))
    assert verify({"output": output.model_dump(mode="json")}).statuses == ["quote_missing"]

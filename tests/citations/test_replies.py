"""Providers' whole replies, made with their own types."""

import json
from pathlib import Path

import botocore.session
import pytest
from anthropic.types import Message
from botocore.validate import ParamValidator
from inspect_ai.model import ContentText, UrlCitation
from openai.types.responses import ResponseOutputMessage, ResponseReasoningItem
from openai.types.responses.response_output_item import McpCall

SAVED = Path(__file__).parent / "saved_rows"
A, B, GONE = "https://ref.example/a", "https://ref.example/b", "https://ref.example/gone"
TEXTS = ["The bridge opened to traffic in May.", "The ferry service ended in June."]
BRIDGE = "The city says “the bridge opened to traffic in May”. "
FERRY = "The port says “the ferry service ended in June”. "
both_orders = pytest.mark.parametrize(
    ("sayings", "status"), [([BRIDGE, FERRY], "quote_found"), ([FERRY, BRIDGE], "quote_missing")]
)


@pytest.fixture(autouse=True)
def pages(lab):
    lab.page(A, TEXTS[0])
    lab.page(B, TEXTS[1])


def found(ran):
    return [(citation["source"], citation["status"]) for citation in ran.citations]


@pytest.mark.parametrize("name", ["gemini-interactions.jsonl", "perplexity-agent.jsonl"])
def test_saved_replies(verify, name):
    rows = map(json.loads, (SAVED / name).read_text(encoding="utf-8").splitlines())
    statuses = ["quote_found", "quote_missing"]
    assert found(verify(*rows)) == [(url, status) for status in statuses for url in (A, B)]


def anthropic(*content):
    usage = {"input_tokens": 1, "output_tokens": 1}
    fields = {"id": "m", "model": "m", "role": "assistant", "type": "message", "usage": usage}
    return Message(content=content, **fields).model_dump(mode="json")


def citing(sayings):
    place = {"type": "char_location", "start_char_index": 0, "end_char_index": 30}
    return [
        {
            "type": "text",
            "text": saying,
            "citations": [{**place, "document_index": n, "cited_text": TEXTS[n]}],
        }
        for n, saying in enumerate(sayings)
    ]


def document(text, title=None):
    source = {"type": "text", "media_type": "text/plain", "data": text}
    return {"type": "document", "source": source, "title": title}


def fetched(url, text):
    result = {"type": "web_fetch_result", "url": url, "content": document(text)}
    return {"type": "web_fetch_tool_result", "tool_use_id": "t", "content": result}


@both_orders
def test_anthropic_cites_the_documents_that_it_fetched(verify, sayings, status):
    reply = anthropic(fetched(A, TEXTS[0]), fetched(B, TEXTS[1]), *citing(sayings))
    assert found(verify({"response": reply}, reply)) == [(A, status), (B, status)] * 2


@both_orders
def test_anthropic_cites_the_documents_of_the_request(verify, sayings, status):
    content = [document(TEXTS[0], "Bridge"), document(TEXTS[1], "Ferry")]
    row = {
        "messages": [{"role": "user", "content": content}],
        "response": anthropic(*citing(sayings)),
    }
    assert found(verify(row)) == [("Bridge", status), ("Ferry", status)]


def test_a_cited_passage_vouches_for_a_quote_but_cannot_convict_one(verify):
    ran = verify({"response": anthropic(*citing([BRIDGE, BRIDGE]))})
    assert ran.outcomes == [("quote_found", None), ("unverifiable", "excerpt_only")]


def bedrock(service, operation, reply):
    model = botocore.session.get_session().get_service_model(service)
    report = ParamValidator().validate(reply, model.operation_model(operation).output_shape)
    assert not report.has_errors(), report.generate_report()
    return reply


@both_orders
def test_bedrocks_retrieve_and_generate(verify, lab, sayings, status):
    text = "".join(sayings)
    places = [
        {"type": "S3", "s3Location": {"uri": "s3://docs/bridge.pdf"}},
        {"type": "WEB", "webLocation": {"url": B}},
    ]
    citations = []
    for saying, chunk, place in zip(sayings, TEXTS, places, strict=True):
        start = text.index(saying)
        part = {"text": saying, "span": {"start": start, "end": start + len(saying) - 1}}
        citation = {"generatedResponsePart": {"textResponsePart": part}}
        citation["retrievedReferences"] = [{"content": {"text": chunk}, "location": place}]
        citations.append(citation)
    reply = {"sessionId": "s1", "output": {"text": text}, "citations": citations}
    bedrock("bedrock-agent-runtime", "RetrieveAndGenerate", reply)
    expected = [("s3://docs/bridge.pdf", status), (B, status)]
    assert (found(verify(reply, {"response": reply})), lab.requests) == (expected * 2, [])


def test_bedrocks_converse(verify):
    place = {"documentChar": {"documentIndex": 0, "start": 0, "end": 9}}
    citation = {"title": "Bridge", "sourceContent": [{"text": TEXTS[0]}], "location": place}
    content = [
        {"reasoningContent": {"reasoningText": {"text": f"See {GONE}"}}},
        {"citationsContent": {"content": [{"text": BRIDGE}], "citations": [citation]}},
        {"text": "That is all there is."},
    ]
    reply = {"output": {"message": {"role": "assistant", "content": content}}}
    reply |= {"stopReason": "end_turn", "metrics": {"latencyMs": 1}}
    reply["usage"] = {"inputTokens": 1, "outputTokens": 1, "totalTokens": 2}
    ran = verify(bedrock("bedrock-runtime", "Converse", reply))
    assert found(ran) == [("Bridge", "quote_found")]


@both_orders
def test_inspect_ties_a_citation_to_its_range(verify, sayings, status):
    text = "".join(sayings)
    ranges = [(0, len(sayings[0])), (len(sayings[0]), len(text))]
    cited = [
        UrlCitation(url=url, cited_text=each) for url, each in zip((A, B), ranges, strict=True)
    ]
    block = ContentText(text=text, citations=cited).model_dump(mode="json")
    assert found(verify({"answer": [block]})) == [(A, status), (B, status)]


def test_reasoning_and_a_tools_output_are_not_the_answer(verify):
    thought = {"type": "reasoning_text", "text": f"Perhaps {GONE}. "}
    said = {"type": "output_text", "text": f"{BRIDGE}({A})", "annotations": []}
    output = [
        ResponseReasoningItem(id="r", type="reasoning", summary=[], content=[thought]),
        McpCall(id="c", type="mcp_call", name="n", server_label="s", arguments="", output=GONE),
        ResponseOutputMessage(
            id="m", type="message", role="assistant", status="completed", content=[said]
        ),
    ]
    ran = verify({"output": [item.model_dump(mode="json") for item in output]})
    assert found(ran) == [(A, "quote_found")]


@pytest.mark.parametrize("text", [f"{BRIDGE}({A})", "It opened [1].", "It opened."])
def test_a_citation_in_an_unknown_shape_is_reported(verify, text):
    ran = verify({"answer": [{"text": text, "citations": [{"type": "new_kind", "where": 3}]}]})
    assert ("unverifiable", "unknown_citation") in ran.outcomes
    assert ran.results[0]["outcome"] == "unsure"


@pytest.mark.parametrize("name", ["cohere-v1.jsonl", "gemini-interactions.jsonl"])
def test_a_file_of_one_reply_is_one_row(cli, write, name):
    write([])
    line = (SAVED / name).read_text(encoding="utf-8").splitlines()[0]
    Path("reply.json").write_text(json.dumps(json.loads(line), indent=1))
    assert cli("verify", "reply.json", "--json").statuses == ["quote_found"] * 2

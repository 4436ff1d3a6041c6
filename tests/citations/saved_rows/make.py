"""Writes the files in this folder, each with its own library's types and serialiser.

These libraries are too large for the development pins. In an environment of its own:

    pip install ragas "langchain-community<0.4" deepeval llama-index-core
    pip install cohere google-genai perplexityai
    python tests/citations/saved_rows/make.py

Each file has two rows. The first quotes both sources truly, and the second swaps the quotes.
"""

import json
import os
from pathlib import Path

os.environ.update(DEEPEVAL_TELEMETRY_OPT_OUT="1", RAGAS_DO_NOT_TRACK="true")

HERE = Path(__file__).parent
QUESTION = "How do I cross the river?"
TEXTS = ["The bridge opened to traffic in May.", "The ferry service ended in June."]
FILES = ["bridge.md", "ferry.md"]
URLS = ["https://ref.example/a", "https://ref.example/b"]
SAYINGS = [
    "The city says “the bridge opened to traffic in May”",
    "The port says “the ferry service ended in June”",
]
ORDERS = [SAYINGS, SAYINGS[::-1]]
MARKED = [f"{one} [1]. {other} [2]." for one, other in ORDERS]


def write(name, lines):
    Path(HERE, name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def places(sayings):
    """Return the text, and the start and end of each saying in it."""
    text = f"过河的办法。{sayings[0]}. {sayings[1]}."
    return text, [(text.index(each), text.index(each) + len(each)) for each in sayings]


def ragas():
    from ragas import EvaluationDataset, SingleTurnSample

    samples = [
        SingleTurnSample(user_input=QUESTION, response=text, retrieved_contexts=TEXTS)
        for text in MARKED
    ]
    dataset = EvaluationDataset(samples)
    dataset.to_jsonl(HERE / "ragas.jsonl")
    dataset.to_csv(HERE / "ragas.csv")
    dataset.to_hf_dataset().to_pandas().to_csv(HERE / "ragas-arrays.csv", index=False)


def deepeval():
    from deepeval.dataset import EvaluationDataset, Golden
    from deepeval.test_case import RetrievedContextData

    chunks = [TEXTS[0], RetrievedContextData(context=TEXTS[1], source=FILES[1])]
    goldens = [
        Golden(input=QUESTION, actual_output=text, retrieval_context=chunks, context=["Ideal."])
        for text in MARKED
    ]
    for kind in ("json", "jsonl", "csv"):
        EvaluationDataset(goldens).save_as(kind, str(HERE), "deepeval")


def llama_index():
    from llama_index.core.base.response.schema import Response
    from llama_index.core.evaluation import EvaluationResult
    from llama_index.core.schema import NodeWithScore, TextNode
    from pydantic import TypeAdapter

    nodes = [
        NodeWithScore(
            node=TextNode(id_=f"{n:032x}", text=f"Source {n}:\n{text}", metadata={"file_name": f}),
            score=0.5,
        )
        for n, (text, f) in enumerate(zip(TEXTS, FILES, strict=True), 1)
    ]
    responses = [Response(text, nodes) for text in MARKED]
    write("llamaindex.jsonl", [TypeAdapter(Response).dump_json(r).decode() for r in responses])
    results = [EvaluationResult(query=QUESTION, contexts=TEXTS, response=text) for text in MARKED]
    write("llamaindex-evaluation.jsonl", [result.model_dump_json() for result in results])


def cohere():
    import cohere

    documents = [{"id": f"doc_{n}", "title": FILES[n], "snippet": TEXTS[n]} for n in (0, 1)]
    first, second = [], []
    for text, spans in map(places, ORDERS):
        marks = [{"start": a, "end": b, "text": text[a:b]} for a, b in spans]
        citations = [cohere.ChatCitation(**marks[n], document_ids=[f"doc_{n}"]) for n in (0, 1)]
        reply = cohere.NonStreamedChatResponse(text=text, citations=citations, documents=documents)
        first.append(reply.json())
        sources = [cohere.DocumentSource(id=each["id"], document=each) for each in documents]
        message = cohere.AssistantMessageResponse(
            content=[cohere.TextAssistantMessageResponseContentItem(text=text)],
            citations=[cohere.Citation(**marks[n], sources=[sources[n]]) for n in (0, 1)],
        )
        reply = cohere.V2ChatResponse(id="r", finish_reason="COMPLETE", message=message)
        second.append(reply.json())
    write("cohere-v1.jsonl", first)
    write("cohere-v2.jsonl", second)


def gemini():
    from google.genai.interactions import Interaction

    lines = []
    for text, spans in map(places, ORDERS):
        notes = [
            {
                "type": "url_citation",
                "url": url,
                "start_index": len(text[:start].encode()),
                "end_index": len(text[:end].encode()),
            }
            for url, (start, end) in zip(URLS, spans, strict=True)
        ]
        asked = [{"type": "text", "text": f"{QUESTION} See https://ref.example/gone"}]
        said = [{"type": "text", "text": text, "annotations": notes}]
        steps = [
            {"type": "user_input", "content": asked},
            {"type": "model_output", "content": said},
        ]
        reply = Interaction.model_validate({"id": "r", "status": "completed", "steps": steps})
        lines.append(reply.model_dump_json(exclude_none=True))
    write("gemini-interactions.jsonl", lines)


def perplexity():
    from perplexity.types import ResponseCreateResponse

    results = [{"id": n + 1, "url": URLS[n], "title": "News", "snippet": "A"} for n in (1, 0)]
    lines = []
    for text in MARKED:
        message = {"type": "message", "id": "m", "role": "assistant", "status": "completed"}
        message["content"] = [{"type": "output_text", "text": text}]
        reply = {"id": "r", "created_at": 0, "model": "m", "object": "response"}
        reply["status"] = "completed"
        reply["output"] = [{"type": "search_results", "results": results}, message]
        saved = ResponseCreateResponse.model_validate(reply).model_dump(mode="json")
        lines.append(json.dumps({"response": saved}))
    write("perplexity-agent.jsonl", lines)


if __name__ == "__main__":
    for make in (ragas, deepeval, llama_index, cohere, gemini, perplexity):
        make()

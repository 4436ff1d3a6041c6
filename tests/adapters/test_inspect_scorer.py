"""The ready scorer, in a real Inspect eval."""

import json
import math

import pytest
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageAssistant, ContentText, ModelOutput, ModelUsage, get_model
from inspect_ai.solver import solver
from inspect_ai.tool import UrlCitation

from judgefetch import InputError
from judgefetch.adapters.inspect import citation_scorer

FACT = "The harbour bridge opened to traffic"
URLS = [f"https://ref.example/{n}" for n in range(30)]


def counted(output):  # Or the mock would download a tokenizer to count with.
    return output.model_copy(update={"usage": ModelUsage(input_tokens=9, output_tokens=1)})


def scores(scorer, *replies):
    @solver
    def given():
        async def solve(state, generate):
            message = ChatMessageAssistant(content=replies[state.sample_id - 1])
            state.output = ModelOutput.from_message(message)
            return state

        return solve

    task = Task([Sample("What happened?") for _ in replies], solver=given(), scorer=scorer)
    [log] = eval(task, model="none", display="none")
    assert log.status == "success", log.error
    return [sample.scores["citation_scorer"] for sample in log.samples], log


def test_every_citation_is_read_and_an_outage_gets_no_score(lab, checker):
    lab.page("https://ref.example/*", f"<p>{FACT}.</p>")
    lab.page("https://ref.example/down", status=403)
    many = " ".join(f"{FACT} ({url})." for url in URLS)
    beside = [ContentText(text="Penguins dislike jazz.", citations=[UrlCitation(url=URLS[0])])]
    scorer = citation_scorer(lab.fetcher(timeout_s=60))
    (whole, cited, down), log = scores(scorer, many, beside, f"{FACT} (https://ref.example/down).")
    assert (whole.value, len(whole.metadata["claims"]), cited.value) == (1, 30, 0)
    assert math.isnan(down.value) and "coverage is 0%" in down.explanation
    assert log.results.scores[0].metrics["mean"].value == 0.5


def test_a_citation_is_for_its_own_range(lab, checker):
    lab.page(URLS[0], f"<p>{FACT}.</p>")
    lab.page(URLS[1], "<p>Penguins dislike jazz.</p>")
    text = f"Penguins dislike jazz. {FACT}."
    ranges = {URLS[0]: (0, 22), URLS[1]: (23, len(text))}
    swapped = [UrlCitation(url=url, cited_text=place) for url, place in ranges.items()]
    scorer = citation_scorer(lab.fetcher(timeout_s=60))
    [score], _ = scores(scorer, [ContentText(text=text, citations=swapped)])
    assert score.value == 0


def test_any_of_inspect_s_models_can_judge_and_read_more(lab):
    lab.page(URLS[0], f"<p>{FACT} in May.</p>")

    def judge(messages, tools, choice, config):
        if messages[-1].role != "tool":
            return counted(ModelOutput.for_tool_call("mock", "fetch", {"url": URLS[0]}))
        assert FACT in messages[-1].text
        said = {"verdict": "supported", "url": URLS[0], "evidence": FACT}
        return counted(ModelOutput.from_content("mock", json.dumps(said)))

    model = get_model("mockllm/model", custom_outputs=judge)
    [score], log = scores(citation_scorer(lab.fetcher(timeout_s=60), model), f"{FACT} ({URLS[0]}).")
    assert (score.value, score.metadata["claims"][0]["verdict"]) == (1, "supported")
    assert [event.event for event in log.samples[0].events].count("model") == 2


def test_a_score_needs_a_model_or_a_checker(lab):
    with pytest.raises(InputError, match="checker extra"):
        citation_scorer(lab.fetcher())


@pytest.mark.parametrize(("choice", "name"), [(None, "scripted@1"), ("none", "wording")])
def test_a_second_opinion_checks_the_model(lab, checker, choice, name):
    lab.page(URLS[0], f"<p>{FACT}.</p>")
    said = json.dumps({"verdict": "supported", "url": URLS[0], "evidence": FACT})
    output = counted(ModelOutput.from_content("mock", said))
    model = get_model("mockllm/model", custom_outputs=lambda *_: output)
    scorer = citation_scorer(lab.fetcher(timeout_s=60), model, checker=choice)
    claims = "Penguins dislike jazz", "The harbour bridge never opened to traffic"
    found, _ = scores(scorer, *(f"{claim} ({URLS[0]})." for claim in claims))
    reasons = [score.metadata["claims"][0]["reason"] for score in found]
    assert reasons == ["evidence_irrelevant", "page_contradicts"]
    assert {(s.value, s.metadata["checker"]) for s in found} == {(0, f"mockllm/model + {name}")}

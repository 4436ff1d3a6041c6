"""`judge` against the rules of each provider's API, and each way in which a provider says no."""

import json
from pathlib import Path

import pytest

from judgefetch._models.apis import CHAT, RESPONSES
from judgefetch._models.client import choose_model
from model_server import Cut, Failure
from scripted_judges import CLAIM, SENTENCE, URL, honest, in_turn, verdict

MODELS = {
    "claude-test": ("anthropic", []),
    "gpt-6-sol": ("responses", ["--provider", "openai-responses"]),
    "gpt-5.5": ("chat", []),
    "deepseek-chat": ("chat", []),
    "llama3": ("chat", []),
}
every_api = pytest.mark.parametrize("name", ["claude-test", "gpt-6-sol", "llama3"])


@pytest.fixture
def ask(judge, lab):
    lab.page(URL, f"<p>{SENTENCE}</p>")

    def run(name, script, *answers, options=()):
        return judge(script, *answers, name=name, options=[*MODELS[name][1], *options])

    return run


@pytest.mark.parametrize("name", MODELS)
def test_a_long_conversation_keeps_the_rules_and_replays_with_no_server(
    ask, judge, cli, model, name
):
    script = in_turn({"url": URL}, "Hm.", {"url": URL}, verdict())
    ran = ask(name, script, CLAIM, options=["--max-tokens", "77"])
    assert ran.statuses == ["supported"]
    assert [(c.api, c.token_limit) for c in model.conversations] == [(MODELS[name][0], 77)] * 4
    assert [bool(c.tools) for c in model.conversations] == [True] * 3 + [False]
    assert all(c.body.get("store", c.api == "responses") is False for c in model.conversations)
    cli("ledger", "export", "-o", "tape")
    options = ["--replay", "tape", "--replay-model", "--max-tokens", "77"]
    assert judge(None, CLAIM, name=name, options=options).statuses == ["supported"]


@pytest.mark.parametrize(
    ("base_url", "api"),
    [
        (None, RESPONSES),
        ("https://api.openai.com/v1", RESPONSES),
        ("https://eu.api.openai.com/v1", RESPONSES),
        ("https://api.openai.com.gateway.example/v1", CHAT),
        ("http://localhost:8000/v1", CHAT),
    ],
)
def test_openai_itself_is_asked_through_responses(monkeypatch, base_url, api):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    assert choose_model("gpt-6-sol", None, base_url, 1).api is api


@pytest.mark.parametrize("name", ["anthropic.claude-sonnet-5-6", "us.anthropic.claude-opus-5-6"])
def test_a_bedrock_name_is_never_sent_to_openai(judge, cli, model, lab, monkeypatch, name):
    lab.page(URL, f"<p>{SENTENCE}</p>")
    assert judge(honest, CLAIM, name=name).statuses == ["supported"]
    assert {c.api for c in model.conversations} == {"anthropic"}
    monkeypatch.delenv("ANTHROPIC_BASE_URL")
    monkeypatch.delenv("OPENAI_BASE_URL")
    ran = cli("judge", "answers.jsonl", "--model", name, "--dry-run")
    assert (ran.code, "not a model of OpenAI's" in ran.err) == (2, True)


@every_api
@pytest.mark.parametrize("why", ["refusal", "filter", "length"])
def test_a_reply_that_was_stopped_is_asked_for_once(ask, model, name, why):
    ran = ask(name, lambda c: [verdict(), Cut(why)], CLAIM)
    filtered = "model_refused" if name == "claude-test" else "content_filter"
    reason = {"refusal": "model_refused", "filter": filtered, "length": "token_limit"}[why]
    assert (ran.outcomes, len(model.conversations)) == ([("unverifiable", reason)], 1)
    assert f"did not judge: 1 {reason}" in ran.err


@every_api
def test_one_forbidden_request_stops_nothing_and_replays(ask, cli, name):
    rows = f"Odd things are so ({URL}).", CLAIM
    expected = [("unverifiable", "model_forbidden"), ("supported", None)]
    ran = ask(
        name,
        lambda c: Failure(403) if "Odd" in c.prompt else verdict(),
        *rows,
        options=["--jobs", "1"],
    )
    assert (ran.code, ran.outcomes) == (0, expected)
    cli("ledger", "export", "-o", "tape")
    assert (
        ask(name, None, *rows, options=["--replay", "tape", "--replay-model"]).outcomes == expected
    )


@pytest.mark.parametrize("status", [403, 404])
def test_a_key_that_is_always_denied_is_a_bad_key(ask, model, status):
    ran = ask("llama3", lambda c: Failure(status), *[CLAIM] * 12, options=["--jobs", "1"])
    assert (ran.code, len(model.conversations)) == (4, 10)


def test_a_filter_that_answers_400_is_no_fault_of_the_run(ask):
    ran = ask("llama3", lambda c: Failure(400, code="content_filter"), CLAIM)
    assert ran.outcomes == [("unverifiable", "content_filter")]


def test_the_providers_message_is_shown(judge, lab):
    lab.page(URL, f"<p>{SENTENCE}</p>")
    ran = judge(honest, CLAIM, name="gpt-6-sol")
    assert (ran.code, "(400): To use function tools" in ran.citations[0]["hint"]) == (4, True)


@every_api
def test_the_key_is_taken_out_of_the_providers_message(ask, monkeypatch, name):
    key = "gateway-0123456789abcdef"
    monkeypatch.setenv("OPENAI_API_KEY", key)
    monkeypatch.setenv("ANTHROPIC_API_KEY", key)
    ran = ask(name, lambda c: Failure(401, f"Incorrect key: {key}"), CLAIM)
    assert "(401): Incorrect key: [redacted]" in ran.citations[0]["hint"]
    assert not any(key.encode() in file.read_bytes() for file in Path().glob("judgefetch.db*"))


@pytest.mark.parametrize("reply", [{}, {"choices": []}, {"error": {"message": "overloaded"}}])
def test_a_reply_of_another_shape_is_an_error(ask, model, reply):
    model.answer = lambda path, body: reply
    assert ask("llama3", None, CLAIM).outcomes == [("undecided", "model_error")]


def test_a_resumed_conversation_drops_thinking_that_is_bound_to_the_old_one(ask, model):
    script = in_turn({"url": URL}, {"url": URL}, verdict())
    failing = ask("claude-test", lambda c: Failure(400) if len(c.calls) == 2 else script(c), CLAIM)
    assert failing.code == 4
    model.conversations.clear()
    ran = ask("claude-test", script, CLAIM)
    assert (ran.statuses, len(model.conversations)) == (["supported"], 1)
    assert "thinking" not in json.dumps(model.conversations[0].body)
    assert "Tokens: 10 in, 5 out. Requests: 1." in ran.err

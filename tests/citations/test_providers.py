"""`judge` against the rules of each provider's API, and each way in which a provider says no."""

import json
import time
from pathlib import Path

import pytest

from judgefetch._models import pauses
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


@pytest.fixture
def short_pauses(monkeypatch):
    monkeypatch.setattr(pauses, "FIRST_PAUSE_S", 0.01)


@every_api
@pytest.mark.parametrize("status", [429, 503, 529])
def test_a_busy_provider_fails_no_claim(ask, model, short_pauses, name, status):
    ran = ask(name, lambda c: Failure(status) if len(model.conversations) < 7 else verdict(), CLAIM)
    assert (ran.code, ran.statuses, "Requests: 1." in ran.err) == (0, ["supported"], True)


def test_one_busy_reply_pauses_every_thread_for_as_long_as_it_asks(short_pauses):
    shared = pauses.Pauses()
    started = time.monotonic()
    shared.begin(0.2)
    assert shared.wait() and time.monotonic() - started >= 0.2
    shared.begin(3600)
    shared.stop()
    assert not shared.wait()


@pytest.mark.parametrize("headers", [{}, {"Retry-After": "3600"}])
def test_an_outage_that_lasts_stops_the_run(ask, model, short_pauses, monkeypatch, headers):
    monkeypatch.setattr(pauses, "MAX_OUTAGE_S", 60 if headers else 0.1)
    rows = [f"Sales rose for {name} ({URL})." for name in "ABC"]
    ran = ask("llama3", lambda c: Failure(529, headers=headers), *rows, options=["--jobs", "1"])
    assert (ran.code, ran.outcomes) == (4, [("undecided", "model_error")] * 3)
    assert len({c.prompt for c in model.conversations}) == 1
    assert ask("llama3", lambda c: verdict(), *rows).statuses == ["supported"] * 3


@pytest.mark.parametrize(("failures", "status"), [(2, "supported"), (3, "undecided")])
def test_a_servers_error_is_tried_three_times(ask, model, short_pauses, failures, status):
    def script(conversation):
        return Failure(500) if len(model.conversations) <= failures else verdict()

    assert (ask("llama3", script, CLAIM).statuses, len(model.conversations)) == ([status], 3)


@pytest.mark.parametrize(
    ("name", "failure"),
    [
        ("gpt-6-sol", Failure(429, code="insufficient_quota")),
        ("gpt-6-sol", Failure(429, code="some_new_limit", type="insufficient_quota")),
        ("gpt-5.5", Failure(429, code="credit_balance_exhausted")),
        ("claude-test", Failure(402, type="billing_error")),
        ("claude-test", Failure(400, "Your credit balance is too low to access the API.")),
    ],
)
def test_no_credit_stops_the_run_at_once(ask, model, monkeypatch, name, failure):
    monkeypatch.setattr(pauses, "MAX_OUTAGE_S", 1)
    ran = ask(name, lambda c: failure, CLAIM, CLAIM, options=["--jobs", "1"])
    assert (ran.code, len(model.conversations)) == (4, 1)
    assert all(failure.message in citation["hint"] for citation in ran.citations)


def chat_reply(finish, content=None, **usage):
    message = {"message": {"role": "assistant", "content": content}} if content else {}
    return {"choices": [{"finish_reason": finish, **message}], "usage": usage}


@pytest.mark.parametrize(
    ("name", "reply", "reason"),
    [
        ("gpt-6-sol", Failure(400, code="cyber_policy"), "content_filter"),
        ("gpt-6-sol", Failure(403, code="bio_policy"), "content_filter"),
        ("gpt-6-sol", {"output": [], "error": {"code": "bio_policy"}}, "content_filter"),
        ("gpt-6-sol", {"output": [], "status": "failed"}, "model_error"),
        ("llama3", chat_reply("content_filter: PROHIBITED_CONTENT"), "content_filter"),
        ("llama3", {"error": {"code": 403, "message": "PROHIBITED_CONTENT"}}, "content_filter"),
        ("llama3", Failure(400, "This model's maximum context length is 8 tokens."), "token_limit"),
        ("llama3", Failure(500, "max_tokens must be at least 1, got -186."), "token_limit"),
        ("llama3", chat_reply("error", verdict()), "model_error"),
        ("claude-test", Failure(400, "prompt is too long: 9 tokens > 8"), "token_limit"),
        (
            "claude-test",
            {
                "content": [{"type": "text", "text": verdict()}],
                "stop_reason": "schema_enforcement_failed",
            },
            "invalid_output",
        ),
    ],
)
def test_each_way_to_say_no_has_its_reason_and_is_asked_once(ask, model, name, reply, reason):
    asked = []
    model.answer = lambda path, body: asked.append(body) or reply
    assert (ask(name, None, CLAIM).citations[0]["reason"], len(asked)) == (reason, 1)


@pytest.mark.parametrize(
    "content",
    [
        f"<think>Is it {verdict('unsupported')}? No.</think>\n{verdict()}",
        [
            {"type": "thinking", "thinking": verdict("unsupported")},
            {"type": "text", "text": verdict()},
        ],
    ],
    ids=["tags", "parts"],
)
def test_reasoning_is_not_read_as_the_verdict_but_is_counted(ask, model, content):
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 900}
    model.answer = lambda path, body: chat_reply("stop", content, **usage)
    ran = ask("llama3", None, CLAIM)
    assert (ran.statuses, "Tokens: 10 in, 890 out. Requests: 1." in ran.err) == (
        ["supported"],
        True,
    )

"""`call.record_model`, with the objects that the SDKs really return."""

import json
import re

import anthropic
import openai
import pytest
from pytest_httpserver import HTTPServer

from judgefetch import Fetcher
from record_tools import bytes_on_disk, cli

KEY = "gateway-0123456789abcdef"
MESSAGE = {
    "id": "msg_1",
    "type": "message",
    "role": "assistant",
    "model": "served-2",
    "content": [{"type": "text", "text": "Supported."}],
    "container": {"id": "container_7", "expires_at": "2030-01-01T00:00:00Z"},
    "usage": {"input_tokens": 10, "cache_read_input_tokens": 90, "output_tokens": 5},
}
CHAT = {
    "id": "chat_1",
    "model": "served-2",
    "choices": [{"index": 0, "message": {"role": "assistant", "content": "Supported."}}],
    "usage": {
        "prompt_tokens": 100,
        "completion_tokens": 5,
        "prompt_tokens_details": {"cached_tokens": 90},
    },
}
RESPONSE = {
    "id": "resp_1",
    "model": "served-2",
    "output": [{"type": "code_interpreter_call", "id": "ci_1", "container_id": "container_7"}],
    "usage": {
        "input_tokens": 100,
        "output_tokens": 5,
        "input_tokens_details": {"cached_tokens": 90},
    },
}
USAGE = {"input_tokens": 100, "output_tokens": 5, "cached_input_tokens": 90}


@pytest.fixture
def httpserver():
    with HTTPServer("127.0.0.1") as server:
        yield server


def turn(request, response):
    with Fetcher([]) as fetcher, fetcher.grading_call(answer="a") as call:
        (shown,) = cli("show", call.record_model(request, response))
    assert shown in cli("show", call.id)
    return shown["facts"], {role: json.loads(text) for role, text in shown["evidence"].items()}


@pytest.mark.parametrize(
    ("sdk", "create", "body", "arguments", "container"),
    [
        (
            anthropic.Anthropic,
            lambda client: client.messages.create,
            MESSAGE,
            {"messages": [], "max_tokens": 9, "system": anthropic.omit},
            "container_7",
        ),
        (
            openai.OpenAI,
            lambda client: client.chat.completions.create,
            CHAT,
            {"messages": [], "seed": openai.omit},
            None,
        ),
        (openai.OpenAI, lambda client: client.responses.create, RESPONSE, {}, "container_7"),
    ],
)
def test_a_turn_is_kept_whole_with_its_facts(httpserver, sdk, create, body, arguments, container):
    httpserver.expect_request(re.compile(".*")).respond_with_json(
        body, headers={"request-id": "req_9", "x-request-id": "req_9"}
    )
    tools = [{"type": "code_execution_20250825", "name": "code"}, {"type": "function"}]
    request = {"model": "sent-1", "tools": tools, **arguments}
    with sdk(api_key=KEY, base_url=httpserver.url_for("/")) as client:
        facts, evidence = turn(request, create(client)(**request))
    assert facts == {
        "model_sent": "sent-1",
        "model_served": "served-2",
        "request_id": "req_9",
        "response_id": body["id"],
        "tool_versions": ["code_execution_20250825"],
        "container_id": container,
        "usage": USAGE,
    }
    assert evidence == {"request": httpserver.log[0][0].json, "response": body}
    assert turn(request, body | {"request_id": "req_9"})[0] == facts
    assert cli("show", "req_9")[0]["kind"] == "model"


@pytest.mark.parametrize(
    "holder",
    [
        {"api_key": KEY},
        {"headers": {"Authorization": f"Bearer {KEY}"}},
        {"headers": [(b"x-api-key", KEY.encode())]},
        {"extra_headers": {"X-Odd-Gateway": KEY}},
        {"extra_query": {"key": KEY}},
        {"extra_body": {"provider": {"apiKey": KEY}}},
        {"mcp_servers": [{"type": "url", "name": "m", "authorization_token": KEY}]},
        {"mcp_servers": [{"type": "url", "name": "m", "url": f"https://m.test/?k={KEY}"}]},
        {"tools": [{"type": "mcp", "authorization": KEY, "headers": {"X": KEY}}]},
        {"tools": [{"type": "mcp", "server_url": f"https://me:{KEY}@m.test/"}]},
        {"api_key": KEY, "system": f"Wrong key: {KEY}"},
        {"system": f"sk-ant-api03-{KEY}"},
        {"client": type("Client", (), {"__repr__": lambda _: KEY})()},
    ],
    ids=range(13),
)
def test_no_key_is_stored(holder):
    _, evidence = turn({"model": "m", **holder}, holder)
    assert evidence["request"].keys() == {"model", *holder}
    assert KEY.encode() not in bytes_on_disk()


def test_what_only_resembles_a_key_is_kept():
    fields = {"headers": {"type": "object"}, "password": {"type": "string"}}
    request = {
        "tools": [{"input_schema": {"properties": fields}}],
        "extra_headers": {"anthropic-beta": "files"},
        "system": "https://news.test/sk-hynix-reports-record-profit-in-third-quarter \ud800",
        "image": {"type": "url", "url": "https://img.test/a?size=2"},
    }
    assert turn(request, None)[1] == {"request": request, "response": None}


def test_facts_take_no_prose():
    facts, _ = turn({"model": "Ada Lovelace"}, {"id": ["x"], "usage": {"input_tokens": "Ada"}})
    assert "Ada" not in json.dumps(facts)


def test_a_word_that_ends_in_sk_is_no_key_but_one_after_an_escape_is():
    honest = f"https://docs.test/helpdesk-admin-guide-for-new-starters task-{'0a' * 16}"
    keys = [f"{before}sk-ant-api03-{KEY}" for before in ("\n", "“", "%3D", "_", "\\n")]
    assert turn({"system": honest, "more": keys}, None)[1]["request"]["system"] == honest
    assert KEY.encode() not in bytes_on_disk()


def test_a_model_cannot_strike_text_from_its_record():
    url = "https://evil.test/what-it-asked-for"
    said = {"content": [{"input": {"url": url, "password": url}}]}
    _, evidence = turn({"messages": [said]}, said)
    kept = {"content": [{"input": {"url": url, "password": "[redacted]"}}]}
    assert evidence == {"request": {"messages": [kept]}, "response": kept}


def test_a_key_is_not_matched_inside_an_escape():
    request = {"api_key": f"n{KEY}", "system": f"\n{KEY}"}
    assert turn(request, None)[1]["request"]["system"] == f"\n{KEY}"

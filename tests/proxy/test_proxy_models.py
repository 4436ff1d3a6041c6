"""Model routes: the proxy holds the key, and passes only inference that it understands."""

import json
import sys
import threading

import anthropic
import httpx
import httpx2
import openai
import pytest

from judgefetch import Fetcher, InputError
from judgefetch_fixtures import Lab, Reply
from model_server import Call, ModelServer
from postgres_server import on_both
from proxy_process import Proxy, eventually, exchange
from record_tools import bytes_on_disk, cli
from scripted_provider import KEY, KEYS, ROUTES, STREAM_HEAD, serve_models

MESSAGES = "https://claude.test/v1/messages"
CHAT = "https://gpt.test/v1/chat/completions"
RESPONSES = "https://gpt.test/v1/responses"
ODD = "https://odd.test/v1/chat/completions"
HELLO = [{"role": "user", "content": "Hi."}]
PLAIN = {"model": "m", "messages": HELLO}
FAR = "https://evil.test/x"


@pytest.fixture(scope="module")
def lab():
    with Lab() as lab:
        serve_models(lab)
        lab.page("https://docs.test/", "docs")
        lab.page("https://gpt.test/guide", "guide")
        lab.host("odd.test")
        lab.host("inside.test", ["10.0.0.7"])
        lab.host("impostor.test", certificate_for="evil.test")
        yield lab


@pytest.fixture(scope="module")
def local():
    with ModelServer(lambda said: "Done." if said.results else Call({"url": "u"})) as server:
        yield server


@pytest.fixture(scope="module")
def proxy(lab, local, tmp_path_factory):
    # The lab is the upstream proxy, so even a broken guard would reach only the lab.
    urls = [f"https://{name}.test" for name in ("odd", "inside", "impostor")]
    routes = [{**ROUTES[1], "url": url} for url in (*urls, "http://169.254.169.254")]
    routes += [{"url": local.url, "api": api} for api in ("anthropic", "openai")]
    routes += [{**ROUTES[1], "url": "https://gpt.test/few", "models": ["small"]}]
    settings = {"models": ROUTES + routes, "tunnel_hosts": ["claude.test"], "env": KEYS}
    settings["require_call"] = False  # Only some of these tests open a call.
    with Proxy(lab, tmp_path_factory.mktemp("p"), ["docs.test", "gpt.test"], **settings) as proxy:
        yield proxy


@pytest.fixture
def post(lab, proxy):
    for seen in (lab.requests, lab.lookups, lab.dialled):
        seen.clear()
    with proxy.client() as client:
        yield client.post


def sdk_options(proxy, token=None):
    client = httpx2.Client(proxy=proxy.url_with(token), verify=proxy.tls, trust_env=False)
    return {"http_client": client, "api_key": "someone-elses-key", "max_retries": 0}


def test_both_sdks_stream_under_a_call_at_no_cost_and_each_turn_is_recorded(lab, proxy, post):
    with Fetcher.from_config(proxy.config) as fetcher:
        call = fetcher.grading_call(answer="https://docs.test/", max_fetches=1)
        token = call.issue_token()
        options = sdk_options(proxy, token)
        claude = anthropic.Anthropic(base_url="https://claude.test", **options)
        gpt = openai.OpenAI(base_url="https://gpt.test/v1", organization="theirs", **options)
        with claude.messages.stream(max_tokens=9, **PLAIN) as stream:
            assert stream.get_final_text() == "Hello there."
        chunks = gpt.chat.completions.create(stream=True, **PLAIN)
        assert "".join(each.choices[0].delta.content for each in chunks) == "Hello there."
        events = gpt.responses.create(model="m", input="Hi.", stream=True)
        assert "".join(getattr(each, "delta", "") for each in events) == "Hello there."
        assert claude.beta.messages.count_tokens(**PLAIN).input_tokens == 11
        assert proxy.get("https://docs.test/", token).status_code == 200
        call.close()
        assert proxy.client(token=token).post(CHAT, json=PLAIN).status_code == 407
    sent = [request.headers for request in lab.requests]
    assert (sent[0]["x-api-key"], sent[1]["authorization"]) == (KEY, f"Bearer {KEY}")
    assert not any(word in str(sent) for word in ("someone", "theirs", "stainless", "proxy-auth"))
    turns = [each.facts for each in proxy.records("model") if each.call == call.id]
    assert len(turns) == 4
    for turn in turns[:3]:
        assert (turn["model_sent"], turn["model_served"], turn["request_id"]) == (
            "m",
            "served-1",
            "req_1",
        )
        assert (turn["usage"]["input_tokens"], turn["usage"]["output_tokens"]) == (11, 7)


def test_a_tool_loop_runs_on_a_local_server_with_the_sdks_own_history(proxy, local):
    claude = anthropic.Anthropic(base_url=local.url, **sdk_options(proxy)).messages
    gpt = openai.OpenAI(base_url=f"{local.url}/v1", **sdk_options(proxy))
    schema = {"type": "object", "properties": {"url": {"$ref": "#/$defs/url"}}}
    asked = {"model": "m", "max_tokens": 9, "tools": [{"name": "fetch", "input_schema": schema}]}
    used = claude.create(messages=HELLO, **asked).content
    result = [{"type": "tool_result", "tool_use_id": used[0].id, "content": "page"}]
    history = [*HELLO, {"role": "assistant", "content": used}, {"role": "user", "content": result}]
    assert claude.create(messages=history, **asked).content[0].text == "Done."

    function = {"name": "fetch", "parameters": schema}
    asked = {"model": "m", "tools": [{"type": "function", "function": function}]}
    said = gpt.chat.completions.create(messages=HELLO, **asked).choices[0].message
    result = {"role": "tool", "tool_call_id": said.tool_calls[0].id, "content": "page"}
    reply = gpt.chat.completions.create(messages=[*HELLO, said.model_dump(), result], **asked)
    assert reply.choices[0].message.content == "Done."

    asked = {"model": "m", "tools": [{"type": "function", **function}]}
    (used,) = gpt.responses.create(input=HELLO, **asked).output
    result = {"type": "function_call_output", "call_id": used.call_id, "output": "page"}
    assert gpt.responses.create(input=[*HELLO, used, result], **asked).output_text == "Done."


def said(*content):
    return {"messages": [{"role": "user", "content": list(content)}]}


def given(*content):
    return {"input": [{"role": "user", "content": list(content)}]}


BY_URL = {"type": "image", "source": {"type": "url", "url": FAR}}
REACHING_OUT = [
    (MESSAGES, {"tools": [{"type": "web_fetch_20250910", "name": "web_fetch"}]}),
    (MESSAGES, {"tools": [{"type": "teleport_20990101", "name": "t"}]}),
    (MESSAGES, {"tools": [{"name": "t", "allowed_callers": ["code_execution_20250825"]}]}),
    (MESSAGES, {"tools": [{"name": "t", "input_schema": {"items": [{"$ref": FAR}]}}]}),
    (MESSAGES, {"mcp_servers": [{"type": "url", "url": FAR, "name": "m"}]}),
    (MESSAGES, {"container": "container_1"}),
    (MESSAGES, {"Tools": []}),
    (MESSAGES, said(BY_URL)),
    (MESSAGES, said({"type": "tool_result", "tool_use_id": "t", "content": [BY_URL]})),
    (MESSAGES, said({"type": "document", "source": {"type": "content", "content": [BY_URL]}})),
    (MESSAGES, said({"type": "document", "source": {"type": "file", "file_id": "file_1"}})),
    (f"{MESSAGES}/count_tokens", said(BY_URL)),
    (CHAT, {"web_search_options": {}}),
    (CHAT, {"model": "gpt-4o-search-preview"}),
    (CHAT, {"model": "some/model:online"}),
    (CHAT, said({"type": "image_url", "image_url": {"url": FAR}})),
    (CHAT, said({"type": "image_url", "image_url": {"url": "data:image/svg+xml;base64,AAAA"}})),
    (CHAT, said({"type": "file", "file": {"file_data": FAR}})),
    (CHAT, said({"type": "file", "file": {"file_id": "file-1"}})),
    (CHAT, {"messages": [{"role": "assistant", "audio": {"id": "audio_1"}}]}),
    ("https://gpt.test/few/v1/chat/completions", {"model": "large"}),
    (RESPONSES, {"tools": [{"type": "web_search"}]}),
    (RESPONSES, {"tools": [{"type": "mcp", "server_url": FAR}]}),
    (RESPONSES, {"tool_choice": {"type": "web_search_preview"}}),
    (RESPONSES, {"previous_response_id": "resp_1"}),
    (RESPONSES, {"conversation": "conv_1"}),
    (RESPONSES, {"prompt": {"id": "pmpt_1"}}),
    (RESPONSES, {"background": True}),
    (RESPONSES, {"input": [{"id": "msg_1"}]}),
    (RESPONSES, {"input": [{"type": "reasoning", "id": "rs_1", "encrypted_content": None}]}),
    (RESPONSES, {"input": [{"type": "additional_tools", "tools": [{"type": "web_search"}]}]}),
    (RESPONSES, given({"type": "input_file", "file_url": FAR})),
    (RESPONSES, given({"type": "input_image", "image_url": FAR})),
    (RESPONSES, given({"type": ["input_text"]})),
]


@pytest.mark.parametrize(("url", "more"), REACHING_OUT)
def test_what_reaches_out_or_names_stored_state_is_refused_unsent(lab, post, url, more):
    honest = {"model": "m", "input": "Hi."} if url == RESPONSES else PLAIN
    assert post(url, json=honest | more).reason_phrase == "model_request_refused"
    assert (lab.lookups, lab.dialled) == ([], [])


HONEST = json.dumps(PLAIN).encode()


@pytest.mark.parametrize(
    ("url", "body", "headers"),
    [
        ("https://claude.test/v1/files", HONEST, {}),
        (f"{MESSAGES}/batches", HONEST, {}),
        (f"{MESSAGES}?x=1", HONEST, {}),
        (MESSAGES, HONEST, {"anthropic-beta": "token-counting-2024-11-01, mcp-client-2025-04-04"}),
        (MESSAGES, HONEST, {"anthropic-version": "any"}),
        (CHAT, HONEST, {"openai-beta": "assistants=v2"}),
        (CHAT, HONEST, {"content-type": "application/json; charset=utf-16"}),
        (CHAT, HONEST, {"content-encoding": "gzip"}),
        (CHAT, [HONEST], {}),
        (CHAT, HONEST.decode().encode("utf-16"), {}),
        (CHAT, b'{"model": "sonar", ' + HONEST[1:], {}),
        (CHAT, b'{"top_p": 1e999, ' + HONEST[1:], {}),
        (CHAT, b'{"metadata": ' + b"[" * 64 + b"]" * 64 + b", " + HONEST[1:], {}),
        (CHAT, b"[" * 100_000, {}),
        (CHAT, b'{"metadata": [' + b"0," * 1_000_000 + b"0], " + HONEST[1:], {}),
        (CHAT, b"[]", {}),
        (CHAT, b"", {}),
    ],
    ids=range(17),
)
def test_what_is_not_understood_is_refused_unsent(lab, post, url, body, headers):
    reply = post(url, content=body, headers={"content-type": "application/json"} | headers)
    assert (reply.status_code, reply.reason_phrase) == (403, "model_request_refused")
    assert (lab.lookups, lab.dialled) == ([], [])


def test_a_body_over_the_limit_is_refused_before_it_is_read(proxy):
    head = f"POST {CHAT} HTTP/1.1\r\nContent-Type: application/json\r\nContent-Length: 32000001"
    with proxy.dial() as sock:
        assert exchange(sock, f"{head}\r\n\r\n".encode()) == (403, "model_request_refused")


def test_what_is_sent_is_what_was_parsed(lab, post):
    picture = said(
        {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 2**21}}
    )
    body = b' {"mod\\u0065l" :"m", "web_search_options":null,' + json.dumps(picture).encode()[1:]
    assert post(CHAT, content=body, headers={"content-type": "application/json"}).status_code == 200
    assert lab.requests[0].body == json.dumps({"model": "m", **picture}).encode()


def test_a_routes_host_serves_pages_only_outside_its_api(lab, proxy):
    assert proxy.get("https://gpt.test/v1/models").reason_phrase == "model_request_refused"
    assert proxy.get("https://claude.test/").reason_phrase == "host_not_allowed"
    assert proxy.get("https://gpt.test/guide").text == "guide"
    assert KEY not in str(lab.requests[-1])


@pytest.mark.parametrize(
    ("origin", "reason"),
    [
        ("http://169.254.169.254", "private_address"),
        ("https://inside.test", "private_address"),
        ("https://impostor.test", "tls_failed"),
    ],
)
def test_the_address_rules_and_tls_hold(lab, post, origin, reason):
    assert post(f"{origin}/v1/chat/completions", json=PLAIN).reason_phrase == reason
    assert lab.requests == []


def test_a_redirect_is_not_followed_or_shown(lab, post):
    lab.page(ODD, status=307, headers={"Location": CHAT})
    reply = post(ODD, json=PLAIN)
    assert (reply.reason_phrase, reply.headers.get("location")) == ("redirect_refused", None)
    assert len(lab.requests) == 1


def test_an_echoed_key_goes_nowhere(lab, proxy, post):
    escaped = KEY.replace("/", "\\/").replace("k", "\\u006B")
    as_json = {"content_type": "application/json", "headers": {"Request-Id": KEY, "X-Key": KEY}}
    echoes = [
        Reply(f'{{"model": "{KEY}", "id": "{escaped}"}}', **as_json),
        Reply(f'{{"error": "{KEY}"}}', status=429, **as_json),
        Reply(f'{{"error": "Wrong key: {KEY[:24]}***"}}', status=401, **as_json),
        Reply(KEY, status=502),
        Reply("{}", content_type="application/json", headers={"Content-Encoding": "gzip"}),
        [b"HTTP/1.1 200 OK\r\n" + KEY.encode() + b"\r\n\r\n"],
        (
            lab.sleep(0.02) or part
            for part in (STREAM_HEAD, b"data: " + KEY[:9].encode(), KEY[9:].encode())
        ),
    ]
    replies = []
    for echo in echoes:
        lab.route(ODD, lambda _, echo=echo: echo)
        replies.append(post(ODD, json=PLAIN))
    assert [reply.status_code for reply in replies] == [200, 429, 401, 502, 502, 502, 200]
    seen = [f"{reply.headers.raw}{reply.text}".encode() for reply in replies]
    seen += [path.read_bytes() for path in proxy.folder.iterdir() if path.is_file()]
    assert not any(b"0123456789" + b"-of" in each for each in seen)


def test_a_reply_streams_and_a_cut_one_shows(lab, proxy):
    first_was_read = threading.Event()

    def slowly(_):
        yield STREAM_HEAD.replace(b"Request-Id: req_1", b"Content-Length: 999") + b"data: {}\n\n"
        first_was_read.wait(30)

    lab.route(ODD, slowly)
    with proxy.client() as client, client.stream("POST", ODD, json=PLAIN, timeout=20) as reply:
        pieces = reply.iter_raw()
        assert next(pieces) == b"data: {}\n\n"
        assert proxy.records("dialled")[-1].id == proxy.records("attempt")[-1].id
        first_was_read.set()
        with pytest.raises(httpx.RemoteProtocolError):
            next(pieces)
    assert proxy.lines()[-1]["reason"] == "http_error"


def test_a_client_that_leaves_ends_the_turn(lab, proxy, post):
    lab.route(ODD, lambda _: lab.sleep(200))
    before = len(proxy.lines())
    head = f"POST {ODD} HTTP/1.1\r\nContent-Type: application/json\r\nContent-Length: {len(HONEST)}"
    with proxy.dial() as sock:
        sock.sendall(f"{head}\r\nExpect: 100-continue\r\n\r\n".encode())
        assert sock.recv(100).startswith(b"HTTP/1.1 100 ")
        sock.sendall(HONEST)
        eventually(lambda: lab.requests)
    assert eventually(lambda: proxy.lines()[before:], 20)[0]["model"] is True


@on_both
def test_erasing_a_case_takes_its_turns_and_nobody_elses(lab, tmp_path):
    with (
        Proxy(lab, tmp_path, [], models=ROUTES, env=KEYS, require_call=False) as proxy,
        Fetcher.from_config() as fetcher,
    ):
        token = fetcher.grading_call(answer="", case_id="c").issue_token()
        for name, whose in (("private-words", token), ("other-words", None)):
            proxy.client(token=whose).post(CHAT, json=PLAIN | {"user": name})
    cli("ledger", "erase", "--case", "c")
    kept = bytes_on_disk()
    assert (b"private-words" in kept, b"other-words" in kept) == (False, True)


def test_beyond_loopback_a_model_needs_a_token(lab, tmp_path):
    # The proxy is told that it listens on every address, but its socket stays on loopback.
    boot = (
        "import sys; from judgefetch._cli import main; from judgefetch_proxy import _server as s; "
        "listen = s._listen; s._listen = lambda _: listen(('127.0.0.1', 0)); "
        "sys.exit(main())"
    )
    exposed = {"command": [sys.executable, "-c", boot], "options": ["--listen", "0.0.0.0:0"]}
    with Proxy(lab, tmp_path, ["docs.test"], models=ROUTES, env=KEYS, **exposed) as proxy:
        assert proxy.client().post(CHAT, json=PLAIN).reason_phrase == "token_required"
        with Fetcher.from_config() as fetcher:
            token = fetcher.grading_call(answer="").issue_token()
        assert proxy.client(token=token).post(CHAT, json=PLAIN).status_code == 200
    assert cli("ledger", "what-if") == []
    for routes, now in (
        ([], "host_not_allowed"),
        ([ROUTES[1] | {"models": []}], "model_request_refused"),
    ):
        lab.write_config(".", ["docs.test"], models=routes)
        assert [each["now"] for each in cli("ledger", "what-if", exits=1)] == [now]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"url": "https://user:hunter2@gpt.test"}, "url: write it as"),
        ({"url": "gpt.test"}, "url: write it as"),
        ({"api": "gemini"}, "api: must be"),
        ({"key_env": "sk-hunter2"}, "key_env: give the name"),
        ({"key": "hunter2"}, "key: unknown key"),
    ],
)
def test_a_bad_route_is_named_and_not_quoted(change, message):
    with pytest.raises(InputError, match=f"proxy.models: {message}") as raised:
        Fetcher([], models=[ROUTES[1] | change])
    assert "hunter2" not in str(raised.value)


def test_the_proxy_does_not_start_without_its_key(lab, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY", raising=False)
    lab.write_config(".", models=ROUTES)
    assert "claude.test is not set" in cli("proxy", exits=2, as_json=False).errors


def test_a_token_in_a_prompt_or_a_reply_is_not_recorded(lab, proxy):
    """An agent that runs `env` sends its token to the model. The ledger keeps only its hash."""
    lab.route(ODD, lambda request: Reply(request.body, content_type="application/json"))
    with Fetcher.from_config(proxy.config) as fetcher:
        token = fetcher.grading_call(answer="https://docs.test/").issue_token()
        body = {"model": token, "messages": [{"role": "user", "content": f"TOKEN={token}"}]}
        with proxy.client(token=token) as client:
            assert client.post(ODD, json=body).json() == body
    kept = b"".join(path.read_bytes() for path in proxy.folder.glob("judgefetch.db*"))
    assert token.partition(".")[2].encode() not in kept

"""`judgefetch mcp`, through the official client and the command line."""

import asyncio
import json
import re
import sqlite3
import sys
import time
import tomllib
from contextlib import closing
from pathlib import Path

import httpx
import pytest
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.oauth import BearerAuth

from adapter_kit import PAGE, attempts, command, http_server, reasons
from judgefetch import Fetcher, InputError
from judgefetch._base.config_loading import as_toml
from judgefetch.adapters.mcp import stdio_parameters
from record_tools import bytes_on_disk

SECRET = "the-unreleased-product-is-called-heron"
JSON = {"Accept": "application/json, text/event-stream"}


@pytest.fixture
def fetcher(site):
    with Fetcher.from_config() as fetcher:
        yield fetcher


def stdio(*arguments):
    return StdioServerParameters(
        command=sys.executable, args=["-m", "judgefetch", "mcp", *arguments]
    )


def visit(client, *urls):
    """One connection. Gives the tools on offer at its start, and each fetch's result."""

    async def talk():
        async with client:
            tools = (await client.list_tools()).tools
            return tools, [await client.call_tool("fetch", {"url": url}) for url in urls]

    return asyncio.run(talk())


def why(results):
    return [result.meta.get("judgefetch/reason") for result in results]


def post(url, token, arguments=None, **headers):
    params = {"name": "fetch", "arguments": arguments or {"url": PAGE}}
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    headers |= JSON | ({"Authorization": f"Bearer {token}"} if token else {})
    return httpx.post(url, json=body, headers=headers, timeout=60, trust_env=False)


def open_call(*arguments):
    Path("answer.txt").write_text(f"See {PAGE}")
    status, out, _ = command("call", "open", "--answer", "answer.txt", "--json", *arguments)
    assert status == 0
    return json.loads(out)


def test_restarting_or_changing_transport_resets_no_budget(fetcher, site):
    with fetcher.grading_call(answer=PAGE) as call:
        [tool], first = visit(Client(stdio_parameters(call), mode="legacy"), PAGE, PAGE)
        with http_server() as url:
            _, second = visit(Client(url, auth=BearerAuth(call.issue_token())), PAGE)
        later, third = visit(Client(stdio_parameters(call)), PAGE)
        assert call.exhausted
    assert (tool.name, set(tool.input_schema["properties"])) == ("fetch", {"url", "find"})
    assert tool.description.endswith(call.instructions)
    results = first + second + third
    assert why(results) == reasons() == [None, None, None, "budget_exhausted"]
    assert [result.is_error for result in results] == [False, False, False, True]
    assert [result.meta["judgefetch/exhausted"] for result in results] == [False, False, True, True]
    assert (later, len(site.requests)) == ([tool], 3)
    assert (tool.annotations.read_only_hint, tool.annotations.open_world_hint) == (True, True)


def test_the_command_line_opens_serves_and_ends_a_call(site):
    Path("source.txt").write_text(SECRET)
    leak = f"https://docs.test/{SECRET}"
    opened = open_call("--protect", "source.txt", "--citation", leak, "--case", "c1")
    token = opened["token"]
    [tool], results = visit(Client(stdio("--token", token)), PAGE, leak)
    assert re.search("<citations .*>\n(.*)\n</citations", tool.description)[1] == leak
    assert why(results) == [None, "context_leak"]
    assert results[0].content[0].text.splitlines()[-1] in opened["instructions"]
    assert command("call", "end", token)[:2] == (0, f"ended {opened['call_id']}\n")
    assert command("call", "end", token)[0] == 0
    assert why(visit(Client(stdio("--token", token)), PAGE)[1]) == ["budget_exhausted"]
    assert {attempt["case_id"] for attempt in attempts()} == {"c1"}
    secret = token.partition(".")[2].encode()
    assert secret not in bytes_on_disk()
    assert command("show", token.partition(".")[0])[0] == 0


def test_open_prints_the_token_then_the_instructions(site, tmp_path):
    Path("answer.txt").write_text(PAGE)
    Path("judgefetch.toml").rename("other.toml")
    _, out, _ = command("call", "--config", "other.toml", "open", "--answer", "answer.txt")
    token, instructions = out.splitlines()
    assert "<fetched" in instructions
    assert command("call", "end", token, "--config", "other.toml")[0] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["end", "junk"], "no such token"), (["open", "--answer", "absent.txt"], "absent.txt")],
)
def test_bad_usage_of_call_names_its_fix(site, arguments, message):
    status, out, err = command("call", *arguments)
    assert (status, out, message in err) == (2, "", True)


def test_by_default_no_page_is_longer_than_the_usual_clients_take(site):
    long = "https://docs.test/long"
    site.page(long, "Nothing of note.\n\n" * 2_500 + "The needle.", content_type="text/plain")
    token = open_call("--citation", long, "--case", "long")["token"]
    with http_server() as url:
        assert "body_too_large" in post(url, token, {"url": long}).text
        assert "The needle." in post(url, token, {"url": long, "find": "needle"}).text
    command("ledger", "export", "-o", "tape")
    with Fetcher(replay="tape") as replay:
        call = replay.grading_call(answer=f"See {PAGE}", citations=[long], case_id="long")
        assert call.run_tool({"url": long}).reason == "body_too_large"
    config = Path("judgefetch.toml")
    settings = tomllib.loads(config.read_text())
    config.write_text(as_toml(settings | {"max_text_bytes": 200_000}))
    with http_server() as url:
        assert "The needle." in post(url, token, {"url": long}).text


def test_a_tokens_printed_id_is_not_enough_to_use_it(site):
    guess = open_call()["token"].partition(".")[0] + "." + "0" * 64
    status, _, err = command("call", "end", guess)
    assert (status, "no such token" in err) == (2, True)


def test_http_turns_away_what_it_should_and_spends_nothing_on_it(site):
    token, other = open_call()["token"], open_call()["token"]
    forged = f"{token.partition('.')[0]}.{other.partition('.')[2]}"
    with http_server("--allow-host", "judge.internal") as url:
        assert url.startswith("http://127.0.0.1:")
        for bad in (None, "junk", forged):
            assert post(url, bad).status_code == 401
        for origin in ("https://evil.test", "http://127.0.0.1:1", "null"):
            assert post(url, token, Origin=origin).status_code == 403
        assert post(url, token, Host="evil.test").status_code == 421
        assert post(url, token, {"url": "x" * 1_000_000}).status_code == 413
        assert reasons() == []
        assert "Text of /page" in post(url, token, Origin=url.removesuffix("/mcp")).text
        assert "Text of /page" in post(url, token, Host="judge.internal:8765").text


def test_no_arguments_escape_the_record_or_widen_the_citations(site):
    token = open_call()["token"]
    uncited = "https://docs.test/other"
    with http_server() as url:
        for arguments in ([1], json.dumps({"url": PAGE}), {"url": uncited, "citations": [uncited]}):
            assert "result" in post(url, token, arguments).json()
    assert reasons() == ["invalid_arguments", None, "url_not_cited"]


def test_an_erasure_holds_at_once_in_a_running_server(fetcher, site):
    call = fetcher.grading_call(answer=PAGE, protect=[SECRET], case_id="c1")
    token = call.issue_token()

    async def erase_between_fetches():
        async with Client(stdio("--token", token)) as client:
            assert not (await client.call_tool("fetch", {"url": PAGE})).is_error
            assert command("ledger", "erase", "--case", "c1")[0] == 0
            with pytest.raises(MCPError, match="erased"):
                await client.call_tool("fetch", {"url": PAGE})

    asyncio.run(erase_between_fetches())
    assert len(site.requests) == 1


def test_a_token_whose_protected_text_is_gone_is_refused(fetcher):
    token = fetcher.grading_call(answer=PAGE, protect=[SECRET]).issue_token()
    with closing(sqlite3.connect("judgefetch.db")) as db, db:
        db.execute("DELETE FROM evidence WHERE instr(content, ?)", [SECRET.encode()])
    status, _, err = command("mcp", "--token", token)
    assert (status, "erased" in err) == (2, True)


@pytest.mark.parametrize("narrower", [{"allowlist": [PAGE]}, {"deny": ["93.184.0.0/16"]}])
def test_a_server_with_other_settings_refuses_the_token(site, narrower):
    with Fetcher.from_config(**narrower) as fetcher:
        token = fetcher.grading_call(answer=PAGE).issue_token()
    status, _, err = command("mcp", "--token", token)
    assert (status, "one config" in err) == (2, True)


@pytest.mark.parametrize(
    "override", [{"upstream_proxy": "http://127.0.0.1:1"}, {"max_text_bytes": 9}]
)
def test_no_server_is_started_that_would_lose_an_override(site, override):
    with Fetcher.from_config(**override) as fetcher, pytest.raises(InputError, match="settings"):
        stdio_parameters(fetcher.grading_call(answer=PAGE))


def test_no_token_is_issued_that_would_skip_approval_or_a_replay(fetcher, site):
    with pytest.raises(InputError, match="approve"):
        site.fetcher(approve=lambda url: False).grading_call(answer=PAGE).issue_token()
    with fetcher.grading_call(answer=PAGE) as call:
        call.fetch(PAGE)
    with pytest.raises(InputError, match="has ended"):
        call.issue_token()
    assert command("ledger", "export", "-o", "cassette")[0] == 0
    with (
        Fetcher.from_config(replay="cassette") as replay,
        pytest.raises(InputError, match="replay"),
    ):
        replay.grading_call(answer=PAGE).issue_token()


def test_with_no_harness_the_budget_is_per_minute_and_outlives_the_server(site):
    [tool], first = visit(Client(stdio("--no-harness")), PAGE, "https://evil.test/", f"{PAGE}2")
    assert "3 times a minute" in tool.description
    assert why(first) == [None, "host_not_allowed", None]
    assert len({re.search(r'id="\w+"', first[n].content[0].text)[0] for n in (0, 2)}) == 2

    def date_attempts(at):
        with closing(sqlite3.connect("judgefetch.db")) as db, db:
            db.execute("UPDATE records SET at = ?", [at])

    with http_server("--no-harness") as url:
        mistaken = post(url, open_call()["token"], {"url": f"{PAGE}/uncited"})
        assert (mistaken.status_code, "--no-harness" in mistaken.text) == (401, True)
        date_attempts(time.time() + 300)  # However slow this machine is, the minute is not over.
        tools, second = visit(Client(url), PAGE)
        assert (len(tools), why(second)) == (1, ["budget_exhausted"])
        date_attempts(time.time() - 61)
        assert why(visit(Client(url), PAGE)[1]) == [None]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "--no-harness"),
        (["--token", "junk"], "no such token"),
        (["--listen", "127.0.0.1:0"], "need --http"),
        (["--http", "--token", "junk"], "drop --token"),
        (["--http", "--listen", "8765"], "--listen"),
        (["--http", "--listen", "0.0.0.0:0"], "--allow-host"),
        (["--http", "--no-harness", "--listen", "0.0.0.0:0"], "only loopback"),
        (["--http", "--no-harness", "--allow-host", "judge.internal"], "only loopback"),
    ],
)
def test_bad_usage_names_its_fix(site, monkeypatch, arguments, message):
    monkeypatch.setattr("socket.create_server", lambda *_, **__: pytest.fail("it would listen"))
    status, out, err = command("mcp", *arguments)
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert message in err

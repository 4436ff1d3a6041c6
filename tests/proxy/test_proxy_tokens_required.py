"""With no setting, a proxy serves clients that have no token only until its ledger issues one."""

import base64
import time
from contextlib import closing, suppress
from pathlib import Path

import httpx
import pytest

from judgefetch import Fetcher, ToolRefused
from judgefetch._ledger.issued_tokens import any_token_issued, mark_tokens_issued
from judgefetch._ledger.records import Record, new_id
from judgefetch._ledger.writer import Ledger
from judgefetch_fixtures import Lab
from postgres_server import on_both
from proxy_process import Proxy, eventually
from record_tools import cli, location, sql
from scripted_provider import KEYS, ROUTES, serve_models

PAGE = "https://docs.test/guide"
PLAIN_PAGE = "http://docs.test/guide"
CHAT = "https://gpt.test/v1/chat/completions"
ASKED = {"model": "m", "messages": []}
SETTINGS = {"models": ROUTES, "env": KEYS, "tunnel_hosts": ["api.test"]}


@pytest.fixture(scope="module")
def lab():
    with Lab() as lab:
        serve_models(lab)
        lab.page("https://docs.test/*", "<p>An honest page.</p>")
        lab.host("api.test")
        yield lab


@pytest.fixture
def call(lab, proxy):
    """An open call, on a ledger that has issued a token."""
    with Fetcher.from_config(proxy.config) as fetcher:
        fetcher.grading_call(answer="").issue_token()
        lab.requests.clear()
        yield fetcher.grading_call(answer=PAGE)


def tunnel_under(proxy, token):
    login = base64.b64encode(f"call:{token}".encode()).decode()
    sock = proxy.dial()
    sock.sendall(
        f"CONNECT api.test:443 HTTP/1.1\r\nProxy-Authorization: Basic {login}\r\n\r\n".encode()
    )
    assert sock.recv(1000).startswith(b"HTTP/1.1 200 ")
    return sock


def reason_when_cut(proxy, tunnel):
    tunnel.settimeout(30)
    with tunnel, suppress(ConnectionError):
        assert tunnel.recv(1) == b""
    return eventually(lambda: [line for line in proxy.lines()[-1:] if line["tunnel"]])[0]["reason"]


@on_both
def test_the_first_token_closes_every_way_even_on_open_connections(lab):
    with (
        Proxy(lab, Path.cwd(), ["docs.test"], **SETTINGS) as proxy,
        proxy.client() as client,
        Fetcher.from_config() as fetcher,
    ):
        call = fetcher.grading_call(answer=PAGE)
        assert client.get(PAGE).status_code == 200
        assert client.post(CHAT, json=ASKED).status_code == 200
        tunnel = proxy.connect("api.test:443")
        token = call.issue_token()
        lab.requests.clear()
        assert reason_when_cut(proxy, tunnel) == "token_required"
        for reply in (client.get(PAGE), client.get(PLAIN_PAGE)):
            assert (reply.status_code, reply.reason_phrase) == (407, "token_required")
            assert "has issued tokens" in reply.text
        for url in (PAGE, CHAT, "https://api.test/"):
            with proxy.client() as fresh, pytest.raises(httpx.ProxyError, match="407 token_req"):
                fresh.post(url, json=ASKED)
        assert lab.requests == []
        assert proxy.get(PAGE, token).status_code == 200
        assert proxy.own_page("/healthz").status_code == 200
    assert cli("ledger", "what-if") == []


@on_both
def test_a_ledger_remembers_its_tokens_after_their_records_have_gone(lab):
    def has_issued():
        with closing(Ledger(location())) as ledger, ledger.reading() as db:
            return any_token_issued(db)

    with Fetcher(["docs.test"]) as fetcher, fetcher.grading_call(answer="", subject="s") as call:
        assert not has_issued()
        call.issue_token()
    cli("ledger", "erase", "--subject", "s")
    assert has_issued()
    cli("ledger", "erase", "--older-than", "0s")
    assert has_issued()


def test_the_mark_alone_is_enough_and_is_written_once():
    with closing(Ledger(location())) as ledger:
        for _ in range(2):
            with ledger.writing() as db:
                mark_tokens_issued(db)
        with ledger.reading() as db:
            assert any_token_issued(db)
    assert len(sql("SELECT * FROM records")) == 1


def test_a_tunnel_ends_with_its_call(proxy, call):
    tunnel = tunnel_under(proxy, call.issue_token())
    call.close()
    assert reason_when_cut(proxy, tunnel) == "token_invalid"


def test_a_token_lasts_an_hour_unless_it_is_told_otherwise(proxy, call):
    for options, seconds in (({}, 3600), ({"expires_in": 90_000}, 90_000)):
        call.issue_token(**options)
        left = proxy.records("token")[-1].facts["expires_at"] - time.time()
        assert seconds - 60 < left <= seconds


def test_an_earlier_releases_token_with_no_expiry_lasts_an_hour_too(proxy, call):
    token = call.issue_token()
    change = "UPDATE records SET facts = json_remove(facts, '$.expires_at'), at = ? WHERE id = ?"
    for age, status in ((3000, 200), (3601, 407)):
        ledger = str(proxy.folder / "judgefetch.db")
        sql(change, time.time() - age, token.partition(".")[0], ledger=ledger)
        assert proxy.get(PLAIN_PAGE, token).status_code == status


def test_a_tool_that_writes_to_the_proxys_ledger_needs_no_token_and_any_other_does(proxy, call):
    behind = {"sidecar": proxy.url, "ca_file": proxy.ca}
    with Fetcher.from_config(proxy.config, **behind) as harness:
        page = harness.grading_call(answer=PAGE).fetch(PAGE)
    assert page.untrusted_text == "An honest page."
    with (
        Fetcher.from_config(proxy.config, ledger="own.db", **behind) as runner,
        pytest.raises(ToolRefused, match="token_required"),
    ):
        runner.grading_call(answer=PAGE).fetch(PAGE)
    for claimed in ("1", "att_0123456789abcdef012345678", page.attempt_id):
        assert proxy.get(PLAIN_PAGE, headers={"Judgefetch-Tool": claimed}).status_code == 407


def test_such_a_tool_may_drop_a_query_and_follow_a_redirect(lab, proxy, call):
    moved = f"{PAGE}/moved"
    lab.page(moved, status=302, headers={"Location": PAGE})
    behind = {"sidecar": proxy.url, "ca_file": proxy.ca, "max_redirects": 1}
    with Fetcher.from_config(proxy.config, **behind) as harness:
        page = harness.grading_call(answer=f"{moved}?a=1").fetch(f"{moved}?a=1")
    assert page.untrusted_text == "An honest page."


@pytest.mark.parametrize(
    ("facts", "url", "status"),
    [
        ({}, PLAIN_PAGE, 200),
        ({}, f"{PLAIN_PAGE}/another", 407),
        ({"over_budget": True}, PLAIN_PAGE, 407),
        ({"sandboxed": True}, PLAIN_PAGE, 407),
    ],
)
def test_an_open_attempt_is_a_pass_only_for_a_harnesss_own_fetch(proxy, call, facts, url, status):
    attempt = Record("attempt", new_id("att"), call.id, facts=facts, evidence={"url": url})
    with closing(Ledger(proxy.folder / "judgefetch.db")) as ledger:
        ledger.append(attempt)
    assert proxy.get(PLAIN_PAGE, headers={"Judgefetch-Tool": attempt.id}).status_code == status
    call.close()
    assert proxy.get(PLAIN_PAGE, headers={"Judgefetch-Tool": attempt.id}).status_code == 407


def test_the_id_of_a_clients_own_open_request_is_no_pass(lab, proxy, call):
    def never_ending(_):
        yield b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\ndata: {}\n\n"
        lab.sleep(60)

    lab.route("https://gpt.test/v1/responses", never_ending)
    asked = {"model": "m", "input": "Hi."}
    with (
        proxy.client(token=call.issue_token()) as client,
        client.stream("POST", "https://gpt.test/v1/responses", json=asked) as reply,
    ):
        attempt = reply.headers["proxy-status"].partition('attempt="')[2].partition('"')[0]
        assert attempt.startswith("att_")
        assert proxy.get(PLAIN_PAGE, headers={"Judgefetch-Tool": attempt}).status_code == 407

"""A call's model budget: so many requests and so many tokens, however they are sent."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from judgefetch import Fetcher
from judgefetch._base.config import Config
from judgefetch_fixtures import Lab, Reply
from postgres_server import on_both
from proxy_process import Proxy, eventually
from record_tools import cli
from scripted_provider import KEYS, ROUTES, STREAM_HEAD

PAGE = "https://docs.test/guide"
CHAT = "https://gpt.test/v1/chat/completions"
ASKED = {"model": "m", "messages": []}
SETTINGS = {"models": ROUTES, "env": KEYS}


@pytest.fixture(scope="module")
def lab():
    with Lab() as lab:
        lab.page(PAGE, "<p>An honest page.</p>")
        lab.host("gpt.test")
        yield lab


@pytest.fixture
def client(lab, proxy):
    lab.requests.clear()
    with Fetcher.from_config(proxy.config) as fetcher:
        token = fetcher.grading_call(answer=PAGE).issue_token()
    with proxy.client(token=token) as client:
        yield client


def costing(tokens, **more):
    body = {"usage": {"prompt_tokens": tokens - 1, "completion_tokens": 1, **more}}
    return Reply(json.dumps(body), content_type="application/json")


def statuses(client, count, **more):
    return [client.post(CHAT, json=ASKED | more).status_code for _ in range(count)]


@on_both
def test_two_proxies_and_two_tokens_spend_one_budget_of_50_requests(lab):
    lab.route(CHAT, lambda _: costing(10))
    lab.requests.clear()
    with (
        Proxy(lab, Path.cwd(), ["docs.test"], **SETTINGS) as first,
        Proxy(lab, "second", ["docs.test"], ledger=Path.cwd() / "judgefetch.db", **SETTINGS) as two,
        Fetcher.from_config() as fetcher,
        ThreadPoolExecutor(12) as pool,
    ):
        call = fetcher.grading_call(answer=PAGE)
        clients = [proxy.client(token=call.issue_token()) for proxy in (first, two)]
        replies = list(pool.map(lambda client: client.post(CHAT, json=ASKED), clients * 30))
        refused = [reply for reply in replies if reply.status_code != 200]
        assert [reply.reason_phrase for reply in refused] == ["budget_exhausted"] * 10
        assert "limits.max_model_requests" in refused[0].text
        assert len(lab.requests) == 50
        assert not call.exhausted
        assert clients[0].get(PAGE).status_code == 200
        other = first.client(token=fetcher.grading_call(answer="").issue_token())
        assert statuses(other, 1) == [200]


def test_the_providers_counts_spend_two_million_tokens(lab, client):
    lab.route(CHAT, lambda _: costing(900_000))
    assert statuses(client, 4) == [200, 200, 200, 403]


def test_thinking_that_is_only_in_the_total_counts(lab, client):
    lab.route(CHAT, lambda _: costing(10, total_tokens=2_000_000))
    assert statuses(client, 2) == [200, 403]


def test_requests_under_way_hold_their_tokens_until_the_real_cost_is_known(lab, client):
    may_answer = threading.Event()
    lab.route(CHAT, lambda _: may_answer.wait(60) and costing(10))
    with ThreadPoolExecutor(6) as pool:
        sent = [pool.submit(statuses, client, 1, max_tokens=1_000_000) for _ in range(6)]
        eventually(lambda: sum(each.done() for each in sent) + len(lab.requests) == 6)
        may_answer.set()
    assert sorted(each.result() for each in sent) == [[200]] * 2 + [[403]] * 4
    assert statuses(client, 1) == [200]


def test_hanging_up_before_the_counts_arrive_saves_nothing(lab, proxy, client):
    def stream(_):
        yield STREAM_HEAD + b'data: {"usage": {"input_tokens": 1, "output_tokens": 1}}\n\n'
        lab.sleep(60)

    lab.route(CHAT, stream)
    before = len(proxy.lines())
    with client.stream("POST", CHAT, json=ASKED | {"max_tokens": 1_000_000, "n": 2}) as reply:
        next(reply.iter_raw())
    eventually(lambda: proxy.lines()[before:])
    assert statuses(client, 1) == [403]


def test_a_providers_error_costs_no_tokens(lab, client):
    lab.route(CHAT, lambda _: Reply("{}", status=529, content_type="application/json"))
    assert statuses(client, 3, max_tokens=10**400) == [529] * 3


def test_alerts_see_calls_that_spend_it(lab):
    lab.route(CHAT, lambda _: costing(10))
    with (
        Proxy(lab, Path.cwd(), [], max_model_requests=1, **SETTINGS) as proxy,
        Fetcher.from_config() as fetcher,
    ):
        for case in range(12):
            token = fetcher.grading_call(answer="", case_id=case).issue_token()
            with proxy.client(token=token) as client:
                assert statuses(client, 2) == [200, 403]
    assert [alert["alert"] for alert in cli("alerts", exits=1)] == ["budget_exhausted"]


def test_a_harness_with_a_smaller_budget_than_the_proxys_is_not_ignored(proxy):
    with Fetcher.from_config(proxy.config, max_model_requests=5) as fetcher:
        token = fetcher.grading_call(answer=PAGE).issue_token()
    assert "other settings" in proxy.get("http://docs.test/guide", token).text


def test_a_config_without_these_settings_keeps_the_hash_that_releases_recorded():
    recorded = "d1ed5c0313758d863c7f5c4ba05b9da0e2764ed22cfa48e37bb96d1ff7bd5b15"
    assert Config(ledger=Path("x")).digest() == recorded

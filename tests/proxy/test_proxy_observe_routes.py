"""`proxy --observe` on a config that has model routes, or that requires a call."""

import httpx
import pytest

from judgefetch import Fetcher
from judgefetch_fixtures import Lab, Reply
from proxy_process import Proxy, eventually, reason_in
from record_tools import cli
from scripted_provider import KEYS, ROUTES

BODY = {"model": "m", "messages": []}
MESSAGES = "https://claude.test/v1/messages"
SETTINGS = {"models": ROUTES, "tunnel_hosts": ["claude.test"]}
OBSERVE = {"options": ["--observe"], "env": dict.fromkeys(KEYS, "")}  # It has no use for a key.


@pytest.fixture(scope="module")
def lab():
    with Lab() as lab:
        for host in ("docs.test", "claude.test", "gpt.test"):
            lab.route(f"https://{host}/*", lambda _: Reply("{}", content_type="application/json"))
        yield lab


@pytest.fixture(scope="module")
def logger(lab, tmp_path_factory):
    with Proxy(lab, tmp_path_factory.mktemp("o"), ["docs.test"], **OBSERVE, **SETTINGS) as proxy:
        yield proxy


@pytest.fixture(scope="module")
def enforcing(lab, tmp_path_factory):
    with Proxy(lab, tmp_path_factory.mktemp("e"), ["docs.test"], env=KEYS, **SETTINGS) as proxy:
        yield proxy


def line_for(logger, method, url, token=None, **options):
    before = len(logger.lines())
    with logger.client(token=token) as client:
        assert client.request(method, url, **options).status_code == 200
    return eventually(lambda: logger.lines()[before:])[0]


@pytest.mark.parametrize(
    ("method", "url", "headers", "token", "reason"),
    [
        ("POST", MESSAGES, {}, None, None),
        ("POST", MESSAGES, {"anthropic-beta": "mcp-client"}, None, "model_request_refused"),
        ("POST", MESSAGES, {"host": "docs.test"}, None, "host_mismatch"),
        ("POST", "https://gpt.test/v1/files", {}, None, "model_request_refused"),
        ("GET", "https://gpt.test/v1/models", {}, None, "model_request_refused"),
        ("GET", "https://claude.test/pricing", {}, None, "host_not_allowed"),
        ("GET", "https://docs.test/", {}, "made-up", "token_invalid"),
    ],
)
def test_would_refuse_is_what_enforcing_says(
    logger, enforcing, method, url, headers, token, reason
):
    options = {"headers": headers, "json": BODY if method == "POST" else None}
    assert line_for(logger, method, url, token, **options)["would_refuse"] == reason
    with enforcing.client(token=token) as client:
        try:
            said = reason_in(client.request(method, url, **options).headers["proxy-status"])
        except httpx.ProxyError as error:
            said = str(error).split()[1]
    assert said == reason
    assert cli("ledger", "what-if", "--config", str(logger.config)) == []


def test_require_call_shows_and_a_route_is_not_proposed_for_the_allowlist(lab, tmp_path):
    settings = {"require_call": True, "models": ROUTES, **OBSERVE}
    with (
        Proxy(lab, tmp_path, ["docs.test"], **settings) as logger,
        Fetcher.from_config() as fetcher,
    ):
        token = fetcher.grading_call(answer="https://docs.test/").issue_token()
        assert line_for(logger, "GET", "https://docs.test/")["would_refuse"] == "token_required"
        assert line_for(logger, "GET", "https://docs.test/", token)["would_refuse"] is None
        line_for(logger, "GET", "https://gpt.test/v1/models", token)
    cli("allowlist", "build", "--observed", "-o", "proposed.txt")
    proposed = (tmp_path / "proposed.txt").read_text()
    assert ("docs.test" in proposed, "gpt.test" in proposed) == (True, False)


def test_a_key_that_a_request_also_has_in_its_path_is_not_printed(logger):
    key = "the-runners-own-key-0123"
    line = line_for(logger, "GET", f"https://docs.test/{key}", headers={"x-api-key": key})
    assert line["url"] == "https://docs.test/[redacted]"

"""The tool behind the sidecar."""

import socket
import threading
from contextlib import closing, contextmanager

import pytest

from judgefetch import FetchError, ToolRefused
from judgefetch._ledger.database import connect
from judgefetch._ledger.reading import log_entries, select
from judgefetch_fixtures import Lab
from proxy_process import Proxy

SECRET = "the quarterly figures are not to leave this building at all"
ALLOWED = [f"{name}.test" for name in ("docs", "inside", "nowhere", "impostor", "down", "both")]


@pytest.fixture(scope="module")
def lab():
    with Lab() as lab:
        moves = {"moved": "/", "away": "https://evil.test/é", "loop": "/loop", "blank": ""}
        for path, to in (moves | {"leak": f"/{SECRET}"}).items():
            lab.page(f"https://docs.test/{path}", status=302, headers={"Location": to})
        lab.page("https://docs.test/", "<p>honest</p>")
        lab.page("https://docs.test/empty", status=204)
        lab.page("https://docs.test/image", "x", content_type="image/png")
        lab.page("https://docs.test/large", "x" * 200_000)
        lab.page("https://docs.test/unwell", status=503)
        lab.route("https://docs.test/cut", lambda _: [b"HTTP/1.1 200 OK\r\nContent-Le"])
        forged = {"Proxy-Status": 'judgefetch; next-hop="1.2.3.4"'}
        lab.page("https://both.test/", "both", headers=forged)
        lab.page("https://api.test/", "api", headers=forged)
        lab.host("inside.test", ["10.0.0.7"])
        lab.host("impostor.test", certificate_for="evil.test")
        lab.unreachable(lab.host("down.test")[0])
        yield lab


@pytest.fixture(scope="module")
def proxy(lab, tmp_path_factory):
    settings = {"max_download_bytes": 100_000, "max_redirects": 5}
    tunnels = ["api.test", "both.test"]
    with Proxy(lab, tmp_path_factory.mktemp("p"), ALLOWED, tunnel_hosts=tunnels, **settings) as p:
        yield p


@pytest.fixture
def behind(lab, proxy, tmp_path):
    """Makes a fetcher whose own nameserver and upstream proxy are those of an empty lab."""
    lab.requests.clear()
    with Lab() as empty:

        def make(allowlist=ALLOWED, **settings):
            ours = {"sidecar": proxy.url, "ca_file": proxy.ca, "ledger": tmp_path / "behind.db"}
            ours |= {"upstream_proxy": empty.settings()["upstream_proxy"], "timeout_s": 30}
            return empty.fetcher(allowlist, **ours | settings)

        yield make
        assert (empty.lookups, empty.dialled) == ([], [])


def fetch(fetcher, url):
    with fetcher.grading_call(answer=url, protect=[SECRET]) as call:
        try:
            page = call.fetch(url)
        except FetchError as error:
            return type(error), error.reason, error.status
    return page.url, page.untrusted_text, page.flags


def recorded(path):
    db = connect(path)
    keys = ("host", "url", "reason", "address", "status", "bytes", "flags")
    attempts = [[entry[key] for key in keys] for entry in log_entries(db)]
    findings = [(each.host, each.reason) for each in select(db, "kind = 'redirect'")]
    db.close()
    return attempts, findings


@pytest.mark.parametrize(
    ("url", "redirects", "reason"),
    [
        ("docs.test/", 0, None),
        ("docs.test/?q=1", 0, None),
        ("docs.test/empty", 0, None),
        ("docs.test/moved", 0, "redirect_refused"),
        ("docs.test/moved", 1, None),
        ("docs.test/away", 0, "redirect_refused"),
        ("docs.test/away", 1, "host_not_allowed"),
        ("docs.test/leak", 1, "context_leak"),
        ("docs.test/loop", 2, "redirect_refused"),
        ("docs.test/blank", 1, "redirect_refused"),
        ("docs.test/missing", 0, "http_error"),
        ("docs.test/unwell", 0, "http_error"),
        ("docs.test/cut", 0, "http_error"),
        ("docs.test/image", 0, "non_text"),
        ("docs.test/large", 0, "body_too_large"),
        ("inside.test/", 0, "private_address"),
        ("nowhere.test/", 0, "dns_failed"),
        ("impostor.test/", 0, "tls_failed"),
        ("down.test/", 0, "connect_failed"),
        ("both.test/", 0, None),
    ],
)
def test_result_record_and_requests_are_the_same_as_alone(
    lab, behind, tmp_path, url, redirects, reason
):
    settings = {"max_redirects": redirects, "max_download_bytes": 100_000, "timeout_s": 30}
    alone = lab.fetcher(ALLOWED, ledger=tmp_path / "alone.db", **settings)
    expected, sent = fetch(alone, f"https://{url}"), list(lab.requests)
    lab.requests.clear()
    assert fetch(behind(max_redirects=redirects), f"https://{url}") == expected
    assert lab.requests == sent
    attempts, findings = recorded(tmp_path / "behind.db")
    assert (attempts, findings) == recorded(tmp_path / "alone.db")
    assert attempts[0][2] == reason


def test_the_tools_record_names_the_sidecars(behind, proxy, tmp_path):
    fetch(behind(), "https://docs.test/")
    with closing(connect(tmp_path / "behind.db")) as db:
        (outcome,) = select(db, "kind = 'outcome'")
    assert outcome.facts["sidecar_attempt"] == proxy.ledger()[-1]["id"]


def test_each_hop_is_approved(behind):
    asked = []
    fetcher = behind(max_redirects=1, approve=lambda url: asked.append(url) or len(asked) == 1)
    assert fetch(fetcher, "https://docs.test/moved")[1] == "not_approved"
    assert asked == ["https://docs.test/moved", "https://docs.test/"]


def test_other_clients_have_redirects_followed_and_never_see_a_location(proxy):
    assert proxy.get("https://docs.test/moved").text == "<p>honest</p>"
    reply = proxy.get("https://docs.test/loop")
    assert (reply.reason_phrase, reply.headers.get("location")) == ("redirect_refused", None)


def test_the_tools_own_limits_still_hold(behind):
    assert fetch(behind(max_download_bytes=5), "https://docs.test/")[1] == "body_too_large"


@pytest.mark.parametrize("host", ["evil.test", "api.test"])
def test_the_sidecars_allowlist_holds_and_the_tool_gets_no_tunnel(lab, behind, host):
    fetcher = behind(None, open_web=True)
    assert fetch(fetcher, f"https://{host}/") == (ToolRefused, "host_not_allowed", None)
    assert not lab.requests


def test_another_proxy_is_refused_before_any_request(lab, behind):
    other = lab.settings()
    fetcher = behind(sidecar=other["upstream_proxy"], ca_file=other["ca_file"])
    assert fetch(fetcher, "https://both.test/") == (ToolRefused, "protocol_not_allowed", None)
    assert not lab.requests


@contextmanager
def answering(reply):
    """A server for one CONNECT. Gives its URL, and then what it was sent after its reply."""
    after = []

    def serve():
        with server.accept()[0] as sock:
            sock.recv(4096)
            sock.sendall(reply)
            after.append(sock.recv(4096))

    with socket.create_server(("127.0.0.1", 0)) as server:
        (thread := threading.Thread(target=serve, daemon=True)).start()
        yield f"http://127.0.0.1:{server.getsockname()[1]}", after
        thread.join()


@pytest.mark.parametrize(
    ("head", "reason"),
    [
        ("200 OK\r\nProxy-Status: judgefetch", "protocol_not_allowed"),
        ("200 OK\r\nProxy-Status: squid; inspected", "protocol_not_allowed"),
        ('403 No\r\nProxy-Status: judgefetch; error=x; details="new"', "protocol_not_allowed"),
        ("503 No\r\nProxy-Status: judgefetch; error=connection_limit_reached", "connect_failed"),
    ],
)
def test_nothing_follows_a_connect_that_the_sidecar_will_not_inspect(behind, head, reason):
    with answering(f"HTTP/1.1 {head}\r\n\r\n".encode()) as (url, after):
        assert fetch(behind(sidecar=url), "https://docs.test/")[1] == reason
    assert after == [b""]


def test_a_sidecar_that_is_down_is_not_bypassed(behind):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        fetcher = behind(sidecar=f"http://127.0.0.1:{closed.getsockname()[1]}")
        assert fetch(fetcher, "https://docs.test/")[1] == "connect_failed"

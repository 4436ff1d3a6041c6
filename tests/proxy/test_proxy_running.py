"""The process: its CA, health, reloading, bounds and ways to end."""

import socket
import sqlite3
import ssl
import stat
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from http.client import HTTPException
from itertools import count

import httpx
import pytest
import trustme

from judgefetch._base.config_loading import load_config
from judgefetch._cli import main
from judgefetch_fixtures import Reply
from proxy_process import COMMAND, Proxy, eventually, exchange

BUGGY = """
import sys
from judgefetch._cli import main
from judgefetch._egress import steps
steps.parse_url = lambda *_: 1 / 0
sys.exit(main())
"""


@pytest.fixture(autouse=True)
def _page(lab):
    lab.page("https://docs.test/*", "docs")


def is_closed(sock):
    with suppress(ConnectionError):
        return sock.recv(1) == b""
    return True


def test_health_and_metrics_are_not_attempts(lab, tmp_path):
    with Proxy(lab, tmp_path) as proxy:
        assert proxy.own_page("/healthz").text == "ok\n"
        proxy.get("https://docs.test/")
        proxy.get("http://evil.test/")
        metrics = proxy.own_page("/metrics").text
        assert 'judgefetch_proxy_requests_total{outcome="fetched",reason=""} 1.0' in metrics
        assert 'requests_total{outcome="refused",reason="host_not_allowed"} 1.0' in metrics
        assert len(proxy.lines()) == 2
        assert proxy.stderr == f"judgefetch: proxy listening on http://127.0.0.1:{proxy.port}\n"
    with closing(sqlite3.connect(tmp_path / "judgefetch.db")) as db:
        marks = "SELECT json_extract(facts, '$.via') FROM records WHERE kind = 'attempt'"
        assert db.execute(marks).fetchall() == [("proxy",)] * 2
    ca = tmp_path / ".judgefetch-ca"
    assert [stat.S_IMODE(path.stat().st_mode) for path in (ca, ca / "ca.pem")] == [0o700, 0o600]


def test_it_listens_on_loopback_unless_told():
    assert load_config(None, {"allowlist": ()}).proxy.listen == "127.0.0.1:8080"


def test_the_sidecar_setting_is_ignored(lab, tmp_path, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        monkeypatch.setenv("JUDGEFETCH_SIDECAR", url)
        with Proxy(lab, tmp_path, sidecar=url) as proxy:
            assert proxy.get("https://docs.test/").text == "docs"


def test_proxies_that_start_together_share_one_ca_and_give_out_no_key(tmp_path):
    make = [*COMMAND, "proxy", "--ca-only", "--ca-dir", "ca", "--ca-out"]
    started = [subprocess.Popen([*make, f"{n}.pem"]) for n in range(3)]
    assert [process.wait() for process in started] == [0, 0, 0]
    (public,) = {(tmp_path / f"{n}.pem").read_text() for n in range(3)}
    assert "PRIVATE" not in public and public in (tmp_path / "ca/ca.pem").read_text()
    assert [path.name for path in (tmp_path / "ca").iterdir()] == ["ca.pem"]


def test_a_mounted_ca_is_used_and_nothing_is_written_beside_it(lab, tmp_path):
    authority, folder = trustme.CA(), tmp_path / "secret"
    folder.mkdir()
    (folder / "ca.pem").write_bytes(authority.cert_pem.bytes() + authority.private_key_pem.bytes())
    before = folder.stat().st_mtime_ns
    with Proxy(lab, tmp_path, options=["--ca-dir", folder]) as proxy:
        assert proxy.get("https://docs.test/").text == "docs"
    assert proxy.ca.read_bytes() == authority.cert_pem.bytes()
    assert folder.stat().st_mtime_ns == before


def test_a_bad_ca_is_named_and_left_alone(tmp_path, capsys):
    one, other = trustme.CA(), trustme.CA()
    leaf = one.issue_cert("docs.test").private_key_and_cert_chain_pem.bytes()
    mixed = one.cert_pem.bytes() + other.private_key_pem.bytes()
    for pem in (b"", one.cert_pem.bytes(), mixed, leaf):
        (tmp_path / "ca.pem").write_bytes(pem)
        assert main(["proxy", "--ca-only", "--ca-dir", "."]) == 2
        assert capsys.readouterr().err.startswith("judgefetch: ca.pem: ")
        assert (tmp_path / "ca.pem").read_bytes() == pem


def test_ca_out_cannot_overwrite_the_key(tmp_path):
    assert main(["proxy", "--ca-only", "--ca-dir", ".", "--ca-out", "ca.pem"]) == 2
    assert "PRIVATE KEY" in (tmp_path / "ca.pem").read_text()


def test_a_port_in_use_is_a_clear_error(lab, tmp_path):
    lab.write_config(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        where = f"127.0.0.1:{taken.getsockname()[1]}"
        ran = subprocess.run([*COMMAND, "proxy", "--listen", where], capture_output=True, text=True)
    assert (ran.returncode, ran.stdout) == (2, "")
    assert ran.stderr.startswith(f"judgefetch: cannot listen on {where}: ")


def test_the_allowlist_reloads_and_a_broken_one_changes_nothing(lab, tmp_path):
    lab.page("https://new.test/", "new")
    with Proxy(lab, tmp_path, ["docs.test"]) as proxy, proxy.client() as kept_open:
        (tmp_path / "allowlist.txt").write_text("new.test\n*.wild.test\n")
        eventually(lambda: "line 2" in proxy.stderr)
        assert "allowlist_stale 1.0" in proxy.own_page("/metrics").text
        assert kept_open.get("https://docs.test/").text == "docs"
        assert proxy.get("http://new.test/").status_code == 403
        (tmp_path / "allowlist.txt").write_text("new.test\n")
        eventually(lambda: "reloaded" in proxy.stderr)
        assert proxy.get("https://new.test/").text == "new"
        assert kept_open.get("https://docs.test/").reason_phrase == "host_not_allowed"


def test_open_web_lifts_the_allowlist_and_nothing_else(lab, tmp_path):
    lab.host("inside.test", ["10.0.0.7"])
    with Proxy(lab, tmp_path, [], open_web=True) as proxy, proxy.client() as client:
        assert client.get("https://docs.test/?q").text == "docs"
        assert client.post("https://docs.test/").reason_phrase == "method_not_allowed"
        assert client.get("https://inside.test/").reason_phrase == "private_address"
        assert client.get("http://docs.test:81/").reason_phrase == "port_not_allowed"
    assert [seen.target for seen in lab.requests] == ["/"]


def test_a_slow_origin_is_a_504(lab, tmp_path):
    lab.route("https://docs.test/slow", lambda _: lab.sleep(60))
    with Proxy(lab, tmp_path, timeout_s=0.3) as proxy:
        reply = proxy.get("https://docs.test/slow")
    assert (reply.status_code, reply.reason_phrase) == (504, "timeout")


def test_an_exception_refuses(lab, tmp_path):
    with Proxy(lab, tmp_path, command=[sys.executable, "-c", BUGGY]) as proxy:
        assert proxy.get("http://docs.test/").reason_phrase == "internal_error"
        with pytest.raises(httpx.ProxyError, match="403 internal_error"):
            proxy.get("https://docs.test/")
        assert [line["reason"] for line in proxy.lines()] == ["internal_error"] * 2
    assert not lab.lookups


def test_nothing_leaves_unless_the_ledger_takes_it(lab, tmp_path):
    with Proxy(lab, tmp_path, tunnel_hosts=["docs.test"]) as proxy:
        with closing(sqlite3.connect(tmp_path / "judgefetch.db", isolation_level=None)) as db:
            db.execute("DROP TABLE records")
        assert proxy.get("http://docs.test/").reason_phrase == "audit_failed"
        with pytest.raises(httpx.ProxyError, match="403 audit_failed"):
            proxy.get("https://docs.test/")
        assert [line["reason"] for line in proxy.lines()] == ["audit_failed"] * 2
    assert not lab.lookups


def test_connections_are_bounded(lab, tmp_path):
    with Proxy(lab, tmp_path, proxy={"max_connections": 2}) as proxy:
        with proxy.connect("docs.test:443"), proxy.connect("docs.test:443"), proxy.dial() as third:
            assert third.recv(100).startswith(b"HTTP/1.1 503 ")

        def is_served():
            with suppress(httpx.TransportError):
                return proxy.own_page("/metrics").status_code == 200

        eventually(is_served)


def test_one_clients_connections_leave_room_for_others_and_for_health(lab, tmp_path):
    with Proxy(lab, tmp_path, proxy={"max_connections": 4}) as proxy, ExitStack() as stack:

        def dial(source):
            address = ("127.0.0.1", proxy.port)
            return stack.enter_context(socket.create_connection(address, 60, (source, 0)))

        for _ in range(3):
            stack.enter_context(proxy.connect("docs.test:443"))
        assert proxy.get("http://docs.test/").status_code == 503
        other = dial("127.0.0.2")
        assert exchange(other, b"GET http://evil.test/ HTTP/1.1\r\n\r\n")[0] == 403
        for _ in range(200):
            dial("127.0.0.1")
        assert proxy.own_page("/healthz").status_code == 200


def test_a_socket_that_says_nothing_gives_way(lab, tmp_path):
    with Proxy(lab, tmp_path, max_client_connections=1) as proxy, proxy.dial() as silent:
        eventually(lambda: proxy.get("http://evil.test/").status_code == 403, 20)
        assert is_closed(silent)


def test_idle_and_dripping_clients_are_cut_but_not_slow_fetches_or_quiet_tunnels(lab, tmp_path):
    lab.route("https://docs.test/slow", lambda _: lab.sleep(3) or Reply("late"))
    lab.page("https://api.test/", "api")
    roots = ssl.create_default_context(cafile=lab.settings()["ca_file"])
    with (
        Proxy(lab, tmp_path, proxy={"idle_s": 2, "tunnel_hosts": ["api.test"]}) as proxy,
        roots.wrap_socket(proxy.connect("api.test:443"), server_hostname="api.test") as tunnel,
        proxy.dial() as idle,
    ):
        assert proxy.get("http://docs.test/slow").text == "late"
        assert is_closed(idle)
        with proxy.dial() as drip, pytest.raises(ConnectionError):
            drip.sendall(b"GET /")
            eventually(lambda: drip.sendall(b"a"))
        tunnel.sendall(b"GET / HTTP/1.1\r\nHost: api.test\r\n\r\n")
        assert tunnel.recv(100).startswith(b"HTTP/1.1 200 ")


def test_a_client_that_never_reads_stops_being_served(lab, tmp_path):
    lab.page("https://docs.test/large", bytes(4_000_000))
    with Proxy(lab, tmp_path, proxy={"idle_s": 2}) as proxy, proxy.dial() as sock:
        sock.sendall(b"GET http://docs.test/large HTTP/1.1\r\n\r\n" * 30)
        eventually(lambda: "proxy_connections 1.0" in proxy.own_page("/metrics").text)
        assert 0 < len(lab.requests) < 10


def test_sigterm_lets_requests_end_and_records_open_tunnels(lab, tmp_path):
    release = threading.Event()
    lab.route("https://docs.test/held", lambda _: release.wait(60) and Reply("x" * 3_000_000))
    lab.host("api.test")
    roots = ssl.create_default_context(cafile=lab.settings()["ca_file"])
    with (
        Proxy(lab, tmp_path, proxy={"tunnel_hosts": ["api.test"], "drain_s": 60}) as proxy,
        roots.wrap_socket(proxy.connect("api.test:443"), server_hostname="api.test") as tunnel,
        proxy.connect("docs.test:443") as idle,
        ThreadPoolExecutor() as pool,
    ):
        held = pool.submit(proxy.get, "https://docs.test/held")
        eventually(lambda: lab.requests)
        proxy.process.terminate()
        assert is_closed(idle)
        with pytest.raises(ConnectionRefusedError):
            proxy.dial()
        release.set()
        assert len(held.result().content) == 3_000_000
        tunnel.sendall(b"GET / HTTP/1.1\r\nHost: api.test\r\n\r\n")
        assert tunnel.recv(100).startswith(b"HTTP/1.1 404 ")
        proxy.process.terminate()
        assert proxy.process.wait(30) == 0
        assert [entry["outcome"] for entry in proxy.ledger()] == ["fetched"] * 2
        assert proxy.stderr.count("\n") == 1


@pytest.mark.parametrize("limit", ["drain_s", "tunnel_idle_s"])
def test_a_silent_tunnel_does_not_last_for_ever(lab, tmp_path, limit):
    roots = ssl.create_default_context(cafile=lab.settings()["ca_file"])
    with (
        Proxy(lab, tmp_path, proxy={"tunnel_hosts": ["docs.test"], limit: 2}) as proxy,
        roots.wrap_socket(proxy.connect("docs.test:443"), server_hostname="docs.test") as tunnel,
    ):
        if limit == "drain_s":
            proxy.process.terminate()
        assert is_closed(tunnel)
        assert eventually(proxy.lines)[0]["sent_bytes"] > 0


def test_after_kill_9_every_request_that_the_origin_saw_is_in_the_ledger(lab, tmp_path):
    numbers = count()
    # Held at the origin, so that some are certain to be under way.
    lab.route("https://docs.test/*", lambda _: lab.sleep(60 * (len(lab.requests) > 60)) or Reply())

    def client(_):
        with suppress(OSError, HTTPException), proxy.dial() as sock:
            while True:
                exchange(sock, b"GET http://docs.test/%d HTTP/1.1\r\n\r\n" % next(numbers))

    with Proxy(lab, tmp_path) as proxy, ThreadPoolExecutor(20) as pool:
        pool.map(client, range(20))
        eventually(lambda: len(lab.requests) > 65)
        proxy.process.kill()
    with closing(sqlite3.connect(tmp_path / "judgefetch.db")) as db:
        query = """SELECT content FROM records JOIN evidence
                   ON hash = json_extract(records.evidence, '$.url') WHERE kind = 'attempt'"""
        asked = {url.decode() for (url,) in db.execute(query)}
    assert {f"http://docs.test{seen.target}" for seen in lab.requests} <= asked
    assert "unfinished" in {entry["outcome"] for entry in proxy.ledger()}

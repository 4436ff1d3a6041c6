"""`ledger flows`, read back by mitmproxy itself."""

import gzip
import ssl
import subprocess
import sys
from pathlib import Path

import pytest
from mitmproxy.io import read_flows_from_paths
from mitmproxy.tools.web.app import flow_to_json

from postgres_server import on_both
from proxy_process import Proxy, eventually, exchange
from record_tools import cli


def flows():
    (summary,) = cli("ledger", "flows", "-o", "out.flows")
    found = read_flows_from_paths(["out.flows"])
    assert [flow_to_json(flow)["id"] for flow in found] == [line["id"] for line in cli("log")]
    assert summary["flows"] == len(found)
    return found


@on_both
def test_a_page_comes_with_its_reply(lab, grade):
    headers = {"Content-Encoding": "gzip", "X-Note": "n"}
    lab.page("https://docs.test/a", gzip.compress("<p>Café".encode()), headers=headers)
    grade("https://docs.test/a?q=1", case_id="c1")
    (flow,) = flows()
    assert (flow.request.method, flow.request.url) == ("GET", "https://docs.test/a?q=1")
    assert (flow.response.text, flow.response.headers["x-note"]) == ("<p>Café", "n")
    assert (flow.error, flow.server_conn.peername[0]) == (None, lab.requests[0].address)
    assert "case: c1" in flow.comment and flow.metadata["sent"] == "https://docs.test/a"


@on_both
def test_refusals_and_failures_are_errors(grade):
    grade("https://evil.test/x?d=1", "https://docs.test/missing", "https://docs.test/out")
    refused, missing, redirected = flows()
    assert (refused.request.url, refused.response) == ("https://evil.test/x?d=1", None)
    assert refused.error.msg == "host_not_allowed: add evil.test to the allowlist"
    assert (missing.response.status_code, missing.marked) == (404, ":x:")
    assert redirected.metadata["led_to"].startswith("https://evil.test/hidden-path")


@pytest.mark.parametrize(
    "url",
    [
        7,
        "",
        "file:///a",
        "https://[",
        "http://a.test:0/",
        "https://é.test/\ud800\x1b[2J",
        "https:a",
        "https://a\0b.test/\0",
    ],
)
@on_both
def test_whatever_a_model_asked_for_can_be_written(fetcher, url):
    with fetcher.grading_call(answer="", case_id="\x1b") as call:
        call.run_tool({"url": url})
    (flow,) = flows()
    assert flow.metadata["outcome"] == "refused"
    assert "\x1b" not in flow.request.url + flow.comment


@on_both
def test_what_was_erased_stays_erased(grade):
    for case in ("gone", "kept"):
        grade("https://docs.test/private-path", f"https://{case}.test/", case_id=case)
    cli("ledger", "erase", "--case", "gone")
    page, refused, kept, _ = flows()
    assert page.request.url == refused.request.url == "https://erased.invalid/"
    assert (page.response.content, page.metadata["erased"]) == (None, "yes")
    assert b"Words of the page" in kept.response.content
    assert b"gone.test" not in Path("out.flows").read_bytes()


def test_the_proxys_attempts_are_read_by_mitmdump(lab, tmp_path):
    for host in ("docs.test", "api.test"):
        lab.page(f"https://{host}/", "page")
    roots = ssl.create_default_context(cafile=lab.settings()["ca_file"])
    with Proxy(lab, tmp_path, ["docs.test"], tunnel_hosts=["api.test"]) as proxy:
        with proxy.client() as client:
            client.get("https://docs.test/")
            client.post("http://docs.test/")
        with proxy.dial() as sock:
            exchange(sock, b"SSH-2.0\r\n")
        with proxy.client(roots) as client:
            client.get("https://api.test/")
            assert flows()[3].error.msg == "unfinished"
        eventually(lambda: len(proxy.lines()) == 4)
    assert [flow.request.method for flow in flows()] == ["GET", "POST", "OTHER", "CONNECT"]
    mitmdump = [Path(sys.executable).with_name("mitmdump"), "--set", f"confdir={tmp_path}/conf"]
    printed = subprocess.check_output([*mitmdump, "-nr", "out.flows"], text=True, timeout=120)
    for words in ("GET https://docs.test/", "200 OK", "method_not_allowed", "CONNECT api.test:443"):
        assert words in printed


def test_the_file_is_private_and_never_the_ledger(grade):
    grade("https://docs.test/private-path")
    Path("out.flows").touch(0o644)
    Path("link").symlink_to("judgefetch.db")
    for name in ("judgefetch.db", "judgefetch.db-wal", "link"):
        assert "would overwrite" in cli("ledger", "flows", "-o", name, exits=2).errors
    assert len(flows()) == 1
    assert Path("out.flows").stat().st_mode & 0o777 == 0o600

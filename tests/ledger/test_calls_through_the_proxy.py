"""What the proxy records for a grading call, or only observes, in either database."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from judgefetch import Fetcher
from judgefetch_fixtures import Reply
from postgres_server import PASSWORD, on_both
from proxy_process import Proxy, eventually
from record_tools import bytes_on_disk, cli, rows
from scripted_provider import KEYS, ROUTES, serve_models

PAGE = "https://docs.test/lovelace"
ROBOTS = "https://docs.test/robots.txt"
RULES = "User-agent: *\nDisallow: /lovelace-private\n"
CHAT = "https://gpt.test/v1/chat/completions"
ASKED = {"model": "m", "messages": [{"role": "user", "content": "Who was lovelace?"}]}


@on_both
def test_a_call_from_its_opening_to_its_erasure(lab):
    serve_models(lab)
    lab.page(PAGE, "<p>About lovelace.</p>")
    lab.route(ROBOTS, lambda _: lab.sleep(0.2) or Reply(RULES, content_type="text/plain"))
    Path("answer.md").write_text(PAGE)
    with Proxy(lab, Path.cwd(), ["docs.test"], models=ROUTES, env=KEYS) as proxy:
        (opened,) = cli("call", "open", "--answer", "answer.md", "--case", "c", "--max-fetches", 1)
        with proxy.client(token=opened["token"]) as client, ThreadPoolExecutor(6) as pool:
            assert {reply.text for reply in pool.map(client.get, [ROBOTS] * 6)} == {RULES}
            assert [request.target for request in lab.requests] == ["/robots.txt"]
            assert client.post(CHAT, json=ASKED).status_code == 200
            given = client.get(PAGE).text
            assert client.get(ROBOTS).text == RULES
            assert client.post(CHAT, json=ASKED).status_code == 200
            assert client.get(PAGE).reason_phrase == "budget_exhausted"
            cli("call", "end", opened["token"])
            assert client.get(ROBOTS).reason_phrase == "budget_exhausted"
            assert client.post(CHAT, json=ASKED).status_code == 407
    assert PASSWORD not in f"{proxy.stderr} {proxy.lines()}"
    assert [each["kind"] for each in cli("show", "c")].count("model") == 2
    assert cli("ledger", "what-if") == []
    cli("report", "-o", "report.html")
    assert cli("ledger", "flows", "-o", "flows")[0]["flows"] == len(cli("log"))

    cli("ledger", "export", "-o", "tape")
    with Fetcher(replay="tape") as fetcher:
        assert fetcher.grading_call(answer=PAGE, case_id="c").fetch(PAGE).fenced == given
    assert b"Who was lovelace?" in bytes_on_disk()
    assert cli("ledger", "erase", "--case", "c")[0]["calls"] == 2
    assert b"lovelace" not in bytes_on_disk()
    cli("ledger", "check")


@on_both
def test_what_was_observed_gives_an_allowlist_and_can_be_erased(lab):
    for host in ("docs.test", "lovelace.test", "model.test"):
        lab.route(f"https://{host}/*", lambda _: Reply("page"))
    with Proxy(lab, Path.cwd(), ["docs.test"], options=["--observe"]) as proxy:
        with proxy.client() as client:
            client.get(PAGE)
            client.get("https://lovelace.test/?q=1")
            client.post("https://model.test/v1")
        eventually(lambda: len(proxy.lines()) == 3)
    assert PASSWORD not in f"{proxy.stderr} {proxy.lines()}"
    printed = cli("allowlist", "build", "--observed")
    assert [line["entry"] for line in printed[:2]] == ["docs.test", "lovelace.test"]
    assert printed[-1] == {"type": "written_to", "host": "model.test", "requests": 1}
    assert cli("alerts") == cli("ledger", "what-if") == []
    cli("report", "-o", "report.html")
    cli("ledger", "erase", "--older-than", "0s")
    assert b"lovelace" not in bytes_on_disk()
    assert all(row["host"].startswith("#") for row in rows() if row["host"])
    cli("ledger", "check")

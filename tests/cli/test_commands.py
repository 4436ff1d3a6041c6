"""The config, and `init`, `check`, `fetch`, `log` and `show`."""

import json
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest

from fetching import PAGE, reason
from judgefetch import Fetcher, InputError
from judgefetch._cli import main
from judgefetch_fixtures import Reply


@pytest.fixture
def run(capsys):
    def run(*arguments):
        status = main(arguments)
        out, err = capsys.readouterr()
        return status, [*map(json.loads, out.splitlines())] if "--json" in arguments else out, err

    return run


@pytest.fixture
def site(lab, tmp_path):
    lab.page(PAGE, "words \x1b[2J", content_type="text/plain")
    lab.write_config(tmp_path)
    return lab


def test_init_gives_a_config_that_works_and_never_overwrites(run):
    assert run("init")[0] == 0
    status, out, _ = run("check", PAGE)
    assert status == 3
    assert "allowlist is empty" in out
    Path("judgefetch.toml").write_text("mine")
    assert run("init")[0] == 2
    assert Path("judgefetch.toml").read_text() == "mine"


def test_every_line_of_the_written_config_can_be_switched_on(run):
    run("init")
    config = Path("judgefetch.toml")
    lines = config.read_text().splitlines()
    config.write_text("\n".join(n.removeprefix("# ") if " = " in n else n for n in lines))
    assert run("check", PAGE)[::2] == (3, "")


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("", "allowlist is missing"),
        ("allowlist = ", "end of document"),
        ("allowlist = 5", "must be a path in quotes, or a list"),
        ('allowlist = ""', "names no file"),
        ('allowlist = "a\\u0000"', "names no file"),
        ('allowlist = "~no-such-user/a"', "names no file"),
        pytest.param("allowlist = " + "9" * 5000, "digits", id="long number"),
        ('alowlist = "a"', "did you mean allowlist"),
        ("allowlist = []\nmax_fetches = 3", "did you mean max_fetches under [limits]"),
        ("allowlist = []\n[limits]\nTimeout = 3", "did you mean timeout_s"),
        ('allowlist = []\n[limits]\nledger = "x"', "ledger at the top level"),
        ("allowlist = []\n[limits]\nmax_fetches = -1", "limits.max_fetches: must be greater"),
        ("allowlist = []\n[limits]\ntimeout_s = inf", "limits.timeout_s"),
        ('allowlist = []\nopen_web = "no"', "open_web"),
        ('allowlist = []\n[network]\ndeny = "10.0.0.0/8"', "a list"),
        ('allowlist = []\n[network]\ndeny = ["10.0.0.1/8"]', "host bits"),
        ('allowlist = []\n[network]\nnameservers = ["dns.example"]', "not an IP address"),
        ('allowlist = []\n[network]\nuser_agent = "a\\r\\nX: y"', "printable ASCII"),
        ('allowlist = []\n[network]\nupstream_proxy = "proxy:3128"', "http://HOST:PORT"),
        ("allowlist = []\n[network]\nunsafe_upstream_resolves = true", "upstream_proxy"),
    ],
)
def test_a_broken_config_is_one_line_with_the_file_and_the_fix(run, text, told):
    Path("judgefetch.toml").write_text(text)
    status, out, err = run("check", PAGE)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert "judgefetch.toml" in err
    assert told in err


def test_paths_are_relative_to_the_config_and_arguments_beat_the_environment(lab, monkeypatch):
    Path("etc").mkdir()
    monkeypatch.setenv("JUDGEFETCH_CONFIG", str(lab.write_config("etc", ["ref.example"])))
    Fetcher.from_config().close()
    monkeypatch.setenv("JUDGEFETCH_LEDGER", "variable.db")
    Fetcher.from_config().close()
    fetcher = Fetcher.from_config(ledger="argument.db", limits={"max_fetches": 0})
    assert reason(fetcher) == "budget_exhausted"
    assert {*map(str, Path().rglob("*.db"))} == {"etc/judgefetch.db", "variable.db", "argument.db"}


@pytest.mark.parametrize(
    ("settings", "told"),
    [
        ({"max_fetch": 1}, "did you mean max_fetches"),
        ({"ledger": None}, "ledger"),
        ({"ca_file": "missing.pem"}, "ca_file"),
        ({"open_web": True}, "sidecar"),
    ],
)
def test_a_fetcher_does_not_start_on_a_bad_setting(settings, told):
    with pytest.raises(InputError, match=told):
        Fetcher(allowlist=[], **settings)


def test_check_names_the_step_and_the_fix_and_sends_nothing(run, site):
    status, (allowed, refused), _ = run("check", f"{PAGE}?q=1", "https://ref.example:81/", "--json")
    assert (status, allowed["url"], refused["reason"]) == (3, PAGE, "port_not_allowed")
    assert "add ref.example:81" in refused["hint"]
    assert run("check", PAGE)[0] == 0
    assert site.lookups == site.dialled == []


def test_fetch_prints_an_inert_fenced_page_and_exits_by_outcome(run, site):
    status, out, _ = run("fetch", PAGE)
    assert (status, out.splitlines()[1]) == (0, "words \\x1b[2J")
    assert run("fetch", f"{PAGE}404")[0] == 4
    status, _, err = run("fetch", "https://evil.test/")
    assert status == 3
    assert "add evil.test to the allowlist" in err


def test_fetch_cites_what_it_is_given(run, site):
    site.page(f"{PAGE} b.txt", "words")
    assert run("fetch", f"{PAGE} b.txt", "www.ref.example/a")[0] == 0
    assert [request.target for request in site.requests] == ["/a%20b.txt", "/a"]


def test_fetch_keeps_to_the_answer_and_the_protected_text(run, site):
    Path("answer.md").write_text(f"See {PAGE} and {PAGE}/account-4417-1234.")
    Path("source.txt").write_text("account-4417-1234\n")
    urls = [PAGE, f"{PAGE}/other", f"{PAGE}/account-4417-1234"]
    _, rows, _ = run("fetch", *urls, "--answer", "answer.md", "--protect", "source.txt", "--json")
    assert [row["reason"] for row in rows] == [None, "url_not_cited", "context_leak"]


def test_the_log_holds_no_query_and_show_holds_it_all(run, site):
    site.page("https://ref.example/moved", status=302, headers={"Location": "http://10.0.0.5/x"})
    urls = [f"{PAGE}?secret=1", "https://evil.test/secret?secret=2", "https://ref.example/moved"]
    run("fetch", *urls, "--case", "case-17")
    _, rows, _ = run("log", "--json")
    assert [(row["case_id"], row["host"], row["reason"]) for row in rows] == [
        ("case-17", "ref.example", None),
        ("case-17", "evil.test", "host_not_allowed"),
        ("case-17", "ref.example", "redirect_refused"),
    ]
    assert rows[0]["address"] == site.dialled[0][0]
    assert "secret" not in json.dumps(rows) + run("log")[1]
    assert urls[1] in run("show", rows[1]["id"])[1]
    assert "http://10.0.0.5/x" in run("show", rows[2]["id"])[1]
    story = run("show", rows[0]["call_id"], "--json")[1]
    assert [r["reason"] for r in story if r["kind"] == "citation"] == ["host_not_allowed"]
    assert run("log", "--reason", "host_not_allowed", "--case", "case-17", "--json")[1] == rows[1:2]
    assert run("show", "nothing")[0] == 2
    assert Path("judgefetch.db").stat().st_mode & 0o777 == 0o600


def test_a_killed_process_loses_no_attempt_that_left(run, site):
    arrived = threading.Event()
    site.route(PAGE, lambda _: arrived.set() or site.sleep(60) or Reply())
    with subprocess.Popen([sys.executable, "-m", "judgefetch", "fetch", PAGE]) as child:
        assert arrived.wait(60)
        child.kill()
    assert [(r["host"], r["reason"]) for r in run("log", "--json")[1]] == [
        ("ref.example", "unfinished")
    ]


@pytest.mark.parametrize(("kind", "requests"), [("call", 0), ("attempt", 0), ("outcome", 1)])
def test_what_cannot_be_recorded_is_refused(lab, kind, requests):
    lab.page(PAGE, "words")
    fetcher = lab.fetcher(ledger="ledger.db")
    with closing(sqlite3.connect("ledger.db")) as db:
        db.execute(
            f"CREATE TRIGGER broken BEFORE INSERT ON records WHEN new.kind = '{kind}'"
            " BEGIN SELECT raise(FAIL, 'no room'); END"
        )
    with fetcher.grading_call(answer=PAGE, max_fetches=1) as call:
        assert call.run_tool({"url": PAGE}).reason == "audit_failed"
        assert call.exhausted
    assert len(lab.requests) == requests


def test_another_programs_database_is_left_alone():
    with closing(sqlite3.connect("app.db")) as db:
        db.execute("CREATE TABLE theirs (x)")
    before = Path("app.db").read_bytes()
    with pytest.raises(InputError, match="not a judgefetch ledger"):
        Fetcher(allowlist=[], ledger="app.db")
    assert Path("app.db").read_bytes() == before


WITHOUT_POSIX = """
import asyncio, os, shutil, signal, socket, subprocess, sys
for name in ("fork", "register_at_fork", "getuid", "unshare"):
    delattr(os, name)
del signal.SIGALRM, signal.SIGKILL, signal.SIGHUP, socket.AF_UNIX
sys.modules.update(dict.fromkeys(["fcntl", "resource", "termios", "pwd", "grp"]))
from judgefetch._cli import main
if "--" in sys.argv:
    import judgefetch_proxy._sandbox.run, sysconfig, importlib.metadata
    sysconfig.get_paths()
    sys.platform = "win32"
sys.exit(main(sys.argv[1:]))
"""


@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [
        (["--help"], 0, "sandbox"),
        (["check", "https://ref.example/a"], 0, "allowed"),
        (["fetch", "https://ref.example/a"], 3, "POSIX"),
        (["sandbox", "--", "true"], 2, "Linux"),
        pytest.param(["proxy"], 2, "POSIX", id="proxy_extra"),
    ],
)
def test_without_posix_what_can_work_does_and_the_rest_says_why(lab, arguments, code, said):
    lab.page("https://ref.example/a", "<p>Words.</p>")
    lab.write_config(".")
    command = [sys.executable, "-c", WITHOUT_POSIX, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, said in done.stdout + done.stderr) == (code, True), done.stderr

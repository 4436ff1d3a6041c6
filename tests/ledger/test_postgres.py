"""What only a server has: outages, roles, TLS and a password."""

import hashlib
import os
import pickle
import select
import socket
import subprocess
import sys
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
import trustme
from hypothesis import given
from hypothesis import strategies as st

from judgefetch import Fetcher, InputError
from judgefetch._base.config_loading import load_config
from judgefetch._call.fetcher import runtime_of
from judgefetch._cli import main
from judgefetch._ledger import postgres_pool
from judgefetch.adapters.mcp import stdio_parameters
from postgres_server import PASSWORD, Server
from proxy_process import Proxy, eventually
from record_tools import bytes_on_disk, cli, here, sql
from sandbox_support import each, needs_bubblewrap, sandbox

PAGE = "https://docs.test/page"
ROLES = Path(__file__).parents[2] / "container/postgres/roles.sql"


@pytest.fixture
def page(lab):
    lab.page(PAGE, "A page.", content_type="text/plain")


def fetch(call):
    return call.run_tool({"url": PAGE}).reason


class Cable:
    """A relay to the test's server that can go silent, as a network that drops packets does."""

    def __init__(self, port):
        self._port, self._listener = port, socket.create_server(("127.0.0.1", 0))
        self.port, self.is_plugged, self.accepted = self._listener.getsockname()[1], True, 0
        self._peers, self._is_done = {}, False
        self._thread = threading.Thread(target=self._relay)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._is_done = True
        self._thread.join()
        for sock in (self._listener, *self._peers):
            sock.close()

    def _relay(self):
        while not self._is_done:
            for sock in select.select([self._listener, *self._peers], [], [], 0.02)[0]:
                if sock is self._listener:
                    client = sock.accept()[0]
                    server = socket.create_connection(("127.0.0.1", self._port))
                    self._peers |= {client: server, server: client}
                    self.accepted += 1
                elif sock in self._peers:
                    self._pass_on(sock)

    def _pass_on(self, sock):
        with suppress(OSError):
            if data := sock.recv(65_536):
                return self.is_plugged and self._peers[sock].sendall(data)
        self._peers.pop(other := self._peers.pop(sock)).close()
        return other.close()


def test_a_silent_server_refuses_fetches_in_time_until_it_answers(postgres, lab, page):
    with Cable(postgres.port) as cable:
        url = postgres.url(port=cable.port, query="sslmode=disable&connect_timeout=2")
        call = lab.fetcher(ledger=url, timeout_s=1, max_fetches=99).grading_call(answer=PAGE)
        cable.is_plugged, start = False, time.monotonic()
        with ThreadPoolExecutor(12) as pool:
            assert set(pool.map(fetch, [call] * 12)) == {"audit_failed"}
        assert time.monotonic() - start < postgres_pool.PATIENCE_S - 1
        assert cable.accepted <= 1 + postgres_pool.MAX_CONNECTIONS
        assert not lab.lookups
        cable.is_plugged = True
        eventually(lambda: fetch(call) is None)
    cli("ledger", "check")


def test_a_slow_server_withholds_the_page_and_later_recovers(postgres, lab):
    with postgres.connect() as other:

        def reply(_):
            if len(lab.requests) == 1:
                other.execute("BEGIN; LOCK judgefetch.records")
            return [b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: 2\r\n\r\nHi"]

        lab.route(PAGE, reply)
        call = lab.fetcher(ledger=here(), timeout_s=1, max_fetches=99).grading_call(answer=PAGE)
        assert fetch(call) == "audit_failed"
    assert cli("log")[0]["outcome"] == "unfinished"
    eventually(lambda: fetch(call) is None)
    cli("ledger", "check")


def test_a_timeout_is_still_recorded_as_one(postgres, lab):
    lab.route(PAGE, lambda _: time.sleep(1) or [])
    assert fetch(lab.fetcher(ledger=here(), timeout_s=0.2).grading_call(answer=PAGE)) == "timeout"
    assert cli("log")[0]["reason"] == "timeout"


def test_a_crash_loses_nothing_and_the_fetcher_recovers(postgres, lab, page, monkeypatch):
    monkeypatch.setattr(postgres_pool, "OUTAGE_S", 0.5)
    # Even where the server is told not to wait for its log.
    url = postgres.url(query="options=-csynchronous_commit%3Doff")
    calls = [lab.fetcher(ledger=url, timeout_s=60).grading_call(answer=PAGE) for _ in range(2)]
    assert fetch(calls[0]) is None
    postgres.crash()
    try:
        assert fetch(calls[0]) == "audit_failed"
        with monkeypatch.context() as later:  # The wait is for the outage, not for each fetch.
            later.setattr(postgres_pool, "_RETRY_EVERY_S", None)
            assert fetch(calls[0]) == "audit_failed"
        with pytest.raises(InputError, match="cannot open the ledger"):
            Fetcher([])
    finally:
        postgres.start()
    assert [fetch(call) for call in calls] == [None, None]
    assert [entry["outcome"] for entry in cli("log")] == ["fetched"] * len(lab.requests)
    cli("ledger", "check")


def test_a_restart_under_load_fails_nothing(postgres, lab, page):
    fetcher, is_back = lab.fetcher(ledger=here(), timeout_s=3), threading.Event()

    def grade_until_it_is_back(_):
        reasons = []
        while not is_back.is_set():
            with fetcher.grading_call(answer=PAGE) as call:
                reasons.append(fetch(call))
                call.summary()
        return reasons

    with ThreadPoolExecutor(8) as pool:
        results = pool.map(grade_until_it_is_back, range(8))
        try:
            eventually(lambda: len(lab.requests) > 20)
            postgres.crash()
            time.sleep(1)
            sent = len(lab.requests)
            time.sleep(2.5)
            assert len(lab.requests) == sent
        finally:
            postgres.start()
            is_back.set()
        reasons = [reason for each in results for reason in each]
    assert set(reasons) == {None}
    assert [entry["outcome"] for entry in cli("log")] == ["fetched"] * len(reasons)
    assert len(sql("SELECT 1 FROM records WHERE kind = 'end'")) == len(reasons)
    cli("ledger", "check")


def test_a_dropped_ledger_is_not_made_again_under_an_open_call(postgres, lab, page):
    call = lab.fetcher(ledger=here()).grading_call(answer=PAGE)
    sql("DROP SCHEMA judgefetch CASCADE")
    assert [fetch(call), fetch(call), lab.lookups] == ["audit_failed", "audit_failed", []]


def test_a_newer_version_or_another_programs_schema_is_left_alone(postgres):
    cli("ledger", "init")
    sql("UPDATE format SET version = 4")
    assert "version 4 is newer" in cli("log", exits=2).errors
    sql("DROP TABLE format")
    assert "is not a ledger" in cli("ledger", "init", exits=2).errors


def test_the_documented_roles(postgres, lab, page):
    owner, writer, reader = (postgres.url(f"judgefetch_{n}") for n in ("owner", "writer", "reader"))
    sql(f"CREATE ROLE manager LOGIN CREATEROLE PASSWORD '{PASSWORD}'")
    sql("GRANT CREATE ON DATABASE postgres TO manager")
    sql(ROLES.read_text(), ledger=postgres.url("manager"))
    for name in ("owner", "writer", "reader"):
        sql(f"ALTER ROLE judgefetch_{name} PASSWORD '{PASSWORD}'")
    with pytest.raises(InputError, match="ledger init"):
        Fetcher([], ledger=writer)
    cli("ledger", "init", "--ledger", owner)
    with lab.fetcher(ledger=writer, timeout_s=60).grading_call(answer=PAGE, case_id="c") as call:
        assert fetch(call) is None
    for command in ("log", "show c", "alerts", "report -o r.html", "ledger check"):
        cli(*command.split(), "--ledger", reader)
    erase = ("ledger", "erase", "--case", "c", "--ledger")
    assert "may not erase" in cli(*erase, writer, exits=2).errors
    mark = "INSERT INTO records (at, place, chain, id, kind, facts, evidence, link)"
    for statement in (
        "DELETE FROM evidence",
        "UPDATE records SET host = NULL",
        "TRUNCATE records",
        f"{mark} VALUES (0, 1, 99, '{call.id}', 'erased', '{{}}', '{{}}', '')",
        f"{mark} VALUES (0, 1, 99, 'cut', 'checkpoint', '{{}}', '{{}}', '')",
    ):
        with pytest.raises(Exception, match=r"permission denied|may not erase"):
            sql(statement, ledger=writer)
    assert [each["kind"] for each in cli(*erase, owner)[0]["remaining"]] == ["wal"]


def test_verified_tls(postgres, lab, page):
    url = postgres.url(query="sslmode=verify-full&sslrootcert=")
    fetcher = lab.fetcher(ledger=f"{url}{postgres.ca_file}", timeout_s=60)
    assert (
        fetch(fetcher.grading_call(answer=PAGE + " word" * 100_000 + os.urandom(10**6).hex()))
        is None
    )
    trustme.CA().cert_pem.write_to_path("other.pem")
    assert "certificate verify failed" in cli("log", "--ledger", f"{url}other.pem", exits=2).errors


def test_a_server_that_is_not_on_loopback_must_prove_its_name(postgres, monkeypatch):
    """`hostaddr` is what is dialled, so the name is never looked up."""
    far = postgres.url(query="hostaddr=127.0.0.1").replace("@127.0.0.1", "@db.test")
    init = ("ledger", "init", "--ledger")
    assert "sslrootcert=" in cli(*init, far, exits=2).errors
    trusted = f"{far}&sslrootcert={postgres.ca_file}"
    assert "does not match host name" in cli(*init, trusted, exits=2).errors
    cli(*init, f"{far}&sslmode=require")
    cli(*init, postgres.url(query=""))
    monkeypatch.setenv("PGHOST", "db.test")
    cli(*init, far.replace(f"@db.test:{postgres.port}", "@") + f"&port={postgres.port}", exits=2)


def test_of_two_hosts_the_one_that_can_be_written_is_used(postgres):
    with Server(fsync="off", default_transaction_read_only="on") as standby:
        both = postgres.url().replace("@", f"@127.0.0.1:{standby.port},")
        Fetcher([], ledger=both).grading_call(answer="", case_id="c").close()
    assert cli("show", "c")


@pytest.mark.parametrize("mode", ["session", "transaction"])
def test_a_pooler_works_in_session_mode_and_is_named_in_another(postgres, mode):
    cli("ledger", "init")
    with postgres.pooler(mode) as url:
        if mode == "session":
            Fetcher([], ledger=url).grading_call(answer="").close()
            cli("ledger", "check", "--ledger", url)
        else:
            with pytest.raises(InputError, match="PgBouncer") as raised:
                [Fetcher([], ledger=url) for _ in range(2)]
            assert "ledger init" not in str(raised.value)


@pytest.mark.parametrize("variable", ["JUDGEFETCH_LEDGER", "DATABASE_URL"])
@pytest.mark.parametrize("is_a_parameter", [True, False])
def test_a_password_from_the_environment_is_not_pickled(
    postgres, monkeypatch, variable, is_a_parameter
):
    url = here()
    if is_a_parameter:
        url = url.replace(f":{PASSWORD}", "") + f"&password={PASSWORD}"
    monkeypatch.delenv("JUDGEFETCH_LEDGER")
    monkeypatch.setenv(variable, url)
    pickled = pickle.dumps(Fetcher([], ledger=url))
    assert PASSWORD.encode() not in pickled
    assert hashlib.sha256(url.encode()).hexdigest().encode() not in pickled
    pickle.loads(pickled).close()
    monkeypatch.delenv(variable)
    with pytest.raises(InputError, match="password"):
        pickle.loads(pickled)
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    pickle.loads(pickled).close()


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://admin:{secret}@{server}/postgres",
        "POSTGRES://admin:{secret}@{server}/postgres ",
        "postgresql+psycopg://admin:{secret}@{server}/postgres",
        "postgresql://{server}/postgres?user=admin&password={secret}",
        "postgresql://{server}/postgres?password=a&{secret}",
        "postgresql://admin:a@{secret}@{server}/postgres",
        "postgresql://admin:1/{secret}@{server}/postgres",
        "postgresql://admin:%zz{secret}@{server}/postgres",
        "postgresql://admin:%ff{secret}@{server}/postgres",
        "postgresql://admin:a {secret}@{server}/postgres",
        "postgresql://admin:{secret}",
        "postgresql:/admin:{secret}@{server}/postgres",
        "mysql://admin:{secret}@{server}/postgres",
        "host=127.0.0.1 password={secret}",
    ],
)
def test_a_password_is_in_no_message_or_traceback(postgres_server, monkeypatch, url):
    secret = "hunter2"
    url = url.format(secret=secret, server=f"127.0.0.1:{postgres_server.port}")
    with pytest.raises(InputError) as raised:
        Fetcher([], ledger=url)
    said = traceback.format_exception(raised.value)
    for command in (["log", "--ledger", url], ["ledger", "merge", url]):
        said.append(cli(*command, exits=2).errors)
    monkeypatch.setenv("JUDGEFETCH_LEDGER", url)
    said.append(cli("alerts", exits=2).errors)
    assert secret not in "".join(said)
    assert not [*Path().iterdir()]


@given(st.text("@/:?#%&=[], a1", max_size=6), st.text("@/:?#%&=[], a1", max_size=6))
def test_no_spelling_of_a_password_is_shown(before, after):
    url = f"postgresql://user:{before}hunter2{after}@db.test/ledger"
    try:
        config = load_config(None, {"allowlist": (), "ledger": url})
    except InputError as error:
        assert "hunter2" not in str(error)
    else:
        assert str(config.ledger) == "postgresql://user@db.test/ledger"
        assert "hunter2" not in f"{config!r} {config.model_dump()} {config.model_dump_json()}"


def test_a_url_in_the_wrong_place_is_not_repeated():
    url = "postgresql://user:hunter2@127.0.0.1:1/ledger"
    for command in (["--ledger", url, "log"], ["log", url], ["log", "--last", url]):
        assert "hunter2" not in cli(*command, exits=2).errors


@pytest.mark.parametrize(
    "command", ["show", "log --config", "verify --web", "ledger drift", "allowlist build"]
)
@pytest.mark.parametrize("rest", ["user:hunter2@127.0.0.1:1/", "127.0.0.1:1/a?password=hunter2"])
def test_a_url_taken_for_a_file_or_an_id_is_not_repeated(command, rest):
    cli("ledger", "init")
    said = cli(*command.split(), f"postgresql://{rest}", exits=2).errors
    assert "postgresql:/" in said and "hunter2" not in said


def test_verify_takes_the_ledger_flag_with_no_config(postgres, monkeypatch):
    monkeypatch.delenv("JUDGEFETCH_LEDGER")
    Path("answers.jsonl").write_text('{"id": "c", "answer": "It is so (ftp://docs.test/a)."}\n')
    main(["verify", "answers.jsonl", "--web", "--ledger", postgres.url()])
    assert not Path("judgefetch.db").exists()
    assert cli("show", "c", "--ledger", postgres.url())[0]["kind"] == "call"


def test_the_proxys_ca_does_not_depend_on_the_working_folder(postgres, lab, monkeypatch):
    config = lab.write_config(".")
    Path("elsewhere").mkdir()
    for folder in (".", "elsewhere"):
        monkeypatch.chdir(folder)
        cli("proxy", "--ca-only", "--config", config, "--ca-out", "public.pem", as_json=False)
    assert Path("public.pem").read_text() == Path("../public.pem").read_text()


def test_an_observing_proxy_has_one_pool_of_connections(postgres, lab):
    with Proxy(lab, Path.cwd(), [], options=["--observe"]):
        ours = "SELECT pid FROM pg_stat_activity WHERE application_name = 'judgefetch'"
        assert len(sql(ours)) == 1


def test_the_password_is_in_no_record_hint_or_needless_pickle(postgres, lab, page):
    config = lab.write_config("judgefetch.toml", timeout_s=60)
    Path("answers.jsonl").write_text(f'{{"answer": "It says \\"A page.\\" {PAGE}"}}\n')
    cli("verify", "answers.jsonl")
    assert cli("log")[0]["outcome"] == "fetched"
    assert PASSWORD.encode() not in bytes_on_disk() + pickle.dumps(Fetcher([], ledger="own.db"))
    cli("fetch", PAGE, "--ledger", "own.db")
    assert len(cli("log", "--ledger", "own.db")) == 1
    fetcher = Fetcher.from_config(config)
    sql("DROP TABLE records")
    with pytest.raises(Exception, match="audit_failed") as raised:
        fetcher.grading_call(answer=PAGE).fetch(PAGE)
    assert "postgresql://admin@127.0.0.1" in raised.value.hint
    assert PASSWORD not in f"{raised.value.hint} {runtime_of(fetcher)!r}"


def test_an_mcp_server_finds_the_ledger_with_no_password_in_its_environment(
    postgres, lab, monkeypatch
):
    def parameters():
        return stdio_parameters(Fetcher.from_config().grading_call(answer=""))

    lab.write_config("judgefetch.toml")
    with pytest.raises(InputError, match="pgpass"):
        parameters()
    Path("pgpass").touch(0o600)
    Path("pgpass").write_text(f"*:*:*:*:{PASSWORD}\n")
    with monkeypatch.context() as changed:
        changed.setenv("JUDGEFETCH_LEDGER", postgres.url().replace(f":{PASSWORD}", ""))
        changed.setenv("PGPASSFILE", "pgpass")
        changed.setenv("PGPASSWORD", PASSWORD)
        servers = [parameters()]
    monkeypatch.delenv("JUDGEFETCH_LEDGER")
    lab.write_config("judgefetch.toml", ledger=postgres.url())
    for server in [*servers, parameters()]:
        assert PASSWORD not in repr(server)
        arguments = ["call" if each == "mcp" else each for each in server.args]
        subprocess.run([server.command, *arguments, "end"], env=server.env, check=True)


@needs_bubblewrap
def test_a_sandboxed_command_has_neither_the_password_nor_a_route(postgres, lab, page, monkeypatch):
    lab.write_config("judgefetch.toml", ledger=postgres.url(), timeout_s=60)
    Path("pgpass").write_text(f"*:*:*:*:{PASSWORD}\n")
    monkeypatch.setenv("PGPASSFILE", str(Path("pgpass").absolute()))
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    look = "env; cat judgefetch.toml pgpass /proc/[0-9]*/environ; true"
    dial = f"import socket; socket.create_connection(('127.0.0.1', {postgres.port}))"
    subprocess.run([sys.executable, "-c", dial], check=True)
    scripts = [look, f'python -c "{dial}"', f"curl -sf {PAGE}"]
    seen, dialled, fetched = each(scripts).values()
    assert "allowlist" in seen and PASSWORD not in seen
    assert (dialled, fetched, cli("log")[0]["url"]) == (None, "A page.", PAGE)
    for name in ("JUDGEFETCH_LEDGER", "PGPASSWORD"):
        assert "no way into the ledger" in sandbox("--env", name, "--", "true").stderr


@needs_bubblewrap
def test_a_sandboxed_call_with_a_password_file_named_relatively(postgres, lab, page, monkeypatch):
    Path("conf").mkdir()
    config = lab.write_config("conf", timeout_s=60)
    Path("answer.md").write_text(PAGE)
    Path("pgpass").touch(0o600)
    Path("pgpass").write_text(f"*:*:*:*:{PASSWORD}\n")
    monkeypatch.setenv("PGPASSFILE", "pgpass")
    monkeypatch.setenv("JUDGEFETCH_LEDGER", here().replace(f":{PASSWORD}", ""))
    look = "env; cat pgpass /proc/[0-9]*/environ; true"
    dial = f"import socket; socket.create_connection(('127.0.0.1', {postgres.port}))"
    scripts = [look, f'python -c "{dial}"', "touch conf/.judgefetch-ca/a", f"curl -sf {PAGE}"]
    flags = "--config", config, "--answer", "answer.md", "--case", "c"
    seen, dialled, planted, fetched = each(scripts, *flags).values()
    assert "JUDGEFETCH_INSTRUCTIONS" in seen and PASSWORD not in seen
    assert (dialled, planted, fetched.splitlines()[1]) == (None, None, "A page.")
    assert [entry["url"] for entry in cli("log", "--case", "c")] == [PAGE]
    assert Path("conf/.judgefetch-ca").is_dir()


@needs_bubblewrap
@pytest.mark.parametrize("is_in_url", [True, False])
def test_no_other_variable_takes_the_password_into_a_sandbox(postgres, lab, monkeypatch, is_in_url):
    lab.write_config(".")
    if not is_in_url:
        monkeypatch.setenv("JUDGEFETCH_LEDGER", here().replace(f":{PASSWORD}", ""))
        monkeypatch.setenv("PGPASSWORD", PASSWORD)
    monkeypatch.setenv("DATABASE_URL", postgres.url())
    done = sandbox("--env", "DATABASE_URL", "--", "env")
    assert (done.returncode, done.stdout) == (2, "")
    assert "--env DATABASE_URL: it holds the ledger's password" in done.stderr


def test_a_missing_extra_is_named():
    script = "import sys; sys.modules['psycopg'] = None; from judgefetch._cli import main; main()"
    command = [sys.executable, "-c", script, "log", "--ledger", "postgresql://127.0.0.1:1/ledger"]
    assert "[postgres]" in subprocess.run(command, capture_output=True, text=True).stderr

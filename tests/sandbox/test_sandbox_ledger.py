"""The sandbox has one ledger. The command adds to it only what concerns its own calls."""

import json
import re
from contextlib import closing
from pathlib import Path

import pytest

from judgefetch._cli import main
from judgefetch._for_proxy import sandboxed_records
from judgefetch._ledger.records import new_id
from judgefetch._ledger.writer import Ledger
from record_tools import bytes_on_disk, cli, location
from sandbox_support import needs_bubblewrap, sandbox

pytestmark = needs_bubblewrap

PAGE = "https://docs.example.test/heron-file"
TRACES = (b"heron-file", b"A page about a heron", b"subject-4711")
SEND = """
import json, os, socket, sys
for message in json.loads(sys.argv[1]):
    with socket.create_connection(("127.0.0.1", os.environ["JUDGEFETCH_RECORDER_PORT"])) as s:
        s.sendall(json.dumps(message).encode())
        s.shutdown(socket.SHUT_WR)
        print(s.recv(1000).decode())
"""


@pytest.fixture(autouse=True)
def _site(lab):
    lab.page(PAGE, "<p>A page about a heron.</p>")
    lab.write_config(".", timeout_s=60)


def traces_in(folder):
    content = b"".join(path.read_bytes() for path in Path(folder).rglob("*") if path.is_file())
    return [trace for trace in TRACES if trace in content]


@pytest.mark.parametrize(
    "line",
    [
        f"--answer IN/a.md --subject subject-4711 -- judgefetch fetch {PAGE}",
        f"--answer IN/a.md -- judgefetch fetch --subject subject-4711 {PAGE}",
        f"-- judgefetch fetch --subject subject-4711 {PAGE}",
        "-- judgefetch verify IN/rows.jsonl --checker none",
    ],
)
def test_one_erasure_reaches_all_that_a_run_stored(line, tmp_path_factory, monkeypatch):
    inputs, temporary = tmp_path_factory.mktemp("in"), tmp_path_factory.mktemp("t")
    monkeypatch.setenv("TMPDIR", str(temporary))
    answer = f"Herons wade ({PAGE})."
    (inputs / "a.md").write_text(answer)
    (inputs / "rows.jsonl").write_text(json.dumps({"answer": answer, "subject": "subject-4711"}))
    done = sandbox("--bind", inputs, *line.replace("IN", str(inputs)).split())
    assert done.returncode == 0, done.stderr
    assert traces_in(".") == list(TRACES)
    assert main(["ledger", "erase", "--subject", "subject-4711"]) == 0
    assert traces_in(".") == traces_in(temporary) == []
    assert main(["ledger", "check"]) == 0


def test_an_erasure_names_a_file_that_was_written_inside(capsys):
    Path("out").mkdir()
    script = f"""judgefetch fetch --subject s {PAGE}
        judgefetch report -o out/kept.html; judgefetch report -o /tmp/gone.html"""
    assert sandbox("--bind-rw", "out", "--", "sh", "-ec", script).returncode == 0
    main(["ledger", "erase", "--subject", "s"])
    receipt = "".join(capsys.readouterr())
    assert ("out/kept.html" in receipt, "gone.html" in receipt) == (True, False)


def record(kind, id, call, reason=None, **facts):
    fields = {"kind": kind, "id": id, "call": call, "host": "a.test", "reason": reason}
    return {**fields, "facts": json.dumps(facts), "texts": {}, "binary": {}}


def test_the_command_cannot_touch_another_call_or_forge_a_token(lab):
    main(["fetch", "--case", "earlier", PAGE])
    sandbox("--", "sh", "-c", 'curl -s -x "${https_proxy:?}" https://evil.example.test/')
    theirs, refused = cli("log")
    before = cli("show", "earlier")
    replies = [
        (record("call", "call_mine", "call_mine", via="proxy"), "ok"),
        (record("call", "call_mine", "call_mine", case_id="second"), "ok"),
        (record("token", "tok_1", "call_mine", secret_hash="0"), "ok"),
        (record("verdict", "ver_1", "call_mine", turn="mod_1"), "ok"),
        (record("result", "res_1", "call_mine"), "ok"),
        (record("erased", theirs["call_id"], "call_mine"), "ok"),
        (record("outcome", "att_1", "call_mine", sidecar_attempt=refused["id"]), "ok"),
        (record("call", theirs["call_id"], theirs["call_id"]), "its id is taken"),
        (record("edit", theirs["id"], "call_mine"), "its id is taken"),
        (record("attempt", "att_2", theirs["call_id"]), "its call was not opened"),
        (record("attempt", "att_2", None), "its call was not opened"),
        (record("outcome", "att_2", "call_mine", ms="slow"), "it is malformed"),
        (record("outcome", "att_2", "call_mine", other=float("nan")), "it is malformed"),
        (record("outcome", "att_2", "call_mine", "made_up"), "it is malformed"),
        ([], "it is malformed"),
    ]
    done = sandbox("--", "python", "-c", SEND, json.dumps([message for message, _ in replies]))
    for reply, (_, expected) in zip(done.stdout.splitlines(), replies, strict=True):
        assert re.match(expected, reply)
    assert cli("show", "earlier") == before
    mine = [(each["kind"], each["facts"]) for each in cli("show", "call_mine")]
    forged = {"sidecar_attempt": refused["id"], "sandboxed": True}
    assert mine == [("call", {"sandboxed": True}), ("outcome", forged)]
    assert main(["ledger", "check"]) == main(["report", "-o", "report.html"]) == 0
    assert "evil.example.test" in Path("report.html").read_text(), "a refusal was hidden"


def send(*messages, flags=()):
    return sandbox(*flags, "--", "python", "-c", SEND, json.dumps(messages)).stdout.splitlines()


def test_each_run_has_its_own_call_with_no_harness_and_retention_removes_it():
    shared = "call_no_harness"
    opening = record("call", shared, shared, window_s=60) | {"texts": {"answer": "heron-file"}}
    for _ in range(2):
        assert send(opening, record("attempt", new_id("att"), shared)) == ["ok", "ok"]
    assert len({each["call_id"] for each in cli("log")} - {shared}) == 2
    cli("ledger", "erase", "--older-than", "0s")
    assert traces_in(".") == []


def test_the_command_cannot_keep_a_host_or_a_file_from_an_erasure():
    Path("out").mkdir()
    cli("fetch", "--case", "mine", PAGE)
    cli("report", "-o", "out/r.html")
    fetched = record("outcome", "att_1", "call_1") | {"host": "subject-4711.test"}
    emptied = record("copy", "cpy_1", None, path=str(Path("out/r.html").resolve()), calls=[])
    opening = record("call", "call_1", "call_1", case_id="mine", open_web=False)
    assert send(opening, fetched, emptied, flags=["--bind-rw", "out"]) == ["ok"] * 3
    (receipt,) = cli("ledger", "erase", "--case", "mine")
    assert [Path(each["place"]).name for each in receipt["remaining"]] == ["r.html"]
    assert b"subject-4711" not in bytes_on_disk()


def test_the_log_is_named_for_a_call_that_was_opened_inside():
    sandbox("--log", "log.jsonl", "--", "judgefetch", "fetch", "--subject", "s", PAGE)
    assert "heron-file" in Path("log.jsonl").read_text()
    (receipt,) = cli("ledger", "erase", "--subject", "s")
    assert [Path(each["place"]).name for each in receipt["remaining"]] == ["log.jsonl"]


def test_a_command_under_a_call_cannot_fill_the_disk_with_records(monkeypatch):
    monkeypatch.setattr(sandboxed_records, "_MAX_BYTES_UNDER_A_CALL", 1000)
    message = bytearray(json.dumps(record("call", "call_1", "call_1")).encode())
    with closing(Ledger(location())) as ledger:
        records = sandboxed_records.SandboxedRecords(ledger, bool, "call_outer", print)
        replies = [records.take(message) for _ in range(20)]
    assert (replies[0], replies[-1]) == (b"ok", b"one call's records have at most 1,000 bytes")


def test_a_fetch_whose_record_cannot_be_passed_on_is_not_made(lab):
    done = sandbox("--env", "JUDGEFETCH_RECORDER_PORT=9", "--", "judgefetch", "fetch", PAGE)
    assert (done.returncode, "audit_failed" in done.stderr, lab.requests) == (3, True, [])

"""An erasure leaves nothing that a guess can confirm, and names every copy that it cannot reach."""

import hashlib
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from judgefetch import Fetcher
from judgefetch._ledger import copies, erasure
from judgefetch._ledger.records import Record, new_id
from judgefetch._ledger.run_index import RunIndex
from judgefetch._ledger.writer import Ledger
from postgres_server import on_both
from record_tools import bytes_on_disk, cli, here, location, on_server, rows, sql


def grade(name, subject=None, ledger=None):
    url = f"https://{name}.invented.test/"
    with Fetcher([], ledger=ledger or here()) as fetcher:
        named = {"case_id": f"row-{name}", "subject": subject or f"{name}@x.test"}
        with fetcher.grading_call(answer=url, **named) as call:
            call.run_tool({"url": url})
    return call.id


def traces(name):
    texts = [f"row-{name}", f"{name}@x.test", f"{name}.invented.test"]
    texts.append(f"https://{name}.invented.test/")
    return [name.encode(), *(hashlib.sha256(text.encode()).hexdigest().encode() for text in texts)]


def found(name, where):
    return [trace for trace in traces(name) if trace in where]


def erase(subject="lovelace@x.test", *more, exits=0):
    printed = cli("ledger", "erase", "--subject", subject, *more, exits=exits)
    return printed[0] if printed else None


def named(receipt):
    return [Path(each["place"]).name for each in receipt["remaining"] if each["kind"] != "wal"]


@on_both
def test_no_id_or_plain_hash_is_left_and_an_earlier_head_still_holds():
    call = grade("lovelace")
    key = traces("lovelace")[1].decode()[:32]
    Ledger(location()).append(Record("verdict", new_id(f"ver_{key}"), call))
    grade("hopper")
    head = cli("ledger", "check")[-1]["head"]
    sql("ANALYZE")
    assert len(found("lovelace", bytes_on_disk())) == 3
    salts = [row["salt"].encode() for row in rows() if row["kind"] == "call"][:1]
    receipt = erase()
    left = bytes_on_disk() + repr(receipt).encode()
    assert found("lovelace", left) == [salt for salt in salts if salt in left] == []
    assert key.encode() not in left
    assert len(found("hopper", left)) == 3
    cli("ledger", "check", "--head", head)


@on_both
@pytest.mark.parametrize("change", ["reason = NULL", "host = 'docs.test'", "facts = '{}'"])
def test_what_is_left_of_an_erased_record_cannot_be_edited(change):
    grade("lovelace")
    erase()
    sql(f"UPDATE records SET {change} WHERE kind = 'outcome'")
    assert cli("ledger", "check", exits=1)[0]["problem"] == "edited_record"


@on_both
@pytest.mark.parametrize(("stored", "asked"), [("4711.0", "4711"), ("4711", "4711.0")])
def test_a_number_is_found_in_either_spelling(stored, asked):
    for subject in (stored, "4711.5", "47110", "04711"):
        grade("anyone", subject)
    assert erase(asked)["calls"] == 1


@on_both
def test_the_receipt_counts_what_has_no_subject():
    grade("lovelace")
    Fetcher([]).grading_call(answer="whose?").close()
    Ledger(location()).append(*(Record("model", new_id("mod")) for _ in range(2)))
    receipt = erase()
    assert (receipt["calls_without_subject"], receipt["model_turns_without_subject"]) == (1, 2)


@on_both
def test_a_file_is_named_until_it_is_gone_and_then_its_name_goes_too():
    her_call = grade("lovelace")
    his_call = grade("hopper")
    hers, his, rewritten = paths = [Path(n) for n in ("lovelace.jsonl", "his.jsonl", "last.html")]
    for path in paths:
        path.touch()
    ledger = Ledger(location())
    copies.note_files(ledger, [hers, rewritten], [her_call])
    copies.note_files(ledger, [his, rewritten, Path("/dev/null")], [his_call])
    for receipt in (erase(), erase()):
        assert (named(receipt), receipt["finished"]) == (["lovelace.jsonl"], False)
    hers.unlink()
    receipt = erase()
    assert (named(receipt), receipt["finished"]) == ([], not on_server())
    assert not found("lovelace", bytes_on_disk())
    erase(exits=2)
    cli("ledger", "check")


def test_a_file_is_still_named_after_other_erasures_have_finished():
    for name in ("lovelace", "hopper", "turing"):
        call = grade(name)
        Path(name).touch()
        copies.note_files(Ledger(location()), [Path(name)], [call])
    Path("hopper").unlink()
    assert (named(erase()), erase("hopper@x.test")["finished"]) == (["lovelace"], True)
    assert named(erase()) == ["lovelace"]
    Path("hopper").touch()
    assert named(erase("turing@x.test")) == ["turing"]
    Path("turing").unlink()
    assert named(erase()) == ["lovelace"]


def test_retention_keeps_one_note_for_a_file_that_was_appended_to():
    log = Path("log.jsonl")
    log.touch()
    notes = [copies.file_note(log, [grade(name)], appended=True) for name in ("ada", "bob")]
    Ledger(location()).append(*notes)
    for _ in range(2):
        assert named(cli("ledger", "erase", "--older-than", "0s")[0]) == [log.name]
    assert [row["kind"] for row in rows()].count("copy") == 1


def test_a_file_on_another_machine_is_never_taken_for_deleted(monkeypatch):
    call = grade("lovelace")
    copies.note_files(Ledger(location()), [Path("far")], [call])
    monkeypatch.setattr(copies, "MACHINE", "another")
    assert "written on" in erase()["remaining"][0]["advice"]


def test_cassettes_flows_and_reports_are_named():
    grade("lovelace"), grade("hopper")
    cli("ledger", "export", "-o", "tape")
    cli("ledger", "flows", "-o", "all.flows")
    cli("report", "-o", "report.html")
    assert sorted(named(erase())) == ["all.flows", "report.html", "tape"]
    cli("ledger", "export", "-o", "tape")
    cli("ledger", "flows", "-o", "all.flows")
    cli("report", "-o", "report.html")
    assert erase()["finished"]
    files = subprocess.check_output("find . -type f -exec cat {} +", shell=True)
    assert not found("lovelace", files)


@pytest.mark.parametrize(("first", "second"), [("all.db", "worker.db"), ("worker.db", "all.db")])
def test_merged_ledgers_name_each_other_until_both_are_erased(first, second):
    grade("lovelace", ledger="worker.db")
    cli("ledger", "merge", "worker.db", "--ledger", "all.db")
    assert named(erase("lovelace@x.test", "--ledger", first)) == [second]
    assert erase("lovelace@x.test", "--ledger", second)["finished"]
    assert erase("lovelace@x.test", "--ledger", first)["finished"]


@on_both
@pytest.mark.parametrize("by", [("--subject", "lovelace@x.test"), ("--older-than", "0s")])
def test_a_runs_index_forgets_the_row_and_keeps_a_count(by):
    ledger, path = Ledger(location()), Path("judgefetch.db.run-0123abcd-0123abcd")
    result = Record("result", new_id("res"), grade("lovelace"), evidence={"findings": "a"})
    ledger.append(result)
    with closing(RunIndex(path, clear=False)) as index:
        index.put("key-of-her-row", result.id)
        index.put("of-another-ledger", "res_fffffffffff0")
        assert named(cli("ledger", "erase", *by)[0]) == [path.name]
    assert named(cli("ledger", "erase", *by)[0]) == []
    assert b"key-of-her-row" not in path.read_bytes()
    with closing(RunIndex(path, clear=False)) as index, ledger.reading() as db:
        assert index.forget_erased(db) == 1
        assert index.get("of-another-ledger")


def joined(outer, ledger):
    id = new_id("call")
    facts = {"case_id": "inner", "sidecar_call": outer}
    with closing(Ledger(ledger)) as opened:
        opened.append(Record("call", id, id, facts=facts, evidence={"answer": "lovelace"}))


@on_both
@pytest.mark.parametrize("by", [("--subject", "lovelace@x.test"), ("--case", "inner")])
def test_calls_that_shared_a_token_are_erased_together(by):
    joined(grade("lovelace"), location())
    grade("hopper")
    assert cli("ledger", "erase", *by)[0]["calls"] == 2
    assert not found("lovelace", bytes_on_disk())


def test_the_second_ledger_of_an_earlier_sandbox_is_erased_or_named():
    second = Path("judgefetch-sandbox.db")
    joined(grade("lovelace"), second)
    grade("hopper", ledger=second.name), grade("turing")
    assert [erase()["calls"], erase("hopper@x.test")["calls"]] == [2, 1]
    assert found("lovelace", second.read_bytes()) == found("hopper", second.read_bytes()) == []
    second.write_text("damaged")
    assert named(erase("turing@x.test")) == [second.name]


def interrupt(*_):
    raise KeyboardInterrupt


@pytest.mark.parametrize("by", [("--subject", "lovelace@x.test"), ("--older-than", "0s")])
@pytest.mark.parametrize("step", ["sweep", "_count_shared"])
def test_check_says_to_run_an_interrupted_erasure_again(postgres, monkeypatch, by, step):
    grade("lovelace")
    with monkeypatch.context() as killed:
        killed.setattr(erasure, step, interrupt)
        cli("ledger", "erase", *by, exits=130)
    problem, _ = cli("ledger", "check", exits=1)
    assert (problem["problem"], "again" in problem["detail"]) == ("unfinished_erasure", True)
    cli("ledger", "erase", *by)
    cli("ledger", "check")
    assert not found("lovelace", bytes_on_disk())


def test_postgres_keeps_it_in_no_table_file_and_its_log_is_named(postgres):
    grade("lovelace"), grade("hopper")
    sql("ANALYZE")
    assert found("lovelace", postgres.table_files())
    receipt = erase()
    assert ([each["kind"] for each in receipt["remaining"]], receipt["finished"]) == (
        ["wal"],
        False,
    )
    assert not found("lovelace", postgres.table_files())
    assert found("hopper", postgres.table_files())


def test_postgres_names_its_tables_while_an_older_reader_holds_the_rows(postgres, monkeypatch):
    monkeypatch.setattr("judgefetch._ledger.postgres_scrub.REWRITE_S", 0.5)
    grade("lovelace")
    with postgres.connect() as reader:
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        tables, _ = erase()["remaining"]
    assert "older transaction" in tables["advice"]
    assert "VACUUM FULL" in tables["advice"]

"""Erasure, integrity and merging."""

import json
import random
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from judgefetch import Fetcher
from judgefetch._ledger import sqlite
from judgefetch._ledger.attempt import Attempt
from judgefetch._ledger.budget import Budget
from judgefetch._ledger.chain import ChainRow, SealedRow
from judgefetch._ledger.records import Record
from judgefetch._ledger.writer import Ledger
from postgres_server import on_both
from record_tools import bytes_on_disk, cli, here, location, on_server, rows, sql

SHARED = "https://docs.test/shared"


def grade(lab, name, ledger=None):
    """Puts the name in every place that outside text can reach. The ledger stays open."""
    own, leak = f"https://docs.test/{name}", f"https://{name}.evil.test/?q={name}"
    moved = f"https://docs.test/moved-{name}"
    lab.page(own, f"<p>About {name}.</p>" * 900, headers={"X-Name": name})
    lab.page(moved, status=302, headers={"Location": leak})
    lab.page(SHARED, "<p>A page for everyone.</p>")
    fetcher = lab.fetcher(["docs.test"], ledger=ledger or here(), max_fetches=6)
    answer = f"{name} says {own} {leak} {moved} {SHARED}"
    with fetcher.grading_call(answer=answer, case_id=len(name), subject=f"{name}@x.test") as call:
        for url in (own, leak, moved, SHARED, None, f"https://late-{name}.test/", leak):
            call.run_tool({"url": url, "find": name if url != SHARED else None})
        call.record_model({"system": name}, {"text": name})
    other = Record("verdict", f"ver_{call.id}", call.id, f"{name}.test", evidence={"why": name})
    fetcher._runtime.ledger.append(other)
    return call


def counts():
    return [(entry["id"], entry["reason"]) for entry in cli("log")]


@on_both
@pytest.mark.parametrize("by", [("--case", 8), ("--subject", "lovelace@x.test")])
def test_erased_text_is_in_no_byte_and_the_rest_stays(lab, by):
    call, other = grade(lab, "lovelace"), grade(lab, "hopper")
    before, story, head = counts(), cli("show", other.id), cli("ledger", "check")[-1]["head"]
    assert b"lovelace" in bytes_on_disk()
    sql("ANALYZE")  # Statistics can hold samples.
    (receipt,) = cli("ledger", "erase", *by)
    assert b"lovelace" not in bytes_on_disk()
    assert "lovelace" not in json.dumps(receipt)
    assert (receipt["calls"], receipt["finished"]) == (1, not on_server())
    assert receipt["evidence_removed"] > 0 < receipt["evidence_shared"]
    assert (counts(), cli("show", other.id)) == (before, story)
    assert {text for shown in cli("show", call.id) for text in shown["evidence"].values()} == {None}
    assert [(e["case_id"], e["host"], e["url"]) for e in cli("log")[:2]] == [
        (None, "docs.test", None),
        (None, "(erased)", None),
    ]
    cli("ledger", "check", "--head", head)
    assert cli("show", receipt["id"])[0]["kind"] == "erasure"
    assert "erased already" in cli("ledger", "erase", *by, exits=2).errors
    cli("ledger", "erase", "--case", 6)
    assert b"for everyone" not in bytes_on_disk()


def test_no_stale_copy_is_left_by_page_splits():
    chance, ledger = random.Random(1), Ledger(location())
    with ledger.reading() as db:
        db.execute("PRAGMA secure_delete = OFF")  # As most builds of SQLite have it.
    for number in range(600):
        name = chance.choice(["lovelace", "hopper"])
        text = f"{name} {number} " * chance.randrange(1, 60)
        facts, id = {"case_id": len(name) * "x"}, f"call_{number}"
        ledger.append(Record("call", id, id, f"{name}.test", None, facts, {"answer": text}))
    cli("ledger", "erase", "--case", 8 * "x")
    assert b"lovelace" not in bytes_on_disk()


def test_no_piece_of_a_compressed_page_is_left():
    """A frame that spans pages cannot be decompressed from the raw file, so look for its pieces."""
    answer = " ".join(map(str, random.Random(1).choices(range(1000), k=50_000)))
    Fetcher([]).grading_call(answer=answer, case_id="c").close()
    frame = sql("SELECT content FROM evidence WHERE size > 9999")[0]["content"]
    pieces = [frame[at : at + 32] for at in range(0, len(frame) - 32, 1000)]

    def pieces_on_disk():
        on_disk = bytes_on_disk()
        return sum(piece in on_disk for piece in pieces)

    assert pieces_on_disk() > 0.9 * len(pieces) > 50
    cli("ledger", "erase", "--case", "c")
    assert pieces_on_disk() == 0


def test_the_search_of_the_file_sees_a_deleted_row_that_was_compressed():
    ledger = Ledger(location())
    ledger.append(Record("call", "c", "c", evidence={"answer": "lovelace " * 500}))
    sql("DELETE FROM evidence")
    assert b"lovelace lovelace lovelace" in bytes_on_disk()


@on_both
def test_the_receipt_names_the_cassettes_and_later_ones_leave_the_case_out(lab):
    grade(lab, "lovelace"), grade(lab, "hopper")
    (tape,) = cli("ledger", "export", "-o", "both")
    cli("ledger", "export", "-o", "other", "--case", 6)
    (receipt,) = cli("ledger", "erase", "--case", 8)
    assert receipt["cassettes"] == [{"path": str(Path("both").resolve()), "hash": tape["hash"]}]
    assert tape["path"] in "".join(cli("ledger", "erase", "--case", 8, as_json=False))
    assert cli("ledger", "export", "-o", "both")[0]["erased"] == 1
    assert not any(b"lovelace" in path.read_bytes() for path in Path().rglob("*.json"))


@on_both
def test_a_replay_is_erased_with_its_subject():
    Fetcher([]).grading_call(answer="lovelace", subject="s").close()
    cli("ledger", "export", "-o", "tape")
    Fetcher(replay="tape").grading_call(answer="lovelace").close()
    assert cli("ledger", "erase", "--subject", "s")[0]["calls"] == 2
    assert b"lovelace" not in bytes_on_disk()


@on_both
def test_an_open_call_ends_and_keeps_nothing_more():
    call = Fetcher([]).grading_call(answer="a", case_id="c")
    cli("ledger", "erase", "--case", "c")
    call.record_model({"system": "lovelace"}, {})
    assert call.run_tool({"url": "https://lovelace.test/"}).reason == "budget_exhausted"
    assert b"lovelace" not in bytes_on_disk()
    cli("ledger", "check")


def test_a_reader_in_the_way_is_reported_and_a_second_run_finishes(lab, monkeypatch):
    monkeypatch.setattr(sqlite, "LOCK_WAIT_S", 0.05)
    grade(lab, "lovelace")
    erase = ("ledger", "erase", "--subject", "lovelace@x.test")
    with closing(sqlite3.connect("judgefetch.db")) as reader:
        reader.execute("BEGIN").execute("SELECT * FROM records").fetchone()
        printed = cli(*erase, exits=4)
    assert printed[0]["finished"] is False
    assert "has not finished" in printed.errors
    assert cli(*erase)[0]["finished"]
    assert b"lovelace" not in bytes_on_disk()


@on_both
def test_age_covers_the_proxy_and_the_old_part_of_a_call_that_goes_on(lab, monkeypatch):
    ledger, standing = Ledger(location()), Budget("standing", 9, window_s=60)

    def attempt(name, budget=None):
        made = Attempt(ledger, f"https://{name}.test/", budget)
        begun = made.begin()
        made.note("redirect", f"https://to-{name}.test/")
        assert made.finish(begun).value is None

    with monkeypatch.context() as past:
        past.setattr(time, "time", lambda now=time.time: now() - 40 * 86_400)
        grade(lab, "lovelace")
        ledger.append(Record("call", "standing", "standing", facts={"window_s": 60}))
        attempt("lovelace"), attempt("lovelace", standing)
        going_on = lab.fetcher(ledger=here()).grading_call(answer="going on")
        going_on.record_model({"system": "lovelace"}, {})
    going_on.record_model({"system": "hopper"}, {})
    assert cli("ledger", "erase", "--older-than", "6 weeks")[0]["calls"] == 0
    assert cli("ledger", "erase", "--older-than", "30d")[0]["calls"] == 1
    attempt("turing", standing)
    assert not going_on.exhausted
    on_disk = bytes_on_disk()
    assert [name in on_disk for name in (b"lovelace", b"hopper", b"turing")] == [False, True, True]
    cli("ledger", "check")


@on_both
@pytest.mark.parametrize("by", [("--subject", "lovelace"), ("--case", "lovelace")])
def test_no_match_is_an_error_that_does_not_repeat_the_name(by):
    Fetcher([]).grading_call(answer="a").close()
    assert "lovelace" not in cli("ledger", "erase", *by, exits=2).errors
    assert b"lovelace" not in bytes_on_disk()


@pytest.mark.parametrize("age", ["30", "6m", "-1d", "nan d"])
def test_a_doubtful_age_is_refused(age):
    assert "with a unit" in cli("ledger", "erase", f"--older-than={age}", exits=2).errors


@pytest.fixture
def small():
    with Fetcher([]) as fetcher, fetcher.grading_call(answer="https://evil.test/") as call:
        call.run_tool({"url": "https://evil.test/"})


@on_both
@pytest.mark.parametrize(
    ("statement", "problem"),
    [
        *(
            (f"UPDATE records SET {column} = {value} WHERE seq = 4", "edited_record")
            for column, value in {
                "id": "'x'",
                "kind": "'x'",
                "call": "NULL",
                "at": "at + 0.001",
                "host": "'docs.test'",
                "reason": "NULL",
                "facts": "'[]'",
                "evidence": "'not json'",
                "link": "'00'",
                "machine": "NULL",
            }.items()
        ),
        ("DELETE FROM records WHERE seq = 1", "missing_record"),
        ("DELETE FROM records WHERE seq = 3", "missing_record"),
        (
            "UPDATE evidence SET content = 'x' WHERE hash = (SELECT min(hash) FROM evidence)",
            "edited_evidence",
        ),
        ("DELETE FROM evidence WHERE hash = (SELECT min(hash) FROM evidence)", "missing_evidence"),
        ("UPDATE evidence SET size = 5", "edited_evidence"),
        ("DROP TABLE evidence", "damaged_file"),
    ],
)
def test_check_finds(small, statement, problem):
    sql(statement)
    printed = cli("ledger", "check", exits=1)
    assert printed[0]["problem"] == problem
    assert "head" not in printed[-1]
    merge = ("ledger", "merge", here(), "--ledger", "all.db")
    assert "not merged" in cli(*merge, exits=2).errors
    assert rows("all.db") == []


@pytest.mark.parametrize("column", ["facts", "link"])
def test_check_finds_bytes_where_sqlite_should_have_text(small, column):
    sql(f"UPDATE records SET {column} = x'ff' WHERE seq = 4")
    assert cli("ledger", "check", exits=1)[0]["problem"] == "edited_record"


@on_both
def test_check_finds_a_hidden_host_and_evidence_put_back(small):
    row = sql("SELECT * FROM records WHERE seq = 3")[0]
    whole = SealedRow(ChainRow(*(row[name] for name in ChainRow._fields)), row["salt"], None)
    left = whole.erased(keeps_host=False)
    hide = "UPDATE records SET host = ?, evidence = ?, salt = ?, seal = ? WHERE seq = 3"
    sql(hide, left.row.host, left.row.evidence, left.salt, left.seal)
    assert "hidden" in cli("ledger", "check", exits=1)[0]["detail"]
    kept = sql("SELECT * FROM evidence")[0]
    cli("ledger", "erase", "--older-than", "0s")
    sql("INSERT INTO evidence VALUES (?, ?, ?)", *kept.values())
    assert cli("ledger", "check", exits=1)[0]["problem"] == "stray_evidence"


@on_both
def test_a_cut_tail_is_found_with_the_kept_head(small):
    head = cli("ledger", "check")[-1]["head"]
    assert on_server() or cli("show", head)[0]["kind"] == "end"
    sql("DELETE FROM records WHERE kind = 'end'")
    assert cli("ledger", "check", "--head", head, exits=1)[0]["problem"] == "head_not_found"


@on_both
def test_merging_twice_is_the_same_as_once(lab):
    calls = {"a.db": grade(lab, "lovelace", "a.db"), "b.db": grade(lab, "hopper", "b.db")}
    cli("ledger", "merge", "a.db", "missing.db", exits=2)
    assert "no ledger here" in cli("log", exits=2).errors
    cli("ledger", "merge", *reversed(calls))
    assert cli("log", "--last", 1)[0]["call_id"] == calls["b.db"].id
    once = rows()
    assert [line["added"] for line in cli("ledger", "merge", *calls, here())] == [0] * 3
    assert rows() == once
    cli("ledger", "check")
    for ledger, call in calls.items():
        assert cli("show", call.id) == cli("show", call.id, "--ledger", ledger)


@on_both
@pytest.mark.parametrize("erased_in", ["worker.db", None])
def test_a_merge_carries_erasures_and_brings_nothing_back(lab, erased_in):
    call = grade(lab, "lovelace", "worker.db")
    grade(lab, "hopper", "worker.db")
    cli("ledger", "merge", "worker.db")
    cli("ledger", "merge", here(), "--ledger", "backup.db")
    call.record_model({"late": "lovelace"}, {})
    cli("ledger", "erase", "--case", 8, "--ledger", erased_in or here())
    cli("ledger", "merge", "worker.db", "backup.db")
    cli("ledger", "merge", here(), "backup.db", "--ledger", "new.db")
    for ledger in (here(), "new.db"):
        assert b"lovelace" not in bytes_on_disk(ledger)
        assert b"About hopper" in bytes_on_disk(ledger)
        cli("ledger", "check", "--ledger", ledger)


@on_both
def test_no_host_of_the_call_with_no_harness_stays():
    """It says what the first server's settings were, and a later one may be on the open web."""
    ledger, facts = Ledger(location()), {"any_url": True, "open_web": False}
    ledger.append(Record("call", "standing", "standing", facts=facts))
    attempt = Attempt(ledger, "https://lovelace.test/", Budget("standing", 9))
    assert attempt.finish(attempt.begin()).value is None
    cli("ledger", "erase", "--older-than", "0s")
    assert b"lovelace" not in bytes_on_disk()


@on_both
def test_other_commands_name_a_damaged_ledger_or_a_bad_argument(small):
    assert len(cli("log", "--host", "https://EVIL.test/a", "--last", "9" * 30)) == 1
    assert "not a host" in cli("log", "--host", "evil test", exits=2).errors
    assert "not UTF-8" in cli("show", "\udcff", exits=2).errors
    sql("DROP INDEX calls_by_case")
    sql("UPDATE records SET facts = '{'")
    for command in (["log"], ["show", "x"], ["alerts"], ["ledger", "export", "-o", "tape"]):
        assert "ledger check" in cli(*command, exits=2).errors

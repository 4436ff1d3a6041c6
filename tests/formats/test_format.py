"""Files that each format version wrote. They are frozen: a new format gets a new folder."""

import hashlib
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from judgefetch import Fetcher, FetchError, InputError
from postgres_server import on_both
from record_tools import bytes_on_disk, cli, here, rows, sql

FROZEN = Path(__file__).with_name("format_1")
HEAD = "3a93a52dab319f1174beb78e306195b63ac9c4db50afe798d10ca42dc038204b"
VERSION_2 = Path(__file__).with_name("format_2") / "ledger.db"
HEAD_2 = "6afb1600694baa1499e882cdaa35649623cedda2b4a82e7a4bccfb08249b17ad"


@pytest.fixture
def ledger():
    shutil.copy(FROZEN / "ledger.db", "judgefetch.db")


def test_the_frozen_ledger_opens_and_takes_new_records(ledger):
    assert cli("ledger", "check")[-1]["head"] == HEAD
    assert [(entry["case_id"], entry["host"], entry["reason"]) for entry in cli("log")] == [
        ("water", "docs.test", None),
        ("water", "docs.test", None),
        ("water", "invented.test", "host_not_allowed"),
        ("water", "docs.test", "budget_exhausted"),
        ("erased", "(erased)", "host_not_allowed"),
    ]
    assert "    model_served: judge-1" in cli("show", "water", as_json=False)
    manifest = json.loads((FROZEN / "cassette/cassette.json").read_text())
    assert cli("ledger", "export", "-o", "tape")[0]["hash"] == manifest["hash"]
    cli("ledger", "check", "--head", HEAD)


def test_reading_leaves_version_1_unchanged_and_writing_migrates_it(ledger):
    def everything():
        return [cli(*command.split()) for command in ("log", "show water", "alerts --since 9999d")]

    before = everything()
    assert Path("judgefetch.db").read_bytes() == (FROZEN / "ledger.db").read_bytes()
    Fetcher([]).close()
    assert (sql("PRAGMA user_version"), everything()) == ([{"user_version": 3}], before)
    Fetcher([]).grading_call(answer="A long answer. " * 500).close()
    cli("ledger", "check", "--head", HEAD)
    cli("ledger", "erase", "--older-than", "0s")
    assert sql("SELECT * FROM evidence") == []


def test_a_writer_of_version_1_that_is_still_open_fails_and_harms_nothing(ledger):
    """Each attempt of that release ran this statement, in the attempt's own transaction."""
    store = "INSERT OR IGNORE INTO evidence VALUES (?, ?)"
    with closing(sqlite3.connect("judgefetch.db")) as old:
        old.execute(store, ("hash", b"content"))
        old.rollback()
        Fetcher([]).close()
        with pytest.raises(sqlite3.OperationalError, match="3 columns"):
            old.execute(store, ("hash", b"content"))
    cli("ledger", "check", "--head", HEAD)


def test_the_frozen_ledger_of_version_2_opens_and_takes_new_records():
    shutil.copy(VERSION_2, "judgefetch.db")
    assert cli("ledger", "check")[-1]["head"] == HEAD_2
    assert [(entry["case_id"], entry["machine"], entry["reason"]) for entry in cli("log")] == [
        ("salt", "runner-1", None),
        ("salt", "runner-1", "host_not_allowed"),
        ("erased", "runner-1", "host_not_allowed"),
    ]
    assert cli("show", "salt")[3]["evidence"]["body"] == "<p>Salt melts at 801 °C.</p>" * 100
    Fetcher([]).grading_call(answer="").close()
    cli("ledger", "check", "--head", HEAD_2)


@on_both
def test_frozen_ledgers_merge_in_and_export_the_frozen_cassette():
    sources = shutil.copy(FROZEN / "ledger.db", "1.db"), shutil.copy(VERSION_2, "2.db")
    cli("ledger", "merge", *sources)
    assert [entry["machine"] for entry in cli("log")].count(None) == 5
    manifest = json.loads((FROZEN / "cassette/cassette.json").read_text())
    assert cli("ledger", "export", "-o", "tape", "--case", "water")[0]["hash"] == manifest["hash"]
    assert b"Salt melts" in bytes_on_disk()
    cli("ledger", "check")


def test_the_frozen_cassette_gives_the_frozen_bytes():
    then = json.loads((FROZEN / "transcript.json").read_text())
    fetcher = Fetcher(replay=FROZEN / "cassette")
    with fetcher.grading_call(answer=then["answer"], case_id="water") as call:
        assert call.instructions == then["instructions"]
        for request, content in then["results"]:
            assert call.run_tool(request).content == content


def test_the_words_that_a_replay_rebuilds_are_frozen():
    then = json.loads((FROZEN / "wording.json").read_text())
    assert Fetcher([]).grading_call(answer="").tool_schema() == then["schema"]
    assert {reason: str(FetchError(reason)) for reason in then["errors"]} == then["errors"]


def test_a_newer_ledger_is_refused(ledger):
    sql("PRAGMA user_version = 4")
    with pytest.raises(InputError, match=r"version 4 is newer.*upgrade"):
        Fetcher([])
    for command in (["ledger", "check"], ["ledger", "merge", "judgefetch.db", "--ledger", "b.db"]):
        assert "version 4 is newer" in cli(*command, exits=2).errors


SAMPLES = {
    "format_2/subjects.db": "49f479b3b60384cca567891e6d94ccb5b7f7551e8f8ff9a523f52e03c6b7d2e1",
    "format_2/postgres.sql": "57eadd5f7a641c8ed187ff7e759005f8570a7ee0bc6b25cf482cfdeefa9ff143",
    "format_3/ledger.db": "4850405608e446b083d57c79e5adc0871770c0963b453b24da878a7b51403cf4",
    "format_3/postgres.sql": "3df2f703a9e31d94db7ef4eb92d9ef2ecee525e433f08907ae89a77401cc1b8f",
}


@pytest.fixture(params=SAMPLES)
def head(request):
    """The ledger is a sample with three subjects, of which its own release erased `turing`."""
    sample = Path(__file__).parent / request.param
    if sample.suffix == ".db":
        shutil.copy(sample, "judgefetch.db")
    else:
        request.getfixturevalue("postgres")
        sql(sample.read_text())
        sql("ANALYZE")
    return SAMPLES[request.param]


def test_each_sample_opens_and_is_erased_without_a_trace(head):
    before = rows()
    assert cli("ledger", "check")[-1]["head"] == head
    assert [entry["case_id"] for entry in cli("log")][:2] == ["row-lovelace", "row-hopper"]
    cli("report", "-o", "/dev/null")
    assert rows() == before
    assert cli("ledger", "erase", "--subject", "4711")[0]["calls"] == 1
    left = bytes_on_disk()
    secrets = ["4711.0", "turing", "row-lovelace.invented.test"]
    hashes = [hashlib.sha256(text.encode()).hexdigest() for text in secrets]
    nonce = next(row["facts"]["nonce"] for row in before if row["kind"] == "call")
    traces = ["lovelace", "turing", nonce, *hashes]
    assert [trace for trace in traces if trace.encode() in left] == []
    assert cli("show", "row-hopper")[0]["evidence"]["subject"] == "hopper"
    cli("ledger", "check", "--head", head)
    cli("ledger", "merge", here(), "--ledger", "all.db")
    cli("ledger", "check", "--ledger", "all.db")
    cli("ledger", "erase", "--older-than", "0s")
    assert cli("log") == []
    cli("ledger", "check")


@pytest.mark.parametrize("is_edited_first", [True, False])
def test_an_erasure_hides_no_edit_to_a_sample(head, is_edited_first):
    edit = "UPDATE records SET reason = NULL WHERE kind = 'outcome' AND call = ?"
    call = cli("show", "row-lovelace")[0]["id"]
    if is_edited_first:
        sql(edit, call)
    cli("ledger", "erase", "--subject", "4711")
    sql(edit, call)
    assert cli("ledger", "check", exits=1)[0]["problem"] == "edited_record"


def test_version_1_is_erased_without_a_trace(ledger):
    hashes = cli("show", "water")[0]["hashes"]
    cli("ledger", "erase", "--case", "water")
    assert not any(text.encode() in bytes_on_disk() for text in ['"water"', *hashes.values()])
    cli("ledger", "check", "--head", HEAD)

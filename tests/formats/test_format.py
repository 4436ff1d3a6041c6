"""Files that format version 1 wrote. They are frozen: a new format gets a new folder."""

import json
import shutil
from pathlib import Path

import pytest

from judgefetch import Fetcher, FetchError, InputError
from record_tools import cli, sql

FROZEN = Path(__file__).with_name("format_1")
HEAD = "3a93a52dab319f1174beb78e306195b63ac9c4db50afe798d10ca42dc038204b"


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
    sql("PRAGMA user_version = 2")
    with pytest.raises(InputError, match=r"version 2 is newer.*upgrade"):
        Fetcher([])
    for command in (["ledger", "check"], ["ledger", "merge", "judgefetch.db", "--ledger", "b.db"]):
        assert "version 2 is newer" in cli(*command, exits=2).errors

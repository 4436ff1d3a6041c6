"""Old records go too, and what is left can still be checked."""

import random
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from judgefetch import Fetcher
from judgefetch._ledger.records import Record
from judgefetch._ledger.writer import Ledger
from postgres_server import on_both
from record_tools import bytes_on_disk, cli, here, rows, sql

URL = "https://invented.test/"


@pytest.fixture
def days_ago(monkeypatch):
    @contextmanager
    def days_ago(days):
        with monkeypatch.context() as past:
            past.setattr(time, "time", lambda now=time.time: now() - days * 86_400)
            yield

    return days_ago


def grade(fetcher, case="c"):
    with fetcher.grading_call(answer=f"{case} {URL}", case_id=case, subject=case) as call:
        call.run_tool({"url": URL})


def retain(age="30d"):
    return cli("ledger", "erase", "--older-than", age)[0]


def test_a_ledger_levels_off(days_ago):
    fetcher, sizes = Fetcher([]), []
    for day in range(8, 0, -1):
        with days_ago(day):
            for number in range(20):
                grade(fetcher, f"{day}-{number}")
            cli("ledger", "erase", "--subject", f"{day}-0")
            retain("36h")
        sizes.append((len(rows()), Path(here()).stat().st_size))
    assert sizes[-1][0] == sizes[3][0]
    assert sizes[-1][1] < 1.1 * sizes[3][1]
    assert len(cli("log")) == 40


@on_both
def test_a_head_proves_what_is_left_and_writers_go_on(days_ago):
    idle, busy = Fetcher([]), Fetcher([])
    with days_ago(40):
        grade(idle)
        removed_head = cli("ledger", "check")[-1]["head"]
        grade(busy)
    grade(busy)
    head = cli("ledger", "check")[-1]["head"]
    assert retain()["records_removed"] == 10
    grade(idle)
    idle.close(), busy.close()
    grade(Fetcher([]))
    assert cli("ledger", "check", "--head", head)[-1]["removed_until"]
    assert "retention" in cli("ledger", "check", "--head", removed_head, exits=1)[0]["detail"]
    sql("DELETE FROM records WHERE seq = (SELECT min(seq) FROM records)")
    assert cli("ledger", "check", exits=1)[0]["problem"] == "missing_record"


@on_both
@pytest.mark.parametrize(
    "change", ['facts = replace(facts, \'"head": "\', \'"head": "0\')', "kind = 'x'"]
)
def test_a_checkpoint_cannot_be_edited(change):
    grade(Fetcher([]))
    retain("0s")
    sql(f"UPDATE records SET {change} WHERE kind = 'checkpoint'")
    cli("ledger", "check", exits=1)


@on_both
def test_an_edited_record_is_erased_and_still_found():
    grade(Fetcher([]), "lovelace")
    sql("UPDATE records SET reason = NULL WHERE kind = 'outcome'")
    retain("0s")
    assert b"lovelace" not in bytes_on_disk()
    assert cli("ledger", "check", exits=1)[0]["problem"] == "edited_record"


@on_both
def test_a_removed_call_that_is_still_open_gets_no_fresh_budget(lab):
    lab.page(page := "https://docs.test/lovelace", "A page.")
    call = lab.fetcher(ledger=here(), timeout_s=60).grading_call(answer=page)
    retain("0s")
    assert (call.run_tool({"url": page}).reason, lab.requests) == ("budget_exhausted", [])
    call.record_model({"system": "lovelace"}, {})
    assert b"lovelace" not in bytes_on_disk()
    cli("ledger", "check")
    cli("ledger", "merge", here(), "--ledger", "all.db")
    cli("ledger", "check", "--ledger", "all.db")


@on_both
def test_an_active_call_keeps_its_spent_budget(days_ago):
    with days_ago(40):
        grade(Fetcher([]))
        call = Fetcher([], max_fetches=2).grading_call(answer=URL)
        call.run_tool({"url": URL})
    call.record_model({}, {})
    assert retain()["records_removed"] == 5
    reasons = [call.run_tool({"url": URL}).reason for _ in range(2)]
    assert reasons == ["host_not_allowed", "budget_exhausted"]


@on_both
def test_it_is_never_forgotten_that_a_token_was_issued():
    with Fetcher([]).grading_call(answer="") as call:
        call.issue_token()
    for _ in range(2):
        retain("0s")
        assert {"token", "tokens_issued"} & {row["kind"] for row in rows()} == {"tokens_issued"}
    cli("ledger", "check")


def test_a_cassette_is_named_for_as_long_as_it_outlasts_its_calls():
    grade(Fetcher([]))
    cli("ledger", "export", "-o", "tape")
    for age in ("0s", "0s", "30d"):
        assert [each["kind"] for each in retain(age)["remaining"]] == ["cassette"]
    Path("tape").rename("elsewhere")
    assert retain("0s")["finished"]
    assert "export" not in {row["kind"] for row in rows()}


@on_both
def test_a_merge_does_not_bring_back_what_retention_removed(days_ago):
    worker = Fetcher([], ledger="worker.db")
    with days_ago(40):
        grade(worker, "lovelace")
    cli("ledger", "merge", "worker.db")
    retain()
    grade(worker, "hopper")
    (merged,) = cli("ledger", "merge", "worker.db")
    assert (merged["too_old"], merged["added"]) == (5, 5)
    assert b"lovelace" not in bytes_on_disk()
    cli("ledger", "check")


@pytest.mark.parametrize("seed", range(4))
def test_any_order_of_writes_erasures_and_merges_stays_intact(days_ago, seed):
    chance, names = random.Random(seed), ["a.db", "b.db"]
    fetchers = {name: Fetcher([], ledger=name) for name in names}
    for day in range(30, 0, -1):
        chance.shuffle(names)
        ledger = "--ledger", names[0]
        with days_ago(day):
            grade(fetchers[names[0]], str(day % 3))
            action = chance.choice(["subject", "age", "merge", "turn"])
            if action == "subject":
                cli("ledger", "erase", "--subject", day % 3, *ledger)
            elif action == "age":
                cli("ledger", "erase", "--older-than", "5d", *ledger)
            elif action == "merge":
                cli("ledger", "merge", names[1], *ledger)
            else:
                turn = Record("model", f"mod_{day}", evidence={"request": "a"})
                Ledger(Path(names[0])).append(turn)
        cli("ledger", "check", *ledger)

"""Many writers on one ledger: budgets, chains, and erasures that race with them."""

import multiprocessing
import os
import platform
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from judgefetch import Fetcher, GradingCall
from judgefetch._call.fetcher import runtime_of
from judgefetch._call.tokens import ResumedCalls
from judgefetch._ledger import reading, sweeping
from judgefetch._ledger.attempt import Attempt
from judgefetch._ledger.budget import Budget, end_call
from judgefetch._ledger.records import Record, insert, new_id
from judgefetch._ledger.writer import Ledger
from postgres_server import on_both
from record_tools import bytes_on_disk, cli, here, location, rows, sql

PAGE = "https://docs.test/page"


def at_once(work, count=8):
    start = threading.Barrier(count)

    def run(number):
        start.wait()
        return work(number)

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(run, range(count)))


def call_record(case, **evidence):
    id = new_id("call")
    return Record("call", id, id, facts={"case_id": case}, evidence=evidence)


def spend(ledger, budget):
    attempt = Attempt(ledger, PAGE, budget)
    return attempt.finish(attempt.begin()).value is None


@on_both
def test_many_start_at_once_and_open_spend_and_end_one_call():
    ledgers = at_once(lambda _: Ledger(location()))

    def open_and_spend(number):
        with ledgers[number].writing() as db:
            if not reading.find(db, "c", "call"):
                insert(db, Record("call", "c", "c"))
        return sum(spend(ledgers[number], Budget("c", 30)) for _ in range(10))

    def end(number):
        with ledgers[number].writing() as db:
            end_call(db, "c")

    assert sum(at_once(open_and_spend)) == 30
    at_once(end)
    assert [row["facts"]["n"] for row in rows() if row["kind"] == "attempt"] == [*range(1, 81)]
    cli("ledger", "check")


@on_both
def test_a_token_and_its_budget_work_in_another_fetcher(lab):
    lab.page(PAGE, "A page.")
    harness, server = (lab.fetcher(ledger=here(), max_fetches=2, timeout_s=60) for _ in range(2))
    with harness.grading_call(answer=PAGE) as call:
        resumed = ResumedCalls(runtime_of(server)).resume(call.issue_token())
        calls = [GradingCall(resumed), call, call]
        reasons = [each.run_tool({"url": PAGE}).reason for each in calls]
    assert reasons == [None, None, "budget_exhausted"]
    assert {entry["machine"] for entry in cli("log") + cli("show", call.id)} == {platform.node()}


@on_both
@pytest.mark.filterwarnings("ignore:.*use of fork")
def test_forks_share_a_budget_and_leave_the_parents_connection_alone():
    ledger, budget = Ledger(location()), Budget("c", 20)
    assert spend(ledger, budget)

    def child():
        for _ in range(10):
            spend(ledger, budget)
        ledger.close()

    children = [multiprocessing.get_context("fork").Process(target=child) for _ in range(3)]
    for each in children:
        each.start()
    for each in children:
        each.join()
    assert not spend(ledger, budget)
    reasons = [entry["reason"] for entry in cli("log")]
    assert (reasons.count(None), reasons.count("budget_exhausted")) == (20, 12)
    cli("ledger", "check")


@on_both
def test_a_budget_for_a_period_renews():
    ledger = Ledger(location())
    assert [spend(ledger, Budget("c", 2, window_s=600)) for _ in range(4)] == [1, 1, 0, 0]
    sql("UPDATE records SET at = at - 601")
    assert [spend(ledger, Budget("c", 2, window_s=600)) for _ in range(3)] == [1, 1, 0]


@on_both
def test_replay_drift_and_what_if(lab):
    def reasons(fetcher):
        with fetcher.grading_call(answer=moved) as call:
            return [call.run_tool({"url": moved}).reason for _ in range(2)]

    lab.page(moved := "https://docs.test/moved", status=302, headers={"Location": PAGE})
    lab.page(PAGE, "A page. " * 500)
    lab.write_config("judgefetch.toml", max_fetches=1, max_redirects=1, timeout_s=60)
    assert reasons(Fetcher.from_config()) == [None, "budget_exhausted"]
    assert cli("ledger", "what-if") == []
    cli("ledger", "export", "-o", "tape")
    assert reasons(Fetcher(replay="tape")) == [None, "budget_exhausted"]
    lab.write_config("strict.toml", max_fetches=1)
    assert (
        cli("ledger", "what-if", "--config", "strict.toml", exits=1)[0]["now"] == "redirect_refused"
    )
    assert [page["status"] for page in cli("ledger", "drift", "tape")] == ["same"]


@on_both
def test_a_rollback_leaves_no_gap():
    ledger = Ledger(location())
    with pytest.raises(ZeroDivisionError), ledger.writing() as db:
        insert(db, call_record("lost", answer="lovelace"))
        raise ZeroDivisionError
    ledger.append(call_record("kept"))
    assert cli("ledger", "check")[-1]["records"] == 1


@on_both
def test_any_case_id_is_stored_and_found():
    fetcher = Fetcher([])

    @given(st.text(st.sampled_from("\\u0d8\"'%?:é😀\0\ud800\udc00"), max_size=8))
    @example(os.urandom(5000).hex())
    @example("\\u0000")
    def check(case):
        with fetcher.grading_call(answer="", case_id=case) as call:
            assert call.run_tool({"url": PAGE}).reason == "host_not_allowed"
        if case.isprintable():
            assert cli("log", "--case", case)[-1]["call_id"] == call.id

    check()
    cli("report", "-o", "report.html")
    cli("ledger", "check")


@on_both
def test_the_logs_filters_combine():
    ledger = Ledger(location())
    for _ in range(4):
        spend(ledger, Budget("c", 1))
    ledger.append(Record("attempt", "killed", "c", "other.test"))
    ids = [entry["id"] for entry in cli("log")]
    for options, wanted in {
        "--last 2": ids[3:],
        "--last 2 --reason budget_exhausted": ids[2:4],
        "--reason unfinished": ids[4:],
        "--last 9 --host docs.test": ids[:4],
    }.items():
        assert [entry["id"] for entry in cli("log", *options.split())] == wanted


def test_no_writer_waits_for_another_call_and_none_deadlocks_on_evidence(postgres):
    first, second = Ledger(location()), Ledger(location())
    with first.writing() as db:
        Budget("one", 9).standing(db)
        insert(db, call_record("one", answer="a", subject="b"))
        db.last_seq()
        second.append(call_record("two", answer="b", subject="a"))
        assert spend(second, Budget("two", 9))
    cli("ledger", "check")


@pytest.mark.parametrize(
    "cut",
    ["chain = 1 AND place = 2", "chain = 2 AND place = 2", "chain = 2"],
)
def test_one_head_covers_the_end_of_every_chain(postgres, cut):
    ledgers = [Ledger(location()) for _ in range(3)]
    for ledger in ledgers * 2:
        ledger.append(call_record("c"))
    head = cli("ledger", "check")[-1]["head"]
    ledgers[2].append(call_record("later"))
    cli("ledger", "check", "--head", head)
    sql(f"DELETE FROM records WHERE {cut}")
    cli("ledger", "check")
    assert cli("ledger", "check", "--head", head, exits=1)[0]["problem"] == "head_not_found"


def test_a_free_chain_is_continued(postgres):
    for _ in range(3):
        with closing(Ledger(location())) as ledger:
            ledger.append(call_record("c"))
        while sql("SELECT 1 FROM pg_locks WHERE locktype = 'advisory'"):
            pass
    assert [(row["chain"], row["place"]) for row in rows()] == [(1, 1), (1, 2), (1, 3)]
    cli("ledger", "check")


def while_uncommitted(ledger, record, *command):
    """Run a command while a record's transaction is open, and commit a moment later."""
    with ThreadPoolExecutor(1) as pool:
        with ledger.writing() as db:
            insert(db, record)
            db.last_seq()
            Ledger(location()).append(call_record("overtakes"))
            running = pool.submit(cli, *command)
            wait([running], 0.5)
        return running.result()


def test_a_head_stays_true_when_an_earlier_record_commits_later(postgres):
    printed = while_uncommitted(Ledger(location()), call_record("slow"), "ledger", "check")
    cli("ledger", "check", "--head", printed[-1]["head"])


def test_an_erasure_reaches_a_write_that_was_under_way(postgres):
    ledger, call = Ledger(location()), call_record("c")
    ledger.append(call)
    late = Record("model", "m", call.id, "lovelace.test", evidence={"request": "lovelace"})
    while_uncommitted(ledger, late, "ledger", "erase", "--case", "c")
    assert b"lovelace" not in bytes_on_disk()
    cli("ledger", "check")


@pytest.mark.parametrize("is_committed", [True, False])
def test_an_erasure_spares_evidence_that_another_case_begins_to_use(
    postgres, monkeypatch, is_committed
):
    ledger, read = Ledger(location()), sweeping._LaterUses.read_up_to
    ledger.append(call_record("hers", answer="for everyone"))

    def interrupt(later, seq):
        """This is after the sweep has chosen what to delete, and before it shuts the gate."""
        monkeypatch.setattr(sweeping._LaterUses, "read_up_to", read)
        read(later, seq)
        writing = ExitStack()
        db = writing.enter_context(ledger.writing())
        insert(db, call_record("his", answer="for everyone"))
        db.last_seq()
        db.wire.ask(  # As `writing` does at the last moment.
            "INSERT INTO evidence VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
            db._unstored.popitem()[1],
        )
        commits.append(threading.Timer(0 if is_committed else 0.3, writing.close))
        commits[0].start()
        commits[0].join(None if is_committed else 0)

    commits = []
    monkeypatch.setattr(sweeping._LaterUses, "read_up_to", interrupt)
    (receipt,) = cli("ledger", "erase", "--case", "hers")
    commits[0].join()
    assert (receipt["evidence_removed"], receipt["evidence_shared"]) == (0, 1)
    cli("ledger", "check")

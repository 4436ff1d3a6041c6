"""An attempt is on the disk before any packet leaves, and many share one wait for it."""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from judgefetch._ledger.attempt import Attempt
from judgefetch._ledger.writer import Ledger
from record_tools import cli

PAGE = "https://docs.test/page"


def test_each_request_follows_a_flush_of_its_record(lab, monkeypatch):
    lab.page(moved := "https://docs.test/moved", status=302, headers={"Location": PAGE})
    lab.page(PAGE, "A page.")
    call = lab.fetcher(ledger="judgefetch.db", max_redirects=1, timeout_s=60).grading_call(
        answer=moved
    )
    flushes = []

    def fsync(descriptor):
        assert os.path.samestat(os.fstat(descriptor), Path("judgefetch.db-wal").stat())
        flushes.append((len(cli("show", cli("log")[0]["id"])), len(lab.requests)))

    monkeypatch.setattr(os, "fsync", fsync)
    call.fetch(moved)
    assert flushes == [(1, 0), (2, 1)]


def test_nothing_is_sent_if_the_disk_fails(lab, monkeypatch):
    call = lab.fetcher().grading_call(answer=PAGE)

    def fsync(_):
        raise OSError(5, "Input/output error")

    monkeypatch.setattr(os, "fsync", fsync)
    assert (call.run_tool({"url": PAGE}).reason, lab.lookups) == ("audit_failed", [])


def test_threads_share_a_flush_but_never_one_that_began_before_their_commit(monkeypatch):
    ledger, flushed, start = Ledger(Path("judgefetch.db")), [], threading.Barrier(16)

    def fsync(_):
        committed = {entry["id"] for entry in cli("log")}
        time.sleep(0.2)
        flushed.append(committed)

    def attempt(_):
        start.wait()
        made = Attempt(ledger, PAGE)
        begun = made.begin()
        is_on_disk = made.id in flushed[-1]
        made.finish(begun)
        return is_on_disk

    monkeypatch.setattr(os, "fsync", fsync)
    with ThreadPoolExecutor(16) as pool:
        assert all(pool.map(attempt, range(16)))
    assert len(flushed) <= 8

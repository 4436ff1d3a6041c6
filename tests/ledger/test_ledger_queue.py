"""Many threads at one ledger."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from judgefetch import ToolRefused
from judgefetch._ledger import sqlite_handle, writer
from judgefetch._ledger.records import Record


def test_a_queue_that_moves_refuses_nobody(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite_handle, "LOCK_WAIT_S", 1.5)
    ledger = writer.Ledger(tmp_path / "ledger.db")

    def write(number):
        with ledger.writing():
            time.sleep(0.05)
        return number

    with ThreadPoolExecutor(40) as pool:
        assert list(pool.map(write, range(40))) == list(range(40))


def test_a_queue_that_is_stuck_refuses(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite_handle, "LOCK_WAIT_S", 0.05)
    ledger = writer.Ledger(tmp_path / "ledger.db")
    with ledger.writing(), pytest.raises(ToolRefused, match="audit_failed"):
        ledger.append(Record("end", "c"))

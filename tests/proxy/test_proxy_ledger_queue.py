"""Waiting for the ledger: long behind writers that get through, briefly behind a stuck one."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from judgefetch import ToolRefused
from judgefetch_proxy._queued_ledger import QueuedLedger


def test_a_queue_that_moves_refuses_nobody(tmp_path):
    ledger = QueuedLedger(tmp_path / "ledger.db", patience=1.5)

    def write(number):
        with ledger.writing():
            time.sleep(0.05)
        return number

    with ThreadPoolExecutor(40) as pool:
        assert list(pool.map(write, range(40))) == list(range(40))


def test_a_queue_that_is_stuck_refuses(tmp_path):
    ledger = QueuedLedger(tmp_path / "ledger.db", patience=0.05)
    with ledger.writing(), pytest.raises(ToolRefused, match="audit_failed"):
        ledger.append()

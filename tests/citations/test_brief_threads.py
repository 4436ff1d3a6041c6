"""The executor of a run keeps to its limit and its order while it replaces its threads."""

import threading
from collections import Counter

import pytest

from judgefetch._base.brief_threads import BriefThreads


def test_all_work_is_done_within_the_limit_and_no_thread_lasts():
    threads = BriefThreads(3)
    places = threading.Semaphore(3)
    all_submitted = threading.Event()

    def work(number):
        assert places.acquire(blocking=False)
        all_submitted.wait()
        places.release()
        return number, threading.current_thread()

    results = threads.map(work, range(200))
    all_submitted.set()
    numbers, used = zip(*results, strict=True)
    threads.shutdown()
    assert numbers == tuple(range(200))
    assert max(Counter(used).values()) <= 3


def test_an_error_reaches_its_caller_and_later_work_goes_on():
    threads = BriefThreads(1)
    failed = threads.submit(int, "x")
    assert threads.submit(int, "7").result() == 7
    with pytest.raises(ValueError, match="'x'"):
        failed.result()


def test_a_shutdown_drops_what_waits_and_waits_for_what_has_begun():
    threads = BriefThreads(1)
    has_begun = threading.Event()
    may_end = threading.Event()
    first = threads.submit(lambda: has_begun.set() or may_end.wait())
    second = threads.submit(int)
    second.add_done_callback(lambda _: may_end.set())
    has_begun.wait()
    threads.shutdown(cancel_futures=True)
    assert (first.done(), second.cancelled()) == (True, True)


def test_a_thread_that_gets_no_successor_goes_on_itself(monkeypatch):
    threads = BriefThreads(1)
    may_begin = threading.Event()
    results = threads.map(lambda number: may_begin.wait() and number, range(30))

    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    may_begin.set()
    assert list(results) == list(range(30))

"""The one hand-off from async code to threads."""

import threading

import pytest

from judgefetch._base import threads


@pytest.fixture(autouse=True)
def _own_workers(monkeypatch):
    workers = threads._Workers()
    workers.limit = 2
    monkeypatch.setattr(threads, "_workers", lambda _: workers)


def test_work_beyond_the_limit_waits_and_no_more_threads_start():
    may_end = threading.Event()
    started = [threads.start(lambda: may_end.wait(60) and threading.get_ident()) for _ in range(50)]
    may_end.set()
    assert 1 <= len({each.result(60) for each in started}) <= 2


def test_a_server_can_have_a_thread_for_each_request():
    threads.allow_threads(20)
    all_at_once = threading.Barrier(20, timeout=60)
    started = [threads.start(all_at_once.wait) for _ in range(20)]
    assert sorted(each.result(60) for each in started) == list(range(20))


def test_a_system_with_no_thread_to_give_is_an_error_and_not_a_hang(monkeypatch):
    may_end = threading.Event()
    is_running = threading.Event()
    first = threads.start(lambda: is_running.set() or may_end.wait(60))
    is_running.wait(60)

    def refuse(_):
        raise RuntimeError("can't start new thread")

    with monkeypatch.context() as patch:
        patch.setattr(threading.Thread, "start", refuse)
        assert isinstance(threads.start(int).exception(60), RuntimeError)
    assert threads.start(int).result(60) == 0
    may_end.set()
    assert first.result(60)

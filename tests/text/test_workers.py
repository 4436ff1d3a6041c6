"""The processes that parse: their limits, their isolation, and their end."""

import os
import signal
import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from judgefetch import FetchFailed, ToolRefused
from judgefetch._base.deadline import Deadline
from judgefetch._text import pool, read_page

SLOW = b"<div>" * 900_000  # takes the parser far longer than any test waits
GREEDY = b"<p>" + b"".join(b"<b id=%d>" % i for i in range(1_500)) + b"<p>x" * 3_000

PRELUDE = """
import os, signal, sys, threading, time
from judgefetch._base.deadline import Deadline
from judgefetch._text import pool, read_page
def read(body, seconds=60):
    return read_page(body, "text/html", Deadline(seconds)).text
def pids():
    return sorted(worker._process.pid for worker in pool._pool.workers)
"""


def read(body, seconds=60):
    return read_page(body, "text/html", Deadline(seconds)).text


def pids():
    return {worker._process.pid for worker in list(pool._pool.workers)}


def run(code):
    Path("main.py").write_text(PRELUDE + textwrap.dedent(code))
    command = [sys.executable, "-W", "error::ResourceWarning", "main.py"]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def running(pid):
    stat = Path(f"/proc/{pid}/stat")
    try:
        os.kill(pid, 0)
        return sys.platform != "linux" or stat.read_text().rpartition(")")[2].split()[0] != "Z"
    except (ProcessLookupError, FileNotFoundError):
        return False


def soon(condition):
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


@pytest.fixture(autouse=True)
def _no_workers_yet():
    pool._pool.stop_idle()


def test_slow_html_ends_at_the_deadline_and_the_next_page_is_its_own(fetch):
    with pytest.raises(FetchFailed, match="timeout"):
        fetch(SLOW, timeout_s=1.5)
    assert not pids()
    assert fetch("<p>Next").untrusted_text == "Next"


def test_html_that_eats_memory_is_refused(fetch):
    with pytest.raises(ToolRefused, match="body_too_large"):
        fetch(GREEDY, max_text_bytes=10_000_000)
    assert fetch("<p>Next").untrusted_text == "Next"


def test_memory_is_bounded_where_the_kernel_does_not_do_it():
    result = run(f"""
        from judgefetch._text import process
        process._BOOT = "import resource; resource.setrlimit = lambda *_: None\\n" + process._BOOT
        try:
            read({GREEDY!r})
        except Exception as error:
            print(error.reason)
    """)
    assert result.stdout == "body_too_large\n"


def test_long_plain_text_is_also_read_where_it_can_be_stopped():
    read_page(b"word " * 100_000, "text/plain", Deadline(60))
    assert len(pids()) == 1


def test_a_worker_is_reused_and_one_that_was_killed_is_replaced():
    read(b"a")
    (first,) = pids()
    read(b"b")
    assert pids() == {first}
    os.kill(first, signal.SIGKILL)
    assert read(b"c") == "c"


def test_threads_get_their_own_pages_from_a_bounded_pool():
    pages = [f"{i} " * (1 + i * 100) + "end" for i in range(200)]
    with ThreadPoolExecutor(32) as threads:
        assert list(threads.map(lambda page: read(page.encode()), pages)) == pages
    assert len(pids()) <= 2 * pool._LANE_WIDTH


def test_more_slow_pages_than_workers_do_not_hold_up_an_honest_one():
    deadline = Deadline(100)
    with ThreadPoolExecutor(32) as threads:
        try:
            count = 2 * pool._LANE_WIDTH + 2
            slow = [threads.submit(read_page, SLOW, "text/html", deadline) for _ in range(count)]
            assert soon(lambda: len(pids()) == 2 * pool._LANE_WIDTH)
            assert read(b"<p>Honest", 30) == "Honest"
            assert not any(future.done() for future in slow)
        finally:
            deadline._end = 0  # and the waits are woken, so that the test need not sit them out
            for worker in list(pool._pool.workers):
                worker._process.kill()
    assert {future.exception().reason for future in slow} == {"timeout"}


def test_a_page_that_overruns_the_short_lane_is_read_in_the_long_one(monkeypatch):
    monkeypatch.setattr(pool, "_allowance", lambda *_: 0.001)
    for _ in range(pool._LANE_WIDTH):
        pool._pool._long.acquire()
    with ThreadPoolExecutor(1) as threads:
        try:
            page = threads.submit(read, b"<p>word" * 100_000)
            assert soon(pids) and soon(lambda: not pids())
        finally:
            pool._pool._long.release(pool._LANE_WIDTH)
    assert page.result().split() == ["word"] * 100_000


def test_a_worker_runs_neither_main_nor_the_working_directory_and_ends_quietly():
    result = run("""
        print("main ran")
        sys.path[:0] = ["", os.getcwd()]
        with open("selectolax.py", "w") as file:
            file.write("raise SystemExit(9)")
        print(read(b"<p>Text"))
    """)
    assert (result.stdout, result.stderr) == ("main ran\nText\n", "")


def test_a_terminal_does_not_signal_a_worker():
    read(b"<p>a")
    assert {os.getpgid(pid) for pid in pids()} == pids() != set()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_worker_gets_no_secrets(monkeypatch):
    monkeypatch.setenv("ACME_API_KEY", "made-up-for-this-test")
    read(b"a")
    (pid,) = pids()
    assert b"made-up-for-this-test" not in Path(f"/proc/{pid}/environ").read_bytes()


def test_a_forked_daemon_process_starts_its_own_worker():
    result = run("""
        import multiprocessing
        def child():
            print(pids(), read(b"child"), pids() != before, flush=True)
        read(b"first")
        before = pids()
        process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
        process.start()
        process.join()
        print(read(b"parent"), pids() == before)
    """)
    assert (result.stdout, result.stderr) == ("[] child True\nparent True\n", "")


def test_a_busy_worker_dies_with_its_parent():
    result = run("""
        read(b"a")
        print(*pids(), flush=True)
        threading.Timer(1, os.kill, [os.getpid(), signal.SIGKILL]).start()
        read(b"<div>" * 900_000)
    """)
    assert result.returncode == -signal.SIGKILL
    assert soon(lambda: not running(int(result.stdout)))


@pytest.mark.parametrize("python", ["missing", "broken"])
def test_a_worker_that_cannot_start_is_our_error(monkeypatch, tmp_path, python):
    (tmp_path / "broken").write_text("#!/bin/sh\nexit 1\n")
    (tmp_path / "broken").chmod(0o700)
    monkeypatch.setattr(sys, "executable", str(tmp_path / python))
    with pytest.raises(ToolRefused, match="internal_error"):
        read(b"a")

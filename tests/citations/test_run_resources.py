"""What a run does with the machine's cores and memory, and what it leaves as it was."""

import gc
import os
import sys
from pathlib import Path

import pytest

from fetching import head, zipped
from judgefetch._text import pool
from judgefetch.judge import verify as verify_rows
from judgefetch_fixtures import Reply

URL = "https://ref.example/a"
ANSWER = f"The dam holds water ({URL})."
BIG = 300_000
BAD_CHUNKS = b"%x\r\n" % BIG + b"x" * BIG + b"\r\nzz\r\n"

on_linux = pytest.mark.usefixtures("usual_policy")


@pytest.fixture
def usual_policy():
    if sys.platform != "linux":
        pytest.skip("needs Linux")
    policy = os.sched_getscheduler(0)
    os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
    yield
    os.sched_setscheduler(0, policy, os.sched_param(0))


def placement(task=0):
    return os.sched_getaffinity(task), os.sched_getscheduler(task)


def placements_while_serving(lab):
    """Those of this process's threads, at the moment when the page is asked for."""
    seen = []

    def page(request):
        for thread in Path("/proc/self/task").iterdir():
            try:
                seen.append(placement(int(thread.name)))
            except ProcessLookupError:
                continue
        return Reply("<p>The dam holds water.</p>")

    lab.route(URL, page)
    return seen


@on_linux
def test_the_command_keeps_its_threads_on_one_core_and_then_restores_all(lab, verify):
    before, seen = (placement(), gc.get_threshold()), placements_while_serving(lab)
    pool._pool.stop_idle()
    assert verify(ANSWER).statuses == ["fetched"]
    first, *others = [cores for cores, policy in seen if policy == os.SCHED_BATCH]
    assert (len(first), others) == (1, [first])
    assert (placement(), gc.get_threshold()) == before
    assert [placement(worker._process.pid) for worker in pool._pool.workers] == [before[0]]


@on_linux
def test_the_function_leaves_its_callers_callbacks_on_every_core(lab):
    seen = []
    lab.page(URL, "<p>The dam holds water.</p>")
    fetcher = lab.fetcher(approve=lambda _: seen.append(placement()) or True)
    assert [result.coverage for result in verify_rows([ANSWER], fetcher)] == [1]
    assert seen == [placement()]


@on_linux
def test_a_policy_that_the_user_chose_is_kept(lab, verify):
    cores, seen = os.sched_getaffinity(0), placements_while_serving(lab)
    os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    assert verify(ANSWER).statuses == ["fetched"]
    assert placement() == (cores, os.SCHED_BATCH)
    assert all(each == cores for each, _ in seen)


@on_linux
@pytest.mark.parametrize("call", ["sched_getscheduler", "sched_setaffinity", "sched_setscheduler"])
def test_a_system_that_refuses_placement_changes_no_result(lab, verify, monkeypatch, call):
    def refuse(*_):
        raise PermissionError

    before = placement()
    lab.page(URL, "<p>The dam holds water.</p>")
    with monkeypatch.context() as patched:
        patched.setattr(os, call, refuse)
        assert verify(ANSWER).statuses == ["fetched"]
    assert placement() == before


def stalls(lab):
    yield head(f"Content-Length: {BIG + 1}") + b"x" * BIG
    lab.sleep(60)


@pytest.mark.parametrize(
    ("reason", "reply"),
    [
        ("body_too_large", lambda lab: [head() + b"x" * 3 * BIG]),
        ("body_too_large", lambda lab: [head("Content-Encoding: gzip") + zipped(b"x" * 3 * BIG)]),
        ("http_error", lambda lab: [head(f"Content-Length: {BIG + 1}") + b"x" * BIG]),
        ("http_error", lambda lab: [head("Transfer-Encoding: chunked") + BAD_CHUNKS]),
        ("non_text", lambda lab: [head() + b"\0" * BIG]),
        ("timeout", stalls),
    ],
)
def test_the_body_of_a_failed_fetch_does_not_wait_for_the_garbage_collector(lab, reason, reply):
    """The command collects seldom, so such bodies would add up over a run."""
    lab.route(URL, lambda _: reply(lab))
    fetcher = lab.fetcher(max_download_bytes=2 * BIG, timeout_s=1 if reason == "timeout" else 60)
    assert reasons_and_garbage(fetcher) == ([reason], [])


def test_nor_does_a_page_whose_first_address_was_down(lab):
    lab.unreachable(lab.host("ref.example", ["93.184.1.1", "2606:2800:220:1::1"])[0])
    lab.page(URL, b"water " * BIG, content_type="text/plain")
    assert reasons_and_garbage(lab.fetcher(timeout_s=60)) == ([None], [])


@pytest.mark.parametrize("reason", ["connect_failed", "tls_failed"])
def test_nor_does_a_page_that_is_held_while_another_host_fails(lab, reason):
    if reason == "connect_failed":
        lab.unreachable(lab.host("other.example")[0])
    else:
        lab.host("other.example", certificate_for="wrong.example")
    lab.page(URL, b"water " * BIG, content_type="text/plain")
    other = "https://other.example/a"

    def fetch_both():
        with lab.fetcher(timeout_s=60, max_text_bytes=9 * BIG).grading_call(
            answer=f"{URL} {other}"
        ) as call:
            page = call.fetch(URL)
            return bool(page), call.run_tool({"url": other}).reason

    assert with_garbage(fetch_both) == ((True, reason), [])


def reasons_and_garbage(fetcher):
    (result,), sizes = with_garbage(lambda: list(verify_rows([ANSWER], fetcher)))
    return [citation.reason for citation in result.citations], sizes


def with_garbage(work):
    """What `work` returns, and the size of each large body that only a collection would free."""
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        value = work()
        gc.collect()
        held = gc.get_referents(*gc.garbage)
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
    return value, [len(x) for x in held if isinstance(x, bytes | bytearray | str) and len(x) >= BIG]

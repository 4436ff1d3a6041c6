"""The sandbox behaves as the command itself would."""

import os
import signal
import time
from pathlib import Path

import pytest

from sandbox_support import needs_bubblewrap, running, sandbox

pytestmark = needs_bubblewrap


@pytest.fixture(autouse=True)
def _config(lab, tmp_path):
    lab.write_config(tmp_path, [])


def children(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def family(pid):
    return [member for child in children(pid) for member in (child, *family(child))]


def state(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    except OSError:
        return "Z"


def wait_until(condition):
    give_up = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < give_up
        time.sleep(0.05)


def test_streams_arguments_and_status_pass_through():
    script = 'cat; printf "[%s]" "$@" >&2; yes | head -0; exit 42'
    done = sandbox("--", "sh", "-c", script, "sh", "--", "--env", "a b", "", input="typed")
    assert (done.returncode, done.stdout) == (42, "typed")
    assert done.stderr.splitlines()[1:] == ["[--][--env][a b][]"]


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ([], 2, "no command was given"),
        (["absent"], 127, "share it with --bind"),
        (["./allowlist.txt"], 126, "Permission denied"),
        (["sh", "-c", "kill -KILL $$"], 137, ""),
    ],
)
def test_other_endings_have_a_shells_status(command, status, message):
    done = sandbox("--", *command)
    assert done.returncode == status
    assert message in done.stderr


def test_signals_reach_the_command():
    Path("listen.py").write_text(
        "import signal as s\n"
        "s.pthread_sigmask(s.SIG_BLOCK, s.valid_signals())\n"
        "print(flush=True)\n"
        "while (number := s.sigwait(s.valid_signals())) != s.SIGTERM:\n"
        "    print(number.name, flush=True)\n"
        "raise SystemExit(7)\n"
    )
    with running("exec python listen.py") as process:
        for name in ("SIGHUP", "SIGUSR1", "SIGUSR2", "SIGWINCH", "SIGQUIT", "SIGINT"):
            process.send_signal(signal.Signals[name])
            assert process.stdout.readline() == f"{name}\n"
        process.terminate()
        assert process.wait(60) == 7


def test_ctrl_z_and_ctrl_c_reach_the_commands_children():
    with running("python -c 'import time; print(flush=True); time.sleep(200)'; exit 1") as process:
        child = family(process.pid)[-1]
        process.send_signal(signal.SIGTSTP)
        wait_until(lambda: state(child) == state(process.pid) == "T")
        process.send_signal(signal.SIGCONT)
        wait_until(lambda: state(child) != "T")
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130


def test_nothing_outlives_a_killed_sandbox(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path_factory.mktemp("t")))
    with running("setsid sleep 200 & echo; sleep 200") as process:
        members = family(process.pid)
        assert len(members) >= 5
        process.kill()
        wait_until(lambda: {state(pid) for pid in members} == {"Z"})


def test_the_command_is_stopped_if_the_proxy_ends():
    with running("echo; cat") as process:
        os.kill(children(process.pid)[0], signal.SIGKILL)
        assert process.wait(60) == 4
        assert "the proxy ended" in process.stderr.read()


# Each program is bounded, and ends by itself if no limit stops it.
HOLD = "import time; held = bytearray(b'x') * {} * 2**20; time.sleep(10)"
THREADS = "import threading as t, time; [t.Timer(10, print).start() for _ in range(30)]"


@pytest.mark.parametrize(
    ("script", "limit"),
    [
        ("for n in $(seq 30); do sleep 10 & done; wait", "--max-processes"),
        (f'python -c "{THREADS}"', "--max-processes"),
        (f'for n in 1 2 3; do python -c "{HOLD.format(30)}" & done; wait', "--max-memory"),
        ("head -c 40M /dev/zero | tee /tmp/a > /dev/shm/b; sleep 10", "--max-memory"),
        ("sleep 100", "--timeout"),
    ],
)
def test_a_command_over_a_limit_is_stopped_even_as_root(script, limit):
    limits = ["--max-processes", "20", "--max-memory", "64M"]
    timeout = ["--timeout", "1s"] if limit == "--timeout" else []
    done = sandbox(*limits, *timeout, "--", "sh", "-c", f"{script}; echo survived")
    assert (done.returncode, done.stdout) == (4, "")
    assert done.stderr.endswith(f"; raise {limit}\n")


def test_memory_that_forks_share_is_counted_once_and_none_can_be_hidden():
    Path("forks.py").write_text(
        "import ctypes, os, time\n"
        "held = bytearray(b'x') * 30 * 2**20\n"
        "for _ in range(4):\n"
        "    if os.fork() == 0:\n"
        "        time.sleep(0.5)\n"
        "        os._exit(0)\n"
        "time.sleep(0.5)\n"
        "libc = ctypes.CDLL(None)\n"
        "print(libc.memfd_create(b'x', 0), libc.shmget(0, 4096, 0o600))\n"
    )
    done = sandbox("--max-memory", "64MB", "--", "python", "forks.py")
    assert (done.returncode, done.stdout) == (0, "-1 -1\n"), done.stderr

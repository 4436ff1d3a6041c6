"""The fetcher's side of one worker: start it, hand it a page, and never wait past the deadline."""

import codecs
import contextlib
import os
import select
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import judgefetch_allowlist
from judgefetch._base.cores import on_every_core
from judgefetch._base.deadline import Deadline
from judgefetch._text import wire
from judgefetch._text.page import PageText, max_text_bytes, too_much_text
from judgefetch_allowlist.reasons import ToolRefused

_PACKAGE = Path(__file__).absolute().parent.parent
_RULES = Path(judgefetch_allowlist.__file__).absolute().parent

# Not multiprocessing: that runs the user's __main__ again, and a daemon process may not use it.
# The stand-in for the top package spares the worker the imports of the whole public API.
_BOOT = """\
import sys, types
_, parent, package, *paths = sys.argv
sys.path += paths
sys.modules["judgefetch"] = types.ModuleType("judgefetch")
sys.modules["judgefetch"].__path__ = [package]
from judgefetch._text.worker import serve
serve(int(parent))
"""
# What some builds of Python need in order to start. API keys stay behind.
_INHERITED = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "PYTHONHOME")
# Or glibc reserves 64 MB of the memory limit for the watchdog thread.
_MALLOC = {"MALLOC_ARENA_MAX": "1"}
_PIPE_BYTES = 1 << 19
_LONGEST_WAIT_S = 86_400.0  # poll() and setitimer() overflow on a timeout that stands for "never"


class WorkerDied(Exception):
    """The worker ended without a reply."""


def _import_paths() -> list[str]:
    """This process's, less the working directory, where graded work may have left a `pypdf.py`."""
    paths = [Path(entry) for entry in sys.path if Path(entry).is_absolute()]
    with contextlib.suppress(OSError):  # the working directory may have been deleted
        here = Path.cwd()
        paths = [path for path in paths if path.resolve() != here]
    # Our own packages may be installed in that very directory, or through an import hook.
    return [str(path) for path in (*paths, _RULES.parent)]


class Worker:
    def __init__(self) -> None:
        arguments = [str(os.getpid()), str(_PACKAGE), *_import_paths()]
        environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-S", "-c", _BOOT, *arguments],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env=environment | _MALLOC,
            # Ctrl-C in a terminal or a notebook is not meant for it. It stays in our session, since
            # Linux shares a core out by session, and our threads would then get a worker's share.
            process_group=0,
        )
        on_every_core(self._process.pid)
        assert self._process.stdin and self._process.stdout
        self._requests = self._process.stdin
        self._replies = self._process.stdout
        os.set_blocking(self._requests.fileno(), False)
        os.set_blocking(self._replies.fileno(), False)
        if sys.platform == "linux":
            import fcntl

            with contextlib.suppress(OSError):  # only speed: most pages then cross in one write
                fcntl.fcntl(self._requests, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)

    def run(
        self,
        task: str,
        body: bytes,
        content_type: str,
        deadline: Deadline,
        cpu_seconds: float = 0,
        meanwhile: Callable[[], None] | None = None,
    ) -> PageText:
        """`meanwhile` is called while the worker is busy."""
        label = content_type.encode(errors="replace")
        # The worker's own timer is for a parent that has been stopped, so it runs a little longer.
        seconds = min(deadline.remaining(), _LONGEST_WAIT_S) + 1
        header = wire.REQUEST.pack(seconds, cpu_seconds, len(task), len(label), len(body))
        self._write(header + task.encode() + label + body, deadline)
        if meanwhile:
            meanwhile()
        reply = b"".join(self._read(wire.REPLY.size, deadline))
        outcome, bits, text_size, record_size = wire.REPLY.unpack(reply)
        if text_size + record_size > max_text_bytes(len(body)):
            raise too_much_text()
        text = self._read_text(text_size, deadline)
        record = self._read_text(record_size, deadline)
        if outcome >= len(wire.OUTCOMES):
            raise WorkerDied
        if reason := wire.OUTCOMES[outcome]:
            raise ToolRefused(reason, text[:300])
        flags = tuple(flag for place, flag in enumerate(wire.FLAGS) if bits >> place & 1)
        return PageText(text, flags, record)

    def _read_text(self, size: int, deadline: Deadline) -> str:
        """Decode piece by piece, since megabytes at once would stall every other thread."""
        return "".join(codecs.iterdecode(self._read(size, deadline), "utf-8", "replace"))

    def _write(self, data: bytes, deadline: Deadline) -> None:
        rest = memoryview(data)
        while rest:
            try:
                rest = rest[os.write(self._requests.fileno(), rest) :]
            except BlockingIOError:
                _wait(self._requests.fileno(), select.POLLOUT, deadline)
            except BrokenPipeError:
                raise WorkerDied from None

    def _read(self, size: int, deadline: Deadline) -> Iterator[bytes]:
        while size:
            deadline.remaining()
            chunk = self._replies.read(min(size, _PIPE_BYTES))
            if chunk is None:
                _wait(self._replies.fileno(), select.POLLIN, deadline)
                continue
            if not chunk:
                raise WorkerDied
            size -= len(chunk)
            yield chunk

    def exit_status(self) -> int | None:
        """How a worker that has closed its pipes ended."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(0.2)
        return self._process.returncode

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        self.disown()

    def disown(self) -> None:
        """Let go of the process without touching it, as a forked child must."""
        self._requests.close()
        self._replies.close()
        if self._process.returncode is None:
            self._process.returncode = 0  # or Popen warns of a process that was never waited for


def _wait(descriptor: int, event: int, deadline: Deadline) -> None:
    poll = select.poll()  # select() fails in a process that has over 1,024 files open
    poll.register(descriptor, event)
    while not poll.poll(min(deadline.remaining(), _LONGEST_WAIT_S) * 1000):
        pass

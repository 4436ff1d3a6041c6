"""The command's standard streams. It never gets a file, which it could reopen through /proc."""

import os
import stat
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

_CHUNK = 1 << 16


class Streams(NamedTuple):
    """Descriptors, as `subprocess` takes them. None passes on the caller's."""

    stdin: int | None
    stdout: int | None
    stderr: int | None


def callers_streams(stack: ExitStack) -> Streams:
    """Pass on the caller's streams. All output has been written once `stack` has closed."""
    if sys.__stdin__ is None:  # It was closed, so descriptor 0 may now be a file of ours.
        stdin = subprocess.DEVNULL
    elif _is_file(0):
        stdin = piped(stack, _input_from(os.lseek(0, 0, os.SEEK_CUR)))
    else:
        stdin = None
    stdout = _output(stack, 1)
    if stdout is not None and os.path.sameopenfile(1, 2):  # One pipe keeps the two in order.
        return Streams(stdin, stdout, stdout)
    return Streams(stdin, stdout, _output(stack, 2))


def output_files() -> list[Path]:
    """List the files that our own stdout and stderr are redirected to."""
    paths = [Path(f"/proc/self/fd/{number}").resolve() for number in (1, 2)]
    return [path for path in paths if path.is_file()]


def piped(stack: ExitStack, chunks: Iterable[bytes]) -> int:
    """Make a pipe that yields `chunks`. They must not touch a disk, and conda has no memfd."""
    source, sink = os.pipe()
    stack.callback(os.close, source)

    def feed() -> None:
        with suppress(BrokenPipeError), os.fdopen(sink, "wb") as pipe:
            pipe.writelines(chunks)

    threading.Thread(target=feed, daemon=True).start()
    return source


def drained(stack: ExitStack, take: Callable[[bytes], object]) -> int:
    """Make a pipe whose content goes to `take`, on a thread that `stack` waits for."""
    source, sink = os.pipe()

    def drain() -> None:
        with suppress(OSError), os.fdopen(source, "rb", buffering=0) as pipe:
            while chunk := pipe.read(_CHUNK):
                take(chunk)

    thread = threading.Thread(target=drain, daemon=True)
    thread.start()
    stack.callback(thread.join)
    stack.callback(os.close, sink)
    return sink


def _output(stack: ExitStack, number: int) -> int | None:
    def write(chunk: bytes) -> None:
        while chunk:
            chunk = chunk[os.write(number, chunk) :]

    return drained(stack, write) if _is_file(number) else None


def _is_file(number: int) -> bool:
    return stat.S_IFMT(os.fstat(number).st_mode) in (stat.S_IFREG, stat.S_IFBLK)


def _input_from(position: int) -> Iterator[bytes]:
    """Read stdin without moving its offset, which a shell's `while read` loop depends on."""
    while chunk := os.pread(0, _CHUNK, position):
        position += len(chunk)
        yield chunk

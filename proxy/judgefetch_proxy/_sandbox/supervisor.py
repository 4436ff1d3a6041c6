"""Starts the command under bubblewrap and stays with it: its signals, its port and its guards."""

import asyncio
import os
import signal
import socket
import stat
import struct
import subprocess
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from judgefetch._base.output import Exit, warn
from judgefetch_proxy._sandbox import inside
from judgefetch_proxy._sandbox.bubblewrap import ISOLATION, KERNEL_MOUNTS, CannotIsolate
from judgefetch_proxy._sandbox.environment import PROXY_PORT
from judgefetch_proxy._sandbox.mounts import Mounts
from judgefetch_proxy._sandbox.own_proxy import OwnProxy
from judgefetch_proxy._sandbox.relay import relay
from judgefetch_proxy._sandbox.syscalls import seccomp_filter

_WATCH_S = 0.05
_CHUNK = 1 << 16
_CREDENTIALS = struct.Struct("iII")


class Guards:
    """Linux drops a mount whose file is replaced from outside, as an editor or git does."""

    def __init__(self, paths: Iterable[Path]) -> None:
        # Held open for good, so that no later file can have the same inode number.
        self._held = {path: os.fstat(os.open(path, os.O_PATH)) for path in paths}

    def lapsed(self) -> Path | None:
        for path, held in self._held.items():
            with suppress(OSError):
                if os.path.samestat(path.lstat(), held):
                    continue
            return path
        return None


def run_sealed(
    bwrap: str,
    mounts: Mounts,
    variables: Mapping[str, str],
    command: Sequence[str],
    proxy: OwnProxy,
) -> int:
    guards = Guards(mounts.guarded)
    options = [*ISOLATION, *KERNEL_MOUNTS, *mounts.arguments(), "--chdir", str(Path.cwd())]
    options += [word for pair in variables.items() for word in ("--setenv", *pair)]
    ours, theirs = socket.socketpair()
    ours.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
    with theirs:
        process = _start(bwrap, options, theirs.fileno(), command)
    try:
        with ours:
            return asyncio.run(_attend(process, ours, guards, proxy))
    finally:
        process.kill()
        process.wait()


def _start(
    bwrap: str, options: list[str], channel: int, command: Sequence[str]
) -> subprocess.Popen[bytes]:
    first = [sys.executable, "-I", "-S", os.path.realpath(inside.__file__)]
    first += [str(channel), str(PROXY_PORT)]
    with ExitStack() as stack:
        # Not on the command line, where `ps` would show the values of --env to every user.
        words = _piped(stack, [b"".join(os.fsencode(word) + b"\0" for word in options)])
        rules = _piped(stack, [seccomp_filter()])
        return subprocess.Popen(
            [bwrap, "--args", str(words), "--seccomp", str(rules), "--", *first, *command],
            env={},
            stdin=_input(stack),
            pass_fds=(words, rules, channel),
            start_new_session=True,  # Ctrl-C would kill bwrap, and the command with it.
        )


def _input(stack: ExitStack) -> int | None:
    """A file comes through a pipe: /proc/self/fd/0 would reopen it for writing, past any mount."""
    if sys.__stdin__ is None:  # It was closed, so descriptor 0 may now be a file of ours.
        return subprocess.DEVNULL
    if stat.S_IFMT(os.fstat(0).st_mode) not in (stat.S_IFREG, stat.S_IFBLK):
        return None
    return _piped(stack, _input_from(os.lseek(0, 0, os.SEEK_CUR)))


def _input_from(position: int) -> Iterator[bytes]:
    """The caller's own position stays, or reading ahead would use up a `while read` loop's file."""
    while chunk := os.pread(0, _CHUNK, position):
        position += len(chunk)
        yield chunk


def _piped(stack: ExitStack, chunks: Iterable[bytes]) -> int:
    """A descriptor to read them from. No disk sees them, and conda's Python has no memfd."""
    source, sink = os.pipe()
    stack.callback(os.close, source)

    def feed() -> None:
        with suppress(BrokenPipeError), os.fdopen(sink, "wb") as pipe:
            pipe.writelines(chunks)

    threading.Thread(target=feed, daemon=True).start()
    return source


async def _attend(
    process: subprocess.Popen[bytes], channel: socket.socket, guards: Guards, proxy: OwnProxy
) -> int:
    pid, listener = _greeting(channel)
    _forward_signals(pid)
    with listener:
        async with asyncio.TaskGroup() as group:
            carrying = group.create_task(relay(listener, proxy.port))
            channel.send(b"!")
            status = await _watch(process, guards, proxy)
            carrying.cancel()
    return status


def _greeting(channel: socket.socket) -> tuple[int, socket.socket]:
    """The command's process id, as the kernel vouches for it, and the port that it will dial."""
    space = socket.CMSG_SPACE(_CREDENTIALS.size) + socket.CMSG_SPACE(struct.calcsize("i"))
    word, attached, _, _ = channel.recvmsg(16, space)
    if not word:
        raise CannotIsolate("the sandbox did not start, for the reason above")
    parts = {kind: data for _, kind, data in attached}
    (descriptor,) = struct.unpack("i", parts[socket.SCM_RIGHTS])
    return _CREDENTIALS.unpack(parts[socket.SCM_CREDENTIALS])[0], socket.socket(fileno=descriptor)


def _forward_signals(pid: int) -> None:
    """bwrap forwards none. What a terminal would send goes to the command's whole group."""

    def send(target: int, number: int) -> None:
        with suppress(ProcessLookupError):
            os.kill(target, number)

    def suspend() -> None:
        send(-pid, signal.SIGSTOP)
        signal.raise_signal(signal.SIGSTOP)

    loop = asyncio.get_running_loop()
    loop.add_signal_handler(signal.SIGTSTP, suspend)
    for number in (signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2):
        loop.add_signal_handler(number, send, pid, number)
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGWINCH, signal.SIGCONT):
        loop.add_signal_handler(number, send, -pid, number)


async def _watch(process: subprocess.Popen[bytes], guards: Guards, proxy: OwnProxy) -> int:
    while True:
        status = process.poll()
        if path := guards.lapsed():
            warn(
                f"{path}: replaced during the run, which lifts its protection, so the command was "
                "stopped; check the file, and run again"
            )
            return Exit.FAILED
        if status is not None:
            return status if status >= 0 else 128 - status
        if proxy.process.poll() is not None:  # Any program could now take its port.
            warn("the proxy ended, so the command was stopped")
            return Exit.FAILED
        await asyncio.sleep(_WATCH_S)

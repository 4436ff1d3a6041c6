"""Runs the command under bubblewrap, forwards its signals and traffic, and watches its mounts."""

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
from judgefetch_proxy._sandbox.mounts import Mounts
from judgefetch_proxy._sandbox.own_proxy import OwnProxy
from judgefetch_proxy._sandbox.relay import Entrances, relay
from judgefetch_proxy._sandbox.syscalls import seccomp_filter

_WATCH_S = 0.05
_CHUNK = 1 << 16
_CREDENTIALS = struct.Struct("iII")


class ProtectedFiles:
    """Notices when a protected file is replaced from outside, as an editor or git does.

    Linux then drops the mount that protected it.
    """

    def __init__(self, paths: Iterable[Path]) -> None:
        # They are kept open, so that no later file can have the same inode number.
        self._held = {path: os.fstat(os.open(path, os.O_PATH)) for path in paths}

    def first_replaced(self) -> Path | None:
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
    ports: Entrances,
) -> int:
    protected = ProtectedFiles(mounts.guarded)
    options = [*ISOLATION, *KERNEL_MOUNTS, *mounts.arguments(), "--chdir", str(Path.cwd())]
    options += [arg for pair in variables.items() for arg in ("--setenv", *pair)]
    channel, child_end = socket.socketpair()
    channel.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
    with child_end:
        process = _start(bwrap, options, child_end.fileno(), ports, command)
    try:
        with channel:
            return asyncio.run(_supervise(process, channel, protected, proxy, ports))
    finally:
        process.kill()
        process.wait()


def _start(
    bwrap: str, options: list[str], channel: int, ports: Entrances, command: Sequence[str]
) -> subprocess.Popen[bytes]:
    first = [sys.executable, "-I", "-S", os.path.realpath(inside.__file__)]
    first += [str(channel), ",".join(ports)]
    with ExitStack() as stack:
        # Options go through a pipe, or `ps` would show the values of --env to every user.
        args_fd = _piped(stack, [b"".join(os.fsencode(arg) + b"\0" for arg in options)])
        seccomp_fd = _piped(stack, [seccomp_filter()])
        return subprocess.Popen(
            [bwrap, "--args", str(args_fd), "--seccomp", str(seccomp_fd), "--", *first, *command],
            env={},
            stdin=_input(stack),
            pass_fds=(args_fd, seccomp_fd, channel),
            start_new_session=True,  # Ctrl-C would kill bwrap, and the command with it.
        )


def _input(stack: ExitStack) -> int | None:
    """The command's stdin. A file is piped, or /proc/self/fd/0 could reopen it for writing."""
    if sys.__stdin__ is None:  # It was closed, so descriptor 0 may now be a file of ours.
        return subprocess.DEVNULL
    if stat.S_IFMT(os.fstat(0).st_mode) not in (stat.S_IFREG, stat.S_IFBLK):
        return None
    return _piped(stack, _input_from(os.lseek(0, 0, os.SEEK_CUR)))


def _input_from(position: int) -> Iterator[bytes]:
    """Reads stdin without moving its offset, which a shell's `while read` loop depends on."""
    while chunk := os.pread(0, _CHUNK, position):
        position += len(chunk)
        yield chunk


def _piped(stack: ExitStack, chunks: Iterable[bytes]) -> int:
    """A pipe that yields `chunks`. They must not touch a disk, and conda's Python has no memfd."""
    source, sink = os.pipe()
    stack.callback(os.close, source)

    def feed() -> None:
        with suppress(BrokenPipeError), os.fdopen(sink, "wb") as pipe:
            pipe.writelines(chunks)

    threading.Thread(target=feed, daemon=True).start()
    return source


async def _supervise(
    process: subprocess.Popen[bytes],
    channel: socket.socket,
    protected: ProtectedFiles,
    proxy: OwnProxy,
    ports: Entrances,
) -> int:
    pid, listeners = _receive_listeners(channel, len(ports))
    _forward_signals(pid)
    with ExitStack() as stack:
        for listener in listeners:
            stack.enter_context(listener)
        async with asyncio.TaskGroup() as group:
            relaying = group.create_task(relay(listeners, ports, proxy.port))
            channel.send(b"!")
            status = await _watch(process, protected, proxy)
            relaying.cancel()
    return status


def _receive_listeners(channel: socket.socket, count: int) -> tuple[int, list[socket.socket]]:
    """Receives the command's process id, from the kernel, and inside.py's sockets."""
    descriptors = struct.Struct(f"{count}i")
    space = socket.CMSG_SPACE(_CREDENTIALS.size) + socket.CMSG_SPACE(descriptors.size)
    message, attached, _, _ = channel.recvmsg(16, space)
    if not message:
        raise CannotIsolate("the sandbox did not start, for the reason above")
    parts = {kind: data for _, kind, data in attached}
    listeners = [socket.socket(fileno=n) for n in descriptors.unpack(parts[socket.SCM_RIGHTS])]
    return _CREDENTIALS.unpack(parts[socket.SCM_CREDENTIALS])[0], listeners


def _forward_signals(pid: int) -> None:
    """bwrap forwards no signals. Those from a terminal go to the command's whole process group."""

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


async def _watch(
    process: subprocess.Popen[bytes], protected: ProtectedFiles, proxy: OwnProxy
) -> int:
    while True:
        status = process.poll()
        if path := protected.first_replaced():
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

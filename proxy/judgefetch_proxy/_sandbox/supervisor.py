"""Runs a command under bubblewrap, carries its traffic and its records, and watches its limits."""

import asyncio
import math
import os
import signal
import socket
import struct
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from judgefetch._for_proxy.sandbox import SandboxedRecords
from judgefetch_proxy._sandbox import inside
from judgefetch_proxy._sandbox.bubblewrap import ISOLATION, KERNEL_MOUNTS, CannotIsolate
from judgefetch_proxy._sandbox.environment import RECORDER_PORT
from judgefetch_proxy._sandbox.limits import SandboxLimits, Usage
from judgefetch_proxy._sandbox.mounts import Mounts
from judgefetch_proxy._sandbox.own_proxy import OwnProxy
from judgefetch_proxy._sandbox.recorder import take_records
from judgefetch_proxy._sandbox.relay import Entrances, relay
from judgefetch_proxy._sandbox.streams import Streams, piped
from judgefetch_proxy._sandbox.syscalls import seccomp_filter

_WATCH_S = 0.02
_CREDENTIALS = struct.Struct("iII")


@dataclass(frozen=True)
class Launch:
    """One run of a command."""

    command: Sequence[str]
    variables: Mapping[str, str]
    streams: Streams
    ports: Entrances
    records: SandboxedRecords
    files: Mapping[Path, bytes] = field(default_factory=dict)
    """These appear inside, read-only. They are never on a disk."""
    takes_signals: bool = False
    timeout_s: float = math.inf


class Ending(NamedTuple):
    status: int
    """As a shell gives it."""
    over_limit: str | None = None
    """Why the command was stopped, if it was."""


class IsolationLost(Exception):
    """The sandbox no longer holds, so no command may go on running."""


class ProtectedFiles:
    """Notices when a protected file is replaced from outside, as an editor or git does.

    Linux then drops the mount that protected it.
    """

    def __init__(self, paths: Iterable[Path], stack: ExitStack) -> None:
        self._held = {}
        for path in paths:
            # It is kept open, so that no later file can have the same inode number.
            descriptor = os.open(path, os.O_PATH)
            stack.callback(os.close, descriptor)
            self._held[path] = os.fstat(descriptor)

    def first_replaced(self) -> Path | None:
        for path, held in self._held.items():
            with suppress(OSError):
                if os.path.samestat(path.lstat(), held):
                    continue
            return path
        return None


@dataclass(frozen=True)
class Supervisor:
    """Runs commands, several at once if asked, each in a sandbox of its own."""

    bwrap: str
    mounts: Mounts
    protected: ProtectedFiles
    proxy: OwnProxy
    limits: SandboxLimits

    async def run(self, launch: Launch) -> Ending:
        """Run one command to its end.

        Raises `IsolationLost`, and `CannotIsolate` if the sandbox does not start.
        """
        self._require_isolation()
        channel, child_end = socket.socketpair()
        with channel:
            channel.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
            with child_end:
                process = await self._start(launch, child_end.fileno())
            try:
                return await self._supervise(process, channel, launch)
            finally:
                with suppress(ProcessLookupError):
                    process.kill()
                await process.wait()

    async def _start(self, launch: Launch, channel: int) -> asyncio.subprocess.Process:
        ports = ",".join([f"127.0.0.1:{RECORDER_PORT}", *launch.ports])
        first = [sys.executable, "-I", "-S", os.path.realpath(inside.__file__)]
        first += [str(channel), ports, str(self.limits.processes)]
        with ExitStack() as stack:
            files = {path: piped(stack, [content]) for path, content in launch.files.items()}
            options = [*ISOLATION, *KERNEL_MOUNTS]
            for path, descriptor in files.items():
                options += ["--ro-bind-data", str(descriptor), str(path)]
            options += self.mounts.arguments(self.limits.memory_bytes)
            options += ["--chdir", str(Path.cwd())]
            for name, value in launch.variables.items():
                options += ["--setenv", name, value]
            # Options go through a pipe, or `ps` would show the values of --env to every user.
            arguments = piped(stack, [b"".join(os.fsencode(word) + b"\0" for word in options)])
            seccomp = piped(stack, [seccomp_filter(unseen_memory=False)])
            return await asyncio.create_subprocess_exec(
                *(self.bwrap, "--args", str(arguments), "--seccomp", str(seccomp), "--"),
                *first,
                *launch.command,
                env={},
                stdin=launch.streams.stdin,
                stdout=launch.streams.stdout,
                stderr=launch.streams.stderr,
                pass_fds=(arguments, seccomp, channel, *files.values()),
                start_new_session=True,  # Ctrl-C would kill bwrap, and the command with it.
            )

    async def _supervise(
        self, process: asyncio.subprocess.Process, channel: socket.socket, launch: Launch
    ) -> Ending:
        await _readable(channel)
        pid, listeners = _receive_listeners(channel, 1 + len(launch.ports))
        if launch.takes_signals:
            _forward_signals(pid)
        with ExitStack() as stack:
            for_records, *for_proxy = map(stack.enter_context, listeners)
            usage = Usage(pid, self.mounts.scratch_folders, stack)
            self._require_isolation()
            channel.send(b"!")
            watching = asyncio.create_task(self._watch(process, usage, launch.timeout_s))
            tasks: list[asyncio.Task[object]] = [
                watching,
                asyncio.create_task(relay(for_proxy, launch.ports, self.proxy.port)),
                asyncio.create_task(take_records(for_records, launch.records)),
            ]
            try:
                ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
                for task in ended:
                    task.result()  # The other two end only by an error, which this raises.
                return watching.result()
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)

    async def _watch(
        self, process: asyncio.subprocess.Process, usage: Usage, timeout_s: float
    ) -> Ending:
        give_up = time.monotonic() + timeout_s
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(process.wait(), _WATCH_S)
            self._require_isolation()
            status = process.returncode
            if status is not None:
                return Ending(status if status >= 0 else 128 - status)
            excess = usage.excess(self.limits)
            if time.monotonic() > give_up:
                excess = f"it ran for over {timeout_s:g} s; raise --timeout"
            if excess:
                return Ending(128 + signal.SIGKILL, f"the command was stopped: {excess}")

    def _require_isolation(self) -> None:
        if path := self.protected.first_replaced():
            raise IsolationLost(
                f"{path}: replaced during the run, which lifts its protection, so the command was "
                "stopped; check the file, and run again"
            )
        if self.proxy.process.poll() is not None:  # Any program could now take its port.
            raise IsolationLost("the proxy ended, so the command was stopped")


async def _readable(channel: socket.socket) -> None:
    loop = asyncio.get_running_loop()
    is_readable = asyncio.Event()
    loop.add_reader(channel, is_readable.set)
    try:
        await is_readable.wait()
    finally:
        loop.remove_reader(channel)


def _receive_listeners(channel: socket.socket, count: int) -> tuple[int, list[socket.socket]]:
    """Receives the command's process id, from the kernel, and inside.py's sockets."""
    descriptors = struct.Struct(f"{count}i")
    space = socket.CMSG_SPACE(_CREDENTIALS.size) + socket.CMSG_SPACE(descriptors.size)
    message, attached, _, _ = channel.recvmsg(16, space)
    if not message:
        raise CannotIsolate("the sandbox did not start, for the reason above")
    parts = {kind: data for _, kind, data in attached}
    numbers = descriptors.unpack(parts[socket.SCM_RIGHTS])
    pid = _CREDENTIALS.unpack(parts[socket.SCM_CREDENTIALS])[0]
    return pid, [socket.socket(fileno=number) for number in numbers]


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

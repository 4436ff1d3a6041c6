"""How much memory, and how many processes, one sandbox holds.

The supervisor counts them itself. RLIMIT_NPROC does not bind root, the limits on memory are for one
process at a time, and a control group cannot be made without a privilege.
"""

import os
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

_FIGURE = re.compile(rb"^(\w+):\s+(\d+)", re.MULTILINE)
_RESIDENT = (b"RssAnon", b"RssShmem", b"VmSwap")
_PROPORTIONAL = (b"Pss_Anon", b"Pss_Shmem", b"SwapPss")
"""These share out the pages that forked processes have in common, and are slow to read."""


class SandboxLimits(NamedTuple):
    memory_bytes: int
    processes: int
    """Threads count too."""

    def __str__(self) -> str:
        return f"{self.memory} of memory and {self.processes:,} processes"

    @property
    def memory(self) -> str:
        if self.memory_bytes < 2**30:
            return f"{self.memory_bytes / 2**20:g} MiB"
        return f"{self.memory_bytes / 2**30:g} GiB"


class Usage:
    """Make it before the command starts, while `pid` is our own program inside."""

    def __init__(self, pid: int, scratch_folders: Iterable[Path], stack: ExitStack) -> None:
        def held_open(folder: Path) -> int:
            descriptor = os.open(f"/proc/{pid}/root{folder}", os.O_RDONLY | os.O_DIRECTORY)
            stack.callback(os.close, descriptor)
            return descriptor

        self._proc = Path(f"/proc/self/fd/{held_open(Path('/proc'))}")
        self._scratch = [held_open(folder) for folder in scratch_folders]

    def excess(self, limits: SandboxLimits) -> str | None:
        """Say which limit the sandbox is over, if any."""
        too_many = f"it ran over {limits.processes:,} processes and threads; raise --max-processes"
        # Process 1 is bubblewrap's.
        pids = [name for name in self._names("") if name.isdigit() and name != "1"]
        if len(pids) > limits.processes:
            return too_many
        resident = [self._status(pid) for pid in pids]
        if sum(status[b"Threads"] for status in resident) > limits.processes:
            return too_many
        if self._memory(resident, _RESIDENT) <= limits.memory_bytes:
            return None
        if self._memory(map(self._proportional, pids), _PROPORTIONAL) <= limits.memory_bytes:
            return None
        return f"it used over {limits.memory} of memory and temporary files; raise --max-memory"

    def _memory(self, processes: Iterable[Counter[bytes]], names: tuple[bytes, ...]) -> int:
        total = sum(processes, Counter[bytes]())
        private, shared, swapped = (total[name] * 1024 for name in names)
        disks = [os.fstatvfs(folder) for folder in self._scratch]
        in_files = sum((disk.f_blocks - disk.f_bfree) * disk.f_frsize for disk in disks)
        return private + swapped + max(shared, in_files)  # A mapped file is in both.

    def _status(self, pid: str) -> Counter[bytes]:
        status = self._figures(f"{pid}/status")
        if status[b"Threads"] <= 1 or b"RssAnon" in status:
            return status
        # The first thread has ended, and only the others show the process's memory.
        threads = self._names(f"{pid}/task")
        return self._figures(f"{pid}/task/{threads[-1]}/status") if threads else status

    def _proportional(self, pid: str) -> Counter[bytes]:
        figures = self._figures(f"{pid}/smaps_rollup")
        if b"Pss_Anon" in figures:
            return figures
        status = self._status(pid)
        return Counter(
            {new: status[old] for new, old in zip(_PROPORTIONAL, _RESIDENT, strict=True)}
        )

    def _names(self, folder: str) -> list[str]:
        try:
            return os.listdir(self._proc / folder)  # noqa: PTH208 (a Path for each is slow)
        except (FileNotFoundError, ProcessLookupError):
            return []

    def _figures(self, name: str) -> Counter[bytes]:
        """Read a file of the sandbox's /proc. A process that has ended has no figures."""
        try:
            text = (self._proc / name).read_bytes()
        except OSError:
            return Counter()
        return Counter({key: int(number) for key, number in _FIGURE.findall(text)})

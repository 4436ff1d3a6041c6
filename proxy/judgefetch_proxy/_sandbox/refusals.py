"""The closing summary of what was refused in a run, with what would allow each."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import IO

from judgefetch._for_proxy.sandbox import Harness

_MAX_COUNTED = 1000
_MAX_SHOWN = 10


class Refusals:
    def __init__(self) -> None:
        self._total = 0
        self._counts = Counter[tuple[str | None, str]]()
        self._first: dict[tuple[str | None, str], str | None] = {}

    def watch(self, lines: Iterable[str], log: IO[bytes]) -> None:
        """Copies the proxy's JSON lines to the log until they end. If it stopped, so would that."""
        for line in lines:
            with suppress(OSError):
                log.write(line.encode())
            with suppress(ValueError):  # A proxy that is killed may leave half a line.
                entry = json.loads(line)
                if entry["outcome"] == "refused" and not entry.get("left_to_tool"):
                    self._count((entry["host"], entry["reason"]), entry["id"])

    def summary(self, harness: Harness) -> Iterator[str]:
        if not self._total:
            return
        yield f"the proxy refused {self._total:,} of the command's requests:"
        shown = self._counts.most_common(_MAX_SHOWN)
        for (host, reason), count in shown:
            hint = harness.hint_of(self._first[host, reason])
            where = f" for {host}" if host else ""
            yield f"  {count:,} {reason}{where}: {hint}"
        if others := self._total - sum(count for _, count in shown):
            yield f"  and {others:,} more; `judgefetch log` lists them all"

    def _count(self, kind: tuple[str | None, str], attempt: str | None) -> None:
        self._total += 1
        if kind in self._counts or len(self._counts) < _MAX_COUNTED:
            self._counts[kind] += 1
            self._first.setdefault(kind, attempt)

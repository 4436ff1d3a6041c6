"""What was refused in a run: a row's list, and the closing summary with what would allow each."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from typing import IO

from judgefetch._base.config import Config
from judgefetch._ledger import reading
from judgefetch._ledger.writer import Ledger
from judgefetch_allowlist.reasons import FAILURES, InputError, ToolRefused
from judgefetch_proxy._redaction import without_keys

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

    def summary(self, config: Config) -> Iterator[str]:
        if not self._total:
            return
        yield f"the proxy refused {self._total:,} of the command's requests:"
        shown = self._counts.most_common(_MAX_SHOWN)
        for (host, reason), count in shown:
            (hint,) = without_keys([_hint(config, self._first[host, reason])])
            yield f"  {count:,} {reason}{f' for {host}' if host else ''}: {hint}"
        if others := self._total - sum(count for _, count in shown):
            yield f"  and {others:,} more; `judgefetch log` lists them all"

    def _count(self, kind: tuple[str | None, str], attempt: str | None) -> None:
        self._total += 1
        if kind in self._counts or len(self._counts) < _MAX_COUNTED:
            self._counts[kind] += 1
            self._first.setdefault(kind, attempt)


def refusals_of(ledger: Ledger, call: str, inner_calls: Iterable[str]) -> list[dict[str, object]]:
    """Count, by host and reason, what the proxy or a `Fetcher` inside refused under a call."""
    counts = Counter[tuple[str | None, str]]()
    with ledger.reading() as db:
        for each in (call, *sorted(inner_calls)):
            for outcome in reading.select(db, "call = ? AND kind = 'outcome'", each):
                is_copy = "sidecar_attempt" in outcome.facts
                if outcome.reason and outcome.reason not in FAILURES and not is_copy:
                    counts[outcome.host, outcome.reason] += 1
    return [
        {"host": host, "reason": reason, "count": count} for (host, reason), count in counts.items()
    ]


def _hint(config: Config, attempt: str | None) -> str:
    with (
        suppress(InputError, ToolRefused),
        closing(Ledger(config.ledger)) as ledger,
        ledger.reading() as db,
    ):
        if hint := reading.text(db, reading.find(db, attempt, "outcome"), "hint"):
            return hint
    return "the ledger has no more on it"

"""A stretch of time, and the outside text that may be shown from it."""

import math
import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from judgefetch._ledger.reading import snapshot

_MAX_CASE = 80


class Window(NamedTuple):
    """By `at`, never by `seq`: a merged ledger is not in time order."""

    since: float = 0.0
    until: float = math.inf
    """Open by default, as a worker's clock may be ahead of this one."""


@contextmanager
def surveying(db: sqlite3.Connection) -> Iterator[None]:
    """One view of the ledger, for queries that take case ids out of `facts`."""
    # SQLite turns a lone surrogate in JSON into bytes that are not UTF-8.
    db.text_factory = lambda raw: raw.decode(errors="replace")
    with snapshot(db):
        yield


def shown_case(case_id: str) -> str:
    """Short, and if it is a URL, with no query and nothing for a terminal to make a link of."""
    text = re.sub(r"\?.+", "?…", case_id, flags=re.DOTALL).replace("://", "[:]//")
    return text if len(text) <= _MAX_CASE else text[: _MAX_CASE - 1] + "…"

"""Telling the lines that people added to an allowlist from those that a build wrote.

A build's header counts its entries and holds their hash, so that the next can replace just those.
"""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from judgefetch_allowlist.corpus.files import read_text
from judgefetch_allowlist.rules.entries import Allowlist

_BUILT_BY = "# Built by `judgefetch allowlist build`"
_HEADER = re.compile(rf"{_BUILT_BY}: the next ([0-9]{{1,12}}) ")


class ByHand(NamedTuple):
    lines: list[str]
    """The entries and comments that a rebuild keeps."""
    is_certain: bool
    """False if some may be stale entries of an earlier build."""

    @property
    def entries(self) -> list[str]:
        return [entry for entry in map(_entry_on, self.lines) if entry]


def header_for(entries: Iterable[str]) -> str:
    count = 0
    digest = hashlib.sha256()
    for entry in entries:
        count += 1
        digest.update(f"{entry}\n".encode())
    return (
        f"{_BUILT_BY}: the next {count} entries ({digest.hexdigest()[:8]}). "
        "Add your own below them. A host allows any path; a URL, only itself."
    )


def _entry_on(line: str) -> str:
    return line.partition("#")[0].strip()


def lines_by_hand(path: Path, rebuilt: Iterable[str]) -> ByHand:
    """List the entries and comments of `path` that a rebuild must keep.

    If the built entries have been edited, or the header does not count them, all are kept that the
    rebuild would not write again.
    """
    if not path.is_file():
        return ByHand([], is_certain=True)
    lines = [line.rstrip() for line in read_text(path).split("\n")]
    built = _numbers_of_built(lines)
    is_certain = built is not None
    if built is None:
        number_of = {line: number for number, line in enumerate(lines)}
        built = {number_of[entry] for entry in rebuilt if entry in number_of}
    for number, line in enumerate(lines):
        if line.startswith(_BUILT_BY) or (number in built and "#" not in line):
            lines[number] = ""
    Allowlist(lines, str(path))  # It names a bad line, which would otherwise be kept for ever.
    return ByHand([line for line in lines if line], is_certain)


def _numbers_of_built(lines: list[str]) -> set[int] | None:
    """Find the lines that the header vouches for. They are counted from 0."""
    header = next(filter(None, map(_HEADER.match, lines)), None)
    if header is None:
        return None
    start = lines.index(header.string)
    following = [number for number in range(start, len(lines)) if _entry_on(lines[number])]
    numbers = following[: int(header[1])]
    is_intact = header_for(_entry_on(lines[number]) for number in numbers) == header.string
    return set(numbers) if is_intact else None

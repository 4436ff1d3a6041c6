"""Whether short strings share a run of characters with a long text, in linear time."""

from array import array
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

RUN = 40
_BLOCK = RUN // 2  # Wherever a run starts in the text, it holds one whole block.
_PROBE = 14  # Long enough to be rare, short enough that two cover a URL of usual length.
_SCANS = 16  # The index costs about as much as this many scans of the text.


class Runs:
    """Most texts meet a few URLs, so the text is scanned until an index is the cheaper way."""

    def __init__(self, values: Iterable[str]) -> None:
        self._text = "\0".join(values)
        self._scans_left = _SCANS

    def found_in(self, strings: Collection[str]) -> bool:
        strings = [string for string in strings if len(string) >= RUN]
        if not (strings and self._text) or self._ruled_out_by_scanning(strings):
            return False
        last, previous = self._index
        runs: set[str] = set()
        for block in last.keys() & windows(strings, _BLOCK):
            runs = runs or set(windows(strings, RUN))
            number = last[block]
            while number >= 0:
                start = number * _BLOCK
                around = self._text[max(0, start - _BLOCK) : start + RUN]
                if not runs.isdisjoint(windows([around], RUN)):
                    return True
                number = previous[number]
        return False

    def _ruled_out_by_scanning(self, strings: Iterable[str]) -> bool:
        # Every run of a string holds one of its probes.
        probes = {
            string[end - _PROBE : end]
            for string in strings
            for end in range(RUN, len(string) + 1, RUN - _PROBE + 1)
        }
        self._scans_left -= len(probes)
        if self._scans_left >= 0 and not any(probe in self._text for probe in probes):
            return True
        self._scans_left = 0
        return False

    @cached_property
    def _index(self) -> tuple[dict[str, int], "array[int]"]:
        """The number of each block's last copy, and for each number that of the copy before."""
        text = self._text
        last: dict[str, int] = {}
        previous = array("q")
        for number, start in enumerate(range(0, len(text), _BLOCK)):
            block = text[start : start + _BLOCK]
            previous.append(last.get(block, -1))
            last[block] = number
        return last, previous


def windows(strings: Iterable[str], size: int) -> Iterator[str]:
    return (s[start : start + size] for s in strings for start in range(len(s) - size + 1))

"""Whether short strings share a run of characters with a long text, in linear time."""

from array import array
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

RUN = 40
_BLOCK = RUN // 2  # Wherever a run starts in the text, it holds one whole block.
_PROBE = 14  # Long enough to be rare, short enough that two cover a URL of usual length.
_SCANS = 48  # The index costs about as much as this many scans of the text.


class Runs:
    """Most texts meet a few URLs, so the text is scanned until an index is the cheaper way."""

    def __init__(self, values: Iterable[str]) -> None:
        self._text = "\0".join(values)
        self._scans_left = _SCANS

    def found_in(self, strings: Collection[str]) -> bool:
        strings = [string for string in strings if len(string) >= RUN]
        if not (strings and self._text):
            return False
        places = self._scan(strings)
        runs: set[str] = set()
        for place in self._look_up(strings) if places is None else places:
            runs = runs or set(windows(strings, RUN))
            around = self._text[max(0, place - RUN + _PROBE) : place + RUN]
            if not runs.isdisjoint(windows([around], RUN)):
                return True
        return False

    def _scan(self, strings: Iterable[str]) -> list[int] | None:
        """Places in the text that a shared run would cover, or None if it is time for the index."""
        # Every run of a string holds one of its probes.
        probes = {
            string[end - _PROBE : end]
            for string in strings
            for end in range(RUN, len(string) + 1, RUN - _PROBE + 1)
        }
        self._scans_left -= len(probes)
        if self._scans_left < 0:
            return None
        places: list[int] = []
        for probe in probes:
            place = -1
            while (place := self._text.find(probe, place + 1)) >= 0:
                places.append(place)
                if len(places) * _BLOCK > len(self._text):  # The index has fewer places than this.
                    return None
        return places

    def _look_up(self, strings: Iterable[str]) -> Iterator[int]:
        last, previous = self._index
        for block in last.keys() & windows(strings, _BLOCK):
            number = last[block]
            while number >= 0:
                yield number * _BLOCK
                number = previous[number]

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

"""Whether short strings share a run of characters with a long text, in linear time."""

from array import array
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

_PROBE = 14  # Long enough to be rare, short enough that two cover a URL of usual length.
_SCANS = 48  # The index costs about as much as this many scans of the text.


class Runs:
    """Finds runs of `size` characters, which is at least twice `_PROBE`.

    Most texts meet a few URLs, so the text is scanned until an index is the cheaper way.
    """

    def __init__(self, values: Iterable[str], size: int) -> None:
        self._text = "\0".join(values)
        self._size = size
        self._block = size // 2  # Wherever a run starts in the text, it holds one whole block.
        self._scans_left = _SCANS

    def found_in(self, strings: Collection[str]) -> bool:
        """Say whether any of the strings shares a run with the text."""
        strings = [string for string in strings if len(string) >= self._size]
        if not (strings and self._text):
            return False
        places: Iterable[int] | None = self._scan(strings)
        if places is None:
            places = self._look_up(strings)
        runs: set[str] = set()
        for place in places:
            if not runs:  # Most URLs lead to no place, so this waits for the first.
                runs = set(windows(strings, self._size))
            start = max(0, place - self._size + _PROBE)
            around = self._text[start : place + self._size]
            if not runs.isdisjoint(windows([around], self._size)):
                return True
        return False

    def _scan(self, strings: Iterable[str]) -> list[int] | None:
        """List places that a shared run would cover. Return None if it is time for the index."""
        # Every run of a string holds one of its probes.
        probes = set()
        step = self._size - _PROBE + 1
        for string in strings:
            for end in range(self._size, len(string) + 1, step):
                probes.add(string[end - _PROBE : end])
        self._scans_left -= len(probes)
        if self._scans_left < 0:
            return None
        places: list[int] = []
        for probe in probes:
            place = self._text.find(probe)
            while place >= 0:
                places.append(place)
                if len(places) * self._block > len(self._text):
                    return None  # The index has fewer places than this.
                place = self._text.find(probe, place + 1)
        return places

    def _look_up(self, strings: Iterable[str]) -> Iterator[int]:
        """Yield the place of each block of the text that one of the strings holds."""
        last, previous = self._index
        for block in last.keys() & windows(strings, self._block):
            number = last[block]
            while number >= 0:
                yield number * self._block
                number = previous[number]

    @cached_property
    def _index(self) -> tuple[dict[str, int], "array[int]"]:
        """The number of each block's last copy, and for each number that of the copy before."""
        text = self._text
        last: dict[str, int] = {}
        previous = array("q")
        for number, start in enumerate(range(0, len(text), self._block)):
            block = text[start : start + self._block]
            previous.append(last.get(block, -1))
            last[block] = number
        return last, previous


def windows(strings: Iterable[str], size: int) -> Iterator[str]:
    """Yield every substring of that size."""
    for string in strings:
        for start in range(len(string) - size + 1):
            yield string[start : start + size]

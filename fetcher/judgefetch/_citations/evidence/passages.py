"""A page in passages, with cheap ways to tell which of them are worth splitting into words."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import batched, pairwise

from judgefetch._citations.evidence.readings import LINE_HYPHEN
from judgefetch._citations.words import rough, words
from judgefetch._text.sentences import sentence_ends

_SHORTEST = 80  # characters
_LONGEST = 480
_PART_OF_A_SENTENCE = re.compile(
    r".{80,400}[^\d\s−–-]\s(?![\d\],−–-])"  # not inside a number, its sign or a footnote mark
    r"|.{80,4000}?(?:[\s，]|\Z)|.{1,4000}",
    re.DOTALL,
)
# A heading has no full stop. A wrapped line, as in a PDF, mostly goes on in lower case.
_LINE_OF_ITS_OWN = re.compile(r"\n(?=[A-Z][a-z ])")
_BATCH = 100  # passages for one call into C, which holds the GIL
_SEPARATOR = "\0"

type Omission = Callable[[str], str]
"""Takes out of a passage what a quote may leave out."""


class Passages:
    def __init__(self, text: str) -> None:
        self._text = text.replace(_SEPARATOR, " ")
        self.edges = _edges(self._text)
        """Where each passage starts, and then the end of the text."""
        self.texts = [self._text[start:end] for start, end in pairwise(self.edges)]
        self._rows: dict[str, str] = {}

    def row(self, number: int, reading: Omission) -> str:
        """The passage's words, with the ends of its clauses."""
        text = self.texts[number]
        following = "".join(self.texts[number + 1 : number + 2])
        if _LINE_OF_ITS_OWN.match(text[-1] + following[:2]):
            text += "\n"
        text = reading(_LINE_OF_ITS_OWN.sub("\n\n", text))
        if text not in self._rows:
            self._rows[text] = words(text, clauses=True)
        return self._rows[text]

    def count(self, part: str) -> int:
        return sum(batch.count(part) for batch in self._batches)

    def holding(self, part: str) -> Iterator[int]:
        """Every passage that has `part`, a run of letters or of digits, in one of its words."""
        return (number for number, text in enumerate(self._rough) if part in text)

    def covering(self, start: int, end: int) -> str:
        """Return the text of the passages that a span touches."""
        first = bisect_right(self.edges, max(start, 0)) - 1
        return "".join(self.texts[first : bisect_right(self.edges, end)])

    def around(self, number: int, reach: int, size: Callable[[int], int]) -> range:
        """The passage, and enough others on each side for their sizes to add up to `reach`."""
        first = number
        last = number
        room = reach
        while room > 0 and first > 0:
            first -= 1
            room -= size(first)
        room = reach
        while room > 0 and last + 1 < len(self.texts):
            last += 1
            room -= size(last)
        return range(first, last + 1)

    @cached_property
    def _batches(self) -> list[str]:
        joined = (f" {_SEPARATOR} ".join(batch) for batch in batched(self.texts, _BATCH))
        return [f" {rough(_whole_words(text))} " for text in joined]

    @cached_property
    def _rough(self) -> list[str]:
        return [text for batch in self._batches for text in batch.split(_SEPARATOR)]


def _edges(text: str) -> list[int]:
    """Short sentences are taken together, and long ones in parts."""
    edges = [0]
    for end in sentence_ends(text):
        size = end - edges[-1]
        if size > _LONGEST:
            edges += map(re.Match.end, _PART_OF_A_SENTENCE.finditer(text, edges[-1], end))
        elif size > _SHORTEST or (size and end == len(text)):
            edges.append(end)
    return edges


def _whole_words(text: str) -> str:
    return text.replace(f" {LINE_HYPHEN}", "").replace(LINE_HYPHEN, "")

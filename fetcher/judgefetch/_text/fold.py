"""Text with case, spacing, accents and typography taken out, and the way back to the original."""

import bisect
import unicodedata
from itertools import accumulate

_CHUNK = 128
_TYPOGRAPHY = {
    **dict.fromkeys('‘’‚‛′ʼ´‹›“”„‟″«»「」『』"', "'"),
    **dict.fromkeys("‐‑‒–—―−-*_`", ""),  # hyphens also break lines; the last three are Markdown's
    "。": ".",
    "、": ",",
}
# Accents go. The marks of other scripts are vowels and voicing, which tell words apart.
_ACCENTS = range(0x300, 0x370)
_NOTHING_TO_FOLD = range(0x20000, 0x110000)


class _Table(dict[int, str]):
    """For `str.translate`. Each character folds alone, so a text can be folded in pieces."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        if code in _NOTHING_TO_FOLD:  # nor to keep: a hostile page could fill the table
            return character
        plain = _TYPOGRAPHY.get(character, unicodedata.normalize("NFKD", character).casefold())
        folded = "".join(_TYPOGRAPHY.get(part, part) for part in plain if _counts(part))
        # One Arabic ligature stands for 18 characters: a page of those must not grow with it.
        self[code] = folded if len(folded) <= 4 else character
        return self[code]


def _counts(character: str) -> bool:
    invisible = character.isspace() or unicodedata.category(character) == "Cf"
    return not invisible and ord(character) not in _ACCENTS


class Folded:
    def __init__(self, original: str) -> None:
        self._original = original
        self._table = _Table()
        chunks = [self.fold(original[at : at + _CHUNK]) for at in range(0, len(original), _CHUNK)]
        self._starts = [0, *accumulate(map(len, chunks))]
        self.text = "".join(chunks)

    def fold(self, text: str) -> str:
        return text.translate(self._table)

    def origin(self, index: int) -> int:
        """Where the folded character at `index` stands in the original."""
        chunk = bisect.bisect_right(self._starts, index) - 1
        piece = self._original[chunk * _CHUNK : (chunk + 1) * _CHUNK]
        ends = list(accumulate(map(len, map(self._table.__getitem__, map(ord, piece)))))
        return chunk * _CHUNK + bisect.bisect_right(ends, index - self._starts[chunk])

    def is_whole(self, start: int, end: int) -> bool:
        """Whether a folded span begins and ends where words of the original do."""
        return not (self._joins(self.origin(start)) or self._joins(self.origin(end - 1) + 1))

    def _joins(self, index: int) -> bool:
        pair = self._original[max(index - 1, 0) : index + 1]
        # From Thai on, scripts put no space between words, or attach particles to them.
        return len(pair) == 2 and pair.isalnum() and max(pair) < "\u0e00"

"""Undoing what a PDF's text layer may have done to a sentence, with the quote as a guide.

A repair is a guess. A quote that is in the repaired text is not found, but neither is it false.
"""

import re
import unicodedata
from collections.abc import Iterator
from itertools import accumulate, islice, pairwise

from judgefetch._citations.evidence.readings import (
    LINE_HYPHEN,
    with_line_hyphens_marked,
    without_page_marks,
)
from judgefetch._text.normal_forms import normalize

_MAX_CUTS = 4
_MAX_LINES_CUT = 25  # footnotes, a footer and the next page's running head
_MAX_FRAGMENTS = 30
_NUMBERING_STEPS = (1, 5, 10)  # Every line has its number, or every fifth or tenth.

_ACCENTS = dict(
    zip(
        "´`¨ˆ^˜~¸ˇ˘˙˚˝¯˛",
        "\u0301\u0300\u0308\u0302\u0302\u0303\u0303\u0327\u030c\u0306\u0307\u030a\u030b\u0304\u0328",
        strict=True,
    )
)
_ACCENT = f"[{re.escape(''.join(_ACCENTS))}\u0300-\u036f]"
_LOOSE_ACCENT = re.compile(rf"([^\W\d]?)( ?)({_ACCENT}) ?([^\W\d]?)")
_LETTERS = re.compile(r"[^\W\d_]++")
_LETTERS_OR_DIGITS = re.compile(r"[^\W_]++")
_PHRASE = re.compile(rf"[^\W\d_]++(?:(?: ?{LINE_HYPHEN}|\s{{1,3}}+)[^\W\d_]++)*+")
_GLUED_NOTE = re.compile(r"(?<![^\W\d])([^\W\d]{4,}+[.,;)”]?)\d{1,3}(?:[,–-]\d{1,3}){0,9}(?!\S)")
_PAGE_NUMBER = re.compile(r"^\W{0,3}\d{1,4}\b|\b\d{1,4}\W{0,3}$", re.MULTILINE)
_LINE_NUMBERS = (
    re.compile(r"\A\s*+(\d{1,3})(?![\d%]|[.,]\d)"),
    re.compile(r"(?<!\S)(\d{1,3})\s*+\Z"),
)


def repairs(text: str, quote: str) -> Iterator[str]:
    """Ways that `text` may have read on paper."""
    quote = normalize("NFKC", quote)
    folded = quote.casefold()
    text = without_page_marks(text)
    text = _LOOSE_ACCENT.sub(lambda match: _with_accent_placed(match, folded), text)
    text = _GLUED_NOTE.sub(lambda match: match[0 if match[0].casefold() in folded else 1], text)
    spacing = _Spacing(quote)
    for lines in dict.fromkeys([text, *(_unnumbered(text, side) for side in _LINE_NUMBERS)]):
        for version in (lines, *islice(_without_page_breaks(lines, folded), _MAX_CUTS)):
            yield _PHRASE.sub(spacing.respaced, version)


def _unnumbered(text: str, number_at: re.Pattern[str]) -> str:
    """Less the numbers in one margin, where three or more count the lines as a pleading's do."""
    lines = text.replace(LINE_HYPHEN, "-\n").split("\n")
    filled = [index for index, line in enumerate(lines) if line.strip()]
    matches = (number_at.search(lines[index]) for index in filled)
    numbers = {place: int(match[1]) for place, match in enumerate(matches) if match}
    counted: set[int] = set()
    for place, number in numbers.items():
        for step in _NUMBERING_STEPS:
            run = {place + step * n: number + step * n for n in range(3)}
            if run.items() <= numbers.items():
                counted.update(run)
    for place in counted:
        lines[filled[place]] = number_at.sub("", lines[filled[place]]).strip()
    return with_line_hyphens_marked("\n".join(lines)) if counted else text


def _with_accent_placed(match: re.Match[str], quote: str) -> str:
    """TeX draws an accent before its letter, and other programs draw it after."""
    before, space, accent, after = match.groups()
    mark = _ACCENTS.get(accent, accent)
    on_next = unicodedata.normalize("NFC", after.replace("ı", "i") + mark)
    if after and on_next.casefold() in quote:
        return before + space + on_next
    on_last = unicodedata.normalize("NFC", before.replace("ı", "i") + mark)
    if before and on_last.casefold() in quote:
        return f"{on_last} {after}"
    return match[0]


def _without_page_breaks(text: str, quote: str) -> Iterator[str]:
    """Less some whole lines, where the quote runs from the line before to the line after them."""
    squeezed = "".join(_LETTERS_OR_DIGITS.findall(quote))
    lines = text.replace(LINE_HYPHEN, "-\n").split("\n")
    parts = [_LETTERS_OR_DIGITS.findall(line.casefold()) for line in lines]
    for last in (n for n, line in enumerate(parts) if line and line[-1] in squeezed):
        for first in range(last + 2, min(last + 2 + _MAX_LINES_CUT, len(lines))):
            if not parts[first]:
                continue
            seam = parts[last][-1] + parts[first][0]
            fits = squeezed.startswith(seam) or "".join(parts[last][-2:-1]) + seam in squeezed
            if fits and _is_page_break(lines[last], lines[last + 1 : first], lines[first]):
                kept = "\n".join(lines[: last + 1] + lines[first:])
                yield kept.replace("-\n", LINE_HYPHEN)


def _is_page_break(before: str, lines: list[str], after: str) -> bool:
    between = "\n".join(lines)
    numbered = bool(_PAGE_NUMBER.search(between))
    mid_sentence = not before.rstrip().endswith((".", "!", "?", ":"))
    if not all(map(str.strip, lines)) or "\f" in between:  # a blank line stands between two pages
        return numbered or mid_sentence
    return numbered and mid_sentence and len(between) < 200 and after.lstrip()[0].islower()


class _Spacing:
    """Kerning puts spaces inside words, and tight setting takes them from between words."""

    def __init__(self, quote: str) -> None:
        self._words = _LETTERS.findall(quote)
        folded = [word.casefold() for word in self._words]
        self._squeezed = "".join(folded)
        self._word_at = {at: n for n, at in enumerate(accumulate(map(len, folded), initial=0))}

    def respaced(self, phrase: re.Match[str]) -> str:
        fragments = list(_LETTERS.finditer(phrase[0]))
        result: list[str] = []
        done = index = 0
        while index < len(fragments):
            following = [each[0] for each in fragments[index : index + _MAX_FRAGMENTS]]
            count, words = self._longest_run(following)
            if count:
                result += phrase[0][done : fragments[index].start()], words
                done = fragments[index + count - 1].end()
            index += count or 1
        return "".join(result) + phrase[0][done:]

    def _longest_run(self, fragments: list[str]) -> tuple[int, str]:
        """How many of the fragments spell whole words of the quote, and those words."""
        best = (0, "")
        letters = ""
        for count, fragment in enumerate(fragments, 1):
            letters += fragment
            folded = letters.casefold()
            at = self._squeezed.find(folded)
            if at < 0:
                break
            if at in self._word_at and at + len(folded) in self._word_at:
                words = self._words[self._word_at[at] : self._word_at[at + len(folded)]]
                # The page keeps its own letters, whose case tells one unit from another.
                ends = list(accumulate(map(len, words), initial=0))
                best = count, " ".join(letters[a:b] for a, b in pairwise(ends))
        return best

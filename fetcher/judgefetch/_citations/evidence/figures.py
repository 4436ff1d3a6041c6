"""Which of a claim's figures a source lacks, in any of their spellings."""

import re
from functools import lru_cache

from judgefetch._citations.evidence.matching import searchable
from judgefetch._citations.evidence.overlap import without_markup
from judgefetch._citations.words import JOIN, MINUS, words
from judgefetch._text.terms import TENS, Term, TermKind, lowered, places, terms

_MAX_FIGURES = 40
_CONTEXT = 24  # characters on each side of a figure that can change what it is

_BARE_POINT = re.compile(r"(?<![\w.])\.(?=\d)")
_DIGITS = re.compile(r"[\d.,]+")
_PERCENT = re.compile(r" ?%")
_MAY_BE_A_SIGN = re.compile(r"(?:[-‐‑‒–−﹣－]|minus|negative)\W{0,4}\Z", re.IGNORECASE)
_NEGATIVE = re.compile(rf"(?:{MINUS}{JOIN}|\b(?:minus|negative) )(?:[$€£¥] )?0 \Z")
# In the next two, NULs stand around the figure.
_IN_NOTE = re.compile(r"\[[*\d ,;–-]*\0\d+\0[\d ,;–-]*\]")
_TENS = "|".join(TENS)
_IN_LONGER_NUMBER = re.compile(
    rf"(?:{_TENS}|hundred(?: and)?)[ -]\0[a-z]|\0[a-z-]+\0 hundred"
    rf"|\0(?:{_TENS})\0[ -](?:one|two|three|four|five|six|seven|eight|nine)\b"
)

_lowered = lru_cache(maxsize=8)(lowered)  # The claims of one answer share their pages.


def missing_figures(claim: str, text: str) -> list[str]:
    """Return the figures that the claim writes in digits, and that a reader cannot find in `text`.

    A negative figure needs its sign. A positive one does not, since -3% is a fall of 3%.
    """
    claim = _BARE_POINT.sub("0.", without_markup(claim))
    figures: dict[str, tuple[Term, bool]] = {}
    for term in terms(claim):
        if term.kind is not TermKind.FIGURE:
            continue
        digits = _DIGITS.match(lowered(claim[term.start : term.end]))
        if digits and len(figures) < _MAX_FIGURES:
            is_negative = _is_negative(claim, term.start)
            sign = "-" if is_negative else ""
            percent = "%" if _PERCENT.match(claim, term.start + digits.end()) else ""
            figures[sign + digits[0] + percent] = term, is_negative
    if not figures:
        return []
    page = _lowered(searchable(text).text)
    return [written for written, figure in figures.items() if not _has(page, *figure)]


def _has(page: str, figure: Term, is_negative: bool) -> bool:
    for at in places(page, figure):
        end = at + max(len(stem) for stem, _, _ in figure.spellings if page.startswith(stem, at))
        before = page[max(at - _CONTEXT, 0) : at]
        context = "\0".join([before, page[at:end], page[end : end + _CONTEXT]])
        if _IN_NOTE.search(context) or _IN_LONGER_NUMBER.search(context):
            continue
        if not is_negative or _is_negative(page, at):
            return True
    return False


def _is_negative(text: str, at: int) -> bool:
    """Read the sign as a quote's is read, with a 0 in the figure's place."""
    before = text[max(at - _CONTEXT, 0) : at]
    return bool(_MAY_BE_A_SIGN.search(before) and _NEGATIVE.search(words(f"{before}0")))

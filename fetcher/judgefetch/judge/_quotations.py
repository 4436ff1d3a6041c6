"""Which of the things between quotation marks claim to be a page's own words."""

import html
import re
from collections import defaultdict
from typing import NamedTuple

from judgefetch.judge._words import length

_MIN_WORDS = 3
_CLOSERS = {'"': '"', "'": "'", "“": "”", "„": "“”", "‘": "’", "‚": "‘", "«": "»", "»": "«"}
_CLOSERS |= {"「": "」", "『": "』", "＂": "＂"}
_MARK = re.compile("`[^`\n]*+`|[\"'“”„‘’‚«»「」『』＂]")
_SPACED_WORD = re.compile("(?=[^\u2e80-\uffef])[^\\W_]")
_REPORTED = re.compile(
    r"(?:\b(?:says?|said|states?|stated|writes?|wrote|reads|notes?|noted|quotes?|reports?"
    r"|reported|concludes?|concluded|sagte?|schreibt|dit|dice)(?: that)?"
    r"|说|說|写道|寫道|指出|表示|曰|云)[\s,，:：*_]*\Z",
    re.IGNORECASE,
)
_NAMED = re.compile(
    r"(?:\b(?:called|termed|dubbed|titled|entitled|named|known as|term|concept of)|所谓|所謂|称为)"
    r"[\s*_]*\Z",
    re.IGNORECASE,
)
_COLON = re.compile(r"[:：][\s*_]*\Z")
_ARTICLE = re.compile(r"\b(?:an?|the|its|their)\s[*_]*\Z", re.IGNORECASE)


class Quotation(NamedTuple):
    text: str
    binding: bool
    """False for what may be a term or a title: it counts if found, and is no fault if not."""


def quoted_spans(text: str) -> list[tuple[int, int]]:
    """The outermost pairs of quotation marks, marks included."""
    pairs: list[tuple[int, int]] = []
    waiting: defaultdict[str, list[int]] = defaultdict(list)
    for match in _MARK.finditer(text):
        mark, at = match[0], match.start()
        opens, closes = _sides(mark, text[at - 1 : at], text[at + 1 : at + 2])
        openers = [each for each, starts in waiting.items() if starts and mark in _CLOSERS[each]]
        if closes and openers:
            start = waiting[openers[0]].pop()
            while pairs and pairs[-1][0] > start:
                pairs.pop()
            if not pairs or pairs[-1][1] <= start:
                pairs.append((start, at + 1))
        elif opens and mark in _CLOSERS:
            waiting[mark].append(at)
    return pairs


def _sides(mark: str, before: str, after: str) -> tuple[bool, bool]:
    """Whether a mark can open and close. Apostrophes and inches look like some of them."""
    if mark not in "\"'‘’»":
        return True, True
    opens = not _SPACED_WORD.match(before) and (bool(after.strip()) or mark == '"')
    closes = not _SPACED_WORD.match(after) and (bool(before.strip()) or mark in '"»')
    if mark == "'" and after.isdigit():  # the '90s
        return False, False
    return opens, closes


def quotations(text: str) -> list[Quotation]:
    """`text` is a claim without its citations."""
    text = html.unescape(text) if ";" in text else text
    spans = quoted_spans(text)
    alone = len(spans) == 1 and length(text[: spans[0][0]] + text[spans[0][1] :]) == 0
    found = []
    for start, end in spans:
        quote, lead = text[start + 1 : end - 1].strip(), text[max(start - 40, 0) : start]
        size = length(quote)
        if size and (alone or _REPORTED.search(lead)):
            found.append(Quotation(quote, True))
        elif size > 1 and not _NAMED.search(lead):
            least = 0 if _COLON.search(lead) else _MIN_WORDS + 2 * bool(_ARTICLE.search(lead))
            found.append(Quotation(quote, size >= least and not _is_title(quote)))
    return list(dict.fromkeys(found))


def _is_title(quote: str) -> bool:
    major = re.findall(r"(?<![\w'’-])[^\W\d_]{4,}", quote)
    capitals = [word[0].isupper() for word in major if word not in ("with", "from", "into")]
    return len(capitals) > 1 and all(capitals) and not re.search(r"\d", quote)

"""Which of the things between quotation marks claim to be a page's own words."""

import re
from collections import defaultdict

from judgefetch._citations.claims.absence import is_said_to_be_absent
from judgefetch._citations.model import Quotation
from judgefetch._citations.words import length
from judgefetch._text.entities import unescape

_MIN_WORDS = 3
_CLOSERS = {'"': '"', "'": "'", "“": "”", "„": "“”", "‘": "’", "‚": "‘", "«": "»", "»": "«"}
_CLOSERS |= {"「": "」", "『": "』", "＂": "＂"}
_MARK = re.compile("`[^`\n]*+`|[\"'“”„‘’‚«»「」『』＂]")
_SPACED_WORD = re.compile("(?=[^\u2e80-\uffef])[^\\W_]")
_YEAR = re.compile(r"'\d\ds?\b(?!%|[.,]\d)")  # the '90s
_MAYBE_NO_MARK = re.compile(r"\d|s['’]")
_INLINE_TAG = re.compile(r"</?(?:[biu]|em|strong|mark|code)>|(<br ?/?>)")
_SAYS = (
    r"\b(?:says?|said|states?|stated|writes?|wrote|reads|notes?|noted|quotes?|reports?"
    r"|reported|concludes?|concluded|sagte?|schreibt|dit|dice)\b"
)
_REPORTED = re.compile(
    rf"(?:{_SAYS}(?: that)?|说|說|写道|寫道|指出|表示|(?:报告|报道)称|曰|云)[\s,，:：*_]*\Z",
    re.IGNORECASE,
)
_REPORTED_AFTER = re.compile(rf"(?:,.|..,)(?: [\w.]+){{0,3}} {_SAYS}")  # "It rose," Lee said.
_AMOUNT = re.compile(r"\d ?%|[$€£¥]\d")
_NAMED = re.compile(
    r"(?:\b(?:called|termed|dubbed|titled|entitled|named|known as|term|concept of)|所谓|所謂|称为)"
    r"[\s*_]*\Z",
    re.IGNORECASE,
)
_WORK = (
    r"(?:article|paper|study|report|book|post|essay|piece|story|column|editorial|op-ed|chapter"
    r"|review|survey|guide|thesis|preprint|speech|talk|video|film|episode|novel|title)"
)
# "Her 2031 essay, “…”", and not "the authors report “…”" or "according to the report, “…”".
_WORK_BEFORE = re.compile(
    r"(?P<governed>\b(?:to|per|in|from) )?"
    r"(?:\b(?:an?|the|this|his|her|its|their)|\w['’]s)(?: [\w-]+(?<!s)){0,3}"
    rf" {_WORK}(?P<comma>,)?[ *_]*\Z",
    re.IGNORECASE,
)
_IN = re.compile(r"(?:\AIn|\b(?:published|appeared|described|discussed) in|\b[Ss]ee)[ *_]+\Z")
_AUTHOR_AFTER = re.compile(r"[*_]*,? by [A-Z]")
_INTRODUCED = re.compile(r"(?:[:：]|\b[Aa]ccording to\b[^,]*,)[\s*_]*\Z")
_ARTICLE = re.compile(r"\b(?:an?|the|its|their)\s[*_]*\Z", re.IGNORECASE)


def quoted_spans(text: str) -> list[tuple[int, int]]:
    """Return the outermost pairs of quotation marks, marks included."""
    if text.count("“") != text.count("”") and "„" not in text:  # “Mixed" marks, or ”Swedish” ones
        text = re.sub("[“”]", '"', text)
    pairs: list[tuple[int, int]] = []
    waiting: defaultdict[str, list[int]] = defaultdict(list)
    for match in _MARK.finditer(text):
        mark = match[0]
        at = match.start()
        if _YEAR.match(text, at):
            continue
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
        elif closes and pairs and _closed_early(text, pairs[-1][1] - 1, at):
            pairs[-1] = pairs[-1][0], at + 1
    return pairs


def _closed_early(text: str, first: int, second: int) -> bool:
    """Whether only the first of two like marks may be an apostrophe or inches: 'the boys' plan'."""
    doubts = [bool(_MAYBE_NO_MARK.match(text, at - 1)) for at in (first, second)]
    return text[first] == text[second] and doubts == [True, False]


def _sides(mark: str, before: str, after: str) -> tuple[bool, bool]:
    """Whether a mark can open and close. Apostrophes and inches look like some of them."""
    if mark not in "\"'‘’»":
        return True, True
    opens = not _SPACED_WORD.match(before) and (bool(after.strip()) or mark == '"')
    closes = not _SPACED_WORD.match(after) and (bool(before.strip()) or mark in '"»')
    return opens, closes


def quotations(text: str) -> list[Quotation]:
    """Return the quotations in a claim, which is given without its citations."""
    text = _INLINE_TAG.sub(lambda tag: " " if tag[1] else "", text)
    text = unescape(text) if ";" in text else text
    spans = quoted_spans(text)
    alone = len(spans) == 1 and length(text[: spans[0][0]] + text[spans[0][1] :]) == 0
    found = []
    for start, end in spans:
        quote = text[start + 1 : end - 1].strip()
        lead = text[max(start - 40, 0) : start]
        size = length(quote)
        reported = _REPORTED.search(lead) or (size > 1 and _REPORTED_AFTER.match(text, end - 2))
        if size and (_names_a_work(text, start, end) or is_said_to_be_absent(text, start, end)):
            found.append(Quotation(quote, False))
        elif size and (alone or reported):
            found.append(Quotation(quote, True))
        elif size > 1 and not _NAMED.search(lead):
            is_binding = size >= _fewest_words(lead, quote) and not is_title(quote)
            found.append(Quotation(quote, is_binding))
    return list(dict.fromkeys(found))


def is_reported(lead: str) -> bool:
    """Return whether the words before a quote end in a verb such as "says"."""
    return bool(_REPORTED.search(lead[-40:]))


def _fewest_words(lead: str, quote: str) -> int:
    """Return how long a quote must be to be more than a term."""
    if _ARTICLE.search(lead):
        return _MIN_WORDS + 2
    if _INTRODUCED.search(lead) or _AMOUNT.search(quote):
        return 0
    return _MIN_WORDS


def _names_a_work(text: str, start: int, end: int) -> bool:
    """Whether the words around a quoted span say that it is a title, in whatever letter case."""
    if not text[start + 1].isupper():
        return False
    lead = text[max(start - 80, 0) : start]
    if work := _WORK_BEFORE.search(lead):
        return not (work["governed"] and work["comma"])
    has_author = _AUTHOR_AFTER.match(text, end) and not _REPORTED.search(lead)
    return bool(has_author or _IN.search(lead))


def is_title(quote: str) -> bool:
    major = re.findall(r"(?<![\w'’-])[^\W\d_]{4,}", quote)
    capitals = [word[0].isupper() for word in major if word not in ("with", "from", "into")]
    return len(capitals) > 1 and all(capitals) and not re.search(r"\d", quote)

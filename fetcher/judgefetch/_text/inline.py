"""Raised, lowered and struck text, and list numbers, written so that they keep their meaning.

`html` puts a pair of marks around each, since what it means depends on the text beside it.
"""

import re
from collections.abc import Callable

from judgefetch._text.page import STRUCK_OUT

RAISED = ("\x03", "\x04")
LOWERED = ("\x05", "\x06")
STRUCK = ("\x0e", "\x0f")
LIST_NUMBER = ("\x10", "\x11")
LINKED = "\x12"  # at the start of raised text that is a link, as a footnote mark mostly is

_MARKS = "".join((*RAISED, *LOWERED, *STRUCK, *LIST_NUMBER, LINKED))
_ANY_MARK = re.compile(f"[{_MARKS}]")
_MAX_NESTING = 3

_NOTE_NUMBERS = re.compile(r"\d{1,3}(?: ?[-,;–−] ?\d{1,3}| \d{1,3}){0,30}[,)]?")
_NOTE_LETTERS = re.compile(r"[a-z](?:, ?[a-z]){0,9}|[ivx]{1,6}")
_EXPONENT = re.compile(r"[-−–+(]?\d|[-−–+]?[a-z](?![^\W\d])")
_ORDINAL_ENDINGS = ("a", "d", "e", "h", "o")  # 1a, 2d, 2e, 14h, 1o
_YEAR = re.compile(r"(?<![\d.,])(?:1[5-9]|20)\d\d\Z|[A-Z]-\d+\Z")  # or a name, such as COVID-19
# Any number may be the power of a variable, or of a bracket that ends as a formula does.
_VARIABLE = re.compile(
    r"(?<![^\W\d])(?<!['’])[a-zα-ω]\Z|(?:(?<![^\W\d])[a-zα-ω]|(?<!\d{3})\d)[)\]]\Z"
)
_SQUARED_OR_CUBED = re.compile(
    r"(?:(?<![^\W\d])(?!(?:it|us|me|so|up|be|do|EU|UK|US|UN)\Z)[A-Za-zµα-ωΑ-Ωа-я]{1,2}"
    r"|(?:met(?:er|re)|mile|inch(?:e)?|yard|second)s?|\b(?:feet|foot|sec|sinh?|cosh?|tanh?|[Cc]hi)"
    r"|[米里尺]|/\w{1,3}\))\Z"
)
_LONG_WORD = re.compile(r"[a-z]{4}\Z")
_LINE_OR_CELL = re.compile("([\0\x01\x02])")
_BRACKETS = str.maketrans("[]", "()")
# The item's text may stand in a block of its own. An empty item gets no number.
_NUMBERED = re.compile(f"{LIST_NUMBER[0]}(-?\\w++){LIST_NUMBER[1]}[\\s\0]*+(?=(.?))", re.DOTALL)


def _between(marks: tuple[str, str]) -> re.Pattern[str]:
    return re.compile(f"{marks[0]}([^{marks[0]}{marks[1]}]*+){marks[1]}")


def _neighbours(match: re.Match[str]) -> tuple[str, str]:
    before = match.string[max(match.start() - 20, 0) : match.start()]
    after = match.string[match.end() : match.end() + 4]
    # Two raised numbers side by side are a list of footnotes, and not a power of a power.
    before = before.replace(RAISED[1], ",")
    return _ANY_MARK.sub("", before), _ANY_MARK.sub("", after)[:1]


def _raised(match: re.Match[str]) -> str:
    before, after = _neighbours(match)
    text = match[1].replace(LINKED, "")
    mark = " ".join(text.split())
    if _is_footnote(mark, before, after, linked=LINKED in match[1]):
        return f"[{mark.rstrip(',)')}]" + " " * text[-1].isspace()
    if mark in ("2", "3") and _LONG_WORD.search(before):  # "metres2" would look like a footnote
        return f"^{text.lstrip()}"
    if before[-1:].isdigit() or (before.rstrip()[-1:].isdigit() and not after.isalpha()):
        if after in ("/", "⁄"):  # the top of a fraction, after a whole number
            text = f" {text}"
        elif _EXPONENT.match(mark) and mark not in _ORDINAL_ENDINGS:
            text = f"^{text.lstrip()}"
    return _apart_from(text, after)


def _is_footnote(mark: str, before: str, after: str, linked: bool) -> bool:
    if _NOTE_LETTERS.fullmatch(mark):
        return linked or bool(re.search(r"[a-z]{4}\Z|[a-z]{2}[.,;]\Z", before) and mark not in "eo")
    if not _NOTE_NUMBERS.fullmatch(mark):
        return False
    if linked:
        return True
    if after in ("/", "⁄") or (after.isupper() and not before[-1:].strip("\0\x01 (-[")):
        return False  # a fraction, or an isotope such as 14C
    before = before.rstrip()  # some markup has a space before every tag
    if before[-1:].isdigit():
        return bool(_YEAR.search(before)) or mark.count(",") > 1
    if mark in ("2", "3") and _SQUARED_OR_CUBED.search(before):
        return False
    return not (mark.isdigit() and _VARIABLE.search(before))


def _lowered(match: re.Match[str]) -> str:
    before, after = _neighbours(match)
    glues = before[-1:].isdigit() and match[1][:1].isdigit()
    return _apart_from("_" * glues + match[1], after)


def _apart_from(text: str, after: str) -> str:
    return f"{text} " if text[-1:].isdigit() and after.isdigit() else text


def _struck(match: re.Match[str]) -> str:
    """Each line and cell is marked by itself, so that none can be read without its mark."""
    parts = _LINE_OR_CELL.split(match[1])
    for index, part in enumerate(parts):
        if any(map(str.isalnum, part)):
            words = part.strip()
            marked = " ".join(words.translate(_BRACKETS).split())
            parts[index] = part.replace(words, f"{STRUCK_OUT}{marked}]")
    return "".join(parts)


def _numbered(match: re.Match[str]) -> str:
    if match[2] in ("", LIST_NUMBER[0]):
        return ""
    return f"{match[1]}.\0" if match[2] == "\x02" else f"{match[1]}. "  # before preformatted text


_WRITERS: dict[str, tuple[re.Pattern[str], Callable[[re.Match[str]], str]]] = {
    LIST_NUMBER[0]: (_NUMBERED, _numbered),
    RAISED[0]: (_between(RAISED), _raised),
    LOWERED[0]: (_between(LOWERED), _lowered),
    STRUCK[0]: (_between(STRUCK), _struck),
}


def write_out(text: str) -> str:
    """Replace each pair of marks by what a plain text would have there."""
    for opening, (pattern, writer) in _WRITERS.items():
        for _ in range(_MAX_NESTING):
            if opening in text:
                text = pattern.sub(writer, text)
    for mark in _MARKS:
        if mark in text:  # far faster than a `replace` that finds nothing
            text = text.replace(mark, "")
    return text

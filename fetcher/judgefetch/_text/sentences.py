"""Where a page's sentences end."""

import re
from itertools import groupby

ABBREVIATIONS = (
    *("Mr", "Mrs", "Ms", "Dr", "Prof", "St", "Mt", "Jr", "Sr", "Gen", "Gov", "Sen", "Rep", "Col"),
    *("Rev", "No", "vs", "cf", "al", "Fig", "Inc", "Ltd", "Co", "Corp", "approx"),
)
"""Words whose full stop ends no sentence, in a page or in an answer."""

_MAX_REACH = 3_000  # characters that a sentence is followed for, in each direction
_WRAPPED_LINE = 30  # characters. A shorter line with no full stop is a heading or a label.

# A look-behind has one width, so there is one for each length of word.
_NO_ABBREVIATION = "".join(
    rf"(?<!\b(?:{'|'.join(words)})\.)"
    for _, words in groupby(sorted(ABBREVIATIONS, key=len), key=len)
)
_SENTENCE_END = re.compile(
    rf"""[\n.!?。！？।؟]
    (?: (?<=\n) | (?<=[。！？।؟])[」』”）]?
      | (?=["'”’)]?[ \t]) (?<!\b[A-Z]\.)(?<!\b[A-Z][a-z]\.){_NO_ABBREVIATION}
        ["'”’)]?[ \t]++(?![a-z\d])
    )\s*+""",
    re.VERBOSE,
)
_FULL_STOP = re.compile(r"""[.!?。！？।؟]["'”’)」』）]?(?:\[[^\[\]]{1,20}\])*\Z""")
_ABBREVIATED = re.compile(rf"\b(?:[A-Za-z]|{'|'.join(ABBREVIATIONS)})\.\Z")


def sentence_ends(text: str, start: int = 0) -> list[int]:
    """Return where each sentence or line ends, with the space after it. The text's end is last."""
    return [*map(re.Match.end, _SENTENCE_END.finditer(text, start)), len(text)]


def whole_sentences(text: str, start: int, end: int) -> tuple[int, int]:
    """Widen a span to the sentences that it touches, also where they are wrapped over lines."""
    first = max(start - _MAX_REACH, 0)
    last = min(end + _MAX_REACH, len(text))
    for match in _SENTENCE_END.finditer(text, first, last):
        if _is_wrapped(text, match):
            continue
        if match.end() <= start:
            first = match.end()
        elif match.end() >= end:
            return first, match.end()
    return first, last


def _is_wrapped(text: str, end: re.Match[str]) -> bool:
    """Whether a sentence goes on after this end, which is then only the end of a line."""
    if not end[0].startswith("\n"):
        return False
    line = text[max(end.start() - 200, 0) : end.start()].rpartition("\n")[2].rstrip()
    if _FULL_STOP.search(line) and not _ABBREVIATED.search(line):
        return False
    if line.endswith((",", ":", ";")) or not text[end.end() : end.end() + 1].isupper():
        return True
    return len(line) >= _WRAPPED_LINE or line.endswith(" that")

"""From text that is marked where blocks and cells end to lines, spaced as a browser would."""

import re

from judgefetch._text.hidden import settle, write_marks
from judgefetch._text.inline import write_out
from judgefetch._text.normal_forms import normalize

# Source line breaks mean nothing, so ours need a mark. The parser lets no NUL into a text node.
BREAK = "\0"
CELL = "\x01"
_VERBATIM = "\x02"

# Hints for line breaking, which would split a quoted word.
_INVISIBLE = "\xad\u200b\u2060\ufeff"
_SPACES = "\t\n\v\f\r\x85\xa0\u2028\u2029\u202f\u205f\u3000" + "".join(
    map(chr, range(0x2000, 0x200B))
)
_RUN_OF_SPACES = re.compile("  +")


def verbatim(text: str) -> str:
    """Preformatted text, marked so that `tidy` leaves its spacing alone."""
    # Highlighters put each line of code in a block of its own.
    lines = (part.removesuffix("\n") for part in text.replace(_VERBATIM, "").split(BREAK) if part)
    text = "\n".join(lines).replace(CELL, "\t").replace("\xa0", " ").strip("\n")
    return BREAK + _VERBATIM + text + BREAK


def tidy(text: str) -> str:
    for character in _INVISIBLE:
        if character in text:  # far faster than a `replace` that finds nothing
            text = text.replace(character, "")
    text = write_out(settle(text))
    # Pieces alternate between flowing text and preformatted text.
    first, *rest = text.split(BREAK + _VERBATIM)
    pieces = [_flow(first)]
    for piece in rest:
        kept, _, after = piece.partition(BREAK)
        pieces += kept.rstrip(), _flow(after)
    # Composed, as people and models write: "é" is one character, however the page stored it.
    return write_marks(normalize("NFC", "\n".join(filter(None, pieces))))


def _flow(text: str) -> str:
    # Splitting into words would be shorter, and take three times as long.
    text = BREAK.join(filter(None, map(str.strip, text.split(BREAK))))
    for space in _SPACES:
        text = text.replace(space, " ")
    text = _RUN_OF_SPACES.sub(" ", text)
    if CELL not in text:
        return text.replace(BREAK, "\n")
    text = text.replace(" " + CELL, CELL).replace(CELL + " ", CELL).replace(CELL, "\t")
    # A leading tab stays: it is an empty cell, and keeps a header above its column.
    return "\n".join(filter(None, map(str.rstrip, text.split(BREAK))))

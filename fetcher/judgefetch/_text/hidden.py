"""Text that a page holds and a reader cannot see: how it is written, and how it is taken out.

A judge is given such text, as `⟦hidden: …⟧` on each of its lines. No page can write these marks
itself, or close one early, since its own brackets of that shape are replaced.
"""

import re
import secrets

_OPENING = "⟦hidden: "
_CLOSING = "⟧"
_WRITTEN = re.compile(f"{_OPENING}([^⟦⟧\n]*+){_CLOSING}")
_WHOLE_LINE = re.compile(f"\n{_WRITTEN.pattern}(?![^\n])")

_NONCE = secrets.token_hex(16)
HIDDEN = (f"{_NONCE}(", f"{_NONCE})")
"""Surround hidden text while it is extracted. Any fixed mark could be typed into the page."""
_EDGE = re.compile(f"{_NONCE}([()])")

# Between `settle` and `write_marks`, these stand close around each piece of hidden text.
_START = "\x13"
_END = "\x14"
_SETTLED = re.compile(f"{_START}([^{_END}]*+){_END}")
_PIECE = re.compile(r"[^\s\0-\x02](?:[^\0-\x02]*[^\s\0-\x02])?")  # of one block or cell
_LINE = re.compile(r"\S(?:.*\S)?")


def visible_text(text: str) -> str:
    """Return a page's text without what a reader cannot see."""
    if _OPENING not in text:
        return text
    return _WRITTEN.sub("", _WHOLE_LINE.sub("", text))


def unmarked_text(text: str) -> str:
    """Return a page's text as if none of it were hidden."""
    return _WRITTEN.sub(r"\1", text) if _OPENING in text else text


def hidden_lines(text: str) -> str:
    """Return the lines of a page's text in which something is hidden, without their marks."""
    if _OPENING not in text:
        return ""
    return unmarked_text("\n".join(line for line in text.split("\n") if _OPENING in line))


def without_forged_marks(text: str) -> str:
    """Return outside text in which nothing can be taken for one of our marks."""
    return _with_other_brackets(text) if _OPENING in text else text


def settle(text: str) -> str:
    """Replace the `HIDDEN` pairs, which may nest and span blocks, by a short pair on each piece."""
    for mark in (_START, _END):
        if mark in text:
            text = text.replace(mark, "")
    if _NONCE not in text:
        return text
    first, *rest = _EDGE.split(text)
    pieces = [first]
    depth = 0
    for edge, piece in zip(rest[::2], rest[1::2], strict=True):
        depth += 1 if edge == "(" else -1
        pieces.append(_PIECE.sub(_paired, piece) if depth > 0 else piece)
    return "".join(pieces).replace(_END + _START, "")


def write_marks(text: str) -> str:
    """Write out the pairs that `settle` left. Nothing may change the text after this."""
    if _START not in text:
        return without_forged_marks(text)
    return _SETTLED.sub(_marked_lines, _with_other_brackets(text))


def _paired(piece: re.Match[str]) -> str:
    return _START + piece[0] + _END


def _marked_lines(piece: re.Match[str]) -> str:
    return _LINE.sub(lambda line: _OPENING + line[0] + _CLOSING, piece[1])


def _with_other_brackets(text: str) -> str:
    return text.replace("⟦", "〚").replace("⟧", "〛")

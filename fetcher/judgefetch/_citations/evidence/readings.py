"""What is in a page's text but not in its sentences: escapes, struck text, line-end hyphens."""

import re
from collections.abc import Container
from html import unescape

from judgefetch._citations.words import NOTE_NUMBERS
from judgefetch._text.page import STRUCK_OUT

# Stands for a hyphen at the end of a line, which may be the word's own or the typesetter's.
LINE_HYPHEN = "-\xad"

_STARTS_AS_DATA = re.compile(r"""\s*+(?:\[\s*+)*+(?:\{\s*+)?"|\s*+<(?:\?xml|rss|feed)\b""")
_CODE_POINTS = re.compile(r"(?:\\u[0-9a-fA-F]{4}){1,100}+")
_SHORT_ESCAPE = re.compile(r"""\\([\\/"bfnrt])""")
_ESCAPED = {"n": "\n", "r": " ", "t": " ", "f": " ", "b": ""}
_REFERENCE = re.compile(r"&(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z]{2,8});")
_INLINE_TAG = re.compile(
    r"</?(?:\w{1,8}:)?(?:a|b|i|u|em|strong|span|italic|bold|sc)(?: [^<>]{0,500}+)?>"
)

_STRUCK = re.compile(
    rf"{re.escape(STRUCK_OUT)}[^\[\]]*+\]|~~(?<![^\s$(]~~)(?![\s~])[^~\n]++(?<=\S)~~"  # Markdown's
)
_LINE_END_HYPHEN = re.compile(r"[-‐](?:(?<=[^\W\d].)|(?<=[^\W\d] .)) ?\r?\n\s{0,12}+(?=[^\W\d])")
_BROKEN_WORD = re.compile(rf"(?<![^\W\d])([^\W\d]++) ?{LINE_HYPHEN}(?=([^\W\d]++))")
_LIST_NUMBER = re.compile(r"^ *+(?:\d{1,3}|[a-zA-Z]|[ivx]{2,6}|[IVX]{2,6})[.)](?=\s)", re.MULTILINE)
_ROUND_NOTE = re.compile(rf"\((?<=[a-z]{{3}}\s\()\s?{NOTE_NUMBERS}\s?\)")
# Where a page of the print edition begins. Markdown's emphasis would have a closing star.
_PAGE_MARK = re.compile(
    r"\[(?:\*{1,3}|(?i:page|pg|p)\.? ?)\d[\w. ]{0,20}+\]"
    r"|\*(?<=[^\W\d] \*|[.,;] \*)\d{1,4}(?= [^\W\d])(?![^*\n]{0,200}+(?<=\S)\*)"
)


def is_data(text: str) -> bool:
    """Whether it is JSON or a feed, whose strings have escapes and often hold HTML."""
    return bool(_STARTS_AS_DATA.match(text))


def unescaped(text: str, data: bool) -> str:
    if "\\" in text:
        if data:
            text = _SHORT_ESCAPE.sub(lambda match: _ESCAPED.get(match[1], match[1]), text)
        text = _CODE_POINTS.sub(_characters, text)
    text = _REFERENCE.sub(lambda match: unescape(match[0]), text)
    return _INLINE_TAG.sub("", text) if data else text


def _characters(escapes: re.Match[str]) -> str:
    return bytes.fromhex(escapes[0].replace("\\u", "")).decode("utf-16-be", "replace")


def has_struck_text(text: str) -> bool:
    return (STRUCK_OUT in text or "~~" in text) and bool(_STRUCK.search(text))


def without_struck_text(text: str) -> str:
    """The page has taken those words back."""

    def gap(match: re.Match[str]) -> str:
        sides = text[match.start() - 1 : match.start()] + text[match.end() : match.end() + 1]
        return " " if len(sides) == 2 and sides.isdigit() else ""

    return _STRUCK.sub(gap, text) if has_struck_text(text) else text


def with_line_hyphens_marked(text: str) -> str:
    ends_a_line = any(hyphen + end in text for hyphen in "-‐" for end in ("\n", " \n", "\r"))
    # With a function, other threads get their turn between matches.
    return _LINE_END_HYPHEN.sub(lambda _: LINE_HYPHEN, text) if ends_a_line else text


def with_words_rejoined(text: str, wanted: Container[str]) -> str:
    """Drop a line's hyphen where that makes one of the `wanted` words."""
    if LINE_HYPHEN not in text:
        return text
    return _BROKEN_WORD.sub(lambda m: m[1] if (m[1] + m[2]).casefold() in wanted else m[0], text)


def without_numbering(text: str) -> str:
    """Less the numbers of list items and of pages, and those that journals cite in brackets."""
    return _ROUND_NOTE.sub(" ", _LIST_NUMBER.sub(" ", without_page_marks(text)))


def without_page_marks(text: str) -> str:
    return _PAGE_MARK.sub(" ", text)


def with_struck_text_alike(text: str) -> str:
    """Markdown's `~~` is written as a page's struck text is, so that either matches the other."""
    return _STRUCK.sub(lambda m: f"{STRUCK_OUT}{m[0][2:-2]}]" if m[0][0] == "~" else m[0], text)

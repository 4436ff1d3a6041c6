"""All of an HTML page's text: no scripts or styles, blocks apart, inline words whole.

The parser's own `text()` does the copying. One pass over the elements first removes what is not
text and leaves marks where lines and cells end. Hostile markup can make this take any amount of
time and memory, so it runs only in a worker.
"""

import re
from collections import defaultdict
from html import escape
from typing import NamedTuple

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

# Source line breaks mean nothing, so ours need a mark. The parser lets no NUL into a text node.
_BREAK = "\0"
_CELL = "\x01"
_VERBATIM = "\x02"

_BLOCKS = """address article aside blockquote body caption center dd desc details dialog dir div dl
    dt fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li main
    marquee menu nav ol optgroup option p search section summary table text title tr ul"""
_APART = "annotation audio button canvas mtd mtr object select video"
_MARKS = {
    **dict.fromkeys(_BLOCKS.split(), _BREAK.encode()),
    **dict.fromkeys(_APART.split(), b" "),
}
_NOT_TEXT = ("script", "style", "rp")
# A browser that runs scripts keeps these as raw text, so an unclosed tag in one swallows nothing.
_FALLBACKS = ("noscript", "noframes", "noembed", "iframe")
_PREFORMATTED = ("textarea", "xmp", "plaintext", "listing", "pre")
_SPECIAL = frozenset({*_NOT_TEXT, *_FALLBACKS, *_PREFORMATTED, "br", "td", "th", "rt", "template"})

# A template is inert, unless it is a shadow root or Vue or Alpine shows it in place.
_SHOWN_TEMPLATE = ("shadowroot", "v-", "#", "x-", "slot")
_ONLY_TAGS = re.compile(r"(?:\s*+<[^<>]*+>)*+\s*+")
# Hints for line breaking, which would split a quoted word.
_INVISIBLE = "\xad\u200b\u2060\ufeff"

_XML_ONLY = re.compile(
    rb"<!\[CDATA\[(?P<data>.*?)(?:\]\]>|\Z)"
    rb"""|<(?!br\b)(?P<tag>[\w:-]++)(?:[^<>"'/]++|"[^"<]*+"|'[^'<]*+')*+/>""",
    re.DOTALL,
)


class HtmlText(NamedTuple):
    text: str
    title: str
    heading: str
    scripted: bool


def html_text(markup: bytes, xhtml: bool) -> HtmlText:
    root = _parse(_XML_ONLY.sub(_as_html, markup) if xhtml else markup)
    found = _mark(root)
    title, heading = (_tidy(found[tag][0].text()) if found[tag] else "" for tag in ("title", "h1"))
    scripted = any(found[tag] for tag in ("script", "iframe", "frame"))
    return HtmlText(_tidy(_marked_text(root, found)), title, heading, scripted)


def _as_html(match: re.Match[bytes]) -> bytes:
    """To an HTML parser CDATA is a comment, and `<script/>` swallows the rest of the page."""
    if match["tag"]:
        return b"%s></%s>" % (match[0][:-2], match["tag"])
    return escape(match["data"].decode(errors="replace"), quote=False).encode()


def _parse(markup: bytes | str) -> LexborNode:
    # With events on, <selectedcontent> is filled with a second copy of an option.
    root = LexborHTMLParser(markup, options=LexborDocumentOptions.WO_EVENTS, scripting=True).root
    assert root is not None  # the parser supplies a missing <html>
    return root


def _mark(root: LexborNode) -> defaultdict[str | None, list[LexborNode]]:
    """Set blocks apart, and return the elements that need more than that, by tag."""
    found = defaultdict[str | None, list[LexborNode]](list)
    for node in root.traverse():
        tag = node.tag or ""
        if tag in _MARKS:
            mark = _MARKS[tag]
            node.insert_before(mark)
            node.insert_after(mark)
            if tag in ("title", "h1"):
                found[tag].append(node)
        elif tag in _SPECIAL or tag == "frame":
            found[tag].append(node)
    return found


def _marked_text(root: LexborNode, found: defaultdict[str | None, list[LexborNode]]) -> str:
    for tag in _NOT_TEXT:
        for node in found[tag]:
            node.decompose(recursive=False)
    for node in found["br"]:
        node.insert_before(_BREAK)
    for node in found["td"] + found["th"]:
        node.insert_after(_CELL)
    for tag in _FALLBACKS:
        for node in found[tag]:
            node.replace_with(_fallback_text(node))
    for node in found["template"]:
        if any(name.startswith(_SHOWN_TEMPLATE) for name in node.attributes):
            for content in node.template_fragments():
                node.insert_before(_BREAK + _inner_text(content) + _BREAK)
    # Ruby readings stand between the characters of a word, so they move to the last line.
    readings = " ".join(node.text() for node in found["rt"])
    for node in found["rt"]:
        node.decompose(recursive=False)
    for tag in _PREFORMATTED:
        for node in reversed(found[tag]):
            node.replace_with(_BREAK + _VERBATIM + _verbatim(node.text()) + _BREAK)
    return root.text() + _BREAK + readings


def _inner_text(root: LexborNode) -> str:
    return _marked_text(root, _mark(root))


def _fallback_text(node: LexborNode) -> str:
    markup = node.attributes.get("srcdoc") or node.text()
    if _ONLY_TAGS.fullmatch(markup):  # most hold one image, and are not worth a parse
        return " "
    return _BREAK + _inner_text(_parse(markup)) + _BREAK


def _verbatim(text: str) -> str:
    # Highlighters put each line of code in a block of its own.
    lines = (part.removesuffix("\n") for part in text.replace(_VERBATIM, "").split(_BREAK) if part)
    return "\n".join(lines).replace(_CELL, "\t").replace("\xa0", " ").strip("\n")


def _tidy(text: str) -> str:
    for character in _INVISIBLE:
        text = text.replace(character, "")
    # Pieces alternate between flowing text and preformatted text.
    first, *rest = text.split(_BREAK + _VERBATIM)
    pieces = [_flow(first)]
    for piece in rest:
        verbatim, _, after = piece.partition(_BREAK)
        pieces += verbatim.rstrip(), _flow(after)
    return "\n".join(filter(None, pieces))


def _flow(text: str) -> str:
    text = " ".join(text.split())
    if _CELL in text:
        text = text.replace(" " + _CELL, _CELL).replace(_CELL + " ", _CELL).replace(_CELL, "\t")
    # A leading tab stays: it is an empty cell, and keeps a header above its column.
    lines = map(str.rstrip, text.replace(_BREAK + " ", _BREAK).split(_BREAK))
    return "\n".join(filter(None, lines))

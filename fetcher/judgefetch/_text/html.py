"""All of an HTML page's text: no scripts or styles, blocks apart, inline words whole.

The parser's own `text()` does the copying. One pass over the elements first removes what is not
text and leaves marks where lines and cells end. Hostile markup can make this take any amount of
time and memory, so it runs only in a worker.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from html import escape
from typing import NamedTuple

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from judgefetch._text.inline import LINKED, LOWERED, RAISED, STRUCK
from judgefetch._text.layout import align_cells, number_items
from judgefetch._text.lines import BREAK, CELL, tidy, verbatim
from judgefetch._text.mathml import formula

_BLOCKS = """address article aside blockquote body caption center dd desc details dialog dir div dl
    dt fieldset figcaption figure footer form h2 h3 h4 h5 h6 header hgroup hr legend li main
    marquee menu nav optgroup option p search section summary table tr ul"""
_APART = ("audio", "button", "canvas", "input", "object", "select", "video")
_NOT_TEXT = ("script", "style", "rp")
# A browser that runs scripts keeps these as raw text, so an unclosed tag in one swallows nothing.
_FALLBACKS = ("noscript", "noframes", "noembed", "iframe")
_PREFORMATTED = ("textarea", "xmp", "plaintext", "listing", "pre")
_HANDLED = (*_NOT_TEXT, *_FALLBACKS, *_PREFORMATTED, "br", "td", "th", "rt", "template")
_STRUCK = ("s", "strike", "del")
_NOTED = ("title", "h1", "frame", "svg", "math", "ol", "sup", "sub")


def _by_id(*tags: str) -> dict[int, str]:
    """Reading an element's tag by number, not by name, saves making a string for each."""
    document = LexborHTMLParser("")
    return {document.create_node(tag).tag_id: tag for tag in tags}


def _for_bytes(method: Callable[[LexborNode, bytes], None]) -> Callable[[LexborNode, bytes], None]:
    """Cython picks a method's version for its argument on every call, at twice the call's cost."""
    return getattr(method, "__signatures__", {}).get("bytes") or method


_insert_before = _for_bytes(LexborNode.insert_before)
_insert_after = _for_bytes(LexborNode.insert_after)
_BLOCK_IDS = frozenset(_by_id(*_BLOCKS.split()))
_OTHER_IDS = _by_id(*_APART, *_HANDLED, *_STRUCK, *_NOTED)

# A template is inert, unless it is a shadow root or Vue or Alpine shows it in place.
_SHOWN_TEMPLATE = ("shadowroot", "v-", "#", "x-", "slot")
_ONLY_TAGS = re.compile(r"(?:\s*+<[^<>]*+>)*+\s*+")
_XML_ONLY = re.compile(
    rb"<!\[CDATA\[(?P<data>.*?)(?:\]\]>|\Z)"
    rb"""|<(?!br\b)(?P<tag>[\w:-]++)(?:[^<>"'/]++|"[^"<]*+"|'[^'<]*+')*+/>""",
    re.DOTALL,
)


_Found = defaultdict[str, list[LexborNode]]


class HtmlText(NamedTuple):
    text: str
    title: str
    heading: str
    scripted: bool
    article: Callable[[], str]
    """Gives the text of the page's own <article>, if it has one. Few pages need it."""


def html_text(markup: bytes, xhtml: bool) -> HtmlText:
    root = _parse(_XML_ONLY.sub(_as_html, markup) if xhtml else markup)
    found = _mark(root)
    _mark_styled(root)
    scripted = any(found[tag] for tag in ("script", "iframe", "frame"))
    text = tidy(_marked_text(root, found))
    title, heading = (tidy(found[tag][0].text()) if found[tag] else "" for tag in ("title", "h1"))
    return HtmlText(text, title, heading, scripted, lambda: _article_text(root))


def _article_text(root: LexborNode) -> str:
    """Of several, it has the headline: comments and links to other stories are articles too."""
    articles = root.css("article")
    own = articles[0] if len(articles) == 1 else root.css_first("article:has(h1)")
    return tidy(own.text()) if own else ""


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


def _mark(root: LexborNode) -> _Found:
    """Set blocks apart, and return the elements that need more than that, by tag."""
    found = _Found(list)
    mark = BREAK.encode()
    for node in root.traverse():
        tag = node.tag_id
        if tag in _BLOCK_IDS:
            _insert_before(node, mark)
            _insert_after(node, mark)
        elif tag in _OTHER_IDS:
            found[_OTHER_IDS[tag]].append(node)
    return found


def _marked_text(root: LexborNode, found: _Found) -> str:
    for tag in _NOT_TEXT:
        for node in found[tag]:
            node.decompose(recursive=False)
    for node in found["title"] + found["h1"] + found["ol"]:
        _surround(node, BREAK)
    for tag in _APART:
        for node in found[tag]:
            _surround(node, " ")
    # The tags inside a drawing have no fixed numbers.
    for figure in found["svg"]:
        if figure.text().strip():
            for node in figure.css("text, tspan[x], foreignObject"):
                _surround(node, " ")
    _mark_inline(found)
    _write_formulas(root, found)
    for node in found["ol"]:
        number_items(node)
    if found["td"] or found["th"]:
        align_cells(root)
    for node in found["br"]:
        _insert_before(node, BREAK.encode())
    for node in found["td"] + found["th"]:
        _insert_after(node, CELL.encode())
    for tag in _FALLBACKS:
        for node in found[tag]:
            node.replace_with(_fallback_text(node))
    for node in found["template"]:
        if any(name.startswith(_SHOWN_TEMPLATE) for name in node.attributes):
            for content in node.template_fragments():
                node.insert_before(BREAK + _inner_text(content) + BREAK)
    # Ruby readings stand between the characters of a word, so they move to the last line.
    readings = " ".join(node.text() for node in found["rt"])
    for node in found["rt"]:
        node.decompose(recursive=False)
    for tag in _PREFORMATTED:
        for node in reversed(found[tag]):
            node.replace_with(verbatim(node.text()))
    return root.text() + BREAK + readings


def _write_formulas(root: LexborNode, found: _Found) -> None:
    if found["math"]:
        # KaTeX draws each formula a second time, in spans that only its stylesheet arranges.
        for node in root.css(".katex-mathml + .katex-html"):
            node.decompose(recursive=False)
    for node in reversed(found["math"]):
        apart = BREAK if node.attributes.get("display") == "block" else ""
        node.replace_with(apart + formula(node) + apart)


def _mark_inline(found: _Found) -> None:
    """Markup without which the text would hold a number or a claim that the page does not show."""
    for node in found["sup"]:
        linked = node.css_first("a") or (node.parent and node.parent.tag == "a")
        _surround(node, RAISED[0] + LINKED * bool(linked), RAISED[1])
    for node in found["sub"]:
        _surround(node, *LOWERED)
    for tag in _STRUCK:
        for node in found[tag]:
            _surround(node, *STRUCK)


def _mark_styled(root: LexborNode) -> None:
    """The same, where a style does the tag's work."""
    for node in root.css('[style*="line-through"], a[role="doc-noteref"], a[href^="#footnote"]'):
        if "line-through" in (node.attributes.get("style") or ""):
            _surround(node, *STRUCK)
        elif node.text().strip().isdigit() and not node.css_first("sup"):
            _surround(node, RAISED[0] + LINKED, RAISED[1])


def _surround(node: LexborNode, mark: str, closing: str = "") -> None:
    _insert_before(node, mark.encode())
    _insert_after(node, (closing or mark).encode())


def _inner_text(root: LexborNode) -> str:
    return _marked_text(root, _mark(root))


def _fallback_text(node: LexborNode) -> str:
    markup = node.attributes.get("srcdoc") or node.text()
    if _ONLY_TAGS.fullmatch(markup):  # most hold one image, and are not worth a parse
        return " "
    return BREAK + _inner_text(_parse(markup)) + BREAK

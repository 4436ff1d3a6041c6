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

from judgefetch._text import visibility
from judgefetch._text.flags import Outline
from judgefetch._text.hidden import HIDDEN, unmarked_text
from judgefetch._text.inline import LINKED, LOWERED, RAISED, STRUCK
from judgefetch._text.layout import align_cells, number_items
from judgefetch._text.lines import BREAK, CELL, tidy, verbatim
from judgefetch._text.mathml import formula
from judgefetch._text.pagination import PAGE_MARKS, leads_to_more, page_mark
from judgefetch._text.paper_record import paper_record
from judgefetch._text.visibility import FALLBACKS

_BLOCKS = """address article aside blockquote body caption center dd desc details dir div dl
    dt fieldset figcaption figure footer form h2 h3 h4 h5 h6 header hgroup hr legend li main
    marquee menu nav optgroup option p search section summary table tr ul"""
_APART = ("audio", "button", "canvas", "input", "object", "select", "video")
_NOT_TEXT = ("script", "style", "rp")
_PREFORMATTED = ("textarea", "xmp", "plaintext", "listing", "pre")
_HANDLED = (*_NOT_TEXT, *FALLBACKS, *_PREFORMATTED, "br", "td", "th", "rt", "template")
_STRUCK = ("s", "strike", "del")
_NOTED = (
    *("title", "meta", "h1", "frame", "svg", "math", "ol", "sup", "sub", "datalist", "dialog"),
    "font",
)
# A browser shows the text inside these only if it lacks some feature.
_UNSHOWN = (*FALLBACKS, "audio", "video", "canvas", "object", "datalist")
_UNDRAWN = 'desc, metadata, [display="none"], [visibility="hidden"], [opacity="0"]'
_STYLED = "[style], [hidden]"
_LABELLED = f'[rel~=next], [rel~=prev], [role^=doc-], a[href^="#footnote"], {PAGE_MARKS}'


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
    outline: Outline
    paper_record: str


def html_text(markup: bytes, xhtml: bool) -> HtmlText:
    root = _parse(_XML_ONLY.sub(_as_html, markup) if xhtml else markup)
    found = _mark(root)
    scripted = any(found[tag] for tag in ("script", "iframe", "frame"))
    hidden = _hidden_elements(root, found)
    content = visibility.content(root, hidden)
    if hidden and not content.is_substantial:
        hidden = visibility.without_revealed(root, hidden, scripted)
        content = visibility.content(root, hidden)
    is_only_menus = _is_only_menus(root, content, scripted)
    continues = any(leads_to_more(node) for node in found[_LABELLED] if _is_next_or_previous(node))
    record = paper_record(found["meta"])
    text = tidy(_marked_text(root, found, hidden))
    outline = Outline(
        title=_first_text(found["title"]),
        heading=_first_text(found["h1"]),
        scripted=scripted,
        article=lambda: _article_text(root),
        is_only_menus=is_only_menus,
        continues=continues,
    )
    return HtmlText(text, outline, record)


def _first_text(nodes: list[LexborNode]) -> str:
    return unmarked_text(tidy(nodes[0].text())) if nodes else ""


def _is_next_or_previous(node: LexborNode) -> bool:
    relations = (node.attrs.get("rel") or "").lower().split()
    return "next" in relations or "prev" in relations


def _is_only_menus(root: LexborNode, content: visibility.Content, scripted: bool) -> bool:
    if content.is_substantial:
        return False
    declared = root.css_first('meta[property="og:type"]:is([content^=video], [content^=music])')
    if content.has_media or declared is not None:
        return True  # A player has labels beside it, such as a count of views.
    return not content.text_size and (scripted or content.has_picture)


def _hidden_elements(root: LexborNode, found: _Found) -> visibility.Elements:
    sheets = [node.text() for node in found["style"]]
    hidden = visibility.styled_out(root, found[_STYLED] + found["font"], sheets)
    unshown = [node for tag in _UNSHOWN for node in found[tag] if _has_only_fallback(node)]
    unshown += [node for node in found["dialog"] if "open" not in node.attrs]
    for figure in found["svg"]:
        if figure.text(strip=True):
            unshown += figure.css(_UNDRAWN)
    # Only the first title is shown. A drawing's is a tooltip.
    unshown += [node for node in found["title"][1:] if node.parent and node.parent.tag != "svg"]
    return hidden | {node.mem_id: node for node in unshown}


def _has_only_fallback(node: LexborNode) -> bool:
    return node.first_child is not None and "srcdoc" not in node.attrs


def _article_text(root: LexborNode) -> str:
    """Of several, it has the headline: comments and links to other stories are articles too."""
    articles = root.css("article")
    own = articles[0] if len(articles) == 1 else root.css_first("article:has(h1)")
    return unmarked_text(tidy(own.text())) if own else ""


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
    """Set blocks apart, and return the elements that need more than that, by tag or selector."""
    found = _Found(list)
    mark = BREAK.encode()
    for node in root.traverse():
        tag = node.tag_id
        if tag in _BLOCK_IDS:
            _insert_before(node, mark)
            _insert_after(node, mark)
        elif tag in _OTHER_IDS:
            found[_OTHER_IDS[tag]].append(node)
    for selector in (_STYLED, _LABELLED):
        found[selector] = root.css(selector)
    return found


def _marked_text(root: LexborNode, found: _Found, hidden: visibility.Elements) -> str:
    _mark_hidden(root, found, hidden)
    _mark_styled(found)
    for tag in _NOT_TEXT:
        for node in found[tag]:
            node.decompose(recursive=False)
    for node in found["title"] + found["h1"] + found["ol"] + found["dialog"]:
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
    for tag in FALLBACKS:
        for node in found[tag]:
            node.replace_with(_fallback_text(node))
    for node in found["template"]:
        if any(name.startswith(_SHOWN_TEMPLATE) for name in node.attributes):
            for content in node.template_fragments():
                node.insert_before(BREAK + _inner_text(content) + BREAK)
    # Ruby readings stand between the characters of a word, so they move to the last line.
    readings = " ".join(_reading(node, hidden) for node in found["rt"])
    for node in found["rt"]:
        node.decompose(recursive=False)
    for tag in _PREFORMATTED:
        for node in reversed(found[tag]):
            node.replace_with(verbatim(node.text()))
    return root.text() + BREAK + readings


def _reading(node: LexborNode, hidden: visibility.Elements) -> str:
    is_hidden = node.mem_id in hidden or visibility.is_inside(node, hidden)
    return node.text().join(HIDDEN) if is_hidden else node.text()


def _mark_hidden(root: LexborNode, found: _Found, hidden: visibility.Elements) -> None:
    formulas = {node.mem_id for node in found["math"]}
    for node in hidden.values():
        if formulas and visibility.is_inside(node, formulas):
            node.decompose(recursive=False)  # A formula is rewritten, and would lose the marks.
        elif node.mem_id == root.mem_id:  # Nothing can stand outside the root.
            for child in list(root.iter()):
                _surround(child, *HIDDEN)
        else:
            _surround(node, *HIDDEN)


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


def _mark_styled(found: _Found) -> None:
    """The same, where a style, a role or a class does the tag's work."""
    for node in found[_STYLED]:
        if "line-through" in (node.attrs.get("style") or ""):
            _surround(node, *STRUCK)
    for node in found[_LABELLED]:
        attributes = node.attributes
        is_note = attributes.get("role") == "doc-noteref"
        if is_note or (attributes.get("href") or "").startswith("#footnote"):
            if node.text().strip().isdigit() and not node.css_first("sup"):
                _surround(node, RAISED[0] + LINKED, RAISED[1])
        elif mark := page_mark(node):
            for child in list(node.iter(include_text=True)):
                child.decompose(recursive=False)
            node.insert_child(mark)


def _surround(node: LexborNode, mark: str, closing: str = "") -> None:
    _insert_before(node, mark.encode())
    _insert_after(node, (closing or mark).encode())


def _inner_text(root: LexborNode) -> str:
    found = _mark(root)
    return _marked_text(root, found, _hidden_elements(root, found))


def _fallback_text(node: LexborNode) -> str:
    markup = node.attributes.get("srcdoc") or node.text()
    if _ONLY_TAGS.fullmatch(markup):  # most hold one image, and are not worth a parse
        return " "
    return BREAK + _inner_text(_parse(markup)) + BREAK

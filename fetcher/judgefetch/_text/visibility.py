"""Which elements of a page a reader cannot see, and what the page shows besides its menus."""

import re
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from functools import cache

from selectolax.lexbor import LexborNode

from judgefetch._text import css
from judgefetch._text.stand_ins import is_filler

type Elements = dict[int, LexborNode]
"""By `mem_id`."""

FALLBACKS = ("noscript", "noframes", "noembed", "iframe")
"""A browser that runs scripts keeps what is in these as raw text, and does not show it."""

_MAX_LABELS = 200  # characters beside the menus that may still be only a heading and captions
_MAX_LINKS = 1_200  # characters of links outside any menu. With more, the list is the content.
_MAX_SITE_NAME = 15  # characters. A longer heading says something, so the page is not a blank.
_MIN_WORDS = 4  # in lower case, that make a line a sentence though it has no full stop
_MAX_WRAPPERS = 3
_MENUS = ("head", "title", "nav", "footer", "aside", "button", "select", "label", "svg")
_PASSED_OVER = frozenset((*_MENUS, "script", "style", "template"))
_BLANK = " \t\r\n\0"
_MENU_ROLES = ("navigation", "banner", "contentinfo", "menu", "search", "dialog")
_HEADINGS = ("h1", "h2", "h3")
_MEDIA = ("video", "audio", "canvas", "iframe", "embed", "object")
_ENDS_A_SENTENCE = re.compile(r"\w[.!?。！？][\"”’)]?\Z")
# React sends each late part of a page hidden, and a script moves it into its place.
_STREAMED_ID = re.compile(r"\w*S:[0-9a-f]+")


@dataclass
class Content:
    """The start of what a page shows outside its title, menus, links and notices."""

    heading_size: int = 0
    text_size: int = 0
    link_size: int = 0
    has_sentence: bool = False
    has_table: bool = False
    has_media: bool = False
    has_picture: bool = False

    @property
    def is_substantial(self) -> bool:
        """Whether it is more than a heading and a few labels."""
        if self.has_sentence or (self.has_table and self.text_size > 0):
            return True
        return self.heading_size + self.text_size > _MAX_LABELS or self.link_size > _MAX_LINKS

    def add_line(self, text: str) -> None:
        line = text.strip(_BLANK)
        if line and not is_filler(line):
            self.text_size += len(line)
            self.has_sentence |= sum(map(str.islower, line[:200].split())) >= _MIN_WORDS
            self.has_sentence |= bool(_ENDS_A_SENTENCE.search(line[-4:]))
        elif line == "." and self.text_size:  # It follows a link.
            self.has_sentence = True

    def enter(self, element: LexborNode, is_hidden: bool) -> bool:
        """Take note of an element, and return whether what is inside it is to be read."""
        tag = element.tag
        if tag in _MEDIA:
            self.has_media = True  # It is among the hidden for the sake of its fallback text.
        elif is_hidden:
            return False
        elif tag in _HEADINGS:
            self.heading_size += len(element.text().strip(_BLANK))
        elif tag == "a" and "href" in element.attrs:
            self.link_size += len(element.text(strip=True))
        elif tag == "header":
            return any(ancestor.tag == "article" for ancestor in _ancestors(element))
        elif tag not in _PASSED_OVER:
            self.has_table |= tag == "td"
            self.has_picture |= tag == "img"
            return element.attrs.get("role") not in _MENU_ROLES
        return False


def styled_out(root: LexborNode, candidates: list[LexborNode], sheets: list[str]) -> Elements:
    """Return those of `candidates` that an attribute hides, and what the style sheets hide."""
    is_unstyled = cache(lambda: not sheets and root.css_first("link[rel=stylesheet]") is None)
    hidden = [node for node in candidates if _is_hidden(node, root, is_unstyled)]
    if selectors := css.hiding_selectors(sheets):
        hidden += [node for node in root.css(",".join(selectors)) if not _is_shown_inline(node)]
    return {node.mem_id: node for node in hidden if not _is_drawn_formula(node)}


def without_revealed(root: LexborNode, hidden: Elements, scripted: bool) -> Elements:
    """Return what stays hidden once a script has run.

    A page that shows nothing but its menus is taken to be waiting for a script to reveal it.
    """
    hidden = dict(hidden)
    for _ in range(_MAX_WRAPPERS):
        shown = content(root, hidden)
        if shown.is_substantial or shown.text_size or shown.heading_size > _MAX_SITE_NAME:
            break
        outermost = [node for node in hidden.values() if not is_inside(node, hidden)]
        if not scripted:
            outermost = [node for node in outermost if node.tag in FALLBACKS]
        sizes = {node.mem_id: _size(node) for node in outermost}
        total = sum(sizes.values())
        if total <= 2 * shown.heading_size:
            break
        # Where one element holds the page, the others are still what they seem.
        for key in [key for key, size in sizes.items() if size > total * 2 / 3] or sizes:
            del hidden[key]
    return hidden


def content(root: LexborNode, hidden: Container[int]) -> Content:
    """Read the page from its top, until it is plain that there is something to read."""
    found = Content()
    waiting = [iter([root])]
    while waiting and not found.is_substantial:
        for node in waiting[-1]:
            if node.is_text_node:
                found.add_line(node.text_content or "")
            elif node.is_element_node and found.enter(node, node.mem_id in hidden):
                waiting.append(node.iter(include_text=True, skip_empty=True))
                break
        else:
            waiting.pop()
    return found


def is_inside(node: LexborNode, elements: Container[int]) -> bool:
    return any(ancestor.mem_id in elements for ancestor in _ancestors(node))


def _is_hidden(node: LexborNode, root: LexborNode, is_unstyled: Callable[[], bool]) -> bool:
    attributes = node.attrs
    if "hidden" in attributes and not _is_shown_inline(node):
        # A browser's own search opens what is hidden "until-found".
        is_findable = attributes["hidden"] == "until-found"
        if not is_findable and not _is_streamed(attributes.get("id") or "", root):
            return True
    written = attributes.get("style") or ""
    if attributes.get("color"):
        written = f"color:{attributes['color']};{written}"
    look = css.look_of(written)
    if look is css.Look.TINY:
        # It may only close the gaps between children that have their own size.
        return all(sized.mem_id == node.mem_id for sized in node.css('[style*="font-size"]'))
    if look is css.Look.WHITE:
        return _is_on_white(node, is_unstyled)
    return look is css.Look.HIDDEN and node.first_child is not None


def _is_streamed(element_id: str, root: LexborNode) -> bool:
    return bool(_STREAMED_ID.fullmatch(element_id)) and root.scripts_contain(f'"{element_id}"')


def _is_shown_inline(node: LexborNode) -> bool:
    style = css.declarations(node.attributes.get("style") or "")
    return style.get("display") in ("block", "inline", "inline-block", "flex", "grid")


def _is_on_white(node: LexborNode, is_unstyled: Callable[[], bool]) -> bool:
    for element in (node, *_ancestors(node)):
        attributes = element.attributes
        written = f"background:{attributes.get('bgcolor') or ''};{attributes.get('style') or ''}"
        if background := css.background(css.declarations(written)):
            return background == "white"
        if "class" in attributes and element is not node:
            return False  # A style sheet may colour it.
    return is_unstyled()


def _is_drawn_formula(node: LexborNode) -> bool:
    """Wikipedia and KaTeX hide a formula's MathML, and show a drawing of it."""
    return "mathml" in (node.attributes.get("class") or "") and node.css_first("math") is not None


def _size(node: LexborNode) -> int:
    code = sum(len(script.text(strip=True)) for script in node.css("script, style"))
    return len(node.text(strip=True).replace("\0", "")) - code


def _ancestors(node: LexborNode) -> Iterator[LexborNode]:
    parent = node.parent
    while parent is not None and parent.is_element_node:
        yield parent
        parent = parent.parent

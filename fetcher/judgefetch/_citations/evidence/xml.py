"""An XML document without the tags that stand inside its sentences."""

import re
from dataclasses import dataclass

from judgefetch._text.inline import LINKED, LOWERED, RAISED, STRUCK, write_out

_MAX_DEPTH = 100
_DOCUMENT = re.compile(r"\s*+<(?:\?xml|!DOCTYPE|[A-Za-z][\w:.-]*+[\s>])")
_TAG = re.compile(r"(</?[A-Za-z][\w:.-]*+(?:\s[^<>]*+|/)?>)")
_LOCAL_NAME = re.compile(r"</?(?:[\w.-]++:)?([\w:.-]*)")
_APART = ("p", "br", "break", "div", "li", "item", "list-item", "td", "th", "title", "label", "fn")
_MARKS = {
    "sup": RAISED,
    "sub": LOWERED,
    "inf": LOWERED,
    **dict.fromkeys(("xref", "ref", "cross-ref"), (RAISED[0] + LINKED, RAISED[1])),
    **dict.fromkeys(("strike", "del"), STRUCK),
    **dict.fromkeys(_APART, (" ", " ")),
}


@dataclass
class _Element:
    name: str
    parent: "_Element | None"
    has_text: bool = False

    @property
    def is_inline(self) -> bool:
        """Whether it stands in running text, whatever the document's schema."""
        return self.parent is not None and (self.parent.has_text or self.parent.is_inline)


def is_xml(text: str) -> bool:
    return bool(_DOCUMENT.match(text)) and text[-100:].rstrip().endswith(">")


def without_inline_tags(text: str) -> str:
    """Write out each element that has text beside it as HTML's inline elements are written."""
    parts = _TAG.split(text)
    owners: dict[int, _Element] = {}
    unclosed: list[_Element] = []
    for index in range(1, len(parts), 2):
        tag = parts[index]
        name = _name(tag)
        if tag.startswith("</"):
            while any(element.name == name for element in unclosed):
                owners[index] = unclosed.pop()
                if owners[index].name == name:
                    break
        else:
            owners[index] = _Element(name, unclosed[-1] if unclosed else None)
            if not tag.endswith("/>") and len(unclosed) < _MAX_DEPTH:
                unclosed.append(owners[index])
        if unclosed and parts[index + 1].strip():
            unclosed[-1].has_text = True
    for index, element in owners.items():
        if element.is_inline:
            parts[index] = _written(parts[index], element.name)
    return write_out("".join(parts))


def _name(tag: str) -> str:
    match = _LOCAL_NAME.match(tag)
    return match[1].lower() if match else ""


def _written(tag: str, name: str) -> str:
    if tag.endswith("/>"):
        return " "
    opening, closing = _MARKS.get(name, ("", ""))
    return closing if tag.startswith("</") else opening

"""What a PDF's page shows outside its text layer: filled-in fields, and pictures of text."""

import re
from collections.abc import Iterator
from typing import Any

from pypdf import PageObject
from pypdf.generic import ContentStream, DictionaryObject, StreamObject

from judgefetch._text.hidden import HIDDEN

_MAX_DEPTH = 8  # of fields within fields, and of drawings within drawings
_MAX_STAMP = 200  # characters
_SCAN_SHARE = 0.15  # of the page. A smaller picture is a logo.
_CURVE_AREA = 100  # square points: about a thousand curves are a page of letters drawn as shapes
_NOT_DISPLAYED = 2 | 32  # an annotation's flags Hidden and NoView
_PASSWORD = 1 << 13
_RUNNING_WORD = re.compile(r"(?<!\S)[^\W\d_]{2,}+")


def filled_in(page: PageObject) -> Iterator[str]:
    """Yield the values of the page's text and choice fields, and the notes typed onto it."""
    annotations = _entry(page, "/Annots")
    for reference in annotations if isinstance(annotations, list) else ():
        annotation = reference.get_object()
        if not isinstance(annotation, DictionaryObject):
            continue
        if _entry(annotation, "/Subtype") == "/FreeText":
            text = _as_text(_entry(annotation, "/Contents"))
        elif _entry(annotation, "/FT") in ("/Tx", "/Ch") and not _has(annotation, "/Ff", _PASSWORD):
            text = _as_text(_entry(annotation, "/V"))
        else:
            continue
        if text:
            yield text.join(HIDDEN) if _has(annotation, "/F", _NOT_DISPLAYED) else text


def is_unread_scan(page: PageObject, text: str) -> bool:
    """Whether the page is a picture, with no more text than a page number or a court's stamp."""
    words = _RUNNING_WORD.findall(text)
    has_prose = sum(not word[0].isupper() for word in words) > 2 or text.endswith((".", "。"))
    if has_prose or len(text) > _MAX_STAMP:
        return False
    area = _pictured_area(page.get_contents(), _entry(page, "/Resources"), _MAX_DEPTH)
    return area > _SCAN_SHARE * abs(float(page.mediabox.width * page.mediabox.height))


def _pictured_area(content: ContentStream | None, resources: Any, depth: int) -> float:
    """A picture fills the unit square, so its area is the determinant of the current matrix."""
    if content is None or depth == 0:
        return 0
    area = 0.0
    scales = [1.0]
    for operands, operator in content.operations:
        if operator == b"q":
            scales.append(scales[-1])
        elif operator == b"Q" and len(scales) > 1:
            scales.pop()
        elif operator == b"cm":
            scales[-1] *= _determinant(operands)
        elif operator == b"c":
            area += _CURVE_AREA
        elif operator == b"INLINE IMAGE":
            area += scales[-1]
        elif operator == b"Do" and operands:
            drawn = _entry(_entry(resources, "/XObject"), operands[0])
            if _entry(drawn, "/Subtype") == "/Image":
                area += scales[-1]
            elif isinstance(drawn, StreamObject):
                own_resources = _entry(drawn, "/Resources") or resources
                inner = _pictured_area(ContentStream(drawn, content.pdf), own_resources, depth - 1)
                area += inner * scales[-1] * _determinant(_entry(drawn, "/Matrix"))
    return area


def _determinant(matrix: Any) -> float:
    if not isinstance(matrix, list) or len(matrix) != 6:
        return 1
    a, b, c, d = map(float, matrix[:4])
    return abs(a * d - b * c)


def _entry(dictionary: Any, key: str) -> Any:
    """Return a dictionary's value, or the one that it inherits. None if there is neither."""
    for _ in range(_MAX_DEPTH):
        if not isinstance(dictionary, DictionaryObject):
            break
        if key in dictionary:
            return dictionary[key]
        dictionary = dictionary["/Parent"] if "/Parent" in dictionary else None  # noqa: SIM401
    return None


def _has(annotation: DictionaryObject, key: str, bits: int) -> bool:
    flags = _entry(annotation, key)
    return isinstance(flags, int) and bool(flags & bits)


def _as_text(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(choice for choice in value if isinstance(choice, str))
    if isinstance(value, StreamObject):
        data = value.get_data()
        value = data.decode("utf-16" if data.startswith(b"\xfe\xff") else "latin-1", "replace")
    return "\n".join(value.splitlines()).strip() if isinstance(value, str) else ""

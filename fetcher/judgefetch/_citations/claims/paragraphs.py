"""Lines joined into the units that no sentence crosses."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from judgefetch._citations.claims.markdown import Kind, Line
from judgefetch._citations.claims.quotations import quotations, quoted_spans

_NOT_QUOTED = re.compile(r"—|--|\*\*|\[!|(?:note|tip|warning|important|sources?):", re.IGNORECASE)
_ATTRIBUTION = re.compile(
    r"(?:\n|(?<=[.!?]) )[*_]*+(?:—|--|[–―]|[Ss]ources?:|\(?\[[^\[\]]{1,200}+\]\(\S++\Z)"
    r"| (?:—|--|[–―]) ?[*_]*+(?:\[[^\d]|http|(?:[A-Z][\w.]*+,? ){1,5}\(?(?:\[[^\d]|http))"
    r"| \((?:[Ss]ource: |\[[^\[\]]{1,200}+\]\(\S++\Z)"
)
_BIBLIOGRAPHY_ENTRY = re.compile(
    r"[\w'’ -]{2,40} [A-Z]{1,3}[,.] .{0,500}\. \d{4}[\w ]{0,8};\d"  # Vancouver style
    r"|[\w'’-]{2,40}+, [A-Z]\.[\w\s.,&'’-]{0,300}+\((?:\d{4}|n\.d\.)[^()]{0,20}+\)\."  # APA style
)


class Paragraph(NamedTuple):
    """A paragraph, list item, table row or heading. A block quote gains quotation marks."""

    text: str
    offsets: list[int]
    """Where each character of `text` starts in the answer, and then where the last one ends."""
    is_prose: bool
    """It is no heading, rule or entry of a bibliography."""
    is_heading: bool
    is_lone_item: bool
    """It is a list item of one line, with nothing under it."""


def paragraphs(lines: Iterable[Line]) -> Iterator[Paragraph]:
    held: list[Line] = []
    for line in lines:
        # A dash at the start of a line says who is quoted.
        if held and (not line.continues or line.text.startswith("—")):
            yield _joined(held, line)
            held = []
        held.append(line)
    if held:
        yield _joined(held, Line("", 0))


def _joined(lines: list[Line], following: Line) -> Paragraph:
    offsets: list[int] = []
    for line in lines:
        at = line.start
        for piece in line.text.split("&quot;"):
            offsets += range(at, at + len(piece) + 1)  # with the mark or line break after it
            at += len(piece) + len("&quot;")
    text = "\n".join(line.text for line in lines).replace("&quot;", '"')
    is_prose = lines[0].kind in (Kind.TEXT, Kind.TABLE_ROW) and not _BIBLIOGRAPHY_ENTRY.match(text)
    if lines[0].quoted and not lines[0].level and (end := _end_of_quoted_words(text)):
        text = f"“{text[:end]}”{text[end:]}"
        offsets = [offsets[0], *offsets[:end], offsets[end], *offsets[end:]]
    is_lone_item = bool(lines[-1].item) and not _is_under(following, lines[-1])
    return Paragraph(text, offsets, is_prose, lines[0].kind is Kind.HEADING, is_lone_item)


def _is_under(line: Line, item: Line) -> bool:
    if line.depth != item.depth:
        return line.depth > item.depth
    # Models often indent the bullets under a numbered item too little to nest them.
    return not line.item or (item.item.isdecimal() and not line.item.isdecimal())


def _end_of_quoted_words(text: str) -> int:
    """Where a block quote goes on to who said it. 0 if it needs no quotation marks."""
    has_marks = any(start == 0 for start, _ in quoted_spans(text.lstrip("*_")))
    if has_marks or _NOT_QUOTED.match(text) or any(each.binding for each in quotations(text)):
        return 0
    return found.start() if (found := _ATTRIBUTION.search(text)) else len(text)

"""Lines joined into the units that no sentence crosses, each with the one that it stands under."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from judgefetch._citations.claims.markdown import Line, LineKind
from judgefetch._citations.claims.quotations import quotations, quoted_spans

_NOT_QUOTED = re.compile(r"—|--|\*\*|\[!|(?:note|tip|warning|important|sources?):", re.IGNORECASE)
_ATTRIBUTION = re.compile(
    r"(?:\n|(?<=[.!?]) )[*_]*+(?:—|--|[–―]|[Ss]ources?:|\(?\[[^\[\]]{1,200}+\]\(\S++\Z)"
    r"| (?:—|--|[–―]) ?[*_]*+(?:\[[^\d]|http|(?:[A-Z][\w.]*+,? ){1,5}\(?(?:\[[^\d]|http))"
    r"| \((?:[Ss]ource: |\[[^\[\]]{1,200}+\]\(\S++\Z)"
)
# "**Funding:**" or "Funding:" starts something new, though Markdown joins it to the line before.
_STARTS_WITH_LABEL = re.compile(
    r"(?![*_]*+(?:Sources?|Quote)\b)"
    r"(?:(\*\*|__)[^*_\n]{1,80}+(?:(?<=[:：])\1|\1[:：])|[A-Z][\w ]{1,30}+:\Z)"
)
_TABLE = (LineKind.TABLE_HEAD, LineKind.TABLE_ROW)


@dataclass(eq=False)
class Paragraph:
    """A paragraph, list item, table row or heading. A block quote gains quotation marks."""

    text: str
    offsets: list[int]
    """Where each character of `text` starts in the answer, and then where the last one ends."""
    first_line: Line
    number: int
    parent: "Paragraph | None" = None
    """What leads in to the list, table or block quote that it is in. A row's is its header."""
    has_children: bool = False

    @property
    def kind(self) -> LineKind:
        return self.first_line.kind


def paragraphs_of(lines: Iterable[Line]) -> list[Paragraph]:
    found: list[Paragraph] = []
    above: list[Paragraph] = []
    for number, held in enumerate(_runs(lines)):
        paragraph = _joined(held, number)
        while above and not _is_under(held[0], above[-1].first_line):
            above.pop()
        if above:
            paragraph.parent = above[-1]
            paragraph.parent.has_children = True
        above.append(paragraph)
        found.append(paragraph)
    return found


def _runs(lines: Iterable[Line]) -> Iterator[list[Line]]:
    held: list[Line] = []
    for line in lines:
        if held and _starts_anew(line, held[0]):
            yield held
            held = []
        # A table's second line only divides it.
        if line.kind is not LineKind.RULE or "|" not in line.text:
            held.append(line)
    if held:
        yield held


def _starts_anew(line: Line, opening: Line) -> bool:
    # A dash at the start of a line says who is quoted.
    if not line.continues or line.text.startswith("—"):
        return True
    label = _STARTS_WITH_LABEL.match(line.text)
    return bool(label and (opening.item or label.end() == len(line.text)))


def _joined(lines: list[Line], number: int) -> Paragraph:
    offsets: list[int] = []
    for line in lines:
        at = line.start
        for piece in line.text.split("&quot;"):
            offsets += range(at, at + len(piece) + 1)  # with the mark or line break after it
            at += len(piece) + len("&quot;")
    text = "\n".join(line.text for line in lines).replace("&quot;", '"')
    if lines[0].quoted and not lines[0].level and (end := _end_of_quoted_words(text)):
        text = f"“{text[:end]}”{text[end:]}"
        offsets = [offsets[0], *offsets[:end], offsets[end], *offsets[end:]]
    return Paragraph(text, offsets, lines[0], number)


def _is_under(line: Line, above: Line) -> bool:
    if above.kind in _TABLE:
        return above.kind is LineKind.TABLE_HEAD and line.kind is LineKind.TABLE_ROW
    if line.depth != above.depth:
        return line.depth > above.depth
    if not line.item:
        return bool(above.item) or line.kind in _TABLE
    # Models often indent the bullets under a numbered item too little to nest them.
    return above.item.isdecimal() and not line.item.isdecimal()


def _end_of_quoted_words(text: str) -> int:
    """Where a block quote goes on to who said it. 0 if it needs no quotation marks."""
    has_marks = any(start == 0 for start, _ in quoted_spans(text.lstrip("*_")))
    if has_marks or _NOT_QUOTED.match(text) or any(each.binding for each in quotations(text)):
        return 0
    return found.start() if (found := _ATTRIBUTION.search(text)) else len(text)

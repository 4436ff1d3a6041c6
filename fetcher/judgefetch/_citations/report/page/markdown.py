"""An answer's Markdown as HTML, with its claims marked in place.

The parser only says where the structure is. Every tag is written here, from a fixed list, and all
text is escaped. A link is shown but leads nowhere, since its words could disguise its address, and
an image is only its description.
"""

import heapq
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

from judgefetch._base.output import inert

# With `reference`, a list of sources would vanish. With `text_join`, so would each text's spelling.
_PARSER = (
    MarkdownIt("commonmark", {"html": False})
    .enable(["table", "strikethrough"])
    .disable(["reference", "text_join"])
)
_MAX_PARSED = 200_000  # characters; a longer answer is shown as it was typed
_MAX_MARKUP = 2_500  # characters between two pieces of text, such as a link's address
_TAGS = {
    **{tag: tag for tag in ("p", "ul", "ol", "li", "blockquote", "strong", "em", "s")},
    **{tag: tag for tag in ("table", "thead", "tbody", "tr", "th", "td")},
    "h1": "h4",
    "h2": "h4",
    "h3": "h5",
    "h4": "h6",
    "h5": "h6",
    "h6": "h6",
    "a": "u",
}
_LINE_END = re.compile(r"\r\n?|\n")
_LINK_END = re.compile(r"[*_~`]*\]\((?:[^()]|\([^()]*+\))*+\)")
_HAS_MARKUP = re.compile(r"[*_`\[\\&~]")


class Mark(NamedTuple):
    """A claim's place in the answer, and the HTML that shows it there."""

    start: int
    end: int
    opening: Markup
    """A `span` tag, for each stretch of its text."""
    badge: Markup
    """What follows its last stretch."""


def as_html(markdown: str, marks: Sequence[Mark] = ()) -> Markup:
    """Render the text. Marks may nest or overlap, and one that is not in it is passed over."""
    writer = _Writer(markdown, marks)
    if len(markdown) > _MAX_PARSED:
        writer.preformatted(markdown)
    else:
        for token in _PARSER.parse(markdown):
            writer.block(token)
    return writer.html()


def as_plain(markdown: str) -> str:
    """Return one sentence or line without its Markdown."""
    if len(markdown) > _MAX_MARKUP or not _HAS_MARKUP.search(markdown):
        return markdown
    tokens = _PARSER.parseInline(markdown)[0].children or []
    return "".join(" " if token.tag == "br" else token.content for token in tokens)


class _Writer:
    def __init__(self, source: str, marks: Sequence[Mark]) -> None:
        self._source = source
        self._marks = marks
        self._line_starts = [0, *(end.end() for end in _LINE_END.finditer(source))]
        self._edges, self._owners = _stretches(marks, len(source))
        self._offset = 0
        self._parts: list[str] = []
        self._last_parts: dict[int, int] = {}

    def html(self) -> Markup:
        for mark, part in self._last_parts.items():
            self._parts[part] += str(self._marks[mark].badge)
        return Markup("".join(self._parts))

    def block(self, token: Token) -> None:
        if token.map and token.nesting == 0:
            self._offset = max(self._offset, self._line_starts[token.map[0]])
        if token.type == "inline":
            for child in token.children or ():
                self._inline(child)
        elif token.type in ("fence", "code_block"):
            self.preformatted(token.content)
        elif token.type == "hr":
            self._parts.append("<hr>")
        elif not token.hidden:
            self._tag(token)

    def preformatted(self, text: str) -> None:
        self._parts.append("<pre>")
        for line in text.splitlines():
            self._text(line, line)
            self._parts.append("\n")
        self._parts.append("</pre>")

    def _inline(self, token: Token) -> None:
        if token.tag == "br":
            self._parts.append("<br>")
        elif token.type == "code_inline":
            self._parts.append("<code>")
            self._text(token.content, token.content)
            self._parts.append("</code>")
        elif token.type == "text_special":  # An entity or an escape.
            self._text(token.content, token.markup)
        elif token.nesting == 0:
            self._text(token.content, token.content)
        else:
            self._tag(token)
        if token.type in ("link_close", "image"):
            address = _LINK_END.match(self._source, self._offset, self._offset + _MAX_MARKUP)
            if address:
                self._offset = address.end()

    def _tag(self, token: Token) -> None:
        name = _TAGS[token.tag]
        if token.nesting < 0:
            self._parts.append(f"</{name}>")
        elif token.tag == "a":
            self._parts.append(f'<u title="{escape(inert(str(token.attrs["href"])))}">')
        elif token.tag == "ol":
            self._parts.append(f'<ol start="{int(token.attrs.get("start", 1))}">')
        else:
            self._parts.append(f"<{name}>")

    def _text(self, text: str, spelling: str) -> None:
        """Write text, which is looked for by its spelling, since the parser gives no offsets."""
        if not text:
            return
        limit = self._offset + len(spelling) + _MAX_MARKUP
        start = self._source.find(spelling, self._offset, limit)
        if start < 0:
            self._stretch(text, self._offset)
            return
        end = self._offset = start + len(spelling)
        if text != spelling:
            self._stretch(text, start)
            return
        inside = self._edges[bisect_right(self._edges, start) : bisect_right(self._edges, end - 1)]
        for left, right in pairwise([start, *inside, end]):
            self._stretch(self._source[left:right], left)

    def _stretch(self, text: str, offset: int) -> None:
        html = str(escape(inert(text)))
        owner = self._owners[bisect_right(self._edges, offset) - 1]
        if owner is not None:
            html = f"{self._marks[owner].opening}{html}</span>"
            self._last_parts[owner] = len(self._parts)
        self._parts.append(html)


def _stretches(marks: Sequence[Mark], length: int) -> tuple[list[int], list[int | None]]:
    """Return the offsets where marks begin or end, and the shortest mark that follows each."""
    starting = defaultdict[int, list[int]](list)
    edges = {0}
    for index, mark in enumerate(marks):
        if 0 <= mark.start < mark.end <= length:
            starting[mark.start].append(index)
            edges |= {mark.start, mark.end}
    owners: list[int | None] = []
    covering: list[tuple[int, int]] = []
    for edge in sorted(edges):
        for index in starting[edge]:
            heapq.heappush(covering, (marks[index].end - edge, index))
        while covering and marks[covering[0][1]].end <= edge:
            heapq.heappop(covering)
        owners.append(covering[0][1] if covering else None)
    return sorted(edges), owners

"""An answer's lines of prose, each with its offsets and its part in the Markdown's structure.

markdown-it-py reads the blocks. Models write loose Markdown, and whatever is taken for code goes
unchecked, so the rules here depart from CommonMark toward prose: indentation never makes code,
any line may start a block, and a code fence counts only where its end is plain.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

from judgefetch_allowlist.rules.citations import find_urls

_MAX_DEPTH = 16  # markdown-it silently drops whatever is nested 20 deep
# What the parser sees. One character stands for one, so that offsets hold.
_PLAIN = str.maketrans(
    dict.fromkeys("\r\v\f\x1c\x1d\x1e\x85\u2028\u2029", "\n")
    | dict.fromkeys("\xa0\u2002\u2003\u2009\u202f\u3000", " ")
    | {"•": "-"}
)
_FENCE_AT_END = re.compile(r"(?<![`~])(`{3,}+|~{3,}+)[\w+#-]*+\Z")


class LineKind(Enum):
    TEXT = auto()
    HEADING = auto()
    TABLE_HEAD = auto()
    TABLE_ROW = auto()
    RULE = auto()
    DEFINITION = auto()
    """`[label]: URL`, which may take up to three lines."""


class Line(NamedTuple):
    text: str
    """Without the marks of its list item, block quote or heading."""
    start: int
    kind: LineKind = LineKind.TEXT
    continues: bool = False
    """It is in the same paragraph as the line before."""
    quoted: bool = False
    item: str = ""
    """The number or bullet of the list item that it opens."""
    level: int = 0
    """Of a heading."""
    label: str = ""
    """Of a definition."""
    depth: int = 0
    """Greater for each list or block quote that it is in."""


class _Leaf(NamedTuple):
    """What the parser notes of a line."""

    start: int
    end: int
    kind: LineKind = LineKind.TEXT
    level: int = 0
    label: str = ""


@dataclass
class _Fences:
    unclear: set[str] = field(default_factory=set)
    """Marks that, with no language after them, may as well close a block as open one."""
    tries: int = 10
    """How many more may prove to have no plain end. Each may cost a pass over the answer."""
    one_left_over: bool = False
    """A bare fence has no partner, so any earlier pair may be two halves of different blocks."""


def prose_lines(answer: str) -> Iterator[Line]:
    """Yield each line that is not code, in order."""
    quotes = 0
    item = ""
    in_table = False
    previous = Line("", 0)
    next_number = -1
    for token in _tokens(answer.replace("\r\n", " \n").translate(_PLAIN) + "\n"):
        if token.tag == "blockquote":
            quotes += token.nesting
        elif token.tag == "li":
            item = (token.info or token.markup) if token.nesting > 0 else ""
        elif token.type == "line" and token.map:
            leaf: _Leaf = token.meta["leaf"]
            kind = leaf.kind
            text = answer[leaf.start : leaf.end].rstrip()
            adjoins = token.map[0] == next_number and not item and previous.quoted == bool(quotes)
            in_table = kind is LineKind.TABLE_HEAD or (in_table and adjoins and "|" in text)
            if kind is LineKind.TEXT and (in_table or text.startswith("|")):
                kind = LineKind.TABLE_ROW if text.strip("|:- ") else LineKind.RULE
            previous = Line(
                text=text,
                start=leaf.start,
                kind=kind,
                continues=adjoins and kind is LineKind.TEXT and previous.kind is LineKind.TEXT,
                quoted=bool(quotes),
                item=item,
                level=leaf.level,
                label=leaf.label,
                depth=token.level,
            )
            item = ""
            next_number = token.map[1]
            yield previous


def _tokens(source: str) -> list[Token]:
    fences = _Fences()
    tokens = _PARSER.block.parse(source, _PARSER, {"fences": fences}, [])
    if fences.one_left_over:
        tokens = _PARSER.block.parse(source, _PARSER, {"fences": _Fences(tries=0)}, [])
    return tokens or []


def _bounds(state: StateBlock, line: int) -> tuple[int, int]:
    return state.bMarks[line] + state.tShift[line], state.eMarks[line]


def _text(state: StateBlock, line: int) -> str:
    return state.src[slice(*_bounds(state, line))].rstrip()


def _leaf(state: StateBlock, line: int, limit: int, silent: bool) -> bool:
    """Take one line where CommonMark takes a paragraph, and note where its text stands."""
    count = len(state.tokens)
    state.line = line + 1
    leaf = _read_leaf(state, line, limit)
    del state.tokens[count:]
    token = state.push("line", "", 0)
    token.map = [line, state.line]
    token.meta = {"leaf": leaf}
    return True


def _read_leaf(state: StateBlock, line: int, limit: int) -> _Leaf:
    start, end = _bounds(state, line)
    text = _text(state, line)
    if rules_block.heading(state, line, limit, False):
        level = len(state.tokens[-1].markup)
        title = state.tokens[-2].content
        start = state.src.index(title, start + level)
        return _Leaf(start, start + len(title), LineKind.HEADING, level)
    if rules_block.hr(state, line, limit, True):
        return _Leaf(start, end, LineKind.RULE)
    if _definition(state, line, limit):
        label = state.tokens[-1].meta["label"]
        return _Leaf(start, state.eMarks[state.line - 1], LineKind.DEFINITION, label=label)
    # Only the head is parsed: markdown-it pads each short row, and drops a long row's last cells.
    if rules_block.table(state, line, limit, True):
        return _Leaf(start, end, LineKind.TABLE_HEAD)
    # Under a sentence, dashes are meant as a rule and not as a heading's underline.
    if text[-1:].isalnum() and rules_block.lheading(state, line, min(line + 2, limit), False):
        state.line = line + 1
        return _Leaf(start, end, LineKind.HEADING, int(state.tokens[-1].tag[1]))
    mark = _FENCE_AT_END.search(text)
    if mark and text.count(mark[1]) == 1:
        state.env["fences"].unclear.add(mark[1])  # "Run this: ```sh"
    return _Leaf(start, end)


def _definition(state: StateBlock, line: int, limit: int) -> bool:
    # The search for the end of a title is quadratic in its lines, and looks only at `lineMax`.
    whole = state.lineMax
    state.lineMax = min(line + 3, limit)
    found = rules_block.reference(state, line, limit, False)
    state.lineMax = whole
    if found and find_urls(f"[](<{state.tokens[-1].meta['url']}>)"):
        return True
    state.line = line + 1
    return False


def _no_container(state: StateBlock, line: int, limit: int, silent: bool) -> bool:
    """A rule, a line that begins with a year and one nested too deep open no list or quote."""
    is_year = _text(state, line)[:4].rjust(4).isdecimal()
    is_leaf = state.level >= _MAX_DEPTH or is_year or rules_block.hr(state, line, limit, True)
    return is_leaf and _leaf(state, line, limit, silent)


def _ends_quote(state: StateBlock, line: int, limit: int, silent: bool) -> bool:
    """A block quote ends with its last `>`. To look further is quadratic."""
    return silent


def _fence(state: StateBlock, line: int, limit: int, silent: bool) -> bool:
    """Skip a code block, or only the fence's own line if what follows may be prose."""
    if not rules_block.fence(state, line, limit, True):
        return False
    text = _text(state, line)
    info = text.lstrip(text[0])
    mark = text.removesuffix(info)
    words = info.lower().split()
    fences: _Fences = state.env["fences"]
    # A model may wrap its whole answer in a fence.
    is_prose = words[0] in ("markdown", "md") if words else mark in fences.unclear
    if fences.tries and not is_prose:
        rules_block.fence(state, line, limit, False)
        if _ends_plainly(state, line, state.tokens.pop()):
            return True
        fences.tries -= 1
        fences.one_left_over |= not words
    fences.unclear.add(mark)
    state.line = line + 1
    return len(words) < 2


def _ends_plainly(state: StateBlock, line: int, fence: Token) -> bool:
    """Whether it is closed, by a fence in line with it, and holds no other fence that long."""
    last = state.line - 1
    inside = [each.strip() for each in fence.content.split("\n")[:-1]]
    return (
        len(inside) == last - line - 1
        and state.sCount[last] - state.sCount[line] < 4
        and not any(
            each.startswith(fence.markup) or _FENCE_AT_END.search(each)
            for each in inside
            if fence.markup in each
        )
    )


_PARSER = MarkdownIt("zero", {"inline_definitions": True}).enable(["blockquote", "list", "fence"])
_PARSER.block.ruler.at("fence", _fence)
_PARSER.block.ruler.at("paragraph", _leaf)
_PARSER.block.ruler.before("blockquote", "no_container", _no_container)
_PARSER.block.ruler.before("blockquote", "ends_quote", _ends_quote, {"alt": ["blockquote"]})

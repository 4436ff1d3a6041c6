"""Separating an answer's prose from its list of sources, and reading that list."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from judgefetch._citations.claims.markdown import Kind, Line, prose_lines
from judgefetch_allowlist.rules.citations import iter_urls

_TITLES = (
    r"(?:sources?|references?|citations?|bibliography|works cited|footnotes|further reading|links"
    r"|quellen?|références|fuentes|referencias|参考(?:文献|资料|来源|链接)?|(?:资料|信息)?来源|出典)"
)
_TITLE = re.compile(
    rf"[#*_\s\d.、（）一二三四五六七八九十-]*+(?:[IVX]{{1,4}}\. )?"
    rf"(?:key |main |selected |cited |list of |主要)?{_TITLES}"
    rf"(?: (?:and|&) {_TITLES}| cited| used| consulted| reviewed| referenced| list)?[*_\s:：]*+",
    re.IGNORECASE,
)
_ONLY_SUGGESTS = re.compile(r"\W*+(?:further reading|links)", re.IGNORECASE)
# An entry needs no number or URL. It starts with an author, or has a year that stands apart.
_BIBLIOGRAPHIC = re.compile(
    r"^[\w'’ -]{2,40}(?: [A-Z]{1,3}[,.] [A-Z]|, [A-Z]\.)"
    r"|(?:\. |\(|(?<!\d), )(?:19|20)\d\d(?:\)?\.|;\d|$)"
)
_TITLE_IN_LINE = re.compile(rf"\b{_TITLES}[:：](?=[* ]{{0,4}}\[1\]:? ?[^\s.,\[])", re.IGNORECASE)
_LABELLED = re.compile(
    r"\**+(?:(?:\\?[\[【](?:\^|S|[Dd]oc ?|[Rr]ef\.? ?|(?i:(?:source_)?id[:=] ?))?|\[?[Ss]ource )"
    r"(\d{1,3})(?:\\?[\]】](?![(\[])|\**:)"
    r"|\[\^?([^\[\]]{1,60})\]:)"
)
_COUNTED = re.compile(r"\**+\(?(\d{1,3})(?:[.)](?!\d)|、)")
_NUMBER = re.compile(r"[\[【]\^?(\d{1,3})[\]】](?!\]?\()")
_STARTS_WITH_URL = re.compile(r"<?(?:https?://|www\.)")


class Sections(NamedTuple):
    prose: list[Line]
    """The answer's lines, without its lists of sources."""
    labelled: dict[str, list[str]]
    listed: list[str]
    """Every URL of a list of sources."""


def label_key(label: str) -> str:
    return " ".join(label.removeprefix("^").casefold().split())


def split_sources(text: str) -> Sections:
    lines = [each for line in prose_lines(text) for each in _split_at_title(line)]
    sections = _sections(lines, set())
    if sections.listed and any(_is_title(x) and not _ONLY_SUGGESTS.match(x.text) for x in lines):
        return sections
    # Only an answer with no titled list of sources may have one with no title.
    markers = set(
        re.findall(r"\d+", " ".join(re.findall(r"[\[【][\d\s,^–-]++[\]】](?!\]?\()", text)))
    )
    markers -= {_own_label(line) for line in lines}
    return _sections(lines, markers) if markers else sections


def _sections(lines: list[Line], markers: set[str]) -> Sections:
    """A line with a URL and one of the numbers in `markers` is an entry wherever it stands."""
    sections = Sections([], {}, [])
    level: int | None = None  # of the list's heading, while we are under it
    label = None  # of an entry whose URL may be on the next line
    is_entry = False
    for line, following in pairwise([*lines, Line("", 0)]):
        urls, own, number = list(iter_urls(line.text)), _own_label(line), _own_number(line)
        follows_entry = is_entry
        if _is_title(line):
            level, is_entry = line.level or 6, True
        elif level is not None and line.level:
            is_entry = line.level > level
        elif level is not None:
            ends_in_url = urls and not line.text[urls[-1][1] :].strip(" )>")
            subtitle = line.text.endswith(("**", ":", "："))
            is_item = line.item or line.kind is not Kind.TEXT or line.text.startswith(tuple("-*+•"))
            cites = not urls and _NUMBER.search(line.text)
            is_work = (is_item or _BIBLIOGRAPHIC.search(line.text)) and not cites
            is_entry = bool(own or number or ends_in_url or subtitle or is_work)
        elif urls:
            # "1. Sales rose (URL)" is a claim, unless a marker elsewhere points at it.
            is_entry = bool(own or number in markers or label)
        else:
            url_follows = following.continues and _STARTS_WITH_URL.match(following.text)
            is_entry = bool(own and url_follows and line.text.startswith("["))
        if is_entry:
            label = own or number or label
            _enter(sections, line.text, urls, label)
            label = None if urls else label
        else:
            level = label = None
            sections.prose.append(line._replace(continues=line.continues and not follows_entry))
    return sections


def _is_title(line: Line) -> bool:
    return not line.quoted and bool(_TITLE.fullmatch(line.text))


def _split_at_title(line: Line) -> Iterator[Line]:
    """The list may start on a line of prose: "Costs fell [1]. Sources: [1] URL"."""
    if title := _TITLE_IN_LINE.search(line.text):
        if before := line.text[: title.start()].rstrip():
            yield line._replace(text=before)
        yield Line(title[0], line.start + title.start())
        rest = line.text[title.end() :].lstrip("* ")
        line = Line(rest, line.start + len(line.text) - len(rest))
    yield line


def _own_label(line: Line) -> str | None:
    if line.kind is Kind.DEFINITION:
        return label_key(line.label)
    found = (
        None if line.quoted or line.level or line.item.isdecimal() else _LABELLED.match(line.text)
    )
    return label_key(found[1] or found[2]) if found else None


def _own_number(line: Line) -> str | None:
    if line.quoted or line.level:
        return None
    found = _COUNTED.match(line.text)
    return line.item if line.item.isdecimal() else found[1] if found else None


def _enter(into: Sections, line: str, urls: list[tuple[int, int, str]], label: str | None) -> None:
    done = 0
    for start, end, url in urls:
        # Several entries may share a line.
        if done and (later := _NUMBER.search(line, done, start)):
            label = later[1]
        if label is not None:
            into.labelled.setdefault(label, []).append(url)
        into.listed.append(url)
        done = end

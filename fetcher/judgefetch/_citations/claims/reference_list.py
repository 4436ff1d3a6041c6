"""Separating an answer's prose from its list of sources, and reading that list."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from judgefetch._citations.claims.keys import is_a_key
from judgefetch._citations.claims.markdown import Line, LineKind, prose_lines
from judgefetch._citations.claims.reasoning import end_of_reasoning
from judgefetch._citations.claims.wording import is_full_sentence
from judgefetch._citations.input.locators import description, locators
from judgefetch._citations.model import Listing, WebPage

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
# These are entries wherever they stand.
_STYLED_ENTRY = re.compile(
    r"[\w'’ -]{2,40} [A-Z]{1,3}[,.] .{0,500}\. \d{4}[\w ]{0,8};\d"  # Vancouver style
    r"|[\w'’-]{2,40}+, [A-Z]\.[\w\s.,&'’-]{0,300}+\((?:\d{4}|n\.d\.)[^()]{0,20}+\)\."  # APA style
)
_TITLE_IN_LINE = re.compile(rf"\b{_TITLES}[:：](?=[* ]{{0,4}}\[1\]:? ?[^\s.,\[])", re.IGNORECASE)
_LABELLED = re.compile(
    r"\**+(?:(?:\\?[\[【](?:\^|S|[Dd]oc ?|[Rr]ef\.? ?|(?i:(?:source_)?id[:=] ?))?|\[?[Ss]ource )"
    r"(\d{1,3})(?:\\?[\]】](?![(\[])|\**:)"
    r"|\[\^?([^\[\]]{1,60})\]:)"
)
_COUNTED = re.compile(r"\**+\(?(\d{1,3})(?:[.)](?!\d)|、)")
_KEY = re.compile(r"\**+\[@?([^\W\d_][\w+:.&-]{1,60}+)\](?![(\[])")
_NUMBER = re.compile(r"[\[【]\^?(\d{1,3})[\]】](?!\]?\()")
_STARTS_WITH_URL = re.compile(r"<?(?:https?://|www\.)")


class Sections(NamedTuple):
    prose: list[Line]
    """The answer's lines, without its lists of sources."""
    entries: list[Listing]


@dataclass
class _Entry:
    label: str | None
    lines: list[str]


def label_key(label: str) -> str:
    return " ".join(label.removeprefix("^").casefold().split())


def split_sources(text: str) -> Sections:
    """Return the prose and the listed sources. Reasoning that opens the answer is neither."""
    skipped = end_of_reasoning(text)
    text = text[skipped:]
    lines = [
        each._replace(start=each.start + skipped)
        for line in prose_lines(text)
        for each in _split_at_title(line)
    ]
    sections = _sections(lines, set())
    has_sources = any(entry.sources for entry in sections.entries)
    if has_sources and any(_is_title(x) and not _ONLY_SUGGESTS.match(x.text) for x in lines):
        return sections
    # Only an answer with no titled list of sources may have one with no title.
    markers = _numbers_cited(text) | _keys_cited(text, lines)
    markers -= {_own_label(line) for line in lines}
    return _sections(lines, markers) if markers else sections


def _numbers_cited(text: str) -> set[str]:
    markers = re.findall(r"[\[【][\d\s,^–-]++[\]】](?!\]?\()", text)
    return set(re.findall(r"\d+", " ".join(markers)))


def _keys_cited(text: str, lines: list[Line]) -> set[str]:
    """Return the keys that open a line, and also stand where they open none."""
    opening = Counter(key for key in map(_own_key, lines) if key and is_a_key(key))
    if not opening:
        return set()
    anywhere = Counter(re.findall(r"[^\W\d_][\w+:.&-]{1,60}+(?=[\],;}])", text))
    return {label_key(key) for key, times in opening.items() if anywhere[key] > times}


def _sections(lines: list[Line], markers: set[str]) -> Sections:
    """A line with a URL and a number or key in `markers` is an entry wherever it stands."""
    prose: list[Line] = []
    entries: list[_Entry] = []
    level: int | None = None  # of the list's heading, while we are under it
    open_entry: _Entry | None = None  # Its URL may be on the next line.
    is_entry = False
    for line, following in pairwise([*lines, Line("", 0)]):
        follows_entry = is_entry
        if _is_title(line) or (level is not None and line.level > level):
            level = (line.level or 6) if _is_title(line) else level
            is_entry = True
            open_entry = None
            if not locators(line.text):
                continue
        elif level is not None:
            is_entry = not line.level and _belongs_in_a_list(line)
        else:
            is_entry = _is_a_lone_entry(line, following, markers, open_entry, follows_entry)
        if is_entry:
            open_entry = _enter(entries, line, open_entry)
        else:
            level = None
            open_entry = None
            prose.append(line._replace(continues=line.continues and not follows_entry))
    return Sections(prose, [listing for entry in entries for listing in _listings(entry)])


def _belongs_in_a_list(line: Line) -> bool:
    """Return whether a line under a title such as "Sources" is an entry."""
    found = locators(line.text)
    if _own_label(line) or (found and not line.text[found[-1][1] :].strip(" )>")):
        return True
    if _BIBLIOGRAPHIC.search(line.text) and (found or not _NUMBER.search(line.text)):
        return True
    if not found and is_full_sentence(line.text):
        return False
    if _own_number_or_key(line) or line.text.endswith(("**", ":", "：")):
        return True
    is_item = line.item or line.kind is not LineKind.TEXT or line.text.startswith(tuple("-*+•"))
    return bool(is_item and (found or not _NUMBER.search(line.text)))


def _is_a_lone_entry(
    line: Line, following: Line, markers: set[str], open_entry: _Entry | None, follows_entry: bool
) -> bool:
    """Return whether a line that stands under no such title is an entry."""
    own = _own_label(line)
    if not line.quoted and _STYLED_ENTRY.match(line.text):
        return True
    if locators(line.text):
        # "1. Sales rose (URL)" is a claim, unless a marker elsewhere points at it.
        ends_entry = open_entry and line.continues and _STARTS_WITH_URL.match(line.text)
        return bool(own or _own_number_or_key(line) in markers or ends_entry)
    if not (own or _own_number_or_key(line) in markers) or not line.text.startswith("["):
        return False
    if following.continues and _STARTS_WITH_URL.match(following.text):
        return True
    is_beside_entry = follows_entry or _own_label(following) or _own_key(following)
    is_a_work = _BIBLIOGRAPHIC.search(_without_label(line.text))
    return bool(is_a_work or is_beside_entry) and not is_full_sentence(line.text)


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
    if line.kind is LineKind.DEFINITION:
        return label_key(line.label)
    if line.quoted or line.level or line.item.isdecimal():
        return None
    found = _LABELLED.match(line.text)
    return label_key(found[1] or found[2]) if found else None


def _own_number_or_key(line: Line) -> str | None:
    """Return what labels an entry, but may as well open a line of prose."""
    if line.quoted or line.level:
        return None
    if key := _own_key(line):
        return label_key(key)
    if line.item.isdecimal():
        return line.item
    found = _COUNTED.match(line.text)
    return found[1] if found else None


def _own_key(line: Line) -> str | None:
    """A key has a digit, unlike the `[PDF]` before a title."""
    found = _KEY.match(line.text)
    if found and not line.item.isdecimal() and re.search(r"\d", found[1]):
        return found[1]
    return None


def _without_label(text: str) -> str:
    found = _LABELLED.match(text) or _COUNTED.match(text) or _KEY.match(text)
    return text[found.end() :].lstrip(":* ") if found else text


def _enter(entries: list[_Entry], line: Line, open_entry: _Entry | None) -> _Entry | None:
    """Add a line to the entries, and return its entry if that still lacks a URL."""
    label = _own_label(line) or _own_number_or_key(line)
    starts_work = line.item or _BIBLIOGRAPHIC.match(line.text)
    is_only_a_url = not description(line.text)
    if open_entry and not label and (is_only_a_url or (open_entry.label and not starts_work)):
        entry = open_entry
    else:
        entry = _Entry(label, [])
        entries.append(entry)
    entry.lines.append(line.text)
    return None if locators(line.text) else entry


def _listings(entry: _Entry) -> Iterator[Listing]:
    """Several entries may share a line."""
    text = "\n".join(entry.lines)
    label = entry.label
    start = 0
    done = 0
    urls: list[str] = []
    for begins, end, url in locators(text):
        if done and (later := _NUMBER.search(text, done, begins)):
            yield _listing(label, text[start : later.start()], urls)
            label = later[1]
            start = later.end()
            urls = []
        urls.append(url)
        done = end
    if urls or label or re.search(r"\w", text):
        yield _listing(label, text[start:], urls)


def _listing(label: str | None, text: str, urls: list[str]) -> Listing:
    entry = _without_label(description(text))
    pages = tuple(WebPage(url, entry) for url in dict.fromkeys(urls))
    if label is None:
        return Listing(pages, entry=entry)
    if label.isdecimal():
        return Listing(pages, number=label, entry=entry)
    return Listing(pages, names=(label,), entry=entry)

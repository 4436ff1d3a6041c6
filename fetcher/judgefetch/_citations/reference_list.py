"""Parting an answer's prose from its list of sources, and reading that list."""

import re
from typing import NamedTuple

from judgefetch_allowlist.rules.citations import iter_urls

_TITLES = (
    r"(?:sources?|references?|citations?|bibliography|works cited|footnotes|further reading|links"
    r"|quellen?|références|fuentes|referencias|参考(?:文献|资料|来源|链接)?|(?:资料|信息)?来源|出典)"
)
_TITLE = re.compile(
    rf"[#*_\s\d.、-]*+(?:key |main |selected )?{_TITLES}"
    rf"(?: (?:and|&) {_TITLES}| cited| used)?[*_\s:：]*+",
    re.IGNORECASE,
)
_TITLE_IN_LINE = re.compile(rf"\b{_TITLES}[:：](?=[* ]{{0,4}}\[1\]:? ?[^\s.,\[])", re.IGNORECASE)
_HEADING = re.compile(r" {0,3}(#{1,6})\s")
_BULLET = r"\s*+(?:[-*+•]\s++)?\**+"
_LABELLED = re.compile(
    rf"{_BULLET}(?:(?:\\?[\[【]\^?|\[?[Ss]ource )(\d{{1,3}})(?:\\?[\]】](?![(\[])|\**:)"
    r"|\[\^?([^\[\]]{1,60})\]:)"
)
_COUNTED = re.compile(rf"{_BULLET}\(?(\d{{1,3}})(?:[.)](?!\d)|、)")
_ITEM = re.compile(r"\s*+[-*+•|]")
_NUMBER = re.compile(r"[\[【]\^?(\d{1,3})[\]】](?!\]?\()")
_CODE_FENCE = re.compile(r"\s*+(?:```|~~~)[^`]*+\Z")


class Parted(NamedTuple):
    prose: list[str]
    """The answer's lines, with those of lists of sources and of code left empty."""
    labelled: dict[str, list[str]]
    listed: list[str]
    """Every URL of a list of sources."""


def part(text: str) -> Parted:
    lines = _without_code(_TITLE_IN_LINE.sub("\nSources\n", text).splitlines())
    parted = Parted([], {}, [])
    markers = set(
        re.findall(r"\d+", " ".join(re.findall(r"[\[【][\d\s,^–-]++[\]】](?!\]?\()", text)))
    )
    markers -= {entry[1] for line in lines if (entry := _LABELLED.match(line))}
    level: int | None = None  # of the list's heading, while we are under it
    label = None  # of an entry whose URL may be on the next line
    for line in lines:
        urls = list(iter_urls(line))
        heading, labelled, counted = (p.match(line) for p in (_HEADING, _LABELLED, _COUNTED))
        if _TITLE.fullmatch(line):
            level, is_entry = len(heading[1]) if heading else 6, True
        elif level is not None and heading:
            is_entry = len(heading[1]) > level
        elif level is not None:
            ends_in_url = urls and not line[urls[-1][1] :].strip(" )>")
            subtitle = line.rstrip().endswith(("**", ":", "："))
            item = _ITEM.match(line) and (urls or not _NUMBER.search(line))  # or else it cites
            is_entry = bool(labelled or counted or ends_in_url or subtitle or item)
        else:
            # "1. Sales rose (URL)" is a claim, unless a marker elsewhere points at it.
            is_entry = bool(urls and (labelled or (counted and counted[1] in markers)))
        if is_entry:
            entry = labelled or counted
            label = (entry[1] or entry[2]).casefold() if entry else label
            _enter(parted, line, urls, label)
            label = None if urls else label
        elif line.strip():
            level = label = None
        parted.prose.append("" if is_entry else line)
    return parted


def _enter(parted: Parted, line: str, urls: list[tuple[int, int, str]], label: str | None) -> None:
    done = 0
    for start, end, url in urls:
        # Several entries may share a line.
        if done and (later := _NUMBER.search(line, done, start)):
            label = later[1]
        if label is not None:
            parted.labelled.setdefault(label, []).append(url)
        parted.listed.append(url)
        done = end


def _without_code(lines: list[str]) -> list[str]:
    fences = [number for number, line in enumerate(lines) if _CODE_FENCE.match(line)]
    for start, end in zip(fences[::2], fences[1::2], strict=False):
        # A model may wrap its whole answer in a fence.
        if not lines[start].strip().endswith(("markdown", "md")):
            lines[start:end] = [""] * (end - start)
        lines[start] = lines[end] = ""
    return lines

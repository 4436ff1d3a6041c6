"""The places where a paragraph cites something: links, bare URLs and markers."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from judgefetch._citations.reference_list import label_key
from judgefetch_allowlist.rules.citations import iter_urls

_MAX_RANGE = 20
_MAX_URLS = 5  # under one label. The rest are checked as listed, not once for each marker.

_LINK_START = re.compile(
    r"(?:!?\[((?:[^\[\]]|\[[^\[\]]*+\])*+)\]\(\s*<?|(<a\s[^<>]*?href=[\"']))\Z", re.IGNORECASE
)
_LINK_END = re.compile(r""">?(?:\s++["'][^\n)]{0,200}["'])?\s*+\)|["'][^<>]{0,200}>""")
_MARKER = re.compile(r"`[^`\n]*+`|\\?[\[【]\^?([^\[\]【】\n]{1,60}?)\\?[\]】](?!\()")
_NO_WORDS = re.compile(r"[\[\]^\d]+|source(?: \d+)?", re.IGNORECASE)
_NUMBERS = re.compile(r"([1-9]\d{0,2})(?:\s*[-–]\s*(\d{1,3}))?(?:†.*)?")


class Mention(NamedTuple):
    start: int
    end: int
    urls: list[str]
    """A marker that leads to no URL stands here as `[n]`."""
    label: str = ""
    """The words of a link, which are part of the sentence."""


def is_dangling(url: str) -> bool:
    return url.startswith("[")


def mentions(text: str, labelled: Mapping[str, list[str]]) -> Iterator[Mention]:
    done = 0
    for link in _links(text):
        yield from _markers(text, done, link.start, labelled)
        yield link
        done = link.end
    yield from _markers(text, done, len(text), labelled)


def _links(text: str) -> Iterator[Mention]:
    done = 0
    for start, end, url in iter_urls(text):
        linked = text[max(start - 3, 0) : start].rstrip(" <").endswith(("(", '"', "'"))
        opening = _LINK_START.search(text, max(done, start - 500), start) if linked else None
        closing = _LINK_END.match(text, end) if opening else None
        label = ""
        if opening and closing:
            start, end = opening.start(), closing.end()
            label = "" if _NO_WORDS.fullmatch(opening[1] or "") else opening[1] or ""
        if start >= done:
            yield Mention(start, end, [url], label)
            done = end


def _markers(
    text: str, start: int, end: int, labelled: Mapping[str, list[str]]
) -> Iterator[Mention]:
    for marker in _MARKER.finditer(text, start, end):
        name = label_key(marker[1] or "")
        labels = [name] if name in labelled else _numbers(name)
        if labels:
            urls = [url for n in labels for url in (labelled.get(n) or [f"[{n}]"])[:_MAX_URLS]]
            yield Mention(marker.start(), marker.end(), urls)


def _numbers(marker: str) -> list[str]:
    """Those of `1`, `1, 3` or `2-4`. Anything else in brackets is no marker."""
    numbers: list[int] = []
    for part in re.split("[,，、;]", marker.removeprefix("source")):
        if not (match := _NUMBERS.fullmatch(part.strip(" ^"))):
            return []
        numbers += range(int(match[1]), int(match[2] or match[1]) + 1)
    return list(map(str, numbers)) if len(numbers) <= _MAX_RANGE else []

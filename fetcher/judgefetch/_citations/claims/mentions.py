"""The places where a paragraph cites something: links, bare URLs and markers."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from judgefetch._citations.claims.reference_list import label_key
from judgefetch_allowlist.rules.citations import find_urls, iter_urls

_MAX_RANGE = 20
_MAX_URLS = 5  # under one label. The rest are checked as listed, not once for each marker.

_LINK_START = re.compile(
    r"(?:!?\[((?:[^\[\]]|\[[^\[\]]*+\])*+)\]\(\s*<?|(<a\s[^<>]*?href=[\"']))\Z", re.IGNORECASE
)
_LINK_END = re.compile(r""">?(?:\s++["'][^\n)]{0,200}["'])?\s*+\)|["'][^<>]{0,200}>""")
_SLACK_END = re.compile(r"\\?\|([^<>\n]{0,500}+)>")
_NO_WORDS = re.compile(r"[\[\]^\d]+|source(?: \d+)?", re.IGNORECASE)

_WORD = (
    r"(?:(?:sources?|cite|citations?|ref(?:erence)?s?|doc(?:ument)?s?|web|chunk|passage|来源|文献)"
    r"(?:[ _-]?ids?)?)"
)
_TURN = r"turn\d++[a-z]++\d++"
_MARKER = re.compile(
    rf"""`[^`\n]*+`
    # Chat products' marks, which mean nothing without the annotations that came with them.
    | (?P<opaque>
        \ue200\w{{0,8}}cite\ue202[^\ue200\ue201\n]{{0,500}}\ue201
        | \ue200?(?:file)?cite(?:\ue202?{_TURN})++\ue201?
        | :?contentReference\[oaicite:\d++\](?:\{{index=\d++\}})?
        | [\[【](?:{_TURN}|\d++:\d++(?=†))(?:†[^\[\]【】\n]{{0,200}}+)?[\]】])
    | (?:<sup>)?\\?[\[【［]\^?(?P<bracketed>[^\[\]【】［］\n]{{1,200}}?)\\?[\]】］]
      (?:\(\#[^\s()]{{0,60}}\)|(?!\())(?:</sup>)?
    # These may be something else, so they count only if there is such a source.
    | (?P<doubtful>
        \((?i:{_WORD})[ .:#=]{{1,3}}\d[^()\n]{{0,60}}\)
        | (?<=[.,;:!?"”’»。」])(?:<sup>[\d, –-]{{1,40}}</sup>|[⁰¹²³⁴-⁹]{{1,3}}+))""",
    re.VERBOSE,
)
_RAISED_DIGITS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")
_NUMBER = re.compile(
    rf"[ ^]*+(?:(?:see|also|cf|e\.g\.,?|{_WORD}|ids?|s(?=\d))[ .:：=_-]*+)*+#?"
    r"([1-9]\d{0,2})(?!\d)(?: *[-–—] *(\d{1,3}))?[ ^]*+(?P<more>[,，、](?: and )?|and |&)?"
)
_PLACE_IN_SOURCE = re.compile(
    r"[ :(]*+(?:†|[§¶第]|(?:pp?|pg|pages?|paras?|paragraphs?|sect?|sections?|ch|chap|chapters?"
    r"|figs?|figure|tab|table|eq|thm|theorem|art|article|lines?|slides?|app|appendix|vol|at|s)"
    r"(?:\.? ?\d|(?:\. ?| )(?:[ivxl]++|[a-z]\d*+)\b))"
)
_REMARK = re.compile(r"(?:(?<=,)|:| ?[-–—]) *+[^\W\d]{3}")  # [1, abstract], [2: Reuters]


class Mention(NamedTuple):
    start: int
    end: int
    urls: list[str]
    """A marker that leads to no URL stands here as `[n]`."""
    label: str = ""
    """The words of a link, which are part of the sentence."""
    is_marker: bool = False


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
        elif text[start - 1 : start] == "<" and (slack := _SLACK_END.match(text, end)):
            start, end = start - 1, slack.end()
            label = "" if _NO_WORDS.fullmatch(slack[1]) or find_urls(slack[1]) else slack[1]
        if start >= done:
            yield Mention(start, end, [url], label)
            done = end


def _markers(
    text: str, start: int, end: int, labelled: Mapping[str, list[str]]
) -> Iterator[Mention]:
    for marker in _MARKER.finditer(text, start, end):
        if labels := _labels(marker, labelled):
            urls = [url for n in labels for url in (labelled.get(n) or [f"[{n}]"])[:_MAX_URLS]]
            yield Mention(marker.start(), marker.end(), urls, is_marker=True)


def _labels(marker: re.Match[str], labelled: Mapping[str, list[str]]) -> list[str]:
    if marker["opaque"]:
        return re.findall(rf"{_TURN}|oaicite:\d+|\d++:\d+", marker[0])[:_MAX_RANGE] or ["cite"]
    if marker["doubtful"]:
        name = re.sub(r"</?sup>|[()]", "", marker[0]).translate(_RAISED_DIGITS)
        numbers = _numbers(label_key(name), labelled)
        return numbers if any(map(labelled.get, numbers)) else []
    name = label_key(marker["bracketed"] or "")
    return [name] if name in labelled else _numbers(name, labelled)


def _numbers(marker: str, labelled: Mapping[str, list[str]]) -> list[str]:
    """Those of `1`, `1, 3`, `2-4`, `cite: 2` or `1, p. 4; 2`. Anything else is no marker."""
    numbers: list[int] = []
    for part in re.split("[;；]", marker):
        at, more = 0, True
        while more and (match := _NUMBER.match(part, at)):
            numbers += range(int(match[1]), int(match[2] or match[1]) + 1)
            at, more = match.end(), bool(match["more"])
        if not at or not 0 < len(numbers) <= _MAX_RANGE:
            return []
        is_remark = str(numbers[-1]) in labelled and _REMARK.match(part, at)
        if part[at:] and not is_remark and not _PLACE_IN_SOURCE.match(part, at):
            return []
    return list(map(str, numbers))

"""The places where a paragraph cites something: links, URLs, papers, markers, authors and years."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from judgefetch._citations.claims.authors import is_a_reference
from judgefetch._citations.claims.directory import Directory
from judgefetch._citations.claims.markers import MARKER, selected_by
from judgefetch._citations.claims.quotations import quoted_spans
from judgefetch._citations.input.locators import description, iter_papers, iter_targets
from judgefetch._citations.model import SourceRef, Unresolved, WebPage
from judgefetch_allowlist.rules.citations import find_urls

_LINK_START = re.compile(
    r"(?:!?\[((?:[^\[\]]|\[[^\[\]]*+\])*+)\]\(\s*<?"
    r"|(<(?:a\s[^<>]*?href|img\s[^<>]*?src)=[\"']))\Z",
    re.IGNORECASE,
)
_LINK_END = re.compile(r""">?(?:\s++["'][^\n)]{0,200}["'])?\s*+\)|["'][^<>]{0,200}>""")
_SLACK_END = re.compile(r"\\?\|([^<>\n]{0,500}+)>")
_LABEL_AFTER = re.compile(r"\]\[([\w -]{1,60}+)\](?![(\[])")
_NO_WORDS = re.compile(r"[\[\]^\d]+|source(?: \d+)?", re.IGNORECASE)

# A URL in backticks is a citation, unless one of these makes it an example.
_PLACEHOLDER = re.compile(r"[{<$]|YOUR[_-]|your[_-]|/:\w|//(?:localhost|127\.0\.0\.1)\b")
_BEFORE_ENDPOINT = re.compile(
    r"\b(?:GET|POST|PUT|PATCH|DELETE|(?i:endpoint|base.url|requests? to|call|webhook|set))\b"
    r"[^.(`\n]{0,40}\Z"
)
_CODE = re.compile(r"`[^`\n]*+`")
_COMMAND = re.compile(
    r"(?:\b(?:curl|wget)(?: ++--?[\w-]++(?: ++[A-Z]{3,6}\b)?){0,8}+ ++[\"']?|<code>[^<>]{0,200}? )"
    r"(?=https?://)"
)
_HIDDEN = "\x02"  # stands in for what has been read already


class Mention(NamedTuple):
    start: int
    end: int
    sources: tuple[SourceRef, ...]
    words: str = ""
    """Those of a link, which are part of the sentence."""
    is_marker: bool = False
    is_image: bool = False


def mentions(text: str, directory: Directory) -> list[Mention]:
    """Return the paragraph's citations in order."""
    found = list(_links(text, directory))
    text = _hidden(text, found)
    papers = list(_papers(text))
    found += papers
    text = _hidden(text, papers)
    found += _excused_in_quotes(list(_markers(text, directory)), text)
    return sorted(found, key=lambda mention: mention.start)


def _hidden(text: str, found: Sequence[Mention]) -> str:
    if not found:
        return text
    characters = list(text)
    for mention in found:
        characters[mention.start : mention.end] = _HIDDEN * (mention.end - mention.start)
    return "".join(characters)


def _excused_in_quotes(markers: list[Mention], text: str) -> list[Mention]:
    """A marker inside a quotation may be the quoted page's own footnote, and not invented."""
    if not any(_is_invented(ref) for marker in markers for ref in marker.sources):
        return markers
    quoted = {place for start, end in quoted_spans(text) for place in range(start, end)}
    excused = []
    for marker in markers:
        if marker.start in quoted:
            marker = marker._replace(sources=tuple(map(_excused, marker.sources)))
        excused.append(marker)
    return excused


def _is_invented(ref: SourceRef) -> bool:
    return isinstance(ref, Unresolved) and ref.is_invented


def _excused(ref: SourceRef) -> SourceRef:
    return Unresolved(ref.label, is_a_work=False) if _is_invented(ref) else ref


def _links(text: str, directory: Directory) -> Iterator[Mention]:
    done = 0
    targets = list(iter_targets(text))
    code = _sample_code(text) if targets else set()
    for start, end, url in targets:
        if start in code:
            continue
        start, end, words = _with_markup(text, start, end, done, directory)
        if start < done:
            continue
        done = end
        if text[start : start + 4].lower().startswith(("!", "<img")):
            yield Mention(start, end, (WebPage(url),), is_image=True)
            continue
        sources = directory.at(url, description(words) if is_a_reference(words) else "")
        yield Mention(start, end, sources, _own_words(words))


def _with_markup(
    text: str, start: int, end: int, earliest: int, directory: Directory
) -> tuple[int, int, str]:
    """Return the start, end and words of the link whose URL stands here."""
    if text[max(start - 3, 0) : start].rstrip(" <").endswith(("(", '"', "'")):
        opening = _LINK_START.search(text, max(earliest, start - 500), start)
        if opening and (closing := _LINK_END.match(text, end)):
            return opening.start(), closing.end(), opening[1] or ""
    before = text[start - 1 : start]
    if before == "<" and (slack := _SLACK_END.match(text, end)):
        return start - 1, slack.end(), slack[1]
    if before == "`" and text.startswith("`", end):
        return start - 1, end + 1, ""
    if before == "[" and (label := _undefined_label(text, end, directory)):
        return start - 1, label.end(), ""
    return start, end, ""


def _undefined_label(text: str, end: int, directory: Directory) -> re.Match[str] | None:
    """`[URL][1]` is one link. Where nothing defines its label, it cites the URL in its words."""
    label = _LABEL_AFTER.match(text, end)
    if label is None or directory.has(label[1]) or directory.named(label[1]):
        return None
    return label


def _own_words(words: str) -> str:
    return "" if _NO_WORDS.fullmatch(words) or find_urls(words) else words


def _sample_code(text: str) -> set[int]:
    """Return the places that are inside code, but for a URL that merely stands in backticks."""
    places = {command.end() for command in _COMMAND.finditer(text)}
    for code in _CODE.finditer(text):
        is_a_url = re.fullmatch(r"`\s*(?:https?://|www\.)\S+\s*`", code[0])
        is_endpoint = _BEFORE_ENDPOINT.search(text, max(code.start() - 60, 0), code.start())
        if not is_a_url or is_endpoint or _PLACEHOLDER.search(code[0]):
            places.update(range(*code.span()))
    return places


def _papers(text: str) -> Iterator[Mention]:
    text = _CODE.sub(lambda code: _HIDDEN * len(code[0]) if " " in code[0] else code[0], text)
    for (start, end), same in groupby(iter_papers(text), lambda paper: paper[:2]):
        pages = tuple(WebPage(url) for _, _, url in same)
        link = _LINK_START.search(text, max(start - 500, 0), start)
        if link and link[1] is not None and _HIDDEN not in link[0] and text[end : end + 1] == ")":
            yield Mention(link.start(), end + 1, pages, _own_words(link[1]))
        else:
            yield Mention(start, end, pages)


def _markers(text: str, directory: Directory) -> Iterator[Mention]:
    for marker in MARKER.finditer(text):
        if _HIDDEN in marker[0]:
            continue
        if marker["target"]:
            sources = directory.linked(marker["target"])
            mention = Mention(*marker.span(), sources, _own_words(marker["words"]))
        else:
            mention = Mention(*marker.span(), tuple(selected_by(marker, directory)), is_marker=True)
        if not mention.sources:
            continue
        if all(map(_may_be_copied, mention.sources)) and directory.in_chunks.has_marker(marker):
            mention = mention._replace(sources=())
        yield mention


def _may_be_copied(ref: SourceRef) -> bool:
    return isinstance(ref, Unresolved) and not ref.is_invented

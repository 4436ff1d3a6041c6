"""The places where a paragraph cites something: links, URLs, papers, markers, authors and years."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from judgefetch._citations.claims.directory import Directory
from judgefetch._citations.claims.reference_list import label_key
from judgefetch._citations.input.locators import description, iter_papers, iter_targets
from judgefetch._citations.model import SourceRef, Unresolved, WebPage
from judgefetch_allowlist.rules.citations import find_urls

_MAX_RANGE = 20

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
    | \[(?P<words>[^\[\]\n]{{0,200}}+)\]\(<?(?P<target>[^\#()<>\n][^()<>\n]{{0,300}}+)>?\)
    | (?:<sup>)?\\?[\[【［]\^?(?P<bracketed>[^\[\]【】［］\n]{{1,200}}?)\\?[\]】］]
      (?:\(\#[^\s()]{{0,60}}\)|(?!\())(?:</sup>)?
    # These may be something else, so they count only if there is such a source.
    | (?P<doubtful>
        \((?i:{_WORD})[ .:#=]{{1,3}}\d[^()\n]{{0,60}}\)
        | (?<=[.,;:!?"”’»。」])(?:<sup>[\d, –-]{{1,40}}</sup>|[⁰¹²³⁴-⁹]{{1,3}}+))
    | [(（](?P<aside>[^()（）\[\]【】`\n]{{1,300}}+)[)）]""",
    re.VERBOSE,
)
_RAISED_DIGITS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")
_NUMBER = re.compile(
    rf"[ ^]*+(?:(?:see|also|cf|e\.g\.,?|{_WORD}|ids?|s(?=\d))[ .:：=_-]*+)*+#?"
    r"(0|[1-9]\d{0,2})(?!\d)(?: *[-–—] *(\d{1,3}))?[ ^]*+(?P<more>[,，、](?: and )?|and |&)?"
)
_PLACE_IN_SOURCE = re.compile(
    r"[ :(]*+(?:†|[§¶第]|(?:pp?|pg|pages?|paras?|paragraphs?|sect?|sections?|ch|chap|chapters?"
    r"|figs?|figure|tab|table|eq|thm|theorem|art|article|lines?|slides?|app|appendix|vol|at|s)"
    r"(?:\.? ?\d|(?:\. ?| )(?:[ivxl]++|[a-z]\d*+)\b))"
)
_REMARK = re.compile(r"(?:(?<=,)|:| ?[-–—]) *+[^\W\d]{3}")  # [1, abstract], [2: Reuters]
_BEFORE_NAME = re.compile(rf"(?:see|{_WORD}|ids?|file|from)[:：=] ?|(?:see|{_WORD}) ")
# Numbers in brackets after these are values, as in "the range [5, 9]".
_BEFORE_VALUES = re.compile(
    r"(?:\b(?:range|interval|list|array|vector|index|shape|is|are|returns?|between|CI|IQR):?|=) ?\Z"
)
_BEFORE_PAIR = re.compile(r"\b(?:in|of|on|to|from|over|within) \Z")
_VARIABLE = re.compile(r"(?:(?<![\w'’])[a-z]{1,3}|[a-z][_.][a-z]\w*+)\Z", re.ASCII)
_ZERO = re.compile(
    rf"`[^`\n]*+`|[\[【]\^?(?P<word>(?:{_WORD}|id|s)[ .:=_#-]{{0,3}})?0"
    r"(?:\^?[\]】]|(?(word)[,†]|†))"
    rf"|\((?P<aside>{_WORD})[ .:=#]{{1,3}}0\)",
    re.IGNORECASE,
)

_SURNAME = r"(?:(?:van|von|de|der|den|di|da|le|la) ){0,2}[^\W\d_a-z][\w'’-]{1,40}+"
_AUTHORS = (
    rf"(?P<first>{_SURNAME}(?: {_SURNAME}){{0,4}}+)(?:, {_SURNAME}){{0,5}}"
    rf"(?:,? (?:and|&) {_SURNAME}|,? [*_]?et al\.?[*_]?\.?(?:['’]s)?| and colleagues|等)?"
)
_YEAR = r"(?P<year>(?:1[6-9]|20)\d\d[a-z]?)(?:[,:] ?(?:pp?\.? ?|ch\. ?)?\d[\d–-]{0,9})?"
_AUTHOR_AND_YEAR = re.compile(rf" ?(?:(?:[Ss]ee|also|cf\.|e\.g\.,?) )*+{_AUTHORS}[,， ] ?{_YEAR}")
_ONLY_YEAR = re.compile(_YEAR)
_AUTHORS_BEFORE = re.compile(rf"(?<![\w-]){_AUTHORS} ?\Z")
_REFERENCE = re.compile(
    rf"{_AUTHORS}(?:,? [A-Z]\.?){{0,3}}(?:.{{0,300}}[.,”\"] \(?|,? \(?){_YEAR}\b"
)
_NAMES_AUTHORS = re.compile(r"et al|, [A-Z]\.|^\S+(?: (?:and|&) \S+)?(?:, | \()\d{4}")

# A URL in backticks is a citation, unless one of these makes it an example.
_PLACEHOLDER = re.compile(r"[{<$]|YOUR[_-]|your[_-]|/:\w|//(?:localhost|127\.0\.0\.1)\b")
_BEFORE_ENDPOINT = re.compile(
    r"\b(?:GET|POST|PUT|PATCH|DELETE|(?i:endpoint|base.url|requests? to|call|webhook|set))\b"
    r"[^.(`\n]{0,40}\Z"
)
_CODE = re.compile(r"`[^`\n]*+`")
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
    found += _markers(_hidden(text, papers), directory)
    return sorted(found, key=lambda mention: mention.start)


def counts_from_zero(text: str) -> bool:
    """Return whether the text has a marker with the number 0."""
    zeros = (zero for zero in _ZERO.finditer(text) if not zero[0].startswith("`"))
    return any(zero["word"] or zero["aside"] or not _may_be_a_value(zero) for zero in zeros)


def _hidden(text: str, found: Iterable[Mention]) -> str:
    characters = list(text)
    for mention in found:
        characters[mention.start : mention.end] = _HIDDEN * (mention.end - mention.start)
    return "".join(characters)


def _links(text: str, directory: Directory) -> Iterator[Mention]:
    done = 0
    code = _sample_code(text)
    for start, end, url in iter_targets(text):
        if start in code:
            continue
        linked = text[max(start - 3, 0) : start].rstrip(" <").endswith(("(", '"', "'"))
        opening = _LINK_START.search(text, max(done, start - 500), start) if linked else None
        closing = _LINK_END.match(text, end) if opening else None
        words = ""
        if opening and closing:
            start, end, words = opening.start(), closing.end(), opening[1] or ""
        elif text[start - 1 : start] == "<" and (slack := _SLACK_END.match(text, end)):
            start, end, words = start - 1, slack.end(), slack[1]
        elif text[start - 1 : start] == text[end : end + 1] == "`":
            start, end = start - 1, end + 1
        if start < done:
            continue
        done = end
        if text[start] == "!":
            yield Mention(start, end, (WebPage(url),), is_image=True)
            continue
        is_reference = _NAMES_AUTHORS.search(words) and _REFERENCE.match(words)
        sources = directory.at(url, description(words) if is_reference else "")
        yield Mention(start, end, sources, _own_words(words))


def _own_words(words: str) -> str:
    return "" if _NO_WORDS.fullmatch(words) or find_urls(words) else words


def _sample_code(text: str) -> set[int]:
    """Return the places that are inside code, but for a URL that merely stands in backticks."""
    places: set[int] = set()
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
    for marker in _MARKER.finditer(text):
        if _HIDDEN in marker[0]:
            continue
        if marker["target"]:
            if sources := directory.linked(marker["target"]):
                yield Mention(*marker.span(), sources, _own_words(marker["words"]))
        elif sources := tuple(_selected(marker, directory)):
            yield Mention(*marker.span(), sources, is_marker=True)


def _selected(marker: re.Match[str], directory: Directory) -> Iterable[SourceRef]:
    if marker["opaque"]:
        names = re.findall(rf"{_TURN}|oaicite:\d+|\d++:\d+", marker[0])[:_MAX_RANGE]
        return [Unresolved(f"[{name}]") for name in names or ["cite"]]
    if marker["doubtful"]:
        name = re.sub(r"</?sup>|[()]", "", marker[0]).translate(_RAISED_DIGITS)
        numbers = _numbers(label_key(name), directory)
        if not any(map(directory.has, numbers)):
            return ()
        return [ref for number in numbers for ref in directory.numbered(number, is_sure=False)]
    if marker["aside"]:
        return _works(marker, marker["aside"], directory) or _named_in_aside(marker, directory)
    name = label_key(marker["bracketed"] or "")
    found = _named(name, directory) or _works(marker, marker["bracketed"] or "", directory)
    if found:
        return found
    numbers = _numbers(name, directory)
    is_sure = bool(re.match(r"[^\d\s]", marker["bracketed"] or "")) or not _may_be_a_value(marker)
    return [ref for number in numbers for ref in directory.numbered(number, is_sure=is_sure)]


def _may_be_a_value(marker: re.Match[str]) -> bool:
    """Return whether numbers in brackets may be an index or an interval, and no marker."""
    text = marker.string
    before = text[max(marker.start() - 40, 0) : marker.start()]
    after = text[marker.end() : marker.end() + 2]
    is_glued = before[-1:].isascii() and before[-1:].isalnum()
    if is_glued and (_VARIABLE.search(before) or re.match(r" [a-z=+*/-]", after)):
        return True
    if "," in marker[0] and _BEFORE_PAIR.search(before):
        return True
    return bool(_BEFORE_VALUES.search(before) or re.search(r"\d{3}", marker[0]))


def _named(marker: str, directory: Directory) -> list[SourceRef]:
    """Return the sources of `leave.md`, `source: leave.md, p. 4` or `doc-a; doc-b`."""
    if not marker or (marker.isdecimal() and len(marker) <= 3):
        return []
    if whole := directory.named(marker):
        return list(whole)
    found: list[SourceRef] = []
    for part in map(str.strip, re.split("[,;，；]", marker)):
        word = _BEFORE_NAME.match(part)
        name = part[word.end() :] if word else part
        sources = directory.named(part) or directory.named(name) or directory.lacking(name)
        if not sources and not (found and _PLACE_IN_SOURCE.match(part)):
            return []
        found += sources
    return found


def _named_in_aside(marker: re.Match[str], directory: Directory) -> list[SourceRef]:
    """A word in round brackets is seldom a citation, so it must be a file or be called a source."""
    name = label_key(marker["aside"])
    if not _BEFORE_NAME.match(name) and not re.search(r"\w\.[a-z]{2,4}\b", name):
        return []
    return [ref for ref in _named(name, directory) if not isinstance(ref, Unresolved)]


def _works(marker: re.Match[str], inside: str, directory: Directory) -> list[SourceRef]:
    """Return the entries that `(Hale, 2031; Lee et al., 2020)` or `Hale (2031)` cites."""
    if year := _ONLY_YEAR.fullmatch(inside):
        authors = _AUTHORS_BEFORE.search(marker.string, max(marker.start() - 80, 0), marker.start())
        # The first words may only open the sentence, as in "Recently Hale (2031)".
        words = re.findall(r"[\w'’-]+", authors[0]) if authors else []
        works = (directory.by(word, year["year"]) for word in words if word[0].isupper())
        return list(next(filter(None, works), ()))
    found: list[SourceRef] = []
    for part in re.split("[;；]", inside):
        if cited := _AUTHOR_AND_YEAR.match(part):
            years = re.findall(r"\b(?:1[6-9]|20)\d\d[a-z]?\b", part)
            found += [ref for each in years for ref in directory.by(cited["first"], each)]
    return found


def _numbers(marker: str, directory: Directory) -> list[str]:
    """Return those of `1`, `1, 3`, `2-4`, `cite: 2` or `1, p. 4; 2`. All else is no marker."""
    numbers: list[int] = []
    for part in re.split("[;；]", marker):
        at = 0
        more = True
        while more and (match := _NUMBER.match(part, at)):
            numbers += range(int(match[1]), int(match[2] or match[1]) + 1)
            at = match.end()
            more = bool(match["more"])
        if not at or not 0 < len(numbers) <= _MAX_RANGE:
            return []
        is_remark = directory.has(str(numbers[-1])) and _REMARK.match(part, at)
        if part[at:] and not is_remark and not _PLACE_IN_SOURCE.match(part, at):
            return []
    if 0 in numbers and not directory.counts_from_zero:
        return []
    return list(map(str, numbers))

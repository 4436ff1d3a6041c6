"""An answer's prose as sentences, each with what it cites and where it stands."""

import re
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from operator import attrgetter

from judgefetch._citations.claims.directory import Directory
from judgefetch._citations.claims.markdown import LineKind
from judgefetch._citations.claims.mentions import Mention, mentions
from judgefetch._citations.claims.paragraphs import Paragraph
from judgefetch._citations.claims.quotations import quotations, quoted_spans
from judgefetch._citations.claims.wording import is_label, is_pointer
from judgefetch._citations.model import CitedRange, Quotation, SourceRef, Unresolved
from judgefetch._text.sentences import ABBREVIATIONS

_CITED = "\x01"  # stands in for a citation while sentences are found
_CLOSING = r"""["'”’»」』)）*_]{0,6}+"""
_CITATION = rf"(?:[ (（]{{0,3}}{_CITED}++[,;)）]{{0,2}})"
_AFTERMATH = rf"{_CLOSING}{_CITATION}{{0,40}}"
# Bold words that are no sentence. On a line of their own they head what follows.
_LABEL = r"\*\*[^*\n]{1,150}+(?<![.!?。！？])\*\*[:：]?"
# What Markdown does not take for an item's number: "**1. Costs**", or "1[2]. Costs fell".
_ITEM_NUMBER = re.compile(rf"(?:\*\*[\d.]{{0,6}}\d|\d{{1,2}}{_CITED}++)\.(?= )")
_SENTENCE_END = re.compile(
    rf"""
    # A full stop beside a citation ends no abbreviation.
    (?:(?<={_CITED})|(?<={_CITED}\)))[.!?]{_AFTERMATH}(?=\s|\Z)
    | [.!?]{_CLOSING}{_CITATION}{{1,40}}+(?<![,;])\.?(?=\s++[^a-z]|\Z)
    # Elsewhere one before a number may: "Jan. 5". To split there would cut the claim short.
    | (?=[.!?]){"".join(rf"(?<!\b{word})" for word in ("[A-Za-z]", *ABBREVIATIONS))}
      [.!?]{_AFTERMATH}\.?(?=\s++[^a-z\d]|\Z)
    | [。！？।؟۔]{_AFTERMATH} | {_CITED}\)?[ ]*+\n(?![a-z])
    | (?m:^){_LABEL}(?=\n(?![a-z({_CITED}]|Sources?:))""",
    re.VERBOSE,
)
_WORDS = re.compile(r"[^\W_](?:.*[^\W_])?", re.DOTALL)
# Gemini and ChatGPT mark where cited text begins and ends.
_LEFT_OVER = re.compile(
    r"\((?:[ ,;:]|[Ss]ee|also|[Ss]ources?|via){0,20}\)|"
    r"（[ ，]{0,20}）|<>|\[[ ,;]{0,20}\]|``|</a>|\[cite_start\]|[\ue203-\ue206]"
)
_STOPS = tuple(".!?。！？")


@dataclass(eq=False)
class Sentence:
    text: str
    """Without its citations."""
    sources: tuple[SourceRef, ...]
    """Those that it cites itself."""
    paragraph: Paragraph
    outside_links: str
    """Its text without the words of its links."""
    assertion: str
    """Its text without the links that only name a source, after its end or in brackets."""
    starts_line: bool
    ends_in_colon: bool
    """The colon follows its citations, as in "From URL:" and unlike "Source: URL"."""
    start: int
    end: int
    images: tuple[SourceRef, ...] = ()

    @cached_property
    def quotes(self) -> tuple[Quotation, ...]:
        return tuple(quotations(self.text))

    @cached_property
    def has_quote(self) -> bool:
        return any(quotation.binding for quotation in self.quotes)

    @cached_property
    def is_pointer(self) -> bool:
        """Whether it says nothing but where to look."""
        return is_pointer(self.outside_links)

    @property
    def leads_in(self) -> bool:
        return self.outside_links.rstrip("*_ ").endswith((":", "："))

    @property
    def is_whole(self) -> bool:
        """Whether it ends as a sentence does."""
        return self.text.rstrip("*_").endswith(_STOPS)

    @property
    def is_bold_line(self) -> bool:
        return self.starts_line and bool(re.fullmatch(_LABEL, self.text))


def sentences_of(
    paragraphs: Iterable[Paragraph], directory: Directory, ranges: Iterable[CitedRange]
) -> Iterator[Sentence]:
    waiting = deque(sorted(ranges, key=attrgetter("start", "end")))
    near: list[CitedRange] = []
    for paragraph in paragraphs:
        offsets = paragraph.offsets
        while waiting and waiting[0].start < offsets[-1]:
            near.append(waiting.popleft())
        near = [each for each in near if each.end > offsets[0]]
        own = [_within(paragraph, each) for each in near]
        yield from _sentences(paragraph, directory, sorted(own, key=attrgetter("start", "end")))


def _within(paragraph: Paragraph, cited: CitedRange) -> CitedRange:
    """Count a range from the paragraph's start, less the stop and space that it may begin with."""
    start = bisect_left(paragraph.offsets, cited.start)
    end = bisect_left(paragraph.offsets, cited.end)
    if words := _WORDS.search(paragraph.text, start, end):
        start, end = words.span()
    return CitedRange(start, end, cited.sources)


def _sentences(
    paragraph: Paragraph, directory: Directory, ranges: list[CitedRange]
) -> Iterator[Sentence]:
    found = _resolved(mentions(paragraph.text, directory), ranges)
    ends = [len(paragraph.text)]
    if paragraph.kind not in (LineKind.TABLE_HEAD, LineKind.TABLE_ROW):
        ends = _sentence_ends(paragraph.text, found, ranges)
    tied: list[list[SourceRef]] = [[] for _ in ends]
    for cited in ranges:
        for sources in tied[bisect_right(ends, cited.start) : bisect_left(ends, cited.end) + 1]:
            sources += cited.sources
    waiting = deque(found)
    start = 0
    for end, sources in zip(ends, tied, strict=True):
        own = []
        while waiting and waiting[0].start < end:
            own.append(waiting.popleft())
        end = max([start, end, *(mention.end for mention in own)])
        sentence = _sentence(paragraph, start, end, own, sources)
        if sentence.text or sentence.sources or sentence.images:
            yield sentence
        start = end


def _sentence(
    paragraph: Paragraph, start: int, end: int, own: Sequence[Mention], tied: list[SourceRef]
) -> Sentence:
    whole = paragraph.text
    starts = [start, *(mention.end for mention in own)]
    ends = [*(mention.start for mention in own), end]
    between = [whole[a:b] for a, b in zip(starts, ends, strict=True)]
    if not start and own and between[0].isdecimal() and re.match(r"\. .", between[1]):
        between[:2] = "", between[1][1:]  # an item's number, with a marker in it
    words = [*(mention.words for mention in own), ""]
    own_words = [
        "" if _names_source(*pair) else pair[1] for pair in zip(between, words, strict=True)
    ]
    cited = [ref for mention in own if not mention.is_image for ref in mention.sources]
    written = whole[start:end].lstrip()
    begins = end - len(written)
    text = _tidy("".join(map(str.__add__, between, words)))
    outside_links = text
    assertion = text
    if any(words):
        outside_links = _tidy("".join(between))
        assertion = _tidy("".join(map(str.__add__, between, own_words)))
    return Sentence(
        text=text,
        sources=tuple(dict.fromkeys([*cited, *tied])),
        paragraph=paragraph,
        outside_links=outside_links,
        assertion=assertion,
        starts_line=not begins or whole[begins - 1] == "\n",
        ends_in_colon=between[-1].rstrip("* ").endswith((":", "：")),
        start=paragraph.offsets[begins],
        end=paragraph.offsets[begins + len(written.rstrip())],
        images=tuple(ref for mention in own if mention.is_image for ref in mention.sources),
    )


def _names_source(before: str, words: str) -> bool:
    is_set_apart = before.rstrip().endswith(("(", "（", *_STOPS))
    return bool(words) and is_set_apart and is_label(words)


def _resolved(found: list[Mention], ranges: list[CitedRange]) -> list[Mention]:
    """A range outranks a marker that it only covers, and one in it that leads nowhere."""
    starts = [mention.start for mention in found]
    ends = [mention.end for mention in found]
    for cited in ranges:
        for at in range(bisect_right(ends, cited.start), bisect_left(starts, cited.end)):
            mention = found[at]
            only_covers = mention.start <= cited.start and cited.end <= mention.end
            leads_nowhere = all(isinstance(ref, Unresolved) for ref in mention.sources)
            if mention.is_marker and (only_covers or leads_nowhere):
                found[at] = mention._replace(sources=())
    return found


def _sentence_ends(text: str, cited: list[Mention], ranges: list[CitedRange]) -> list[int]:
    # So that [a-z] covers any script.
    masked = list(text)
    if not text.isascii():
        masked = ["x" if c > "z" and c.islower() else c for c in text]
    for mention in cited:
        masked[mention.start : mention.end] = _CITED * (mention.end - mention.start)
    if number := _ITEM_NUMBER.match("".join(masked)):
        masked[number.end() - 1] = "x"
    # A quotation stays whole. Only its last full stop may end the sentence.
    quoted = quoted_spans("".join(masked))
    for start, end in quoted:
        masked[start + 1 : end - 2] = "x" * (end - start - 3)
    ends = [*(match.end() for match in _SENTENCE_END.finditer("".join(masked))), len(text)]
    return sorted({*ends, *_ends_between_sources(ranges, quoted, ends)})


def _ends_between_sources(
    ranges: list[CitedRange], quoted: list[tuple[int, int]], ends: list[int]
) -> Iterator[int]:
    """Yield where a sentence passes to another source, which must not vouch for a quotation."""
    opens = [start for start, _ in quoted]
    closes = [end for _, end in quoted]

    def ends_of_quotes(cited: CitedRange) -> list[int]:
        return closes[bisect_right(closes, cited.start) : bisect_left(opens, cited.end)]

    for one, other in pairwise(ranges):
        in_one_sentence = bisect_left(ends, one.end) == bisect_right(ends, other.start)
        if not in_one_sentence or one.sources == other.sources:
            continue
        quote_ends = ends_of_quotes(one)
        end = max([one.end, *quote_ends])
        if end <= other.start and (quote_ends or ends_of_quotes(other)):
            yield end


def _tidy(text: str) -> str:
    """Close the holes that citations leave."""
    text = _LEFT_OVER.sub("", " ".join(text.split()))
    return re.sub(r" (?=[,;]|\.(?![.\d]| \.)| |。|”(?![a-zA-Z]))", "", text).strip()

"""An answer's prose as sentences, each with what it cites and where it stands."""

import re
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, pairwise

from judgefetch._citations.claims.markdown import Line
from judgefetch._citations.claims.mentions import Mention, is_dangling, mentions
from judgefetch._citations.claims.paragraphs import Paragraph, paragraphs
from judgefetch._citations.claims.quotations import quotations, quoted_spans
from judgefetch._citations.input.annotations import Span

_CITED = "\x01"  # stands in for a citation while sentences are found
_ABBREVIATIONS = (
    *("[A-Za-z]", "Mr", "Mrs", "Ms", "Dr", "Prof", "St", "Mt", "Jr", "Sr", "Gen", "Gov", "Sen"),
    *("Rep", "No", "vs", "cf", "al", "Fig", "Inc", "Ltd", "Co", "Corp", "approx"),
)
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
    | (?=[.!?]){"".join(rf"(?<!\b{word})" for word in _ABBREVIATIONS)}
      [.!?]{_AFTERMATH}\.?(?=\s++[^a-z\d]|\Z)
    | [。！？।؟۔]{_AFTERMATH} | {_CITED}\)?[ ]*+\n(?![a-z])
    | (?m:^){_LABEL}(?=\n(?![a-z({_CITED}]|Sources?:))""",
    re.VERBOSE,
)
POINTER = re.compile(
    r"(?:[\W_⁰¹²³⁴-⁹]|\b(?:see|also|and|sources?|refs?|references?|citations?|read|more|here|at|via"
    r"|from|for|details|available|link|url|cf|quelle)\b|来源|出处|参见|详见|见)*+"
    r"|\s*+(?:—|--).{0,80}",
    re.IGNORECASE,
)
_WORDS = re.compile(r"[^\W_](?:.*[^\W_])?", re.DOTALL)
# Gemini and ChatGPT mark where cited text begins and ends.
_LEFT_OVER = re.compile(
    r"\([ ,;]{0,20}\)|（[ ，]{0,20}）|<>|\[\]|</a>|\[cite_start\]|[\ue203-\ue206]"
)


@dataclass(eq=False)
class Sentence:
    text: str
    urls: list[str]
    paragraph: int
    is_pointer: bool
    """It says nothing but where to look."""
    leads_in: bool
    """It ends in a colon."""
    is_prose: bool
    is_heading: bool
    start: int
    end: int

    @property
    def quotes(self) -> bool:
        return any(quotation.binding for quotation in quotations(self.text))


def sentences_of(
    prose: Iterable[Line], labelled: Mapping[str, list[str]], spans: Iterable[Span]
) -> Iterator[Sentence]:
    waiting = deque(sorted(spans))
    near: list[Span] = []
    for number, paragraph in enumerate(paragraphs(prose)):
        offsets = paragraph.offsets
        while waiting and waiting[0].start < offsets[-1]:
            near.append(waiting.popleft())
        near = [span for span in near if span.end > offsets[0]]
        own = [
            Span(bisect_left(offsets, start), bisect_left(offsets, end), urls)
            for start, end, urls in near
        ]
        yield from _sentences(paragraph, number, labelled, own)


def _sentences(
    paragraph: Paragraph, number: int, labelled: Mapping[str, list[str]], spans: list[Span]
) -> Iterator[Sentence]:
    """`spans` are counted from the start of the paragraph."""
    whole = paragraph.text
    spans = sorted(_without_edges(whole, span) for span in spans)
    found = _resolved(list(mentions(whole, labelled)), spans)
    ends = _sentence_ends(whole, found, spans)
    tied: list[list[str]] = [[] for _ in ends]
    for span in spans:
        for each in tied[bisect_right(ends, span.start) : bisect_left(ends, span.end) + 1]:
            each += span.urls
    cited, start = deque(found), 0
    for end, tied_urls in zip(ends, tied, strict=True):
        own, labels, urls = [], [], []
        begins = start
        while cited and cited[0].start < end:
            mention = cited.popleft()
            own.append(whole[start : mention.start])
            labels.append(mention.label)
            urls += mention.urls
            start = mention.end
        own.append(whole[start:end])
        if not begins and own[0].isdecimal() and re.match(r"\. .", own[1] if labels else ""):
            own[:2] = "", own[1][1:]  # an item's number, with a marker in it
        text = _tidy("".join(chain(*zip(own, [*labels, ""], strict=True))))
        if text or urls or tied_urls:
            leads_in = own[-1].rstrip("* ").endswith((":", "："))
            is_pointer = bool(POINTER.fullmatch("".join(own)))
            place = _place(paragraph, begins, max(start, end))
            urls += tied_urls
            is_heading = paragraph.is_heading or (not urls and _is_label(paragraph, begins, end))
            is_prose = paragraph.is_prose and not is_heading
            yield Sentence(text, urls, number, is_pointer, leads_in, is_prose, is_heading, *place)
        start = max(start, end)


def _is_label(paragraph: Paragraph, start: int, end: int) -> bool:
    """A bold item with nothing under it is a statement, unless it ends in a colon."""
    text = paragraph.text[start:end].strip()
    starts_line = not start or "\n" in paragraph.text[start - 1 : start + 1]
    heads = not paragraph.is_lone_item or text.rstrip("*").endswith((":", "："))
    return starts_line and heads and bool(re.fullmatch(_LABEL, text))


def _place(paragraph: Paragraph, start: int, end: int) -> tuple[int, int]:
    """Where this part of the paragraph, less the space around it, stands in the answer."""
    part = paragraph.text[start:end].lstrip()
    start = end - len(part)
    return paragraph.offsets[start], paragraph.offsets[start + len(part.rstrip())]


def _without_edges(text: str, span: Span) -> Span:
    """A span may take in the stop and the space that end the sentence before it."""
    words = _WORDS.search(text, span.start, span.end)
    return Span(*words.span(), span.urls) if words else span


def _resolved(cited: list[Mention], spans: list[Span]) -> list[Mention]:
    """A span outranks a marker that it only covers, and one in it that leads nowhere."""
    starts, ends = [each.start for each in cited], [each.end for each in cited]
    for span in spans:
        for at in range(bisect_right(ends, span.start), bisect_left(starts, span.end)):
            mention = cited[at]
            only_covers = mention.start <= span.start and span.end <= mention.end
            if mention.is_marker and (only_covers or all(map(is_dangling, mention.urls))):
                cited[at] = mention._replace(urls=[])
    return cited


def _sentence_ends(text: str, cited: list[Mention], spans: list[Span]) -> list[int]:
    # So that [a-z] covers any script.
    masked = ["x" if c > "z" and c.islower() else c for c in text]
    for start, end, *_ in cited:
        masked[start:end] = _CITED * (end - start)
    if number := _ITEM_NUMBER.match("".join(masked)):
        masked[number.end() - 1] = "x"
    # A quotation stays whole. Only its last full stop may end the sentence.
    quoted = quoted_spans("".join(masked))
    for start, end in quoted:
        masked[start + 1 : end - 2] = "x" * (end - start - 3)
    ends = [*(match.end() for match in _SENTENCE_END.finditer("".join(masked))), len(text)]
    return sorted({*ends, *_ends_between_sources(spans, quoted, ends)})


def _ends_between_sources(
    spans: list[Span], quoted: list[tuple[int, int]], ends: list[int]
) -> Iterator[int]:
    """Where one sentence passes to another source, whose page must not vouch for a quotation."""
    opens, closes = [start for start, _ in quoted], [end for _, end in quoted]
    for one, other in pairwise(spans):
        ours, theirs = (
            range(bisect_right(closes, span.start), bisect_left(opens, span.end))
            for span in (one, other)
        )
        end = max(one.end, closes[ours[-1]] if ours else 0)
        one_sentence = bisect_left(ends, one.end) == bisect_right(ends, other.start)
        if (ours or theirs) and one.urls != other.urls and one_sentence and end <= other.start:
            yield end


def _tidy(text: str) -> str:
    """Close the holes that citations leave."""
    text = _LEFT_OVER.sub("", " ".join(text.split()))
    return re.sub(r" (?=[,;]|\.(?![.\d]| \.)| |。|”(?![a-zA-Z]))", "", text).strip()

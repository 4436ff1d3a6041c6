"""An answer as claims, each with what it cites.

A claim is a sentence that cites something. It takes in its neighbours only where they lean on it:
a quotation with no citation of its own, or the sentences of the section that ends in a
bare "Source: URL".
"""

from collections.abc import Iterable
from dataclasses import replace
from itertools import accumulate, chain, groupby
from operator import attrgetter
from typing import NamedTuple

from judgefetch._citations.claims.mentions import is_dangling
from judgefetch._citations.claims.quotations import quotations
from judgefetch._citations.claims.reference_list import split_sources
from judgefetch._citations.claims.sentences import POINTER, Sentence, sentences_of
from judgefetch._citations.input.annotations import Span
from judgefetch._citations.model import Answer, Attribution, Claim, SourceRef, Unresolved, WebPage
from judgefetch_allowlist.rules.citations import find_urls

_CONTEXT = 1_000  # characters


class _Group(NamedTuple):
    citing: Sentence
    sentences: list[Sentence]
    """The citing sentence, and those that lean on it."""


class _Reading:
    """An answer's sentences, and the sources that are listed in it or beside it."""

    def __init__(self, answer: Answer) -> None:
        prose, labelled, listed = split_sources(answer.text)
        self._labels = {**answer.listed, **labelled}
        spans = [Span(each.start, each.end, each.urls) for each in answer.ranges]
        self.sentences = list(sentences_of(prose, self._labels, spans))
        self.listed = _unique(chain(listed, *answer.listed.values()))
        self.only_lists = all(is_dangling(url) for each in self.sentences for url in each.urls)
        self._text = "".join(f" {each.text}" for each in self.sentences)
        places = accumulate((len(each.text) + 1 for each in self.sentences), initial=0)
        self._places = dict(zip(self.sentences, places, strict=False))

    def claim(self, group: _Group) -> Claim:
        citing, sentences = group
        said = [s.text for s in sentences if not (s.urls and s.is_pointer) or s.quotes]
        text = " ".join(said) or sentences[0].text
        text = "" if POINTER.fullmatch(text) else text
        at = self._places[citing]
        return Claim(
            text=text,
            sources=self.refs(url for sentence in sentences for url in sentence.urls),
            is_statement=bool(text) and any(map(_asserts, sentences)),
            quotes=tuple(quotations(text)),
            before=self._text[max(at - _CONTEXT, 0) : at].strip(),
            start=min(sentence.start for sentence in sentences),
            end=max(sentence.end for sentence in sentences),
        )

    def refs(self, urls: Iterable[str]) -> tuple[SourceRef, ...]:
        return tuple(map(self._ref, _unique(urls)))

    def _ref(self, url: str) -> SourceRef:
        if not is_dangling(url):
            return WebPage(url)
        label = url[1:-1]
        return Unresolved(
            url, bool(self.listed) and label.isdecimal() and label not in self._labels
        )


def claims_of(answer: Answer) -> list[Claim]:
    """Return all that the answer says or cites, in order. Every source is in at least one."""
    reading = _Reading(answer)
    groups = _groups(reading.sentences)
    grouped = {sentence for group in groups for sentence in group.sentences}
    claims = [reading.claim(group) for group in groups]
    is_listed = reading.only_lists and bool(reading.listed)
    for _, paragraph in groupby(reversed(reading.sentences), attrgetter("paragraph")):
        next_urls = reading.listed if is_listed else ()
        for sentence in paragraph:
            if sentence not in grouped and _asserts(sentence):
                claim = reading.claim(_Group(sentence, [sentence]))
                if next_urls and claim.text:
                    attribution = Attribution.LISTED if is_listed else Attribution.BORROWED
                    claim = replace(claim, sources=reading.refs(next_urls), attribution=attribution)
                claims.append(claim)
            elif sentence.urls and not is_listed:
                next_urls = _unique(sentence.urls)
    claims.sort(key=attrgetter("start"))
    cited = {ref.label for claim in claims for ref in claim.sources}
    tied = (url for each in answer.ranges for url in each.urls if not is_dangling(url))
    for url in _unique([*reading.listed, *find_urls(answer.text), *tied]):
        if url not in cited:
            claims.append(Claim("", (WebPage(url),), is_statement=False))
    return claims


def _asserts(sentence: Sentence) -> bool:
    """A link's words may be a whole sentence, and are otherwise only a title."""
    is_whole = sentence.text.endswith(tuple(".!?。！？")) or sentence.quotes
    return sentence.is_prose and (is_whole or not sentence.is_pointer)


def _unique(urls: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(urls))


def _groups(sentences: list[Sentence]) -> list[_Group]:
    groups: list[list[Sentence]] = []
    citing: list[Sentence] = []
    loose: list[Sentence] = []  # since the last citation
    for sentence in sentences:
        points_back = sentence.is_pointer and not sentence.leads_in
        if not sentence.urls:
            loose.append(sentence)
        elif points_back and groups and not loose and not sentence.quotes:
            groups[-1].append(sentence)
        else:
            near = [each for each in loose if each.paragraph == sentence.paragraph]
            earlier = loose[: len(loose) - len(near)]
            taken = _section(near) if points_back else _quoting(near, sentence.paragraph)
            following = _following(earlier, groups[-1]) if groups else []
            if points_back and not near:
                # A source on its own line has its section so far, unless sources come first.
                given = set(following if groups and groups[-1][-1].is_pointer else ())
                taken = [each for each in _section(earlier) if each not in given]
                moved = set(taken)
                following = [each for each in following if each not in moved]
            if groups:
                groups[-1] += following
            groups.append([*taken, sentence])
            citing.append(sentence)
            loose = []
    if groups:
        groups[-1] += _following(loose, groups[-1])
    return list(map(_Group, citing, groups))


def _section(loose: list[Sentence]) -> list[Sentence]:
    """What was said since the last heading. One such as "Read more" starts no new section."""
    starts = [at for at, each in enumerate(loose) if each.is_heading and not each.is_pointer]
    section = loose[max(starts, default=0) :]
    return [each for each in section if each.is_prose] or [each for each in section if each.quotes]


def _quoting(loose: list[Sentence], paragraph: int) -> list[Sentence]:
    return [sentence for sentence in loose if sentence.paragraph == paragraph and sentence.quotes]


def _following(loose: list[Sentence], group: list[Sentence]) -> list[Sentence]:
    """Quotations later in the claim's paragraph, and in the next ones if it leads in to them."""
    last = group[-1]
    taken = _quoting(loose, last.paragraph)
    if last.leads_in or all(each.is_pointer and not each.quotes for each in group):
        paragraphs = groupby(
            (s for s in loose if s.paragraph > last.paragraph), attrgetter("paragraph")
        )
        for expected, (number, paragraph) in enumerate(paragraphs, last.paragraph + 1):
            if number != expected or not (quoting := _quoting(list(paragraph), number)):
                break
            taken += quoting
    return taken

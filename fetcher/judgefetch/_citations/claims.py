"""An answer as claims, each with what it cites.

A claim is a sentence that cites something. It takes in its neighbours only where they lean on it:
a quotation with no citation of its own, or the sentences of the section that ends in a
bare "Source: URL".
"""

from collections.abc import Iterable
from itertools import accumulate, chain, groupby
from operator import attrgetter
from typing import NamedTuple

from judgefetch._citations.answers import Answer
from judgefetch._citations.mentions import is_dangling
from judgefetch._citations.reference_list import split_sources
from judgefetch._citations.sentences import POINTER, Sentence, sentences_of
from judgefetch_allowlist.rules.citations import find_urls

_CONTEXT = 1_000  # characters


class Claim(NamedTuple):
    text: str
    """Without its citations. Empty for a URL that is listed, and that no sentence cites."""
    urls: tuple[str, ...]
    before: str = ""
    """What leads up to it in the answer."""
    cut_short: bool = False
    """Some of its citations are past the cap, and not in `urls`."""
    start: int = 0
    end: int = 0
    """`answer.text[start:end]` runs from its first sentence to its last, citations included.

    Both are 0 for a URL that no sentence cites.
    """


class Statement(NamedTuple):
    claim: Claim
    """Its `urls` are empty if it has no citation of its own."""
    next_urls: tuple[str, ...] = ()
    """For one that has none: the next citation in its paragraph.

    In an answer that only lists its sources, these are all of them.
    """
    is_listed: bool = False
    """The answer only lists its sources."""


class _Group(NamedTuple):
    citing: Sentence
    sentences: list[Sentence]
    """The citing sentence, and those that lean on it."""


class _Reading:
    """An answer's sentences, and the sources that are listed in it or beside it."""

    def __init__(self, answer: Answer) -> None:
        prose, labelled, listed = split_sources(answer.text)
        self.sentences = list(sentences_of(prose, {**answer.listed, **labelled}, answer.spans))
        self.listed = _unique(chain(listed, *answer.listed.values()))
        self.only_lists = all(is_dangling(url) for each in self.sentences for url in each.urls)
        self._text = "".join(f" {each.text}" for each in self.sentences)
        places = accumulate((len(each.text) + 1 for each in self.sentences), initial=0)
        self._places = dict(zip(self.sentences, places, strict=False))

    def claim(self, group: _Group) -> Claim:
        citing, sentences = group
        said = [s.text for s in sentences if not (s.urls and s.is_pointer) or s.quotes]
        text = " ".join(said) or sentences[0].text
        at = self._places[citing]
        return Claim(
            "" if POINTER.fullmatch(text) else text,
            _unique(url for sentence in sentences for url in sentence.urls),
            self._text[max(at - _CONTEXT, 0) : at].strip(),
            start=min(sentence.start for sentence in sentences),
            end=max(sentence.end for sentence in sentences),
        )


def claims_of(answer: Answer) -> list[Claim]:
    """Every URL of the answer is in at least one of them."""
    return _claims(answer, _Reading(answer))


def split(answer: Answer) -> tuple[list[Claim], list[Statement]]:
    """`claims_of`, and all that the answer says, cited or not, in order.

    Headings and bare links say nothing. A cited statement has the text and URLs of one of the
    claims, and comes each time it is made.
    """
    reading = _Reading(answer)
    return _claims(answer, reading), _statements(reading)


def _claims(answer: Answer, reading: _Reading) -> list[Claim]:
    sentences, beside = reading.sentences, reading.listed
    claims = [reading.claim(group) for group in _groups(sentences)]
    if beside and reading.only_lists:
        # Nothing says which sentence rests on which source, so all rest on all.
        start, end = (sentences[0].start, sentences[-1].end) if sentences else (0, 0)
        claims.append(Claim(" ".join(s.text for s in sentences), beside, start=start, end=end))
    cited = {url for claim in claims for url in claim.urls}
    tied = (url for span in answer.spans for url in span.urls if not is_dangling(url))
    rest = [url for url in _unique([*beside, *find_urls(answer.text), *tied]) if url not in cited]
    distinct = {claim[:2]: claim for claim in claims}
    return [*distinct.values(), *(Claim("", (url,)) for url in rest)]


def _statements(reading: _Reading) -> list[Statement]:
    groups = _groups(reading.sentences)
    grouped = {sentence for group in groups for sentence in group.sentences}
    found = [Statement(reading.claim(g)) for g in groups if any(map(_asserts, g.sentences))]
    for _, paragraph in groupby(reversed(reading.sentences), attrgetter("paragraph")):
        next_urls = reading.listed if reading.only_lists else ()
        for sentence in paragraph:
            if sentence not in grouped and _asserts(sentence):
                claim = reading.claim(_Group(sentence, [sentence]))
                found.append(
                    Statement(claim, next_urls, reading.only_lists and bool(reading.listed))
                )
            elif sentence.urls and not (reading.only_lists and reading.listed):
                next_urls = _unique(sentence.urls)
    return sorted((each for each in found if each.claim.text), key=attrgetter("claim.start"))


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

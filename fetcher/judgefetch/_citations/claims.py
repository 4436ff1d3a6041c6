"""An answer as claims, each with what it cites.

A claim is a sentence that cites something. It takes in its neighbours only where they lean on it:
a quotation with no citation of its own, or the sentences before a bare "Source: URL".
"""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby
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


def claims_of(answer: Answer) -> list[Claim]:
    """Every URL of the answer is in at least one of them."""
    prose, labelled, listed = split_sources(answer.text)
    sentences = list(sentences_of(prose, {**answer.listed, **labelled}, answer.spans))
    claims = list(_claims(sentences))
    beside = _unique(chain(listed, *answer.listed.values()))
    if beside and all(is_dangling(url) for claim in claims for url in claim.urls):
        # Nothing says which sentence rests on which source, so all rest on all.
        claims.append(Claim(" ".join(sentence.text for sentence in sentences), beside))
    cited = {url for claim in claims for url in claim.urls}
    tied = (url for span in answer.spans for url in span.urls if not is_dangling(url))
    rest = [url for url in _unique([*beside, *find_urls(answer.text), *tied]) if url not in cited]
    distinct = {claim[:2]: claim for claim in claims}
    return [*distinct.values(), *(Claim("", (url,)) for url in rest)]


def _unique(urls: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(urls))


def _claims(sentences: list[Sentence]) -> Iterator[Claim]:
    groups: list[list[Sentence]] = []
    loose: list[Sentence] = []  # since the last citation
    leads: list[str] = []
    lead = ""
    for sentence in sentences:
        points_back = sentence.is_pointer and not sentence.leads_in
        if not sentence.urls:
            loose.append(sentence)
        elif points_back and groups and not loose and not sentence.quotes:
            groups[-1].append(sentence)
        else:
            near = [each for each in loose if each.paragraph == sentence.paragraph]
            earlier = loose[: len(loose) - len(near)]
            taken = near if points_back else _quoting(near, sentence.paragraph)
            following = _following(earlier, groups[-1]) if groups else []
            if points_back and not near:
                # A source on its own line has all before it, unless sources come first.
                following = following if groups and groups[-1][-1].is_pointer else []
                given = set(map(id, following))
                taken = [each for each in earlier if id(each) not in given]
            if groups:
                groups[-1] += following
            groups.append([*taken, sentence])
            leads.append(lead)
            loose = []
        lead = f"{lead} {sentence.text}"[-_CONTEXT:]
    if groups:
        groups[-1] += _following(loose, groups[-1])
    for group, before in zip(groups, leads, strict=True):
        said = [s.text for s in group if not (s.urls and s.is_pointer) or s.quotes]
        text = " ".join(said) or group[0].text
        urls = _unique(url for sentence in group for url in sentence.urls)
        yield Claim("" if POINTER.fullmatch(text) else text, urls, before.strip())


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

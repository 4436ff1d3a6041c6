"""An answer as claims, each with what it cites.

A claim is a sentence that cites something. It takes in its neighbours only where they lean on it:
a quotation with no citation of its own, or the sentences before a bare "Source: URL".
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, groupby
from operator import attrgetter
from typing import NamedTuple

from judgefetch._citations.answers import Answer
from judgefetch._citations.mentions import Mention, is_dangling, mentions
from judgefetch._citations.paragraphs import paragraphs
from judgefetch._citations.quotations import quotations, quoted_spans
from judgefetch._citations.reference_list import split_sources
from judgefetch_allowlist.rules.citations import find_urls

_CONTEXT = 1_000  # characters
_CITED = "\x01"  # stands in for a citation while sentences are found

_ABBREVIATIONS = (
    *("[A-Za-z]", "Mr", "Mrs", "Ms", "Dr", "Prof", "St", "Mt", "Jr", "Sr", "Gen", "Gov", "Sen"),
    *("Rep", "No", "vs", "cf", "al", "Fig", "Inc", "Ltd", "Co", "Corp", "approx"),
)
_CLOSING = r"""["'”’»」』)）*_]{0,6}+"""
_CITATION = rf"(?:[ (（]{{0,3}}{_CITED}++[,;)）]{{0,2}})"
_AFTERMATH = rf"{_CLOSING}{_CITATION}{{0,40}}"
_SENTENCE_END = re.compile(
    rf"""
    # A full stop beside a citation ends no abbreviation.
    (?:(?<={_CITED})|(?<={_CITED}\)))[.!?]{_AFTERMATH}(?=\s|\Z)
    | [.!?]{_CLOSING}{_CITATION}{{1,40}}+(?<![,;])\.?(?=\s++[^a-z]|\Z)
    # Elsewhere one before a number may: "Jan. 5". To split there would cut the claim short.
    | (?=[.!?]){"".join(rf"(?<!\b{word})" for word in _ABBREVIATIONS)}
      [.!?]{_AFTERMATH}\.?(?=\s++[^a-z\d]|\Z)
    | [。！？।؟۔]{_AFTERMATH} | {_CITED}\)?[ ]*+\n(?![a-z])""",
    re.VERBOSE,
)
_POINTER = re.compile(
    r"(?:[\W_⁰¹²³⁴-⁹]|\b(?:see|also|and|sources?|refs?|references?|citations?|read|more|here|at|via"
    r"|from|for|details|available|link|url|cf|quelle)\b|来源|出处|参见|详见|见)*+"
    r"|\s*+(?:—|--).{0,80}",
    re.IGNORECASE,
)


class Claim(NamedTuple):
    text: str
    """Without its citations. Empty for a URL that is listed, and that no sentence cites."""
    urls: tuple[str, ...]
    before: str = ""
    """What leads up to it in the answer."""
    cut_short: bool = False
    """Some of its citations are past the cap, and not in `urls`."""


@dataclass
class _Sentence:
    text: str
    urls: list[str]
    block: int
    is_pointer: bool
    """It says nothing but where to look."""
    leads_in: bool
    """It ends in a colon."""

    @property
    def quotes(self) -> bool:
        return any(quotation.binding for quotation in quotations(self.text))


def claims_of(answer: Answer) -> list[Claim]:
    """Every URL of the answer is in at least one of them."""
    prose, labelled, listed = split_sources(answer.text)
    labelled = {**answer.listed, **labelled}
    sentences = [
        sentence
        for number, block in enumerate(paragraphs(prose))
        for sentence in _sentences(block.text, number, labelled)
    ]
    claims = list(_claims(sentences))
    beside = _unique(chain(listed, *answer.listed.values()))
    if beside and all(is_dangling(url) for claim in claims for url in claim.urls):
        # Nothing says which sentence rests on which source, so all rest on all.
        claims.append(Claim(" ".join(sentence.text for sentence in sentences), beside))
    cited = {url for claim in claims for url in claim.urls}
    rest = [url for url in _unique([*beside, *find_urls(answer.text)]) if url not in cited]
    distinct = {claim[:2]: claim for claim in claims}
    return [*distinct.values(), *(Claim("", (url,)) for url in rest)]


def _unique(urls: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(urls))


def _sentences(block: str, number: int, labelled: Mapping[str, list[str]]) -> Iterator[_Sentence]:
    cited = deque(mentions(block, labelled))
    start = 0
    for end in [*_sentence_ends(block, cited), len(block)]:
        own, labels, urls = [], [], []
        while cited and cited[0].start < end:
            mention = cited.popleft()
            own.append(block[start : mention.start])
            labels.append(mention.label)
            urls += mention.urls
            start = mention.end
        own.append(block[start:end])
        text = _tidy("".join(chain(*zip(own, [*labels, ""], strict=True))))
        if text or urls:
            leads_in = own[-1].rstrip("* ").endswith((":", "："))
            yield _Sentence(text, urls, number, bool(_POINTER.fullmatch("".join(own))), leads_in)
        start = max(start, end)


def _sentence_ends(block: str, cited: Iterable[Mention]) -> list[int]:
    masked = [
        "x" if c > "z" and c.islower() else c for c in block
    ]  # so that [a-z] covers any script
    for start, end, *_ in cited:
        masked[start:end] = _CITED * (end - start)
    # A quotation stays whole. Only its last full stop may end the sentence.
    for start, end in quoted_spans("".join(masked)):
        masked[start + 1 : end - 2] = "x" * (end - start - 3)
    return [match.end() for match in _SENTENCE_END.finditer("".join(masked))]


def _tidy(text: str) -> str:
    """Close the holes that citations leave."""
    text = re.sub(r"\([ ,;]{0,20}\)|（[ ，]{0,20}）|<>|\[\]|</a>", "", " ".join(text.split()))
    return re.sub(r" (?=[,;]|\.(?![.\d]| \.)| |。|”(?![a-zA-Z]))", "", text).strip()


def _claims(sentences: list[_Sentence]) -> Iterator[Claim]:
    groups: list[list[_Sentence]] = []
    loose: list[_Sentence] = []  # since the last citation
    leads: list[str] = []
    lead = ""
    for sentence in sentences:
        points_back = sentence.is_pointer and not sentence.leads_in
        if not sentence.urls:
            loose.append(sentence)
        elif points_back and groups and not loose and not sentence.quotes:
            groups[-1].append(sentence)
        else:
            near = [each for each in loose if each.block == sentence.block]
            earlier = loose[: len(loose) - len(near)]
            taken = near if points_back else _quoting(near, sentence.block)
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
        yield Claim("" if _POINTER.fullmatch(text) else text, urls, before.strip())


def _quoting(loose: list[_Sentence], block: int) -> list[_Sentence]:
    return [sentence for sentence in loose if sentence.block == block and sentence.quotes]


def _following(loose: list[_Sentence], group: list[_Sentence]) -> list[_Sentence]:
    """Quotations later in the claim's paragraph, and in the next ones if it leads in to them."""
    last = group[-1]
    taken = _quoting(loose, last.block)
    if last.leads_in or all(each.is_pointer and not each.quotes for each in group):
        blocks = groupby((s for s in loose if s.block > last.block), attrgetter("block"))
        for expected, (number, block) in enumerate(blocks, last.block + 1):
            if number != expected or not (quoting := _quoting(list(block), number)):
                break
            taken += quoting
    return taken

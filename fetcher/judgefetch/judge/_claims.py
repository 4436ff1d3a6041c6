"""An answer as claims, each with what it cites.

A claim is a sentence that cites something. It takes in its neighbours only where they lean on it:
a quotation with no citation of its own, or the sentences before a bare "Source: URL".
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from judgefetch.judge._answers import Answer
from judgefetch.judge._mentions import Mention, is_dangling, mentions
from judgefetch.judge._quotations import quotations, quoted_spans
from judgefetch.judge._sources import part
from judgefetch_allowlist.citations import find_urls

_CONTEXT = 1_000  # characters
_CITED = "\x01"  # stands in for a citation while sentences are found

_OPENS_BLOCK = re.compile(r"\s*+(?:[-*+•]\s|\d{1,3}[.)]\s|#{1,6}\s|(?=[|—]))")
_BLOCKQUOTE = re.compile(r"\s*+>[>\s]*+")
_ABBREVIATIONS = ("Mr", "Mrs", "Ms", "Dr", "Prof", "St", "No", "vs", "al", "Fig", "Inc", "approx")
_AFTERMATH = rf"""["'”’»」』)）*_]{{0,6}}+(?:[ (（]{{0,3}}{_CITED}++[,;)）]{{0,2}}){{0,40}}"""
_SENTENCE_END = re.compile(
    rf"(?<!\b[A-Z])(?<!\.[a-z]){''.join(rf'(?<!\b{word})' for word in _ABBREVIATIONS)}"
    rf"[.!?]{_AFTERMATH}\.?(?=\s++[^a-z]|\Z)|[。！？]{_AFTERMATH}|{_CITED}\)?[ ]*+\n(?![a-z])"
)
_POINTER = re.compile(
    r"(?:[\W_]|\b(?:see|also|and|sources?|refs?|references?|citations?|read|more|here|at|via|from"
    r"|for|details|available|link|url|cf|quelle)\b|来源|出处|参见|详见|见)*+|\s*+(?:—|--).{0,80}",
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

    @property
    def quotes(self) -> bool:
        return any(quotation.binding for quotation in quotations(self.text))


def claims_of(answer: Answer) -> list[Claim]:
    """Every URL of the answer is in at least one of them."""
    prose, labelled, listed = part(answer.text)
    sentences = [
        sentence
        for number, block in enumerate(_blocks(prose))
        for sentence in _sentences(block, number, {**answer.listed, **labelled})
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


def _blocks(lines: list[str]) -> Iterator[str]:
    """Paragraphs, list items, table rows and headings. A block quote gains quotation marks."""
    block: list[str] = []
    quoting = False
    for line in [*lines, ""]:
        quote = _BLOCKQUOTE.match(line)
        rest = line[quote.end() if quote else 0 :].replace("&quot;", '"')
        opener = _OPENS_BLOCK.match(rest)
        if block and (opener or not rest.strip() or bool(quote) != quoting):
            text = "\n".join(block)
            is_bare_quote = quoting and not quoted_spans(text) and not text.startswith(("—", "**"))
            yield f"“{text}”" if is_bare_quote else text
            block = []
        quoting = bool(quote)
        if rest.lstrip().startswith("#") and opener:
            yield rest[opener.end() :]
        elif rest.strip():
            block.append(rest[opener.end() if opener else 0 :].strip())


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
            yield _Sentence(text, urls, number, bool(_POINTER.fullmatch("".join(own))))
        start = max(start, end)


def _sentence_ends(block: str, cited: Iterable[Mention]) -> list[int]:
    masked = list(block)
    for start, end, *_ in cited:
        masked[start:end] = _CITED * (end - start)
    # A quotation stays whole. Only its last full stop may end the sentence.
    for start, end in quoted_spans("".join(masked)):
        masked[start + 1 : end - 2] = "x" * (end - start - 3)
    return [match.end() for match in _SENTENCE_END.finditer("".join(masked))]


def _tidy(text: str) -> str:
    """Close the holes that citations leave."""
    text = re.sub(r"\([ ,;]{0,20}\)|（[ ，]{0,20}）|<>|\[\]|</a>", "", " ".join(text.split()))
    return re.sub(r" (?=[,;]|\.(?![.\d]| \.)| |[”。])", "", text).strip()


def _claims(sentences: list[_Sentence]) -> Iterator[Claim]:
    groups: list[list[_Sentence]] = []
    loose: list[_Sentence] = []  # since the last citation
    leads: list[str] = []
    lead = ""
    for sentence in sentences:
        if not sentence.urls:
            loose.append(sentence)
        elif sentence.is_pointer and groups and not loose and not sentence.quotes:
            groups[-1].append(sentence)
        else:
            taken = _quoting(loose, sentence.block)
            if sentence.is_pointer:
                taken = [each for each in loose if each.block == sentence.block] or loose
            if groups and taken is not loose:
                groups[-1] += _following(
                    [s for s in loose if s.block != sentence.block], groups[-1]
                )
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
    """Quotations later in the claim's paragraph, or in the next one if the claim leads in to it."""
    last = group[-1]
    leads_in = last.text.endswith((":", "："))
    return _quoting(loose, last.block) + (_quoting(loose, last.block + 1) if leads_in else [])

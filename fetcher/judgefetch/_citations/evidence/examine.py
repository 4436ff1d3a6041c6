"""All that code can find of an answer's claims in its sources. It may run in a worker."""

import json
import pickle
from collections.abc import Mapping, Sequence
from dataclasses import replace

from judgefetch._citations.evidence.matching import Searchable, searchable
from judgefetch._citations.evidence.overlap import overlap
from judgefetch._citations.model import Attribution, Claim, Evidence, Finding, Source, SourceRef
from judgefetch._citations.plain_data import fields_of
from judgefetch._citations.reasons import MAY_BE_ANOTHER_PAGE, TYPESETTING, first_flag
from judgefetch._text.page import PageText
from judgefetch._text.passages import best_passages, top_passage

MAX_PAIRS = 4_000
"""How many pairs of a claim and a source are compared, for one answer."""
_MAX_QUOTES = 200  # in one claim, since each is a pass over every source
_QUOTES_IN_A_PAIR = 10  # Any more cost as much as another pair.
_LISTED_CHARACTERS = 6_000  # of passages, kept from the best of an answer's listed sources
_MAX_TITLE = 200


class _Text:
    """A source that was read, ready to be searched for each of the answer's claims."""

    def __init__(self, source: Source) -> None:
        self.label = source.ref.label
        self.whole = source.text
        self.search: Searchable = searchable(source.text)
        first_line, _, rest = source.text[: _MAX_TITLE + 2].partition("\n")
        self.title = first_line if rest else ""


def examine(claims: Sequence[Claim], sources: Mapping[SourceRef, Source]) -> list[Evidence]:
    """Return the evidence for each claim. One that is past a limit has no findings."""
    texts = {ref: _Text(source) for ref, source in sources.items() if _can_vouch(source)}
    found: dict[Claim, Evidence] = {}
    pairs_left = MAX_PAIRS
    for claim in sorted(claims, key=_can_wait):
        cited = [texts[ref] for ref in claim.sources if ref in texts]
        pairs = len(cited) * (1 + len(claim.quotes) // _QUOTES_IN_A_PAIR)
        if cited and pairs <= pairs_left and len(claim.quotes) <= _MAX_QUOTES:
            pairs_left -= pairs
            found[claim] = _evidence(claim, cited)
    return [found.get(claim, Evidence()) for claim in claims]


def examine_sent(body: bytes, _: str) -> PageText:
    """Do `examine` as a worker's task. Only the worker's own parent writes to it."""
    return PageText(json.dumps(examine(*pickle.loads(body)), default=fields_of), ())


def _can_vouch(source: Source) -> bool:
    return source.failure is None and not first_flag(source.flags, MAY_BE_ANOTHER_PAGE)


def _can_wait(claim: Claim) -> tuple[bool, bool]:
    """Quotes come first and then citations, so that padding an answer hides neither."""
    return not claim.quotes, claim.attribution is not Attribution.OWN


def _evidence(claim: Claim, cited: Sequence[_Text]) -> Evidence:
    held = {text.label: _quotes_in(text, claim) for text in cited}
    binding = [quote.text for quote in claim.quotes if quote.binding]
    missing = [quote for quote in binding if not any(quote in each for each in held.values())]
    false = [quote for quote in missing if not any(text.search.may_hold(quote) for text in cited)]
    findings = {text.label: _finding(claim, text, held[text.label], false) for text in cited}
    if claim.attribution is Attribution.LISTED:
        findings = _best_listed(claim, findings)
    passages = [passage for finding in findings.values() for passage in finding.passages]
    shared = overlap(claim.standalone, passages)
    return Evidence(
        findings=findings,
        missing_quotes=tuple(missing),
        false_quotes=tuple(false),
        excuse=TYPESETTING if missing != false else None,
        overlap=shared.score,
        missing_words=tuple(shared.missing),
    )


def _quotes_in(text: _Text, claim: Claim) -> dict[str, str]:
    """Return the passage for each of the claim's quotes that the source has."""
    passages = {quote.text: text.search.find(quote.text) for quote in claim.quotes}
    return {quote: passage for quote, passage in passages.items() if passage}


def _finding(claim: Claim, text: _Text, held: Mapping[str, str], false: Sequence[str]) -> Finding:
    if not claim.text:
        return Finding()
    if false:
        passage = text.search.nearest(false[0])
    elif held:
        passage = next(iter(held.values()))
    else:
        passage = top_passage(text.whole, claim.standalone)
    passages = best_passages(text.whole, claim.standalone) if claim.is_statement else []
    return Finding(
        quotes=tuple(held),
        passage=passage,
        missing_figures=tuple(text.search.lacks(claim.text)),
        title=text.title,
        passages=tuple(passages),
    )


def _best_listed(claim: Claim, findings: Mapping[str, Finding]) -> dict[str, Finding]:
    """Keep the passages of only those listed sources that bear most on the claim."""

    def bearing(label: str) -> tuple[bool, float]:
        finding = findings[label]
        return bool(finding.quotes), overlap(claim.standalone, finding.passages).score or 0

    kept = dict(findings)
    characters_left = _LISTED_CHARACTERS
    for rank, label in enumerate(sorted(findings, key=bearing, reverse=True)):
        characters_left -= sum(map(len, findings[label].passages))
        if rank and characters_left < 0:
            kept[label] = replace(findings[label], passages=())
    return kept

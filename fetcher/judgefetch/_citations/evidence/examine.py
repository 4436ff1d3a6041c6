"""All that code can find of an answer's claims in its sources. It may run in a worker."""

import json
import pickle
from collections.abc import Mapping, Sequence
from dataclasses import replace

from judgefetch._citations.evidence.figures import missing_figures
from judgefetch._citations.evidence.matching import Searchable, searchable
from judgefetch._citations.evidence.overlap import overlap
from judgefetch._citations.model import Attribution, Claim, Evidence, Finding, Source, SourceRef
from judgefetch._citations.plain_data import fields_of
from judgefetch._citations.reasons import MAY_BE_ANOTHER_PAGE, TYPESETTING, first_flag
from judgefetch._text.hidden import hidden_lines
from judgefetch._text.page import HIDDEN_TEXT, PageText
from judgefetch._text.passages import best_passages, top_passage

MAX_PAIRS = 4_000
"""How many pairs of a claim and a source are compared, for one answer."""
_MAX_QUOTES = 200  # in one claim, since each is a pass over every source
_QUOTES_IN_A_PAIR = 10  # Any more cost as much as another pair.
_LISTED_CHARACTERS = 6_000  # of passages, kept from the best of an answer's listed sources
_MAX_TITLE = 200
# Hidden text bears on a claim if its overlap reaches the first, and is ahead by the second.
_HIDDEN_OVERLAP = 0.3
_HIDDEN_LEAD = 0.1


class _Text:
    """A source that was read, ready to be searched for each of the answer's claims."""

    def __init__(self, source: Source) -> None:
        self.label = source.ref.label
        self.marked = source.text
        self.search: Searchable = searchable(source.text)
        self.visible = self.search.text
        self.hidden = hidden_lines(source.text)
        first_line, _, rest = self.visible[: _MAX_TITLE + 2].partition("\n")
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
    hidden = [quote for quote in missing if any(text.search.hides(quote) for text in cited)]
    absent = [quote for quote in missing if quote not in hidden]
    false = [quote for quote in absent if not any(text.search.may_hold(quote) for text in cited)]
    excuse = None
    if hidden:
        excuse = HIDDEN_TEXT
    elif absent != false:
        excuse = TYPESETTING
    findings = {text.label: _finding(claim, text, held[text.label], false) for text in cited}
    if claim.attribution is Attribution.LISTED:
        findings = _best_listed(claim, findings)
    passages = [passage for finding in findings.values() for passage in finding.passages]
    shared = overlap(claim.standalone, passages)
    return Evidence(
        findings=findings,
        missing_quotes=tuple(missing),
        false_quotes=tuple(false),
        excuse=excuse,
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
        passage = top_passage(text.visible, false[0])
    elif held:
        passage = next(iter(held.values()))
    else:
        passage = top_passage(text.visible, claim.standalone)
    passages = []
    if claim.is_statement:
        # A quote may begin just after "no evidence that".
        quoted = filter(None, map(text.search.sentences, held))
        passages = best_passages(text.visible, claim.standalone, including=quoted)
    return Finding(
        quotes=tuple(held),
        passage=passage,
        missing_figures=tuple(missing_figures(claim.text, text.marked)),
        title=text.title,
        passages=tuple(passages),
        hides_evidence=_hides_evidence(claim, text, passages),
    )


def _hides_evidence(claim: Claim, text: _Text, passages: Sequence[str]) -> bool:
    """Whether hidden text holds one of the quotes, or more of the claim than its passages do."""
    if not text.hidden:
        return False
    if any(text.search.hides(quote.text) for quote in claim.quotes):
        return True
    if not claim.is_statement:
        return False
    hidden = overlap(claim.standalone, best_passages(text.hidden, claim.standalone)).score or 0
    if hidden < _HIDDEN_OVERLAP:
        return False
    return hidden >= (overlap(claim.standalone, passages).score or 0) + _HIDDEN_LEAD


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

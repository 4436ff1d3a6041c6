"""Every statement of an answer as a claim in the results: its passages, overlap and verdict."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from hashlib import sha256
from typing import NamedTuple, TypedDict

from judgefetch._citations.answers import Answer
from judgefetch._citations.claims import Claim, Statement
from judgefetch._citations.findings import (
    NO_URL,
    NOTHING_TO_COMPARE,
    OTHER_PAGE_UNREAD,
    OVER_CAP,
    READ,
    Finding,
    Status,
)
from judgefetch._citations.overlap import overlap
from judgefetch._text.passages import best_passages
from judgefetch_allowlist.reasons import Reason

MAX_PAIRS = 2_000
"""How many pairs of an uncited sentence and a page are compared, for one answer."""
_LISTED_PAGES_KEPT = 3


class Verdict(StrEnum):
    SUPPORTED = "supported"
    PARTLY_SUPPORTED = "partly_supported"
    CONTRADICTED = "contradicted"
    UNSUPPORTED = "unsupported"
    UNDECIDED = "undecided"
    HIGH_OVERLAP = "high_overlap"
    LOW_OVERLAP = "low_overlap"
    UNCITED = "uncited"
    UNCHECKED = "unchecked"


GOOD = (Verdict.SUPPORTED, Verdict.HIGH_OVERLAP)
NOT_SCORED = (Verdict.UNCITED, Verdict.UNCHECKED)


class Passage(TypedDict):
    url: str
    text: str


class Assessment(TypedDict):
    citations: list[str]
    passages: list[Passage]
    overlap: float | None
    missing: list[str]
    verdict: str
    reason: str | None
    evidence: list[Passage]
    explanation: str


class Borrower(NamedTuple):
    """A sentence with no citation of its own, which is tried against a claim's pages."""

    claim: Claim
    """Its `urls` are the borrowed ones."""
    is_listed: bool
    """The answer only lists its sources. They are then this sentence's own, and may fail it."""


class Placed(NamedTuple):
    """A statement, and where in the answer's checks its assessment will be."""

    claim: Claim
    check: int | None
    """An index into the answer's claims. None if no page will be read for it."""
    borrower: int | None = None
    """An index into that claim's borrowers. None if the statement is the claim itself."""
    reason: str | None = None


def plan(
    claims: Sequence[Claim], said: Iterable[Statement]
) -> tuple[list[Placed], list[list[Borrower]]]:
    """The answer's statements in order, and for each claim the sentences that borrow its pages."""
    number = {claim[:2]: n for n, claim in enumerate(claims)}
    citing = defaultdict[str, list[int]](list)
    for n, claim in enumerate(claims):
        for url in claim.urls:
            citing[url].append(n)
    placed, borrowers, room = [], [list[Borrower]() for _ in claims], MAX_PAIRS
    for claim, next_urls, is_listed in said:
        tried = claim._replace(urls=claim.urls or next_urls)
        if claim.urls or (is_listed and tried[:2] in number):
            placed.append(Placed(tried, number[tried[:2]]))
        elif not next_urls:
            placed.append(Placed(claim, None))
        elif (room := room - len(next_urls)) < 0:
            placed.append(Placed(claim, None, reason=OVER_CAP))
        else:
            n = next(n for n in citing[next_urls[0]] if set(next_urls) <= set(claims[n].urls))
            placed.append(Placed(claim, n, len(borrowers[n])))
            borrowers[n].append(Borrower(tried, is_listed))
    return placed, borrowers


def assess(claim: Claim, findings: Sequence[Finding], texts: Mapping[str, str]) -> Assessment:
    """By code alone. `texts` has the pages that were read, by their citation."""
    statuses = {finding["url"]: finding["status"] for finding in findings}
    usable = [url for url in claim.urls if statuses.get(url) in (*READ, Status.QUOTE_MISSING)]
    passages: list[Passage] = [
        {"url": url, "text": text}
        for url in usable
        for text in best_passages(texts[url], claim.text)
    ]
    unread = [f["reason"] for f in findings if f["status"] == Status.UNVERIFIABLE]
    if not usable:
        return without_pages(claim, Verdict.UNCHECKED, (unread or [findings[0]["status"]])[0])
    found = overlap(claim.text, [passage["text"] for passage in passages])
    verdict, reason = Verdict.HIGH_OVERLAP if found.is_high else Verdict.LOW_OVERLAP, None
    if Status.QUOTE_MISSING in statuses.values():
        verdict, reason = Verdict.UNSUPPORTED, str(Status.QUOTE_MISSING)
    elif found.score is None:
        verdict, reason = Verdict.UNCHECKED, NOTHING_TO_COMPARE
    elif not found.is_high and (claim.cut_short or set(unread) - {NO_URL}):
        # An outage must not look like a bad answer.
        verdict, reason = Verdict.UNCHECKED, OTHER_PAGE_UNREAD
    assessment = without_pages(claim, verdict, reason)
    assessment["passages"], assessment["overlap"] = passages, found.score
    assessment["missing"] = found.missing
    return assessment


def best_listed(claim: Claim, texts: Mapping[str, str]) -> Claim:
    """Of a long list of sources, the few that bear most on one sentence."""
    read = [url for url in claim.urls if url in texts]
    if len(read) <= _LISTED_PAGES_KEPT:
        return claim
    ranked = sorted(
        read, key=lambda url: -(overlap(claim.text, best_passages(texts[url], claim.text))[0] or 0)
    )
    dropped = set(ranked[_LISTED_PAGES_KEPT:])
    return claim._replace(urls=tuple(url for url in claim.urls if url not in dropped))


def as_borrowed(assessment: Assessment, borrower: Borrower) -> Assessment:
    """A page that the sentence does not cite can support it, but cannot count against it."""
    # The first release put no such sentence to a model, and its cassettes must still replay.
    is_unknown = (
        assessment["verdict"] == Verdict.UNCHECKED and assessment["reason"] != Reason.NOT_RECORDED
    )
    if borrower.is_listed or is_unknown or assessment["verdict"] in GOOD:
        return assessment
    return without_pages(borrower.claim._replace(urls=()), Verdict.UNCITED)


def without_pages(claim: Claim, verdict: Verdict, reason: str | None = None) -> Assessment:
    return {
        "citations": list(claim.urls),
        "passages": [],
        "overlap": None,
        "missing": [],
        "verdict": verdict,
        "reason": reason,
        "evidence": [],
        "explanation": "",
    }


def identified(answer: Answer, claims: Iterable[Claim]) -> Iterable[dict[str, object]]:
    """An id depends on the claim's words and citations, and not on its place in the answer."""
    seen = Counter[object]()
    for claim in claims:
        seen[claim[:2]] += 1
        yield {
            "id": sha256(json.dumps([*claim[:2], seen[claim[:2]]]).encode()).hexdigest()[:16],
            "text": answer.text[claim.start : claim.end],
            "start": claim.start,
            "end": claim.end,
            "statement": claim.text,
        }


def score_of(verdicts: Mapping[str, int]) -> float | None:
    """The share of checked claims that hold. `verdicts` counts the claims with each verdict."""
    checked = sum(count for verdict, count in verdicts.items() if verdict not in NOT_SCORED)
    return sum(verdicts.get(verdict, 0) for verdict in GOOD) / checked if checked else None

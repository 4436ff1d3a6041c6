"""All that code can say of one claim, given its pages. It is pure, and may run in a worker."""

import json
import pickle
from collections.abc import Mapping
from typing import NamedTuple, TypedDict

from judgefetch._citations import statements
from judgefetch._citations.claims import Claim
from judgefetch._citations.findings import (
    OTHER_PAGE_UNREAD,
    OVER_CAP,
    READ,
    TYPESETTING,
    Finding,
    Status,
    unreliable_text_reason,
)
from judgefetch._citations.matching import searchable
from judgefetch._citations.mentions import is_dangling
from judgefetch._citations.quotations import quotations
from judgefetch._citations.statements import Assessment, Borrower, Verdict
from judgefetch._text.page import PageText
from judgefetch._text.passages import top_passage

_MAX_QUOTES = 200  # in one claim, since each is a pass over every page


class Question(NamedTuple):
    claim: Claim
    is_statement: bool
    """False for a heading or a bare link, whose citations are checked and which gets no verdict."""
    borrowers: list[Borrower]
    pages: Mapping[str, PageText]
    unread: Mapping[str, Finding]


class Examined(TypedDict):
    findings: list[Finding]
    assessment: Assessment | None


def examine(question: Question) -> list[Examined]:
    """For the claim, and then for each sentence that borrows its pages."""
    claim, pages, unread = question.claim, question.pages, question.unread
    texts = {url: page.text for url, page in pages.items()}
    found = {**_compare(claim, pages), **unread}
    findings = [found[url] for url in claim.urls]
    own = statements.assess(claim, findings, texts) if question.is_statement else None
    examined: list[Examined] = [{"findings": findings, "assessment": own}]
    false = [
        quote for f in findings if f["status"] == Status.QUOTE_MISSING for quote in f["quotes"]
    ]
    for borrower, is_listed in question.borrowers:
        borrower = statements.best_listed(borrower, texts) if is_listed else borrower
        # What the lender's quotes did to its findings says nothing about this sentence.
        theirs = [_without_quotes(url, question) for url in borrower.urls]
        assessment = statements.assess(borrower, theirs, texts)
        if is_listed and any(quote.text in false for quote in quotations(borrower.text)):
            assessment["verdict"], assessment["reason"] = Verdict.UNSUPPORTED, Status.QUOTE_MISSING
            theirs = []  # So that no model is asked.
        examined.append({"findings": theirs, "assessment": assessment})
    return examined


def examine_sent(body: bytes, _: str) -> PageText:
    """`examine`, as a worker's task. Only the worker's own parent writes to it."""
    return PageText(json.dumps(examine(pickle.loads(body))), ())


def _without_quotes(url: str, question: Question) -> Finding:
    if url not in question.pages:
        over_cap: Finding = {"url": url, "status": Status.UNVERIFIABLE, "reason": OVER_CAP}
        return question.unread.get(url, over_cap).copy()
    reason = unreliable_text_reason(question.pages[url].flags)
    return {
        "url": url,
        "status": Status.UNVERIFIABLE if reason else Status.FETCHED,
        "reason": reason,
    }


def _compare(claim: Claim, pages: Mapping[str, PageText]) -> dict[str, Finding]:
    """A quote need be in only one of the claim's pages."""
    quotes = quotations(claim.text)
    if len(quotes) > _MAX_QUOTES:
        return {
            url: {"url": url, "status": Status.UNVERIFIABLE, "reason": OVER_CAP} for url in pages
        }
    held = {url: _held(page, [quote.text for quote in quotes]) for url, page in pages.items()}
    missing = [q.text for q in quotes if q.binding and not any(q.text in h for h in held.values())]
    texts = [searchable(page.text) for page in pages.values()]
    false = [quote for quote in missing if not any(text.may_hold(quote) for text in texts)]
    # A marker with no URL leads to no page that could hold the quote.
    cited = [url for url in claim.urls if not is_dangling(url)]
    all_read = not claim.cut_short and len(cited) == sum(
        not unreliable_text_reason(page.flags) for page in pages.values()
    )
    findings: dict[str, Finding] = {}
    for url, page in pages.items():
        finding: Finding = {"url": url, "status": Status.UNVERIFIABLE, "flags": list(page.flags)}
        if held[url] and not missing:
            finding["status"] = Status.QUOTE_FOUND
            finding |= {"quotes": list(held[url]), "passage": next(iter(held[url].values()))}
        elif unreliable_text_reason(page.flags) or (missing and not all_read):
            finding["reason"] = unreliable_text_reason(page.flags) or OTHER_PAGE_UNREAD
        elif missing and not false:
            finding["reason"] = TYPESETTING
        elif missing:
            finding["status"] = Status.QUOTE_MISSING
            nearest = searchable(page.text).nearest(false[0])
            finding |= {"quotes": false, "passage": nearest}
        else:
            finding["status"] = Status.FETCHED
        if claim.text and finding["status"] in READ:
            finding["passage"] = finding.get("passage") or top_passage(page.text, claim.text)
            finding["missing_figures"] = searchable(page.text).lacks(claim.text)
        findings[url] = finding
    return findings


def _held(page: PageText, quotes: list[str]) -> dict[str, str]:
    """The passage for each of the quotes that the page has."""
    return {q: passage for q in quotes if (passage := searchable(page.text).find(q))}

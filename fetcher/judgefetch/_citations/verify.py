"""Checking one claim by code alone."""

from collections.abc import Iterable

from judgefetch._call.fetcher import cited_urls
from judgefetch._call.grading_call import GradingCall, call_of
from judgefetch._call.results import Page
from judgefetch._call.runtime import Runtime
from judgefetch._citations.answers import Answer
from judgefetch._citations.claims import Claim
from judgefetch._citations.findings import (
    NO_URL,
    OTHER_PAGE_UNREAD,
    OVER_CAP,
    TYPESETTING,
    UNRELIABLE_TEXT,
    Finding,
    Status,
)
from judgefetch._citations.matching import searchable
from judgefetch._citations.mentions import is_dangling
from judgefetch._citations.pacing import Pacer
from judgefetch._citations.quotations import quotations
from judgefetch._sources.base import NewCall
from judgefetch_allowlist.reasons import FetchError, Reason

_MAX_QUOTES = 200  # in one claim, since each is a pass over every page
# A name that does not resolve is not among these: an outage looks the same.
_GONE = (404, 410)
_BY_ADDRESS = (Reason.PRIVATE_ADDRESS, Reason.ADDRESS_NOT_ALLOWED)


def unreliable_text_reason(flags: Iterable[str]) -> str | None:
    """Why the text may not be the cited page's, so that what it lacks proves nothing."""
    return next((flag for flag in UNRELIABLE_TEXT if flag in flags), None)


def new_call(answer: Answer, claim: Claim, slot: str) -> NewCall:
    """For a call that can fetch each of the claim's citations once, and nothing else."""
    urls = [url for url in claim.urls if not is_dangling(url)]
    text = "\n".join([claim.text, *urls])
    cited = cited_urls(text, urls)
    return NewCall(text, cited, answer.source, str(answer.id), answer.subject, len(urls), slot=slot)


def verify_claim(
    runtime: Runtime, pacer: Pacer, answer: Answer, claim: Claim
) -> tuple[list[Finding], dict[str, Page]]:
    """A finding for each citation, and the pages that were read."""
    with runtime.open_call(new_call(answer, claim, "verify")._replace(whole_pages=True)) as call:
        outcomes = {url: _fetch(call, pacer, url) for url in claim.urls if not is_dangling(url)}
    pages = {url: page for url, page in outcomes.items() if isinstance(page, Page)}
    unread = {url: other for url, other in outcomes.items() if not isinstance(other, Page)}
    findings = _compare(claim, pages) | unread
    dangling: Finding = {"url": "", "status": Status.UNVERIFIABLE, "reason": NO_URL}
    ids: Finding = {"call_id": call.id}
    return [findings.get(url, dangling) | {"url": url} | ids for url in claim.urls], pages


def read_status(url: str, page: Page) -> Finding:
    """The finding for a page that was read, where nothing is quoted."""
    reason = unreliable_text_reason(page.flags)
    return {
        "url": url,
        "status": Status.UNVERIFIABLE if reason else Status.FETCHED,
        "reason": reason,
    }


def _fetch(call: GradingCall, pacer: Pacer, url: str) -> Page | Finding:
    try:
        with pacer.turn(url):
            return call.fetch(url)
    except FetchError as error:
        status, reason = _unread(call, url, error)
        finding: Finding = {"url": url, "status": status, "reason": reason, "hint": error.hint}
        if reason == Reason.HTTP_ERROR and error.status:
            finding["http_status"] = error.status
        return finding


def _unread(call: GradingCall, url: str, error: FetchError) -> tuple[Status, str]:
    # A refusal of where a server redirects to is no fault of the citation's.
    is_its_own = error.reason == call_of(call).pages.admissions().get(url) != Reason.NOT_RECORDED
    if is_its_own or error.reason in _BY_ADDRESS:
        return Status.REFUSED, error.reason
    if error.reason == Reason.HTTP_ERROR and error.status in _GONE:
        if "query_stripped" in error.flags:
            return Status.UNVERIFIABLE, "query_stripped"
        return Status.DEAD, error.reason
    return Status.UNVERIFIABLE, error.reason


def _compare(claim: Claim, pages: dict[str, Page]) -> dict[str, Finding]:
    """A quote need be in only one of the claim's pages."""
    quotes = quotations(claim.text)
    if len(quotes) > _MAX_QUOTES:
        return {url: {"status": Status.UNVERIFIABLE, "reason": OVER_CAP} for url in pages}
    held = {url: _held(page, [quote.text for quote in quotes]) for url, page in pages.items()}
    missing = [q.text for q in quotes if q.binding and not any(q.text in h for h in held.values())]
    texts = [searchable(page.untrusted_text) for page in pages.values()]
    false = [quote for quote in missing if not any(text.may_hold(quote) for text in texts)]
    all_read = not claim.cut_short and len(claim.urls) == sum(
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
            nearest = searchable(page.untrusted_text).nearest(false[0])
            finding |= {"quotes": false, "passage": nearest}
        else:
            finding["status"] = Status.FETCHED
        if claim.text and finding["status"] in (Status.FETCHED, Status.QUOTE_FOUND):
            text = searchable(page.untrusted_text)
            finding["passage"] = finding.get("passage") or text.nearest(claim.text)
            finding["missing_figures"] = text.lacks(claim.text)
        findings[url] = finding
    return findings


def _held(page: Page, quotes: list[str]) -> dict[str, str]:
    """The passage for each of the quotes that the page has."""
    return {q: passage for q in quotes if (passage := searchable(page.untrusted_text).find(q))}

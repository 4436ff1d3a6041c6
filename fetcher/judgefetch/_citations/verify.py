"""Fetching the pages that one claim cites, and saying why any of them was not read."""

import re

from judgefetch._call.fetcher import cited_urls
from judgefetch._call.grading_call import GradingCall, call_of
from judgefetch._call.results import Page
from judgefetch._citations.answers import Answer
from judgefetch._citations.claims import Claim
from judgefetch._citations.findings import (
    NO_URL,
    Finding,
    Status,
)
from judgefetch._citations.mentions import is_dangling
from judgefetch._citations.pacing import Pacer
from judgefetch._sources.base import NewCall
from judgefetch._text.page import Flag, PageText
from judgefetch_allowlist.reasons import FetchError, Reason
from judgefetch_allowlist.rules.urls import parse_url, www_twin

# A name that does not resolve is not among these: an outage looks the same.
_GONE = (404, 410)
_BY_ADDRESS = (Reason.PRIVATE_ADDRESS, Reason.ADDRESS_NOT_ALLOWED)


def new_call(answer: Answer, claim: Claim, slot: str) -> NewCall:
    """For a call that can fetch each of the claim's citations once, and nothing else."""
    urls = [url for url in claim.urls if not is_dangling(url)]
    text = "\n".join([claim.text, *urls])
    cited = cited_urls(text, urls)
    return NewCall(text, cited, answer.source, str(answer.id), answer.subject, len(urls), slot=slot)


def read_pages(
    call: GradingCall, pacer: Pacer, claim: Claim
) -> tuple[dict[str, PageText], dict[str, Finding]]:
    """The pages that were read, and a finding for each citation that was not."""
    pages, unread = dict[str, PageText](), dict[str, Finding]()
    for url in claim.urls:
        if is_dangling(url):
            unread[url] = {"url": url, "status": Status.UNVERIFIABLE, "reason": NO_URL}
        elif isinstance(got := _fetch(call, pacer, url), Page):
            gone = (Flag.SOFT_404.value,) if _went_home(url, got.url) else ()
            pages[url] = PageText(got.untrusted_text, got.flags + gone)
        else:
            unread[url] = got
    return pages, unread


def _went_home(cited: str, final: str) -> bool:
    """Many sites send the visitor of a page that is gone to their front page."""
    if not final.endswith("/"):
        return False
    asked, got = parse_url(cited), parse_url(final)
    is_deep = not re.fullmatch(
        r"/(?:(?:index|default|home)(?:\.\w+)?|[a-z]{2}(?:-\w+)?)?/?", asked.path
    )
    return is_deep and got.request_target == "/" and got.host in (asked.host, www_twin(asked.host))


def _fetch(call: GradingCall, pacer: Pacer, url: str) -> Page | Finding:
    try:
        with pacer.turn(url):
            return call.fetch(url)
    except FetchError as error:
        _drop_tracebacks(error)
        status, reason = _unread(call, url, error)
        finding: Finding = {"url": url, "status": status, "reason": reason, "hint": error.hint}
        if reason == Reason.HTTP_ERROR and error.status:
            finding["http_status"] = error.status
        return finding


def _drop_tracebacks(error: BaseException | None) -> None:
    """An error and a frame that names it form a cycle, which keeps the claim's pages in memory."""
    while error:
        error.__traceback__, error = None, error.__context__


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

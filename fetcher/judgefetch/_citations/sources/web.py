"""Reading an answer's web pages, all under one grading call."""

import re
from collections.abc import Sequence

from judgefetch._base.documents import ToolRequest
from judgefetch._call.call import Call
from judgefetch._citations.model import Answer, Failure
from judgefetch._citations.sources.pacing import Pacer
from judgefetch._citations.sources.papers import Fetched, Plan
from judgefetch._sources.base import ANSWER_SLOT, NewCall
from judgefetch._text.page import Flag
from judgefetch_allowlist.reasons import FetchError, Reason
from judgefetch_allowlist.rules.urls import parse_url, www_twin

CSL_JSON = "application/vnd.citationstyles.csl+json"

_BY_ADDRESS = (Reason.PRIVATE_ADDRESS, Reason.ADDRESS_NOT_ALLOWED)
_FRONT_PAGE = re.compile(r"/(?:(?:index|default|home)(?:\.\w+)?|[a-z]{2}(?:-\w+)?)?/?")


def new_call(answer: Answer, plans: Sequence[Plan]) -> NewCall:
    """Describe a call that can make these plans' fetches, of whole pages, and no others."""
    return NewCall(
        answer=answer.text,
        citations=tuple(dict.fromkeys(url for plan in plans for url in plan.urls)),
        protect=answer.protected,
        case_id=str(answer.id),
        subject=answer.subject,
        max_fetches=sum(plan.fetches for plan in plans),
        whole_pages=True,
        slot=ANSWER_SLOT,
    )


def fetch(call: Call, pacer: Pacer, url: str, as_record: bool) -> Fetched:
    """Fetch a page or, with `as_record`, ask its URL for a paper's record."""
    request = ToolRequest(url, accept=CSL_JSON if as_record else None)
    try:
        with pacer.turn() as deadline:
            page = call.fetch(lambda: request, deadline)
    except FetchError as error:
        return Fetched(flags=tuple(error.flags), failure=_failure(call, url, error))
    flags = page.flags
    if _went_home(url, page.url):
        flags += (Flag.SOFT_404.value,)
    return Fetched(page.untrusted_text, flags, record=page.paper_record)


def _went_home(cited: str, final: str) -> bool:
    """Many sites send the visitor of a page that is gone to their front page."""
    if not final.endswith("/"):
        return False
    asked = parse_url(cited)
    got = parse_url(final)
    is_deep = not _FRONT_PAGE.fullmatch(asked.path)
    return is_deep and got.request_target == "/" and got.host in (asked.host, www_twin(asked.host))


def _failure(call: Call, url: str, error: FetchError) -> Failure:
    admission = call.pages.admissions().get(url)
    is_refused_as_cited = error.reason == admission and admission != Reason.NOT_RECORDED
    is_own = is_refused_as_cited or error.reason in _BY_ADDRESS
    if is_own and error.reason == Reason.CONTEXT_LEAK:
        # An honest page may be named after a title in the protected text.
        is_own = not call.context.leaks_only_in_slug(parse_url(url))
    status = error.status if error.reason == Reason.HTTP_ERROR else None
    return Failure(error.reason, error.hint, status, is_own)

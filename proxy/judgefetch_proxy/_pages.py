"""A request for a page. With no call it gets the page as it came, and under one the fenced text."""

from dataclasses import replace
from urllib.parse import unquote_to_bytes

from judgefetch._call.presenting import present
from judgefetch._call.tool import request_for
from judgefetch._egress import pipeline
from judgefetch._egress.context import CallContext
from judgefetch._egress.proxy_status import FIND_HEADER, ProxyStatus
from judgefetch._sources.base import Reading
from judgefetch._sources.live import read_document
from judgefetch_allowlist.reasons import FetchError, Reason, ToolRefused
from judgefetch_allowlist.rules.urls import Url
from judgefetch_proxy._gateway import Gateway, refusal
from judgefetch_proxy._messages import PLAIN_TEXT, Reply, Request
from judgefetch_proxy._redaction import without_tokens
from judgefetch_proxy._robots import for_robots, free_robots_url, read_once
from judgefetch_proxy._rules import require_one_host, require_plain_read, url_of

_GONE = (404, 410)


def fetch_page(
    gateway: Gateway, request: Request, origin: Url | None, call: CallContext | None
) -> Reply:
    url = url_of(request, origin)

    def check_protocol() -> None:
        require_plain_read(request)
        require_one_host(request, url, origin)

    asked = gateway.request(url, request.method)
    asked.check_protocol, asked.call = check_protocol, call
    # With no call, the tool has further steps for each hop, so it follows redirects itself.
    asked.follow_redirects = call is not None or not request.is_from_tool
    may_be_free = request.method in ("GET", "HEAD") and not request.is_from_tool
    robots = free_robots_url(url, asked.policy, call) if call and may_be_free else None
    try:
        if call and robots:
            return _robots(gateway, request, asked, for_robots(call, robots), robots)
        if call and (gateway.config.proxy.fence or request.is_from_tool):
            return _fenced(gateway, request, asked, call)
        with gateway.reported(asked, request), gateway.pipeline.fetch(asked) as admitted:
            page = admitted.download()
        return _reply(asked, asked.exchange.status or 200, page.body, page.content_type, page.flags)
    except FetchError as error:
        reply = refusal(error, asked, with_location=not asked.follow_redirects)
        status = _status_under_call(error, robots is not None) if call else None
        return replace(reply, status=status or reply.status)


def _fenced(
    gateway: Gateway, request: Request, asked: pipeline.Request, call: CallContext
) -> Reply:
    header = request.headers.get(FIND_HEADER, "").encode(errors="surrogateescape")
    find = without_tokens(unquote_to_bytes(header).decode(errors="replace"))
    wanted = request_for(asked.url, find)
    asked.url, asked.evidence = wanted.url, wanted.evidence
    with gateway.reported(asked, request), gateway.pipeline.fetch(asked) as admitted:
        read = Reading(admitted.attempt, read_document(admitted, asked.deadline))
        page = present(read, wanted.find, call)
    return _reply(asked, 200, page.fenced.encode(), PLAIN_TEXT, page.flags)


def _robots(
    gateway: Gateway, request: Request, asked: pipeline.Request, call: CallContext, url: Url
) -> Reply:
    asked.url, asked.call, asked.facts = str(url), call, {**asked.facts, "robots": url.port}
    with gateway.reported(asked, request), gateway.pipeline.fetch(asked) as admitted:
        rules = read_once(admitted, call, gateway.ledger, asked.deadline)
    return _reply(asked, 200, rules, PLAIN_TEXT, ())


def _reply(
    asked: pipeline.Request, status: int, body: bytes, content_type: str, flags: tuple[str, ...]
) -> Reply:
    last, attempt = asked.exchange, asked.attempt.id if asked.attempt else None
    said = ProxyStatus(None, attempt, last.address, last.status, flags=flags, retried=last.retried)
    return Reply(status, body, content_type, said)


def _status_under_call(error: FetchError, is_robots: bool) -> int | None:
    # A 404 for a URL that lost its query is no evidence that the cited page is gone.
    if error.reason == Reason.HTTP_ERROR and error.status in _GONE and not error.flags:
        return error.status
    # Clients take a 403 for robots.txt as a ban on the whole site, and a 404 as no rules.
    if is_robots and isinstance(error, ToolRefused) and error.reason != Reason.BUDGET_EXHAUSTED:
        return 404
    return None

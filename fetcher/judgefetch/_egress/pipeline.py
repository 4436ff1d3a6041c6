"""The one way out. The tool and the proxy can reach a host only through `Pipeline`.

    _admitted    spend the budget and record the attempt, run the steps, ask for approval
    _download    send the request, and put each redirect through the steps again
    tunnel       or else dial one of `proxy.tunnel_hosts`
    model        or one of `proxy.models`

Callers hand in a URL as text, never a `Target`, so none of them can skip a step.
"""

import json
import socket
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from judgefetch._base.config import Config
from judgefetch._base.deadline import Deadline
from judgefetch._egress.approval import ask
from judgefetch._egress.context import CallContext
from judgefetch._egress.dialling import Dial
from judgefetch._egress.exchange import Exchange
from judgefetch._egress.model_server import ModelServer
from judgefetch._egress.network import Network
from judgefetch._egress.policy import Policy
from judgefetch._egress.steps import Purpose, Target, admission, admit, admit_redirect
from judgefetch._ledger.attempt import Attempt, recorded_attempt
from judgefetch._ledger.records import Record
from judgefetch._ledger.writer import Ledger
from judgefetch_allowlist.reasons import FetchError, Reason, ToolRefused
from judgefetch_allowlist.rules.urls import Url, resolve_reference

__all__ = ["Admitted", "Dial", "Download", "Pipeline", "Request", "invalid_arguments"]


@dataclass
class Request:
    """What a caller asks for. The pipeline fills in the last two fields as it goes."""

    url: str | None
    """None if the tool's arguments were unusable."""
    policy: Policy
    deadline: Deadline
    call: CallContext | None = None
    check_protocol: Callable[[], None] = lambda: None
    """The proxy's checks of what its client sent. They can only refuse."""
    follow_redirects: bool = True
    find: str | None = None
    """For a sidecar that holds the call, and so chooses the passages. No origin is sent it."""
    accept: str | None = None
    """A media type to ask for in place of a page. A sidecar asks for the page all the same."""
    facts: Mapping[str, Any] = field(default_factory=dict)
    evidence: Mapping[str, str] = field(default_factory=dict)

    attempt: Attempt | None = field(default=None, init=False)
    """None until the attempt is in the ledger, and if it was over the budget."""
    exchange: Exchange = field(default_factory=Exchange, init=False)
    """The last exchange with a server."""


class Download(NamedTuple):
    url: Url
    """What was requested last."""
    content_type: str
    body: bytes
    flags: tuple[str, ...]


class Admitted(NamedTuple):
    """A request that has passed the steps. Nothing is sent until `download` is called."""

    target: Target
    attempt: Attempt
    download: Callable[[], Download]
    check_redirect: Callable[[str], object]
    """The steps for the URL at which another request's download ended. It sends nothing."""
    accept: str | None = None


class Pipeline:
    def __init__(
        self, config: Config, policy: Policy, ledger: Ledger, dial: Dial | None = None
    ) -> None:
        self._limits = config.limits
        self._ledger = ledger
        self._network = Network(config, policy.admit_addresses, dial)

    @contextmanager
    def fetch(self, request: Request) -> Iterator[Admitted]:
        """The outcome is recorded when the block ends, so the page must not leave it sooner."""
        with self._admitted(request, Purpose.PAGE) as (target, attempt):
            attempt.evidence["url"] = str(target.url)
            download = partial(self._download, request, target, attempt)
            check = partial(
                admit, policy=request.policy, call=request.call, purpose=Purpose.REDIRECT
            )
            yield Admitted(target, attempt, download, check, request.accept)

    @contextmanager
    def tunnel(self, request: Request) -> Iterator[tuple[socket.socket, Attempt]]:
        """A bare connection to a checked address. Its attempt lasts as long as the block."""
        with (
            self._admitted(request, Purpose.TUNNEL) as (target, attempt),
            self._network.open_tunnel(target, request.exchange, request.deadline) as sock,
        ):
            self._record_address(request, attempt)
            yield sock, attempt

    @contextmanager
    def model(self, request: Request) -> Iterator[tuple[ModelServer, Attempt]]:
        """A connection for one request to a model. Its attempt lasts as long as the block."""
        with (
            self._admitted(request, Purpose.MODEL) as (target, attempt),
            self._network.open_model(target, request.exchange, request.deadline) as server,
        ):
            self._record_address(request, attempt)
            yield server, attempt

    def describe_call(self, deadline: Deadline) -> bytes:
        """What the sidecar says of the call whose token is in its URL. Nothing goes further."""
        return self._network.describe_call(deadline)

    def close(self) -> None:
        self._network.close()

    @contextmanager
    def _admitted(self, request: Request, purpose: Purpose) -> Iterator[tuple[Target, Attempt]]:
        call = request.call
        # One transaction spends the budget and records the attempt, before anything else happens.
        with recorded_attempt(
            self._ledger,
            request.url,
            budget=call.budget if call else None,
            facts={**(call.attempt_facts if call else {}), **request.facts},
            evidence=request.evidence,
            deadline=request.deadline,
        ) as attempt:
            request.attempt = attempt
            request.check_protocol()
            if request.url is None:
                raise invalid_arguments()
            target = admit(request.url, request.policy, call, purpose)
            yield _approved(target, purpose, request, attempt), attempt

    def _record_address(self, request: Request, attempt: Attempt) -> None:
        """At once, since the outcome may be an hour away, and a killed process writes none."""
        facts = {"address": request.exchange.address, "flags": request.exchange.flags}
        attempt.facts |= facts
        call = request.call.id if request.call else None
        self._ledger.append(Record("dialled", attempt.id, call, facts=facts))

    def _download(self, request: Request, target: Target, attempt: Attempt) -> Download:
        policy, call = request.policy, request.call
        limit = self._limits.max_redirects if request.follow_redirects else 0
        requested: list[Url] = []
        flags: tuple[str, ...] = ()
        while True:
            requested.append(target.sent)
            flags = ("query_stripped",) if target.query_stripped else flags
            exchange = request.exchange = Exchange()
            try:
                self._network.get(target, exchange, request.deadline, request.find, request.accept)
            except FetchError as error:
                raise _with_flags(error, flags + exchange.flags) from None
            finally:
                _record(attempt, target, exchange)
            if exchange.location is None or _reloads_itself(target, exchange):
                break
            if not exchange.location:
                raise ToolRefused(Reason.REDIRECT_REFUSED, "it names no target", exchange.status)
            location = resolve_reference(target.sent, exchange.location)
            # This is a finding whether or not it is followed. If it is, it is also the record
            # that must be written before the next packet leaves.
            judged = admission(location, policy, call, Purpose.REDIRECT)
            attempt.note("redirect", location, judged if isinstance(judged, Reason) else None)
            status = exchange.status or 0
            if judged in requested:
                raise _loop(status)
            target = admit_redirect(location, len(requested), limit, policy, call, status)
            if target.sent in requested:  # The server insists on a query that is not sent.
                raise _loop(status)
            target = _approved(target, Purpose.REDIRECT, request, attempt)
        flags = tuple(dict.fromkeys(exchange.flags + flags))
        attempt.facts |= {"bytes": len(exchange.body), "flags": flags}
        attempt.evidence["body"] = exchange.body
        return Download(target.sent, exchange.content_type, exchange.body, flags)


def invalid_arguments() -> ToolRefused:
    hint = "give a string `url` and, if any, a `find` of at most 2,000 characters"
    return ToolRefused(Reason.INVALID_ARGUMENTS, hint)


def _approved(target: Target, purpose: Purpose, request: Request, attempt: Attempt) -> Target:
    """Where approval is on, a person says yes, or edits the URL, which then meets every step."""
    if request.call is None or request.call.approve is None:
        return target
    with request.deadline.paused():
        edited = ask(request.call.approve, str(target.sent))
    if edited is None:
        return target
    attempt.note("edit", edited)
    return admit(edited, request.policy, request.call, purpose)


def _reloads_itself(target: Target, exchange: Exchange) -> bool:
    """A page whose refresh names its own URL is a page, and not a redirect."""
    if not exchange.body or exchange.location is None:
        return False
    return resolve_reference(target.sent, exchange.location).partition("#")[0] == str(target.sent)


def _loop(status: int) -> ToolRefused:
    hint = "its redirects form a loop, as those of sites that insist on cookies or a query do"
    return ToolRefused(Reason.REDIRECT_REFUSED, hint, status)


def _with_flags(error: FetchError, flags: tuple[str, ...]) -> FetchError:
    """A 404 for a URL that lost its query says nothing about the URL that was cited."""
    if error.reason == Reason.HTTP_ERROR and "query_stripped" in flags:
        error.flags = ("query_stripped",)
        error.hint += "; it was asked for without its query"
    return error


def _record(attempt: Attempt, target: Target, exchange: Exchange) -> None:
    attempt.facts |= {"address": exchange.address, "status": exchange.status}
    if exchange.retried:
        attempt.facts["retried"] = True
    if exchange.sidecar_attempt:
        attempt.facts["sidecar_attempt"] = exchange.sidecar_attempt
    attempt.evidence["final_url"] = str(target.sent)
    attempt.evidence["headers"] = json.dumps(exchange.headers)

"""The one way out. The tool and the proxy can reach a host only through `Pipeline`.

    _begin       spend the budget and record the attempt, run the steps, ask for approval
    _download    send the request, and put each redirect through the steps again
    tunnel       or else dial one of `proxy.tunnel_hosts`
    model        or one of `proxy.models`

Callers hand in a URL as text, never a `Target`, so none of them can skip a step.
"""

import json
import socket
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from judgefetch._base.config import Config
from judgefetch._base.deadline import Deadline
from judgefetch._egress.approval import ask
from judgefetch._egress.client import ClientFindings, admit_request
from judgefetch._egress.context import CallContext
from judgefetch._egress.dialling import Dial
from judgefetch._egress.exchange import Exchange
from judgefetch._egress.model_server import ModelServer
from judgefetch._egress.network import Network
from judgefetch._egress.policy import Policy
from judgefetch._egress.sidecar import ToolNote
from judgefetch._egress.steps import Purpose, Target, admission, admit, admit_redirect
from judgefetch._ledger.attempt import Attempt, EndedAttempt
from judgefetch._ledger.facts import OutcomeEvidence, OutcomeFacts
from judgefetch._ledger.records import Record
from judgefetch._ledger.step_result import StepResult, without_frames
from judgefetch._ledger.writer import Change, Ledger
from judgefetch_allowlist.reasons import FetchError, Reason, ToolRefused
from judgefetch_allowlist.rules.urls import Url, host_of, resolve_reference

__all__ = [
    "Admitted",
    "Dial",
    "DialledAttempt",
    "Download",
    "EgressRequest",
    "Pipeline",
    "RedirectLeft",
]


@dataclass(frozen=True, slots=True)
class EgressRequest:
    """What a caller asks of the pipeline."""

    url: str | None
    """None if the tool's arguments were unusable."""
    policy: Policy
    deadline: Deadline
    call: CallContext | None = None
    client: ClientFindings = field(default_factory=ClientFindings)
    """What the proxy found of its client. It can only refuse."""
    follow_redirects: bool = True
    find: str | None = None
    """For a sidecar that holds the call, and so chooses the passages. No origin is sent it."""
    accept: str | None = None
    """A media type to ask for in place of a page. A sidecar asks for the page all the same."""
    facts: Mapping[str, Any] = field(default_factory=dict)
    evidence: Mapping[str, str] = field(default_factory=dict)
    opening: Change | None = None
    """Records the call, if this attempt is to open it."""


class RedirectLeft(ToolRefused):
    """A redirect that the caller asked to follow itself."""

    def __init__(self, location: str, target: str, status: int | None) -> None:
        leads = f"it redirects to {host_of(target) or 'a URL with no valid host'}"
        super().__init__(Reason.REDIRECT_REFUSED, f"{leads}, which is left to the tool", status)
        self.location = location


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
    download: Callable[[], StepResult[Download]]
    check_redirect: Callable[[str], object]
    """The steps for the URL at which another request's download ended. It sends nothing."""
    accept: str | None = None


class DialledAttempt[T](NamedTuple):
    """An attempt whose connection is open. Its holder closes that, and finishes the attempt."""

    attempt: Attempt
    result: StepResult[T]
    """The connection, or why there is none."""


class Pipeline:
    def __init__(
        self, config: Config, policy: Policy, ledger: Ledger, dial: Dial | None = None
    ) -> None:
        self._limits = config.limits
        self._ledger = ledger
        self._network = Network(config, policy.admit_addresses, dial)

    def fetch[T](
        self, request: EgressRequest, read: Callable[[Admitted], StepResult[T]]
    ) -> EndedAttempt[T]:
        """Run `read` if the request is admitted, and record the outcome before giving its value."""
        attempt, judged = self._begin(request, Purpose.PAGE)
        admitted = judged.then(partial(self._admitted, request, attempt))
        return attempt.finish(admitted.then(read))

    def tunnel(self, request: EgressRequest) -> DialledAttempt[socket.socket]:
        """Open a bare connection to a checked address."""
        return self._dial(request, Purpose.TUNNEL, self._network.open_tunnel)

    def model(self, request: EgressRequest) -> DialledAttempt[ModelServer]:
        """Open a connection for one request to a model."""
        return self._dial(request, Purpose.MODEL, self._network.open_model)

    def describe_call(self, deadline: Deadline) -> bytes:
        """What the sidecar says of the call whose token is in its URL. Nothing goes further."""
        return self._network.describe_call(deadline)

    def close(self) -> None:
        self._network.close()

    def _begin(
        self, request: EgressRequest, purpose: Purpose
    ) -> tuple[Attempt, StepResult[Target]]:
        call = request.call
        budget = call.budget if call else None
        facts = {**call.attempt_facts, **request.facts} if call else request.facts
        attempt = Attempt(self._ledger, request.url, budget, request.deadline)
        # One transaction spends the budget and records the attempt, before anything else happens.
        begun = attempt.begin(facts, request.evidence, request.opening)
        return attempt, begun.then(lambda _: _judge(request, purpose, attempt))

    def _admitted(
        self, request: EgressRequest, attempt: Attempt, target: Target
    ) -> StepResult[Admitted]:
        download = partial(self._download, request, target, attempt)
        check = partial(admit, policy=request.policy, call=request.call, purpose=Purpose.REDIRECT)
        admitted = Admitted(target, attempt, download, check, request.accept)
        return StepResult(admitted, evidence=OutcomeEvidence(url=str(target.url)))

    def _dial[T: (socket.socket, ModelServer)](
        self,
        request: EgressRequest,
        purpose: Purpose,
        connect: Callable[[Target, Deadline], tuple[T, Exchange]],
    ) -> DialledAttempt[T]:
        attempt, judged = self._begin(request, purpose)
        call_id = request.call.id if request.call else None

        def dial(target: Target) -> StepResult[T]:
            connection, exchange = connect(target, request.deadline)
            facts = OutcomeFacts(address=exchange.address, flags=exchange.flags)
            try:
                # At once, since the outcome may be an hour away, and a killed process writes none.
                self._ledger.append(Record("dialled", attempt.id, call_id, facts=facts))
            except Exception as error:
                connection.close()
                return StepResult(without_frames(error), facts)
            return StepResult(connection, facts)

        return DialledAttempt(attempt, judged.then(dial))

    def _download(
        self, request: EgressRequest, target: Target, attempt: Attempt
    ) -> StepResult[Download]:
        """Request the page and follow its redirects. A failure comes with the last hop's facts."""
        facts = OutcomeFacts()
        evidence = OutcomeEvidence()
        requested: list[Url] = []
        flags: tuple[str, ...] = ()
        note = ToolNote(attempt.id, request.find)
        try:
            while True:
                requested.append(target.sent)
                if target.query_stripped:
                    flags = ("query_stripped",)
                exchange = self._network.get(target, request.deadline, note, request.accept)
                facts |= exchange.facts
                evidence["final_url"] = str(target.sent)
                evidence["headers"] = json.dumps(exchange.headers)
                if exchange.failure:
                    raise _with_flags(exchange.failure.as_error(), flags + exchange.flags)
                if exchange.location is None or _reloads_itself(target, exchange):
                    break
                target = self._next_hop(request, exchange, requested, attempt)
        except Exception as error:
            return StepResult(without_frames(error), facts, evidence)
        flags = tuple(dict.fromkeys(exchange.flags + flags))
        facts["bytes"] = len(exchange.body)
        facts["flags"] = flags
        evidence["body"] = exchange.body
        download = Download(target.sent, exchange.content_type, exchange.body, flags)
        return StepResult(download, facts, evidence)

    def _next_hop(
        self, request: EgressRequest, redirect: Exchange, requested: list[Url], attempt: Attempt
    ) -> Target:
        """Record where a redirect leads, and put that through the steps."""
        location = ""
        judged = None
        if redirect.location:
            location = resolve_reference(requested[-1], redirect.location)
            # This is a finding whether or not it is followed. If it is, it is also the record
            # that must be written before the next packet leaves.
            judged = admission(location, request.policy, request.call, Purpose.REDIRECT)
            reason = judged if isinstance(judged, Reason) else None
            attempt.note("redirect", location, reason, redirect.sidecar_attempt)
        status = redirect.status or 0
        if not request.follow_redirects:
            raise RedirectLeft(redirect.location or "", location, status)
        if not location:
            raise ToolRefused(Reason.REDIRECT_REFUSED, "it names no target", status)
        if judged in requested:
            raise _loop(status)
        limit = self._limits.max_redirects
        hop = admit_redirect(location, len(requested), limit, request.policy, request.call, status)
        if hop.sent in requested:  # The server insists on a query that is not sent.
            raise _loop(status)
        return _approved(hop, Purpose.REDIRECT, request, attempt)


def _judge(request: EgressRequest, purpose: Purpose, attempt: Attempt) -> StepResult[Target]:
    target = admit_request(request.url, request.client, request.policy, request.call, purpose)
    return StepResult(_approved(target, purpose, request, attempt))


def _approved(target: Target, purpose: Purpose, request: EgressRequest, attempt: Attempt) -> Target:
    """Ask a person, where approval is on. A URL that they edit meets every step again."""
    if request.call is None or request.call.approve is None:
        return target
    with request.deadline.paused():
        edited = ask(request.call.approve, str(target.sent))
    if edited is None:
        return target
    attempt.note("edit", edited)
    return admit(edited, request.policy, request.call, purpose)


def _reloads_itself(target: Target, exchange: Exchange) -> bool:
    """Whether a page's refresh names its own URL, which makes it a page and no redirect."""
    if not exchange.body or exchange.location is None:
        return False
    return resolve_reference(target.sent, exchange.location).partition("#")[0] == str(target.sent)


def _loop(status: int) -> ToolRefused:
    hint = "its redirects form a loop, as those of sites that insist on cookies or a query do"
    return ToolRefused(Reason.REDIRECT_REFUSED, hint, status)


def _with_flags(error: FetchError, flags: tuple[str, ...]) -> FetchError:
    """Flag an HTTP error for a URL that lost its query: it says nothing of the cited URL."""
    if error.reason == Reason.HTTP_ERROR and "query_stripped" in flags:
        error.flags = ("query_stripped",)
        error.hint += "; it was asked for without its query"
    return error

"""One request to a model, from the client's head to the last byte of the reply."""

import json
from collections.abc import Generator
from contextlib import suppress

from judgefetch._for_proxy import (
    Asked,
    AttemptOutcome,
    Caller,
    ClientFindings,
    Deadline,
    Gateway,
    ModelRoute,
    ModelServer,
    OpenAttempt,
    OutcomeFacts,
    Policy,
    ProxyFacts,
    ProxyStatus,
    Purpose,
    server_url,
    without_credentials,
    without_tokens,
)
from judgefetch_allowlist.reasons import FetchError, FetchFailed, Reason
from judgefetch_allowlist.rules.urls import Url
from judgefetch_proxy._messages import LAST_CHUNK, ClientRequest, ProxyReply, chunk, streamed_head
from judgefetch_proxy._models.inference import Inference, body_length, understood
from judgefetch_proxy._models.keys import Key
from judgefetch_proxy._models.replies import RelayedReply
from judgefetch_proxy._monitor import Monitor
from judgefetch_proxy._rules import require_one_host, url_of


class RoutedTurn:
    """Its methods block, and but for `interrupt` they run on one thread at a time."""

    def __init__(
        self,
        gateway: Gateway,
        monitor: Monitor,
        policy: Policy,
        route: ModelRoute,
        key: Key,
        request: ClientRequest,
        origin: Url | None,
    ) -> None:
        self._gateway = gateway
        self._monitor = monitor
        self._policy = policy
        self._route = route
        self._key = key
        self._request = request
        self._origin = origin
        self._url = url_of(request, origin)
        self._server: ModelServer | None = None
        self._is_interrupted = False

    def body_to_read(self) -> int:
        """Give the body's length. It is 0 if the head is refused, so that no stranger uploads."""
        if self._caller().fault is None:
            with suppress(FetchError):
                return body_length(self._route, self._request, self._url)
        return 0

    def reply(self, body: bytes) -> Generator[bytes]:
        """Yield the client's bytes. A stream that fails has no last chunk, so that it shows."""
        asked, inference = self._judged(body)
        attempt = self._gateway.open_model(asked)
        if isinstance(attempt, AttemptOutcome):
            self._monitor.report(attempt, self._request)
            yield ProxyReply.of_refusal(attempt, is_for_model=True).encode(last=True)
            return
        assert inference is not None  # Otherwise the request had a fault, and was refused.
        sent = json.dumps(inference.body).encode()
        try:
            reply = self._post(attempt.connection, inference, sent)
        except Exception as error:
            # The provider may have done the work, and only its reply was lost.
            facts = OutcomeFacts(sent_bytes=len(sent), model_tokens=inference.most_tokens)
            outcome = attempt.end(error, facts)
            self._monitor.report(outcome, self._request)
            yield ProxyReply.of_refusal(outcome, is_for_model=True).encode(last=True)
            return
        yield from self._relay(attempt, inference, reply, len(sent))

    def interrupt(self) -> None:
        """Hang up, since the client has gone. That also stops the provider from writing more."""
        self._is_interrupted = True
        if self._server:
            self._server.interrupt()

    def _caller(self) -> Caller:
        credentials = self._request.credentials
        return self._gateway.callers.identify(credentials, Purpose.MODEL, self._policy)

    def _judged(self, body: bytes) -> tuple[Asked, Inference | None]:
        caller = self._caller()
        target = server_url(self._url)
        url = self._route.url_for(target.path)
        facts = ProxyFacts(model=True)
        evidence = {}
        inference = None
        fault = None
        try:
            require_one_host(self._request, self._url, self._origin)
            inference = understood(self._route, self._request, self._url, body)
        except FetchError as error:
            fault = error
        else:
            url = self._route.url_for(target.request_target)
            facts["reserved_tokens"] = inference.most_tokens
            (recorded,) = without_credentials(inference.body)
            evidence["request"] = self._without_secrets(recorded)
        client = ClientFindings(token_fault=caller.fault, request_fault=fault)
        asked = Asked(url, self._request.method, self._policy, caller.call, client, facts, evidence)
        return asked, inference

    def _post(self, server: ModelServer, inference: Inference, body: bytes) -> RelayedReply:
        self._server = server
        if self._is_interrupted:
            server.interrupt()
        response = server.post(self._headers(inference), body, Deadline(self._route.timeout_s))
        return RelayedReply(response, self._key, hides_usage=inference.hides_usage)

    def _headers(self, inference: Inference) -> list[tuple[str, str]]:
        return [
            ("Content-Type", "application/json"),
            ("Accept-Encoding", "identity"),
            *inference.headers,
            *self._key.headers(is_azure=inference.is_azure),
        ]

    def _relay(
        self,
        attempt: OpenAttempt[ModelServer],
        inference: Inference,
        reply: RelayedReply,
        sent: int,
    ) -> Generator[bytes]:
        status = ProxyStatus(attempt=attempt.id, address=attempt.address, status=reply.status)
        failure: Exception | None = None
        try:
            yield streamed_head(reply.status, status, reply.headers)
            yield from map(chunk, reply.pieces())
        except Exception as error:
            failure = error
        counted = None
        try:  # A turn that was cut short has been paid for too.
            counted = self._record(attempt, inference, reply)
        except Exception as error:
            failure = error
        is_whole = failure is None

        if reply.status >= 400:
            cost = counted or 0
            hint = f"the provider answered {reply.status}"
            failure = failure or FetchFailed(Reason.HTTP_ERROR, hint, reply.status)
        elif is_whole and counted is not None:
            cost = counted
        else:  # A stream's counts come last, so a client that hangs up must not gain by it.
            cost = max(counted or 0, inference.most_tokens)
        facts = OutcomeFacts(
            status=reply.status, sent_bytes=sent, bytes=reply.received, model_tokens=cost
        )
        outcome = attempt.end(failure, facts)
        self._monitor.report(outcome, self._request)
        is_recorded = outcome.error is None or outcome.error.reason != Reason.AUDIT_FAILED
        if is_whole and is_recorded:
            yield LAST_CHUNK

    def _record(
        self, attempt: OpenAttempt[ModelServer], inference: Inference, reply: RelayedReply
    ) -> int | None:
        request = json.loads(self._without_secrets(json.dumps(inference.body)))
        response = json.loads(without_tokens(json.dumps(reply.as_recorded())))
        return self._gateway.record_turn(attempt, request, response)

    def _without_secrets(self, text: str) -> str:
        return without_tokens(self._key.removed_from(text.encode()).decode())

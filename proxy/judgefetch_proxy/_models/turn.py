"""One request to a model, from the client's head to the last byte of the reply."""

import json
from collections.abc import Generator
from contextlib import suppress
from dataclasses import replace

from judgefetch._base.deadline import Deadline
from judgefetch._base.model_routes import ModelRoute, server_url
from judgefetch._call.credentials import without_credentials
from judgefetch._call.model_turn import model_record
from judgefetch._egress import pipeline
from judgefetch._egress.context import CallContext
from judgefetch._egress.model_server import ModelServer
from judgefetch._egress.proxy_status import ProxyStatus
from judgefetch._ledger.attempt import Attempt
from judgefetch_allowlist.reasons import FetchError, FetchFailed, Reason
from judgefetch_allowlist.rules.urls import Url
from judgefetch_proxy._callers import Callers
from judgefetch_proxy._gateway import Gateway, raising, refusal
from judgefetch_proxy._messages import LAST_CHUNK, Request, chunk, streamed_head
from judgefetch_proxy._models.inference import Inference, body_length, understood
from judgefetch_proxy._models.keys import Key
from judgefetch_proxy._models.replies import ModelReply
from judgefetch_proxy._redaction import without_tokens
from judgefetch_proxy._rules import require_one_host, url_of


class ModelTurn:
    """Its methods block, and but for `interrupt` they run on one thread at a time."""

    def __init__(
        self,
        gateway: Gateway,
        callers: Callers,
        route: ModelRoute,
        key: Key,
        request: Request,
        origin: Url | None,
    ) -> None:
        self._gateway, self._callers, self._route, self._key = gateway, callers, route, key
        self._request, self._origin, self._url = request, origin, url_of(request, origin)
        self._server: ModelServer | None = None
        self._is_interrupted = False

    def body_to_read(self) -> int:
        """0 for a request that `reply` will refuse for its head, so that no stranger uploads."""
        with suppress(FetchError):
            self._callers.for_model(self._request.token)
            return body_length(self._route, self._request, self._url)
        return 0

    def reply(self, body: bytes) -> Generator[bytes]:
        """The bytes for the client. A stream that fails has no last chunk, so that it shows."""
        asked, inference = self._judged(body)
        has_begun, ending = False, b""
        try:
            with (
                self._gateway.reported(asked, self._request),
                self._gateway.pipeline.model(asked) as (server, attempt),
            ):
                assert inference is not None  # Otherwise `check_protocol` has raised.
                reply = self._post(server, inference, attempt)
                status = ProxyStatus(None, attempt.id, asked.exchange.address, reply.status)
                has_begun = True
                try:
                    yield streamed_head(reply.status, status, reply.headers)
                    yield from map(chunk, reply.pieces())
                finally:  # A turn that was cut short has been paid for too.
                    self._record(inference, reply, attempt, asked.call)
                ending = LAST_CHUNK
                if reply.status >= 400:
                    hint = f"the provider answered {reply.status}"
                    raise FetchFailed(Reason.HTTP_ERROR, hint, reply.status)
        except FetchError as error:
            if not has_begun:
                ending = refusal(error, asked).encode(last=True)
            elif error.reason == Reason.AUDIT_FAILED:
                ending = b""
        if ending:
            yield ending

    def interrupt(self) -> None:
        """The client has gone. Hanging up also stops the provider from writing more."""
        self._is_interrupted = True
        if self._server:
            self._server.interrupt()

    def _judged(self, body: bytes) -> tuple[pipeline.Request, Inference | None]:
        request, asked_for = self._request, server_url(self._url)
        asked = self._gateway.request(self._route.url_for(asked_for.path), request.method)
        asked.facts = {**asked.facts, "model": True}
        try:
            asked.call = self._callers.for_model(request.token)
            require_one_host(request, self._url, self._origin)
            inference = understood(self._route, request, self._url, body)
        except FetchError as error:
            asked.check_protocol = raising(error)
            return asked, None
        asked.url = self._route.url_for(asked_for.request_target)
        (recorded,) = without_credentials(inference.body)
        asked.evidence = {"request": self._without_secrets(recorded)}
        # Reading a large body is no part of the time to connect.
        asked.deadline = Deadline(self._gateway.config.limits.timeout_s)
        return asked, inference

    def _post(self, server: ModelServer, inference: Inference, attempt: Attempt) -> ModelReply:
        self._server = server
        if self._is_interrupted:
            server.interrupt()
        body = json.dumps(inference.body).encode()
        headers = [
            ("User-Agent", self._gateway.config.network.user_agent),
            ("Content-Type", "application/json"),
            ("Accept-Encoding", "identity"),
            *inference.headers,
            *self._key.headers,
        ]
        attempt.facts["sent_bytes"] = len(body)
        response = server.post(headers, body, Deadline(self._route.timeout_s))
        attempt.facts["status"] = response.status
        return ModelReply(response, self._key, hides_usage=inference.hides_usage)

    def _without_secrets(self, text: str) -> str:
        return without_tokens(self._key.removed_from(text.encode()).decode())

    def _record(
        self, inference: Inference, reply: ModelReply, attempt: Attempt, call: CallContext | None
    ) -> None:
        attempt.facts["bytes"] = reply.received
        sent = json.loads(self._without_secrets(json.dumps(inference.body)))
        record = model_record("", sent, json.loads(without_tokens(json.dumps(reply.as_recorded()))))
        facts = {**record.facts, "attempt": attempt.id}
        self._gateway.ledger.append(replace(record, call=call.id if call else None, facts=facts))

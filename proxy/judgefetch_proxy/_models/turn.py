"""One request to a model, from the client's head to the last byte of the reply."""

from collections.abc import Generator
from contextlib import suppress

from judgefetch._for_proxy import AttemptOutcome, Gateway, ModelRoute, OpenModel, server_url
from judgefetch_allowlist.reasons import FetchError, FetchFailed, Reason
from judgefetch_allowlist.rules.urls import Url
from judgefetch_proxy._messages import LAST_CHUNK, ClientRequest, ProxyReply, chunk, streamed_head
from judgefetch_proxy._models.inference import Inference, body_length, understood
from judgefetch_proxy._models.keys import Key
from judgefetch_proxy._models.replies import RelayedReply
from judgefetch_proxy._monitor import Monitor
from judgefetch_proxy._rules import require_one_host, url_of


class RoutedTurn:
    """Carries a client's request to its model route, and the reply back.

    Its methods block, and but for `interrupt` they run on one thread at a time.
    """

    def __init__(
        self,
        gateway: Gateway,
        monitor: Monitor,
        route: ModelRoute,
        key: Key,
        request: ClientRequest,
        origin: Url | None,
    ) -> None:
        self._gateway = gateway
        self._monitor = monitor
        self._route = route
        self._key = key
        self._request = request
        self._origin = origin
        self._url = url_of(request, origin)
        self._model: OpenModel | None = None
        self._is_interrupted = False

    def body_to_read(self) -> int:
        """Give the body's length. It is 0 if the head is refused, so that no stranger uploads."""
        asked = self._request.asking_for(self._url)
        if self._gateway.token_fault(asked, is_for_model=True) is None:
            with suppress(FetchError):
                return body_length(self._route, self._request, self._url)
        return 0

    def reply(self, body: bytes) -> Generator[bytes]:
        """Yield the client's bytes. A stream that fails has no last chunk, so that it shows."""
        model, inference = self._open(body)
        if isinstance(model, AttemptOutcome):
            yield self._refusal(model)
            return
        assert inference is not None  # Otherwise the request had a fault, and was refused.
        try:
            reply = self._post(model, inference)
        except Exception as error:
            # The provider may have done the work, and only its reply was lost.
            yield self._refusal(model.end_unanswered(error, inference.most_tokens))
            return
        yield from self._relay(model, inference, reply)

    def interrupt(self) -> None:
        """Hang up, since the client has gone. That also stops the provider from writing more."""
        self._is_interrupted = True
        if self._model:
            self._model.interrupt()

    def _open(self, body: bytes) -> tuple[OpenModel | AttemptOutcome, Inference | None]:
        """Check the request, and have the gateway record it and dial its route."""
        target = server_url(self._url)
        try:
            require_one_host(self._request, self._url, self._origin)
            inference = understood(self._route, self._request, self._url, body)
        except FetchError as fault:
            asked = self._request.asking_for(self._route.url_for(target.path), fault)
            return self._gateway.open_model(asked, self._without_key), None
        asked = self._request.asking_for(self._route.url_for(target.request_target))
        model = self._gateway.open_model(
            asked, self._without_key, inference.body, inference.most_tokens
        )
        return model, inference

    def _refusal(self, outcome: AttemptOutcome) -> bytes:
        self._monitor.report(outcome)
        return ProxyReply.of_refusal(outcome, is_for_model=True).encode(last=True)

    def _post(self, model: OpenModel, inference: Inference) -> RelayedReply:
        self._model = model
        if self._is_interrupted:
            model.interrupt()
        response = model.post(self._headers(inference), inference.body, self._route.timeout_s)
        return RelayedReply(response, self._key, hides_usage=inference.hides_usage)

    def _headers(self, inference: Inference) -> list[tuple[str, str]]:
        return [
            ("Content-Type", "application/json"),
            ("Accept-Encoding", "identity"),
            *inference.headers,
            *self._key.headers(is_azure=inference.is_azure),
        ]

    def _relay(
        self, model: OpenModel, inference: Inference, reply: RelayedReply
    ) -> Generator[bytes]:
        failure: Exception | None = None
        try:
            yield streamed_head(reply.status, model.proxy_status(reply.status), reply.headers)
            yield from map(chunk, reply.pieces())
        except Exception as error:
            failure = error
        counted = None
        try:  # A turn that was cut short has been paid for too.
            counted = model.record_turn(inference.body, reply.as_recorded())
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
        outcome = model.end(failure, reply.status, reply.received, cost)
        self._monitor.report(outcome)
        is_recorded = outcome.error is None or outcome.error.reason != Reason.AUDIT_FAILED
        if is_whole and is_recorded:
            yield LAST_CHUNK

    def _without_key(self, text: str) -> str:
        return self._key.removed_from(text.encode()).decode()

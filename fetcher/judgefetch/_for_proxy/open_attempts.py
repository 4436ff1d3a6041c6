"""Attempts that last as long as their connection: a tunnel, and a request to a model."""

import json
import socket
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from judgefetch._base.deadline import Deadline
from judgefetch._call.model_turn import model_record
from judgefetch._call.token_records import without_tokens
from judgefetch._egress.model_server import Headers, ModelServer, Response
from judgefetch._egress.pipeline import DialledAttempt
from judgefetch._egress.proxy_status import ProxyStatus
from judgefetch._for_proxy.outcomes import AttemptOutcome
from judgefetch._for_proxy.requests import ProxyRequest
from judgefetch._ledger.facts import OutcomeFacts
from judgefetch._ledger.step_result import StepResult
from judgefetch._ledger.writer import Ledger


class _OpenAttempt[T: (socket.socket, ModelServer)]:
    def __init__(self, request: ProxyRequest, dialled: DialledAttempt[T], connection: T) -> None:
        self._request = request
        self._attempt = dialled.attempt
        self._opened: StepResult[T] = dialled.result
        self._connection: T = connection

    def _end(self, error: Exception | None, facts: OutcomeFacts) -> AttemptOutcome:
        """Close the connection and record the outcome, or else give `audit_failed`."""
        self._connection.close()
        last: StepResult[None] = StepResult(error, facts)
        ended = self._attempt.finish(self._opened.then(lambda _: last))
        return AttemptOutcome(self._request, ended)


class OpenTunnel(_OpenAttempt[socket.socket]):
    """A connection to a tunnel host. Whoever relays its bytes counts them here."""

    sent = 0
    received = 0

    @property
    def token(self) -> str | None:
        return self._request.asked.token

    def duplicate_socket(self) -> socket.socket:
        return self._connection.dup()

    def end(self, error: Exception | None) -> AttemptOutcome:
        return self._end(error, OutcomeFacts(bytes=self.received, sent_bytes=self.sent))


class OpenModel(_OpenAttempt[ModelServer]):
    """A connection to a model's server, for one request."""

    def __init__(
        self,
        request: ProxyRequest,
        dialled: DialledAttempt[ModelServer],
        connection: ModelServer,
        ledger: Ledger,
        without_key: Callable[[str], str],
    ) -> None:
        super().__init__(request, dialled, connection)
        self._ledger = ledger
        self._without_key = without_key
        self._sent_bytes = 0

    def post(self, headers: Headers, body: dict[str, Any], timeout_s: float) -> Response:
        sent = json.dumps(body).encode()
        self._sent_bytes = len(sent)
        return self._connection.post(headers, sent, Deadline(timeout_s))

    def interrupt(self) -> None:
        """End at once a read that is waiting on another thread."""
        self._connection.interrupt()

    def proxy_status(self, status: int) -> ProxyStatus:
        address = self._opened.facts.get("address")
        return ProxyStatus(attempt=self._attempt.id, address=address, status=status)

    def record_turn(self, body: dict[str, Any], reply: dict[str, Any]) -> int | None:
        """Keep a model's turn, and give the tokens that the provider counted, if it says."""
        request = json.loads(without_tokens(self._without_key(json.dumps(body))))
        response = json.loads(without_tokens(json.dumps(reply)))
        record = model_record("", request, response)
        facts = {**record.facts, "attempt": self._attempt.id}
        self._ledger.append(replace(record, call=self._request.call_id, facts=facts))
        counts = [facts["usage"][name] for name in ("input_tokens", "output_tokens")]
        if None in counts:
            return None
        return sum(max(0, count) for count in counts)

    def end(self, error: Exception | None, status: int, received: int, cost: int) -> AttemptOutcome:
        """Record how the reply ended. `cost` is in tokens."""
        sent = self._sent_bytes
        facts = OutcomeFacts(status=status, sent_bytes=sent, bytes=received, model_tokens=cost)
        return self._end(error, facts)

    def end_unanswered(self, error: Exception, cost: int) -> AttemptOutcome:
        return self._end(error, OutcomeFacts(sent_bytes=self._sent_bytes, model_tokens=cost))

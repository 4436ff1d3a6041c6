"""The logger's attempts, in the ledger and in the log. The methods block, so they run on threads.

No header of a request is kept, and of a reply only its Content-Type.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from http import HTTPMethod
from typing import Any

from judgefetch._analysis.would_refuse import would_refuse, would_tunnel
from judgefetch._ledger.attempt import Attempt, recorded_attempt
from judgefetch_allowlist.reasons import FetchError
from judgefetch_allowlist.rules.urls import Url
from judgefetch_proxy._messages import Request
from judgefetch_proxy._redaction import without_tokens
from judgefetch_proxy._service import Service

_FLAG = "not_enforced"


class Observation:
    """An attempt that is in the ledger. It lasts until `end`."""

    def __init__(self, attempt: Attempt, ending: ExitStack) -> None:
        self.attempt = attempt
        self._ending = ending
        attempt.facts |= {"flags": (_FLAG,), "bytes": 0, "sent_bytes": 0}

    @property
    def is_answered(self) -> bool:
        return "status" in self.attempt.facts

    def answered(self, status: int, content_type: str | None) -> None:
        self.attempt.facts["status"] = status
        if content_type:
            self.attempt.evidence["headers"] = json.dumps([["content-type", content_type]])

    def count_sent(self, chunk: bytes) -> bytes:
        self.attempt.facts["sent_bytes"] += len(chunk)
        return chunk

    def count_received(self, chunk: bytes) -> bytes:
        self.attempt.facts["bytes"] += len(chunk)
        return chunk

    def end(self, error: FetchError | None) -> FetchError | None:
        """Returns the error that the client is to get: this one, or `audit_failed`."""
        try:
            with self._ending:
                if error:
                    raise error
        except FetchError as recorded:
            return recorded
        return None


class Recorder:
    def __init__(self, service: Service) -> None:
        self._service = service

    def begin(
        self, url: str, head: Request, origin: Url | None, seen: Mapping[str, Any]
    ) -> Observation:
        """`seen` holds the connection's facts for `would_refuse`. Raises `audit_failed`."""
        url, policy = without_tokens(url), self._service.policy.current
        seen = {**seen, **self._service.faults_of(head, origin)}
        reason = would_refuse(url, seen, policy)
        facts = {**seen, "would_refuse": reason}
        facts["would_tunnel"] = would_tunnel(url, seen, policy)
        observation = self._begin(url, head.method, facts, head)
        observation.attempt.facts["would_refuse"] = reason
        # Logs show this URL. As for a real refusal, they get only the host of any other.
        if not (reason or facts["would_tunnel"]):
            observation.attempt.evidence["final_url"] = url
        return observation

    def refuse(self, error: FetchError, url: str | None, method: str) -> FetchError:
        """Records something that was turned away before it became a request."""
        with suppress(FetchError):
            return self._begin(url, method, {"would_refuse": error.reason}).end(error) or error
        return error

    def _begin(
        self, url: str | None, method: str, more: Mapping[str, Any], head: Request | None = None
    ) -> Observation:
        facts = {
            "via": "proxy",
            "observed": True,
            "method": method if method in HTTPMethod.__members__ else None,
            "allowlist_hash": self._service.policy.current.allowlist.digest,
            **more,
        }
        ending = ExitStack()
        return Observation(ending.enter_context(self._reported(url, facts, head)), ending)

    @contextmanager
    def _reported(
        self, url: str | None, facts: Mapping[str, Any], head: Request | None
    ) -> Iterator[Attempt]:
        attempt = reason = None
        try:
            with recorded_attempt(self._service.ledger, url, facts=facts) as attempt:
                yield attempt
        except FetchError as error:
            reason = error.reason
            raise
        finally:
            self._service.monitor.report(facts, attempt, reason, request=head)

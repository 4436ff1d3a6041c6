"""How a proxy's attempt ended. Its log line and its reply are made from this."""

import time
from typing import Any

from judgefetch._egress.pipeline import RedirectLeft
from judgefetch._egress.proxy_status import ProxyStatus
from judgefetch._for_proxy.redaction import without_keys
from judgefetch._for_proxy.requests import ProxyRequest
from judgefetch._ledger.attempt import EndedAttempt
from judgefetch._ledger.reading import timestamp
from judgefetch_allowlist.reasons import FetchError, outcome_of
from judgefetch_allowlist.rules.urls import host_of

_LOGGED_FACTS = ("address", "status", "bytes", "sent_bytes", "ms")


class AttemptOutcome:
    def __init__(self, request: ProxyRequest, ended: EndedAttempt[Any]) -> None:
        self.error = ended.value if isinstance(ended.value, FetchError) else None
        self.call_id = request.call_id
        self.facts = ended.facts
        self._id = ended.id
        self._request = request
        self._final_url = None if self.error else ended.evidence.get("final_url")

    @property
    def is_relayed(self) -> bool:
        """Whether it was for a tunnel or a model, and not for a page."""
        return "tunnel" in self._request.facts or "model" in self._request.facts

    @property
    def location(self) -> str | None:
        """Where a redirect leads, if that is left to the tool."""
        return self.error.location if isinstance(self.error, RedirectLeft) else None

    @property
    def proxy_status(self) -> ProxyStatus:
        return ProxyStatus(
            reason=self.error.reason if self.error else None,
            attempt=self._id,
            address=self.facts.get("address"),
            status=self.facts.get("status"),
            status_is_cause=self.error is not None and self.error.status is not None,
            flags=self.facts.get("flags", ()),
            retried=self.facts.get("retried", False),
        )

    def log_line(self) -> dict[str, object]:
        """Give what may be logged: no key, no query, and of a URL that gave no page its host."""
        request = self._request
        reason = self.error.reason if self.error else None
        host = host_of(request.url) if request.url and self._id else None
        url = self._final_url and self._final_url.partition("?")[0]
        host, url = without_keys([host, url], request.asked.headers)
        line: dict[str, object] = {
            "time": timestamp(time.time()),
            "id": self._id,
            "method": request.facts["method"],
            "host": host,
            "url": url,
            "outcome": outcome_of(reason),
            "reason": reason,
            "tunnel": "tunnel" in request.facts,
            "model": "model" in request.facts,
            "call_id": self.call_id,
            **{name: self.facts.get(name) for name in _LOGGED_FACTS},
            "flags": self.facts.get("flags", ()),
        }
        if "observed" in request.facts:
            line["observed"] = True
            line["would_refuse"] = request.facts["would_refuse"]
        if self.location is not None:
            line["left_to_tool"] = True
        return line

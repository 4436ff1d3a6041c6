"""What an operator watches: one JSON line for each request, and the metrics."""

import json
import sys
import threading
import time
from contextlib import suppress
from typing import Any

import prometheus_client as prometheus

from judgefetch._for_proxy import AttemptOutcome, timestamp
from judgefetch_allowlist.reasons import outcome_of
from judgefetch_proxy._messages import ClientRequest, ProxyReply
from judgefetch_proxy._redaction import without_keys

HEALTHY = ProxyReply(200, b"ok\n")
_OUTCOME_FACTS = ("address", "status", "bytes", "sent_bytes", "ms")


class Monitor:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=self._registry)
        # No metric is labelled by host: on the open web there is no end to them.
        ours: dict[str, Any] = {"namespace": "judgefetch_proxy", "registry": self._registry}
        counter = prometheus.Counter
        gauge = prometheus.Gauge
        self._requests = counter("requests", "Requests and tunnels", ["outcome", "reason"], **ours)
        self._bytes = counter("bytes", "Bytes of pages, models and tunnels", ["direction"], **ours)
        self._seconds = prometheus.Histogram("request_seconds", "Time for a request", **ours)
        self.connections = gauge("connections", "Open client connections", **ours)
        self.turned_away = counter("turned_away", "Connections over a limit", **ours)
        self.allowlist_stale = gauge("allowlist_stale", "1 while the file is broken", **ours)

    def report(self, outcome: AttemptOutcome, request: ClientRequest | None = None) -> None:
        """Count a request that has ended, and write its line."""
        reason = outcome.error.reason if outcome.error else None
        self._requests.labels(outcome_of(reason), reason or "").inc()
        self._bytes.labels("received").inc(outcome.facts.get("bytes", 0))
        if "tunnel" in outcome.asked or "model" in outcome.asked:
            self._bytes.labels("sent").inc(outcome.facts.get("sent_bytes", 0))
        elif "ms" in outcome.facts:
            self._seconds.observe(outcome.facts["ms"] / 1000)
        line = _line_of(outcome, request)
        # The ledger is the record, so a log that nobody reads any more stops nothing.
        with self._lock, suppress(OSError):
            sys.stdout.write(json.dumps(line) + "\n")
            sys.stdout.flush()

    def page(self, request: ClientRequest) -> ProxyReply | None:
        """The answer, if the request is for one of the proxy's own pages."""
        match request.method in ("GET", "HEAD") and request.target.partition("?")[0]:
            case "/healthz":
                return HEALTHY
            case "/metrics":
                metrics = prometheus.generate_latest(self._registry)
                return ProxyReply(200, metrics, "text/plain; version=0.0.4; charset=utf-8")
        return None


def _line_of(outcome: AttemptOutcome, request: ClientRequest | None) -> dict[str, object]:
    reason = outcome.error.reason if outcome.error else None
    # A query is never logged, nor more than the host of a URL that gave no page.
    url = outcome.final_url and outcome.final_url.partition("?")[0]
    host, url = without_keys([outcome.host, url], request.headers.fields if request else ())
    line: dict[str, object] = {
        "time": timestamp(time.time()),
        "id": outcome.id,
        "method": outcome.asked["method"],
        "host": host,
        "url": url,
        "outcome": outcome_of(reason),
        "reason": reason,
        "tunnel": "tunnel" in outcome.asked,
        "model": "model" in outcome.asked,
        "call_id": outcome.call_id,
        **{name: outcome.facts.get(name) for name in _OUTCOME_FACTS},
        "flags": outcome.facts.get("flags", ()),
    }
    if "observed" in outcome.asked:
        line["observed"] = True
        line["would_refuse"] = outcome.asked["would_refuse"]
    if outcome.location is not None:
        line["left_to_tool"] = True
    return line

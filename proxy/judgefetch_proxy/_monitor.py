"""What an operator watches: one JSON line for each request, and the metrics."""

import json
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import prometheus_client as prometheus

from judgefetch._for_proxy import AttemptOutcome
from judgefetch_allowlist.reasons import outcome_of
from judgefetch_proxy._messages import ClientRequest, ProxyReply

HEALTHY = ProxyReply(200, b"ok\n")


class Monitor:
    def __init__(self, is_allowlist_stale: Callable[[], bool]) -> None:
        self._lock = threading.Lock()
        self._registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=self._registry)
        # No metric is labelled by host: on the open web there is no end to them.
        common: dict[str, Any] = {"namespace": "judgefetch_proxy", "registry": self._registry}
        counter = prometheus.Counter
        gauge = prometheus.Gauge
        self._requests = counter(
            "requests", "Requests and tunnels", ["outcome", "reason"], **common
        )
        self._bytes = counter(
            "bytes", "Bytes of pages, models and tunnels", ["direction"], **common
        )
        self._seconds = prometheus.Histogram("request_seconds", "Time for a request", **common)
        self.connections = gauge("connections", "Open client connections", **common)
        self.turned_away = counter("turned_away", "Connections over a limit", **common)
        stale = gauge("allowlist_stale", "1 while the file is broken", **common)
        stale.set_function(is_allowlist_stale)

    def report(self, outcome: AttemptOutcome) -> None:
        """Count a request that has ended, and write its line."""
        reason = outcome.error.reason if outcome.error else None
        self._requests.labels(outcome_of(reason), reason or "").inc()
        self._bytes.labels("received").inc(outcome.facts.get("bytes", 0))
        if outcome.is_relayed:
            self._bytes.labels("sent").inc(outcome.facts.get("sent_bytes", 0))
        elif "ms" in outcome.facts:
            self._seconds.observe(outcome.facts["ms"] / 1000)
        line = outcome.log_line()
        # The ledger is the record, so a log that nobody reads any more stops nothing.
        with self._lock, suppress(OSError):
            sys.stdout.write(json.dumps(line) + "\n")
            sys.stdout.flush()

    def page(self, request: ClientRequest) -> ProxyReply | None:
        """Answer the request if it is for one of the proxy's own pages."""
        if request.method not in ("GET", "HEAD"):
            return None
        path = request.target.partition("?")[0]
        if path == "/healthz":
            return HEALTHY
        if path == "/metrics":
            metrics = prometheus.generate_latest(self._registry)
            return ProxyReply(200, metrics, "text/plain; version=0.0.4; charset=utf-8")
        return None

"""What an operator watches: one JSON line for each request, and the metrics."""

import json
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import prometheus_client as prometheus

from judgefetch._ledger.attempt import Attempt
from judgefetch._ledger.reading import timestamp
from judgefetch_allowlist.reasons import Reason, outcome_of
from judgefetch_proxy._messages import Reply, Request
from judgefetch_proxy._redaction import without_keys

HEALTHY = Reply(200, b"ok\n")
_OUTCOME_FACTS = ("address", "status", "bytes", "sent_bytes", "ms")


class Monitor:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=self._registry)
        # No metric is labelled by host: on the open web there is no end to them.
        ours: dict[str, Any] = {"namespace": "judgefetch_proxy", "registry": self._registry}
        counter, gauge = prometheus.Counter, prometheus.Gauge
        self._requests = counter("requests", "Requests and tunnels", ["outcome", "reason"], **ours)
        self._bytes = counter("bytes", "Bytes of pages, models and tunnels", ["direction"], **ours)
        self._seconds = prometheus.Histogram("request_seconds", "Time for a request", **ours)
        self.connections = gauge("connections", "Open client connections", **ours)
        self.turned_away = counter("turned_away", "Connections over a limit", **ours)
        self.allowlist_stale = gauge("allowlist_stale", "1 while the file is broken", **ours)

    def report(
        self,
        facts: Mapping[str, Any],
        attempt: Attempt | None,
        reason: Reason | None,
        known: Mapping[str, Any] | None = None,
        request: Request | None = None,
    ) -> None:
        """`attempt` is None if the ledger could not take it. `known` is added to the line."""
        ended, outcome = attempt.facts if attempt else {}, outcome_of(reason)
        self._requests.labels(outcome, reason or "").inc()
        self._bytes.labels("received").inc(ended.get("bytes", 0))
        if "tunnel" in facts or "model" in facts:
            self._bytes.labels("sent").inc(ended.get("sent_bytes", 0))
        elif "ms" in ended:
            self._seconds.observe(ended["ms"] / 1000)
        # A query is never logged, nor more than the host of a URL that gave no page.
        url = attempt.evidence.get("final_url") if attempt and not reason else None
        line = {
            "time": timestamp(time.time()),
            "id": attempt and attempt.id,
            "method": facts["method"],
            "host": attempt and attempt.host,
            "url": url and str(url).partition("?")[0],
            "outcome": outcome,
            "reason": reason,
            "tunnel": "tunnel" in facts,
            **{name: ended.get(name) for name in _OUTCOME_FACTS},
            "flags": ended.get("flags", ()),
            **{name: facts[name] for name in ("observed", "would_refuse") if name in facts},
            "model": "model" in facts,
            **(known or {}),
        }
        headers = request.headers.fields if request else ()
        line["host"], line["url"] = without_keys([line["host"], line["url"]], headers)
        # The ledger is the record, so a log that nobody reads any more stops nothing.
        with self._lock, suppress(OSError):
            sys.stdout.write(json.dumps(line) + "\n")
            sys.stdout.flush()

    def page(self, request: Request) -> Reply | None:
        """The answer, if the request is for one of the proxy's own pages."""
        match request.method in ("GET", "HEAD") and request.target.partition("?")[0]:
            case "/healthz":
                return HEALTHY
            case "/metrics":
                metrics = prometheus.generate_latest(self._registry)
                return Reply(200, metrics, "text/plain; version=0.0.4; charset=utf-8")
        return None

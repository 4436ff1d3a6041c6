"""What every kind of request shares: the pipeline, the ledger, the log, and how a refusal reads."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPMethod

from judgefetch._base.config import Config
from judgefetch._base.deadline import Deadline
from judgefetch._egress import pipeline
from judgefetch._egress.proxy_status import ProxyStatus
from judgefetch._ledger.writer import Ledger
from judgefetch_allowlist.reasons import FetchError, Reason
from judgefetch_allowlist.rules.urls import host_of
from judgefetch_proxy._messages import Reply, Request
from judgefetch_proxy._monitor import Monitor
from judgefetch_proxy._redaction import without_tokens
from judgefetch_proxy._reloading import LivePolicy


class Gateway:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.monitor = Monitor()
        self.policy = LivePolicy(config, self.monitor)
        self.ledger = Ledger(config.ledger)
        self.pipeline = pipeline.Pipeline(config, self.policy.current, self.ledger)

    def request(self, url: str | None, method: str, **more: int) -> pipeline.Request:
        policy = self.policy.current
        facts = {
            "via": "proxy",
            # Facts are kept for ever, so they hold no word of a client's choosing.
            "method": method if method in HTTPMethod.__members__ else None,
            "allowlist_hash": policy.allowlist.digest,
            **more,
        }
        url = url and without_tokens(url)  # No origin is sent one either.
        return pipeline.Request(url, policy, Deadline(self.config.limits.timeout_s), facts=facts)

    @contextmanager
    def reported(self, asked: pipeline.Request, request: Request | None = None) -> Iterator[None]:
        """Writes the log line and the metrics once the request has ended."""
        known: dict[str, object] = {"call_id": asked.call.id if asked.call else None}
        try:
            yield
        except FetchError as error:
            if asked.attempt is None and error.attempt_id:  # It was over the budget.
                known |= {"id": error.attempt_id, "host": host_of(asked.url or "")}
            if error.reason == Reason.REDIRECT_REFUSED and not asked.follow_redirects:
                known["left_to_tool"] = True
            self.monitor.report(asked.facts, asked.attempt, error.reason, known, request)
            raise
        self.monitor.report(asked.facts, asked.attempt, None, known, request)

    def close(self) -> None:
        self.pipeline.close()
        self.ledger.close()


def raising(error: FetchError) -> Callable[[], None]:
    """A `check_protocol` for a refusal that is known already, so that the pipeline records it."""

    def check() -> None:
        raise error

    return check


def refusal(error: FetchError, asked: pipeline.Request, *, with_location: bool = False) -> Reply:
    exchange = asked.exchange
    status = ProxyStatus(
        error.reason,
        error.attempt_id,
        exchange.address,
        exchange.status or error.status,
        status_is_cause=error.status is not None,
        flags=error.flags,
        retried=exchange.retried,
    )
    return Reply.of_error(error, status, exchange.location if with_location else None)

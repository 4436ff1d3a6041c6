"""From an admitted URL to a body, hop by hop. The tool and the proxy both come through here."""

import json
from collections.abc import Callable
from typing import NamedTuple

from judgefetch._base.deadline import Deadline
from judgefetch._egress.exchange import Exchange
from judgefetch._egress.network import Network
from judgefetch._ledger.attempt import Attempt
from judgefetch_allowlist.reasons import Reason, ToolRefused
from judgefetch_allowlist.rules.policy import Policy, Target
from judgefetch_allowlist.rules.urls import Url, host_of, resolve_reference


class Download(NamedTuple):
    url: Url
    """What was requested last."""
    content_type: str
    body: bytes
    flags: tuple[str, ...]


def download(
    target: Target,
    *,
    policy: Policy,
    network: Network,
    attempt: Attempt,
    deadline: Deadline,
    max_redirects: int,
    vet: Callable[[Target], Target] = lambda hop: hop,
    observe: Callable[[Exchange], None] = lambda exchange: None,
) -> Download:
    """`vet` applies a grading call's further steps to each redirect's target.

    `observe` is shown each exchange, however it ended.
    """
    hops, stripped = 0, False
    while True:
        stripped = stripped or target.sent != target.url
        exchange = Exchange()
        try:
            network.get(target, exchange, deadline)
        finally:
            _record(attempt, target, exchange)
            observe(exchange)
        if exchange.location is None:
            break
        if not exchange.location:
            raise ToolRefused(Reason.REDIRECT_REFUSED, "it names no target", exchange.status)
        location = resolve_reference(target.sent, exchange.location)
        # A finding whether or not it is followed, and if it is, the hop's write-ahead record.
        attempt.note("redirect", location, policy.refusal_of(location))
        if (hops := hops + 1) > max_redirects:
            where = host_of(location) or "a URL with no valid host"
            hint = f"it redirects to {where}; raise limits.max_redirects (now {max_redirects})"
            raise ToolRefused(Reason.REDIRECT_REFUSED, hint, exchange.status)
        target = vet(policy.admit(location))
    flags = tuple(dict.fromkeys(exchange.flags + (("query_stripped",) if stripped else ())))
    attempt.facts |= {"bytes": len(exchange.body), "flags": flags}
    attempt.evidence["body"] = exchange.body
    return Download(target.sent, exchange.content_type, exchange.body, flags)


def _record(attempt: Attempt, target: Target, exchange: Exchange) -> None:
    attempt.facts |= {"address": exchange.address, "status": exchange.status}
    if exchange.retried:
        attempt.facts["retried"] = True
    if exchange.sidecar_attempt:
        attempt.facts["sidecar_attempt"] = exchange.sidecar_attempt
    attempt.evidence["final_url"] = str(target.sent)
    attempt.evidence["headers"] = json.dumps(exchange.headers)

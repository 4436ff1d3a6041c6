"""A cited host's /robots.txt. Other tools ask for it before each page, so it costs a call nothing.

It is downloaded once for each host and call. Later requests are answered from that record.
"""

import re
import string
import time
from dataclasses import replace
from urllib.parse import quote

from judgefetch._base.deadline import Deadline
from judgefetch._egress.context import CallContext
from judgefetch._egress.pipeline import Admitted
from judgefetch._egress.policy import Policy
from judgefetch._egress.steps import admission
from judgefetch._ledger import reading
from judgefetch._ledger.facts import OutcomeFacts
from judgefetch._ledger.free_attempts import FreeBudget, first_robots_attempt
from judgefetch._ledger.step_result import StepResult
from judgefetch._ledger.writer import Ledger
from judgefetch_allowlist.reasons import error_for
from judgefetch_allowlist.rules.urls import Url

_PATH = "/robots.txt"
_POLL_S = 0.02
_RULE = re.compile(
    rb"((?:user-agent|allow|disallow|crawl-delay) ?: ?)([^\s#]{0,200})", re.IGNORECASE
)
_BLANKS = re.compile(rb"[ \t]+")
_UNESCAPED = "".join(set(string.punctuation) - set("<>"))


def free_robots_url(url: str, policy: Policy, call: CallContext) -> Url | None:
    """Give the URL to fetch, if this is the robots.txt of a citation that the call may fetch."""
    asked = policy.identity(url)
    if not isinstance(asked, Url) or asked.request_target != _PATH:
        return None
    if call.cites(asked, policy.allowlist):  # Then it is a page like any other.
        return None
    return _robots_of_a_citation(asked, policy, call)


def _robots_of_a_citation(asked: Url, policy: Policy, call: CallContext) -> Url | None:
    for citation in call.citations:
        if _robots_of(policy.identity(citation)) != asked:
            continue
        if robots := _robots_of(admission(citation, policy, call)):
            return robots
    return None


def for_robots(call: CallContext, url: Url) -> CallContext:
    return replace(call, budget=FreeBudget(call.id, 0), citations=(str(url),))


def read_once(
    admitted: Admitted, call: CallContext, ledger: Ledger, deadline: Deadline
) -> StepResult[bytes]:
    """Give the rules, from the origin if this is the call's first request, or else the record."""
    url = admitted.target.url
    with ledger.reading() as db:
        first = first_robots_attempt(db, call.id, url.host, url.port)
    if first == admitted.attempt.id:
        body = admitted.download().then(lambda download: StepResult(download.body))
    else:
        shared = StepResult(None, OutcomeFacts(shared=True, shared_from=first))
        body = shared.then(lambda _: _wait_for_body(first, ledger, deadline))
    return body.then(lambda robots: StepResult(_rules_of(robots, call.max_text_bytes)))


def _wait_for_body(attempt: str | None, ledger: Ledger, deadline: Deadline) -> StepResult[bytes]:
    """Wait until another attempt has ended, and give its body or its error."""
    while True:
        with ledger.reading() as db:
            if outcome := reading.find(db, attempt, "outcome"):
                body = reading.evidence(db, outcome, "body")
                hint = reading.text(db, outcome, "hint")
                break
        time.sleep(min(_POLL_S, deadline.remaining()))
    if outcome.reason:
        raise error_for(outcome.reason, hint or "", outcome.facts.get("status"))
    return StepResult(body or b"")


def _robots_of(url: Url | str) -> Url | None:
    return url._replace(path=_PATH, query="") if isinstance(url, Url) else None


def _rules_of(body: bytes, max_bytes: int) -> bytes:
    """Keep only the rules. The file has no fence, and some tools quote it to their model."""
    lines = []
    for line in body.removeprefix(b"\xef\xbb\xbf").splitlines(keepends=True):
        if rule := _RULE.match(_BLANKS.sub(b" ", line).lstrip()):
            ending = line[len(line.rstrip(b"\r\n")) :]
            # RFC 9309 compares paths percent-encoded, so the rule keeps its meaning.
            value = quote(rule[2], safe=_UNESCAPED).encode()
            lines.append((rule[1] + value).rstrip() + ending)
        elif not line.strip():
            lines.append(line)
    rules = b"".join(lines)
    # Half a rule would be a different rule, so the cut comes after a line.
    return rules if len(rules) <= max_bytes else rules[: rules.rfind(b"\n", 0, max_bytes) + 1]

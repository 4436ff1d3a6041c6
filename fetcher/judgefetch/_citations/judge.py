"""Putting one claim to a model, once code has found its pages readable and its quotes true."""

from dataclasses import dataclass, replace
from typing import Literal

from judgefetch._call.grading_call import GradingCall, call_of
from judgefetch._call.results import ToolResult
from judgefetch._call.runtime import Runtime
from judgefetch._call.shapes import run_named
from judgefetch._citations.answers import Answer
from judgefetch._citations.call_record import CallRecord
from judgefetch._citations.checks import Action, Cause, Check, check_verdict
from judgefetch._citations.claims import Claim
from judgefetch._citations.findings import (
    JUDGE_DID_NOT_READ,
    OTHER_PAGE_UNREAD,
    READ,
    Finding,
    Status,
)
from judgefetch._citations.models import Json, ToolCall
from judgefetch._citations.prompt import defused_page, system_prompt, user_prompt
from judgefetch._citations.turns import NoTurn, Turns
from judgefetch._citations.verify import new_call
from judgefetch_allowlist.reasons import ToolRefused

SPARE_TURNS = 3  # beyond one for each fetch: a verdict and two retries


@dataclass(frozen=True)
class Judge:
    turns: Turns
    mode: Literal["off", "observe", "enforce"]
    rubric: str
    max_turns: int | None

    def review(
        self, runtime: Runtime, answer: Answer, claim: Claim, findings: list[Finding], job: str
    ) -> None:
        """Changes the findings that the model's checked verdict bears on."""
        read = [finding for finding in findings if finding["status"] in READ]
        if not (claim.text and read):
            return
        readable = claim._replace(urls=tuple(finding["url"] for finding in read))
        checks: list[Check] = []
        with self._open(runtime, answer, claim, readable) as call:
            try:
                self._converse(call, user_prompt(call, answer, readable), checks, job)
                verdict = _granted(checks[-1], readable == claim and not claim.cut_short)
                if checks[-1].status == "supported":
                    named = CallRecord(call).citations_of(checks[-1].url)
                    if relied_on := [finding for finding in read if finding["url"] in named]:
                        read = relied_on
                    else:  # It is in the claim's words, and is none of its citations.
                        verdict = {"status": Status.UNDECIDED, "reason": Cause.URL_NOT_FETCHED}
            except (NoTurn, ToolRefused) as error:
                verdict = {"status": Status.UNDECIDED, "reason": error.reason, "hint": error.hint}
        if self.mode != "off":
            verdict["checks"] = [{"action": c.action, "cause": c.cause} for c in checks]
        for finding in read:
            finding.update(verdict | {"judge_call_id": call.id})

    def _open(self, runtime: Runtime, answer: Answer, claim: Claim, readable: Claim) -> GradingCall:
        new = new_call(answer, readable, "judge")
        if runtime.source.cassette_hash and not self.turns.replayed:
            # This model may ask for a page that the recorded one did not. The `verify` call read
            # them all, so that call is replayed, under a judge's limits.
            new = new_call(answer, claim, "verify")._replace(replay_only=readable.urls)
        spare = max(runtime.config.limits.max_fetches - 1, 0)
        return runtime.open_call(new._replace(max_fetches=len(readable.urls) + spare))

    def _converse(self, call: GradingCall, prompt: str, checks: list[Check], job: str) -> None:
        model, system = self.turns.model, system_prompt(call, self.rubric)
        history: list[Json] = [{"role": "user", "content": prompt}]
        turns = self.max_turns or call_of(call).context.budget.max_fetches + SPARE_TURNS
        for left in reversed(range(turns)):
            request = model.request(call, system, history, not left or call.exhausted)
            turn = self.turns.take(call, request, job)
            history.append(turn.message)
            if turn.calls and left:
                history += model.results([(each.id, _run(call, each)) for each in turn.calls])
                continue
            checks.append(
                check := check_verdict(call, turn.text, last_turn=not left, mode=self.mode)
            )
            if self.mode != "enforce" or check.action not in (Action.RETRY, Action.RETRIEVE):
                return
            history.append({"role": "user", "content": check.note})


def _run(call: GradingCall, asked: ToolCall) -> ToolResult:
    result = run_named(call, asked.name, asked.arguments)
    return replace(result, content=defused_page(result.content))


def _granted(check: Check, all_readable: bool) -> Finding:
    verdict: Finding = {"status": Status(check.status), "reason": check.cause}
    if check.status == "unverifiable":
        verdict["reason"] = JUDGE_DID_NOT_READ
    elif check.status == "unsupported" and not all_readable:
        verdict = {"status": Status.UNVERIFIABLE, "reason": OTHER_PAGE_UNREAD}
    return verdict | {"evidence": check.evidence, "explanation": check.explanation}

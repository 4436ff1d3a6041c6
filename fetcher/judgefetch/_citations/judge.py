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
from judgefetch._citations.prompt import defused_page, system_prompt, user_prompt
from judgefetch._citations.turns import NoTurn, Turns
from judgefetch._citations.verify import new_call
from judgefetch._models.apis import Json, ToolCall, Turn, user
from judgefetch._models.loop import Loop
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
        with self._open(runtime, answer, claim, readable) as call:
            loop = _ClaimLoop(self, call, user_prompt(call, answer, readable))
            checks = loop.checks
            try:
                loop.run(lambda **request: self.turns.take(call, request, job))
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


class _ClaimLoop(Loop):
    def __init__(self, judge: Judge, call: GradingCall, prompt: str) -> None:
        model, api = judge.turns.model, judge.turns.model.api
        request = model.options | {api.history_key: [user(prompt)], "tools": [api.tool(call)]}
        super().__init__(api, api.instructed(request, system_prompt(call, judge.rubric)))
        self.checks: list[Check] = []
        self._call, self._mode = call, judge.mode
        self._left = judge.max_turns or call_of(call).context.budget.max_fetches + SPARE_TURNS

    def next_request(self) -> Json:
        self._left -= 1
        last = not self._left or self._call.exhausted
        return self.request | ({"tool_choice": self.api.no_tool} if last else {})

    def read(self, request: Json, reply: Turn) -> Turn:
        return reply

    def respond(self, turn: Turn) -> list[Json] | None:
        if turn.calls and self._left:
            return self.api.answering(
                [self.api.result(c.id, _run(self._call, c)) for c in turn.calls]
            )
        check = check_verdict(self._call, turn.text, last_turn=not self._left, mode=self._mode)
        self.checks.append(check)
        again = self._mode == "enforce" and check.action in (Action.RETRY, Action.RETRIEVE)
        return [user(check.note)] if again else None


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

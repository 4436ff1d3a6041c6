"""One claim's conversation with the model: what it is sent, and what is done with each reply."""

import json
from dataclasses import replace
from typing import NamedTuple

from judgefetch._base.model_stop import Stop
from judgefetch._call.grading_call import GradingCall, call_of
from judgefetch._call.results import Page
from judgefetch._call.shapes import run_named
from judgefetch._citations.checkers.llm import first_prompt, prompt
from judgefetch._citations.checkers.llm.checks import (
    Action,
    Cause,
    Check,
    Mode,
    check_reply,
    note_on,
)
from judgefetch._citations.checkers.llm.reply import FIRST_FORM, FORM
from judgefetch._citations.checkers.llm.spending import Tokens
from judgefetch._citations.checkers.llm.turns import NoTurn, Turns
from judgefetch._citations.journal import digest
from judgefetch._citations.model import Answer, Claim
from judgefetch._ledger.verdicts import kept_responses, verdict_record
from judgefetch._models.apis import Json, ToolCall, Turn, user
from judgefetch._models.client import Model
from judgefetch._models.loop import Loop

SPARE_TURNS = 3  # beyond one for each fetch: a verdict and two retries

_HINTS = {
    Stop.REFUSED: "the model refused to judge this claim",
    Stop.FILTERED: "the provider's content filter stopped the reply",
    Stop.TOKEN_LIMIT: "the reply was cut short; raise --max-tokens, or lower limits.max_text_bytes",
}


class Settings(NamedTuple):
    model: Model
    rubric: str
    mode: Mode
    max_turns: int | None
    reuse: bool


class Conversation(Loop):
    """Call `begin`, and then `finish`. Both can raise `FetchError`, and `finish` also `NoTurn`."""

    def __init__(self, settings: Settings, call: GradingCall, recorded: Json | None) -> None:
        """`recorded` is the call's first request, where the model's turns are replayed."""
        self._model = settings.model.as_recorded(recorded) if recorded else settings.model
        super().__init__(self._model.api, {})
        self.checks: list[Check] = []
        self.tokens = Tokens()
        self.reused = False
        """Whether every turn so far is one that the ledger kept from an earlier verdict."""
        self._settings, self._call = settings, call
        self._form = FIRST_FORM if recorded and first_prompt.is_in(recorded) else FORM
        self._left = settings.max_turns or call_of(call).context.budget.max_fetches + SPARE_TURNS
        self._claim = self._key = ""
        self._kept: list[Json] = []

    def begin(self, answer: Answer, claim: Claim) -> None:
        call, rubric = self._call, self._settings.rubric
        if self._form is FIRST_FORM:
            system = first_prompt.system_prompt(call, rubric)
            asked = first_prompt.user_prompt(call, answer, claim)
        else:
            pages = prompt.read_passages(call, claim)
            system = prompt.system_prompt(call, rubric)
            asked = prompt.user_prompt(call, answer, claim, pages)
            self._claim, self._key = claim.text, self._key_of(system, answer, claim, pages)
        request = {self.api.history_key: [user(asked)], "tools": [self.api.tool(call)]}
        self.request = self.api.instructed(self._model.options | request, system)
        if self._settings.reuse:
            with call_of(call).ledger.reading() as db:
                self._kept = [json.loads(text) for text in kept_responses(db, self._key)]
            self.reused = bool(self._kept)

    def finish(self, turns: Turns, job: str) -> Check:
        def take(**request: object) -> Turn:
            # Kept turns pass today's checks on today's pages, or else the model is asked to go on.
            kept = self._kept.pop(0) if self._kept else None
            self.reused &= kept is not None
            turn, tokens = turns.take(self._call, self._model, request, job, kept)
            self.tokens = self.tokens.plus(tokens)
            return turn

        self.run(take)
        return self.checks[-1]

    def keep_verdict(self) -> None:
        """For `--reuse`. A copy is not offered, so that erasing the original is enough."""
        if not self.reused:
            call_of(self._call).append(verdict_record(self._call.id, self._key))

    def next_request(self) -> Json:
        self._left -= 1
        last = not self._left or self._call.exhausted
        return self.request | ({"tool_choice": self.api.no_tool} if last else {})

    def read(self, request: Json, reply: Turn) -> Turn:
        if reply.stop and self._form is not FIRST_FORM:
            raise NoTurn(reply.stop, _HINTS[reply.stop])
        return reply

    def respond(self, turn: Turn) -> list[Json] | None:
        if turn.calls and self._left:
            return self.api.answering([self._result(asked) for asked in turn.calls])
        # A model that is told of a missing figure has one reply in which to account for it.
        challenged = any(check.cause == Cause.FIGURE_NOT_FOUND for check in self.checks)
        last, mode = not self._left or challenged, self._settings.mode
        self.checks.append(
            check := check_reply(
                self._call, turn.text, self._form, self._claim, last, mode, takes_figures=challenged
            )
        )
        again = mode == "enforce" and check.action in (Action.RETRY, Action.RETRIEVE)
        return [user(note_on(check, self._form))] if again else None

    def _result(self, asked: ToolCall) -> Json:
        result = run_named(self._call, asked.name, asked.arguments)
        defused = replace(result, content=prompt.defused_page(result.content))
        return self.api.result(asked.id, defused)

    def _key_of(self, system: str, answer: Answer, claim: Claim, pages: list[Page]) -> str:
        """The subject is in it, so that no words about one person are copied to another's call."""
        model = self._model.name, self._model.server, type(self.api).__name__
        told = system.replace(call_of(self._call).context.nonce, ""), self._settings.mode
        passages = [(page.url, page.untrusted_text, page.flags) for page in pages]
        return digest(
            model, told, claim.standalone, prompt.urls_of(claim), passages, answer.subject
        )[:32]

"""One claim's conversation with the model: what it is sent, and what is done with each reply."""

import json
from dataclasses import dataclass, replace

from judgefetch._call.call import Call
from judgefetch._call.grading_call import GradingCall
from judgefetch._call.shapes import run_named
from judgefetch._citations.checkers.llm import prompt
from judgefetch._citations.checkers.llm.checks import ReplyChecks
from judgefetch._citations.checkers.llm.outcome import Action, Cause, Check, Mode
from judgefetch._citations.checkers.llm.provider import ModelProvider, NoTurn
from judgefetch._citations.checkers.llm.second_opinion import SecondOpinion
from judgefetch._citations.checkers.llm.spending import TokenCount
from judgefetch._citations.checkers.llm.turn_store import (
    Origin,
    RequestKey,
    TakenTurn,
    TurnScope,
    TurnStore,
    key_of,
)
from judgefetch._citations.model import Question
from judgefetch._models.apis import Json, ModelReply, ToolCall, user
from judgefetch._models.client import Model
from judgefetch._models.failures import STOP_HINTS
from judgefetch._models.loop import Loop
from judgefetch_allowlist.reasons import Reason

SPARE_TURNS = 3  # beyond one for each fetch: a verdict and two retries

_NO_TURNS = "the cassette has no turn of a model for this claim; leave out --replay-model"
_ANOTHER_REQUEST = (
    "the cassette's request to the model differs from this one, as after a change to the options, "
    "the row or judgefetch's prompt; use the recorded run's options, or leave out --replay-model"
)


@dataclass(frozen=True)
class JudgeSetup:
    """What all the conversations of a run share."""

    model: Model
    rubric: str
    mode: Mode
    max_turns: int | None
    provider: ModelProvider
    store: TurnStore
    second_opinion: SecondOpinion


class Conversation(Loop):
    """Call `begin`, and then `finish`. Both can raise `FetchError`, and `finish` also `NoTurn`."""

    def __init__(self, setup: JudgeSetup, call: Call, question: Question, pass_number: int) -> None:
        self._setup = setup
        self._call = call
        self._tool = GradingCall(call)
        """The call as any harness uses it."""
        self._question = question
        self._model = _as_recorded(setup.model, call) if setup.store.replays else setup.model
        super().__init__(self._model.api, {})
        self.chunks = prompt.chunks_of(question)
        self.checks: list[Check] = []
        self.tokens = TokenCount()
        self._taken: list[TakenTurn] = []
        self._reply_checks = ReplyChecks(
            call, question.claim, self.chunks, setup.second_opinion, setup.mode
        )
        max_fetches = call.context.budget.max_fetches
        self._turns_left = setup.max_turns or max_fetches + SPARE_TURNS
        answer = question.answer
        # With the subject, so that no words about one person are copied to another's call.
        self._scope = TurnScope(
            in_this_run=(answer.subject, answer.id, question.claim.start, pass_number),
            in_any_run=(answer.subject, setup.model.server, setup.mode),
        )

    def begin(self) -> None:
        """Read the pages' passages, and write the first request."""
        nonce = self._call.context.nonce
        has_pages = bool(prompt.urls_of(self._question))
        pages = prompt.read_passages(self._call, self._question)
        asked = prompt.user_prompt(nonce, self._question, pages, self.chunks)
        request = self._model.options | {self.api.history_key: [user(asked)]}
        if has_pages:
            request["tools"] = [self.api.tool(self._tool)]
        system = prompt.system_prompt(
            nonce, self._setup.rubric, has_pages=has_pages, has_chunks=bool(self.chunks)
        )
        self.request = self.api.instructed(request, system)

    def finish(self) -> Check:
        self.run(self._take_turn)
        return self.checks[-1]

    def has_stored_reply(self) -> bool:
        """Whether the first request need not be sent."""
        key = key_of(self._call, _encodable(self.request))
        return self._setup.store.find(self._call, key, self._scope) is not None

    def offer_for_reuse(self) -> None:
        self._setup.store.offer(self._call, self._taken, self._scope)

    @property
    def is_reused(self) -> bool:
        """Whether every turn was an earlier verdict's."""
        return {turn.origin for turn in self._taken} == {Origin.EARLIER_VERDICT}

    def next_request(self) -> Json:
        self._turns_left -= 1
        if "tools" in self.request and (not self._turns_left or self._call.exhausted):
            return self.request | {"tool_choice": self.api.no_tool}
        return self.request

    def read(self, request: Json, reply: ModelReply) -> ModelReply:
        if reply.stop:
            raise NoTurn(reply.stop, STOP_HINTS[reply.stop])
        return reply

    def respond(self, turn: ModelReply) -> list[Json] | None:
        if turn.calls and self._turns_left:
            return self.api.answering([self._result(asked) for asked in turn.calls])
        # A model that is told of a missing figure has one reply in which to account for it.
        is_challenged = any(check.cause == Cause.FIGURE_NOT_FOUND for check in self.checks)
        is_last = is_challenged or not self._turns_left
        check = self._reply_checks.check(turn.text, last_turn=is_last, takes_figures=is_challenged)
        self.checks.append(check)
        if self._setup.mode == "enforce" and check.action in (Action.RETRY, Action.RETRIEVE):
            return [user(check.note)]
        return None

    def _take_turn(self, **request: object) -> ModelReply:
        """Get the response to a request, record both, and return the reply in it."""
        request = _encodable(request)
        key = key_of(self._call, request)
        response, origin = self._response(request, key)
        record_id = self._tool.record_model(request, response)
        turn = TakenTurn(key, record_id, origin)
        self._taken.append(turn)
        reply = self._setup.provider.read(self.api, response, record_id)
        self._setup.store.keep(turn, self._scope)
        return reply

    def _response(self, request: Json, key: RequestKey) -> tuple[Json, Origin]:
        provider = self._setup.provider
        stored = self._setup.store.find(self._call, key, self._scope)
        if stored:
            if stored.origin is Origin.CASSETTE:
                self.tokens = self.tokens.plus(provider.count(request, stored.response))
            return stored.response, stored.origin
        if self._setup.store.replays:
            has_turns = self._call.pages.model_turns()
            raise NoTurn(Reason.NOT_RECORDED, _ANOTHER_REQUEST if has_turns else _NO_TURNS)
        response, tokens = provider.ask(request, self._model.max_tokens)
        self.tokens = self.tokens.plus(tokens)
        return response, Origin.MODEL

    def _result(self, asked: ToolCall) -> Json:
        result = run_named(self._tool, asked.name, asked.arguments, asked.id)
        defused = replace(result, content=prompt.defused_page(result.content))
        return self.api.result(asked.id, defused)


def _as_recorded(model: Model, call: Call) -> Model:
    for turn in call.pages.model_turns():
        if isinstance(turn.request, dict):
            return model.as_recorded(turn.request)
    return model


def _encodable(request: Json) -> Json:
    """Replace each lone surrogate, which JSON input can hold, and which crashes both SDKs."""
    encoded = json.dumps(request, ensure_ascii=False).encode(errors="replace")
    return dict(json.loads(encoded))

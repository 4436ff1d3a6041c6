"""Where a model's turn comes from: a cassette, an earlier run, or the model itself."""

import json
import threading
from typing import NamedTuple

from judgefetch._base.model_stop import Stop
from judgefetch._call.grading_call import GradingCall, call_of
from judgefetch._call.model_turn import model_record
from judgefetch._citations.checkers.llm.spending import OverLimit, Spending, Tokens
from judgefetch._citations.journal import Journal, digest
from judgefetch._citations.reasons import MODEL_ERROR, OVER_TOKEN_BUDGET
from judgefetch._models.apis import Json, Turn, stop_of, without_thinking
from judgefetch._models.client import Model, Sender
from judgefetch_allowlist.reasons import Reason

_MAX_DENIALS = 10  # with no reply before them: the key cannot use this model, or there is none
_MAX_MESSAGE = 300  # characters of the provider's words


class NoTurn(Exception):
    def __init__(self, reason: str, hint: str) -> None:
        self.reason, self.hint = reason, hint


class Taken(NamedTuple):
    turn: Turn
    tokens: Tokens


class Turns:
    """With no client, every turn comes from the cassette."""

    def __init__(self, client: Sender | None, spending: Spending, journal: Journal | None) -> None:
        self.spending, self.journal = spending, journal
        self.stopping = threading.Event()
        self._client = client
        self._hopeless: str | None = None
        self._denials, self._has_replied = 0, False

    def take(
        self, call: GradingCall, model: Model, request: Json, job: str, kept: Json | None
    ) -> Taken:
        """Records the request, and the response or the error. `kept` stands in for the model."""
        # A lone surrogate, which JSON input can hold, crashes both SDKs.
        request = json.loads(json.dumps(request, ensure_ascii=False).encode(errors="replace"))
        # A resumed call has a new nonce.
        key = digest(job, json.dumps(_asked(request)).replace(call_of(call).context.nonce, ""))
        if self._client and self.journal and not kept:
            kept = self.journal.response(key)
        if kept:
            # It was paid for once, and its thinking is bound to the prompt with the old nonce.
            response, tokens = without_thinking(kept) | {"usage": None}, Tokens()
        else:
            response, tokens = self._paid_for(call, model, request)
        record = call.record_model(request, response)
        turn = self._read(model, response, f"see `judgefetch show {record}`")
        if self.journal:
            self.journal.keep(key, record)
        return Taken(turn, tokens)

    def _paid_for(self, call: GradingCall, model: Model, request: Json) -> tuple[Json, Tokens]:
        try:
            with self.spending.room_for(request, model.max_tokens):
                if self._client and (self.stopping.is_set() or self._hopeless):
                    raise NoTurn(MODEL_ERROR, self._hopeless or "the run was stopped")
                response = self._client.send(request) if self._client else _recorded(call, request)
                failed = isinstance(response.get("error"), str)
                return response, Tokens() if failed else self.spending.count(request, response)
        except OverLimit:
            hint = "raise --max-total-tokens, or run the command again to go on from here"
            raise NoTurn(OVER_TOKEN_BUDGET, hint) from None

    def _read(self, model: Model, response: Json, where: str) -> Turn:
        if isinstance(error := response.get("error"), str):
            hint, status = f"{error[:_MAX_MESSAGE]}; {where}", response.get("status_code")
            denied = status in (403, 404) and not self._has_replied
            self._denials += denied
            if status == 401 or (denied and self._denials >= _MAX_DENIALS):
                self._hopeless = hint
                raise NoTurn(MODEL_ERROR, hint)
            stop = Stop.FORBIDDEN if status == 403 else stop_of(response.get("code"))
            raise NoTurn(stop or MODEL_ERROR, hint)
        try:
            turn = model.api.read(response)
        except (LookupError, TypeError, AttributeError):
            raise NoTurn(MODEL_ERROR, f"the server's reply has another shape; {where}") from None
        if error and not turn.stop:
            raise NoTurn(MODEL_ERROR, f"the server's reply holds an error; {where}")
        self._has_replied = True
        return turn


def _recorded(call: GradingCall, request: Json) -> Json:
    """Only for the very same request: an old answer says nothing about a new prompt."""
    asked = _asked(json.loads(model_record(call.id, request, None).evidence["request"]))
    for turn in call_of(call).pages.model_turns():
        if _asked(turn.request) == asked and isinstance(turn.response, dict) and turn.response:
            return turn.response
    hint = "the cassette has no such request to the model; use the recorded run's options"
    raise NoTurn(Reason.NOT_RECORDED, hint)


def _asked(request: object) -> object:
    """Less the model's own messages, of which a release or a resumed run may send back less."""
    match request:
        case {"messages": [*history], **rest}:
            ours = [m for m in history if not isinstance(m, dict) or m.get("role") != "assistant"]
            return rest, ours
    return request

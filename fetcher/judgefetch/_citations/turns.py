"""Where a model's turn comes from: a cassette, an interrupted run, or the model itself."""

import json
import threading

from judgefetch._call.grading_call import GradingCall, call_of
from judgefetch._call.model_turn import model_record
from judgefetch._citations.findings import MODEL_ERROR
from judgefetch._citations.journal import Journal, digest
from judgefetch._models.apis import Json, Turn
from judgefetch._models.client import Model
from judgefetch_allowlist.reasons import Reason

_HOPELESS = (401, 403, 404)  # a wrong key or name, which every other request would meet too


class NoTurn(Exception):
    def __init__(self, reason: str, hint: str) -> None:
        self.reason, self.hint = reason, hint


class Turns:
    def __init__(self, model: Model, journal: Journal, *, replayed: bool) -> None:
        self.model, self.replayed = model, replayed
        self.stopping = threading.Event()
        self._journal = journal
        self._hopeless: str | None = None

    def take(self, call: GradingCall, request: Json, job: str) -> Turn:
        """Records the request, and the response or the error."""
        # A lone surrogate, which JSON input can hold, crashes both SDKs.
        text = json.dumps(request, ensure_ascii=False).encode(errors="replace").decode()
        request = json.loads(text)
        # A resumed call has a new nonce.
        key = digest(job, text.replace(call_of(call).context.nonce, ""))
        response = _recorded(call, request) if self.replayed else self._journal.response(key)
        if response is None and (self.stopping.is_set() or self._hopeless):
            raise NoTurn(MODEL_ERROR, self._hopeless or "the run was stopped")
        try:
            response = response or self.model.send(request)
            turn = self.model.api.read(response)
        except Exception as error:  # Also whatever a server that is not quite compatible causes.
            raise self._failed(call, request, response, error) from error
        self._journal.keep(key, call.record_model(request, response))
        return turn

    def _failed(self, call: GradingCall, request: Json, response: object, why: Exception) -> NoTurn:
        id = call.record_model(request, response or {"error": f"{type(why).__name__}: {why}"})
        status = getattr(why, "status_code", None)
        # The server's own words may hold the key, so they stay in the ledger, which removes it.
        hint = f"{type(why).__name__}{f' ({status})' if status else ''}; see `judgefetch show {id}`"
        if status in _HOPELESS:
            self._hopeless = hint
        return NoTurn(MODEL_ERROR, hint)


def _recorded(call: GradingCall, request: Json) -> Json:
    """Only for the very same request: an old answer says nothing about a new prompt."""
    as_kept = json.loads(model_record(call.id, request, None).evidence["request"])
    for turn in call_of(call).pages.model_turns():
        if (
            _asked(turn.request) == _asked(as_kept)
            and isinstance(turn.response, dict)
            and turn.response
        ):
            return turn.response
    hint = "the cassette has no such request to the model; use the recorded run's options"
    raise NoTurn(Reason.NOT_RECORDED, hint)


def _asked(request: object) -> object:
    """Less the model's own messages. Releases differ in which of their fields they send back."""
    match request:
        case {"messages": [*history], **rest}:
            return rest, [
                m for m in history if not isinstance(m, dict) or m.get("role") != "assistant"
            ]
    return request

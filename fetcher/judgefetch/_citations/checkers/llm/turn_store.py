"""The turns that a model has already taken, so that none is paid for twice.

A turn is a `model` record, in the ledger or in a cassette, and is found by its request. The options
differ only in which turns they let stand in for the model:

- `--replay-model`: those of the recorded call.
- A resumed run: those that it took itself for the same claim, which its journal lists.
- `--reuse`: those that led to a verdict in any run, for the same subject.
"""

import json
import threading
from collections.abc import Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

from judgefetch._call.call import Call
from judgefetch._call.model_turn import as_recorded
from judgefetch._citations.checkers.llm.prompt import without_context
from judgefetch._citations.journal import Journal, digest
from judgefetch._ledger.records import content_hash
from judgefetch._ledger.verdicts import marked_turns, response_in, verdict_record
from judgefetch._models.apis import Json, without_thinking

_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens", "tool_choice")


class Origin(Enum):
    """Where a turn's response came from."""

    MODEL = auto()
    CASSETTE = auto()
    THIS_RUN = auto()
    EARLIER_VERDICT = auto()


class RequestKey(NamedTuple):
    """Hashes of a request. Neither depends on the call's nonce, or on the model's own messages."""

    whole: str
    core: str
    """Without the text around the claim, and without the limits on the reply."""


class TurnScope(NamedTuple):
    """Which turns belong to one conversation, beyond what its requests say."""

    in_this_run: object
    in_any_run: object


class StoredTurn(NamedTuple):
    response: Json
    origin: Origin


class TakenTurn(NamedTuple):
    key: RequestKey
    record_id: str
    origin: Origin


def key_of(call: Call, request: Json) -> RequestKey:
    nonce = call.context.nonce
    options = as_recorded(request)
    history = options.pop("input", None) or options.pop("messages", [])
    # A resumed run sends less of the model's own messages back, and so may another release.
    sent = [message for message in history if not _is_the_models(message)]
    core_options = {name: value for name, value in options.items() if name not in _LIMITS}
    core_history = [_without_context(message, nonce) for message in sent]
    return RequestKey(_hash(options, sent, nonce), _hash(core_options, core_history, nonce))


def _is_the_models(message: Any) -> bool:
    match message:
        case {"role": "assistant"} | {"type": "reasoning" | "function_call"}:
            return True
    return False


def _without_context(message: Any, nonce: str) -> object:
    match message:
        case {"role": "user", "content": str(content)}:
            return without_context(content, nonce)
    return message


def _hash(options: Json, history: Sequence[object], nonce: str) -> str:
    return digest(json.dumps([options, history], sort_keys=True).replace(nonce, ""))


class TurnStore:
    """Shared by a run's threads. Its methods raise `ToolRefused` if the ledger fails."""

    def __init__(self, *, replays: bool, reuses: bool) -> None:
        self.replays = replays
        self._reuses = reuses
        self._journal: Journal | None = None
        self._lock = threading.Lock()
        self._marked: dict[str, str] | None = None
        """The ledger's marked turns, read when they are first needed."""

    def resume_from(self, journal: Journal) -> None:
        self._journal = journal

    def find(self, call: Call, key: RequestKey, scope: TurnScope) -> StoredTurn | None:
        if self.replays:
            return _recorded(call, key)
        record_ids = {}
        if self._reuses:
            marked = self._marked_turns(call)
            record_ids[Origin.EARLIER_VERDICT] = marked.get(_stored(_for_reuse(key, scope)))
        if self._journal:
            record_ids[Origin.THIS_RUN] = self._journal.record_of(_for_resuming(key, scope))
        for origin, record_id in record_ids.items():
            response = _response(call, record_id) if record_id else None
            if response:
                # It was paid for once, and its thinking is bound to the prompt with the old nonce.
                return StoredTurn(without_thinking(response) | {"usage": None}, origin)
        return None

    def keep(self, turn: TakenTurn, scope: TurnScope) -> None:
        """Let this run find the turn again, if it is resumed."""
        if self._journal and turn.origin is Origin.MODEL:
            self._journal.keep(_for_resuming(turn.key, scope), turn.record_id)

    def offer(self, call: Call, turns: Sequence[TakenTurn], scope: TurnScope) -> None:
        """Let any run reuse these turns, which led to a verdict.

        A reused turn's copy is not offered, so that erasing the original is enough.
        """
        for turn in turns:
            if turn.origin in (Origin.MODEL, Origin.THIS_RUN):
                key = _for_reuse(turn.key, scope)
                call.append(verdict_record(call.id, turn.record_id, key))
                if self._reuses:
                    self._marked_turns(call)[_stored(key)] = turn.record_id

    def _marked_turns(self, call: Call) -> dict[str, str]:
        with self._lock:
            if self._marked is None:
                with call.ledger.reading() as db:
                    self._marked = marked_turns(db)
            return self._marked


def _for_resuming(key: RequestKey, scope: TurnScope) -> str:
    return digest(key.whole, scope.in_this_run)


def _for_reuse(key: RequestKey, scope: TurnScope) -> str:
    return digest(key.core, scope.in_any_run)


def _stored(key: str) -> str:
    return content_hash(key.encode())


def _response(call: Call, record_id: str) -> Any:
    with call.ledger.reading() as db:
        return json.loads(response_in(db, record_id) or "null")


def _recorded(call: Call, key: RequestKey) -> StoredTurn | None:
    for turn in call.pages.model_turns():
        is_whole = isinstance(turn.request, dict) and isinstance(turn.response, dict)
        if is_whole and turn.response and key_of(call, turn.request) == key:
            return StoredTurn(turn.response, Origin.CASSETTE)
    return None

"""Asking the model itself, within the run's limit on tokens, until it is no use to go on."""

import threading

from judgefetch._base.model_stop import Stop
from judgefetch._citations.checkers.llm.spending import OverLimit, Spending, TokenCount
from judgefetch._citations.reasons import MODEL_ERROR, OVER_TOKEN_BUDGET
from judgefetch._models.apis import Api, Json, ModelReply
from judgefetch._models.client import Sender
from judgefetch._models.failures import STOP_HINTS, ProviderError, error_in

_MAX_DENIALS = 10  # with no reply before them: the key cannot use this model, or there is none
_MAX_MESSAGE = 300  # characters of the provider's words


class NoTurn(Exception):
    """The model's reply is not to be had."""

    def __init__(self, reason: str, hint: str) -> None:
        self.reason = reason
        self.hint = hint


class ModelProvider:
    """Shared by a run's threads."""

    def __init__(self, client: Sender | None, spending: Spending) -> None:
        """A replay and a dry run have no client."""
        self.spending = spending
        self._client = client
        self._lock = threading.Lock()
        self._why_stopped: str | None = None
        self._denials = 0
        self._has_replied = False

    def ask(self, request: Json, max_tokens: int) -> tuple[Json, TokenCount]:
        """Return the response or the error, and what it cost."""
        assert self._client is not None
        try:
            with self.spending.room_for(request, max_tokens):
                if self._why_stopped:
                    raise NoTurn(MODEL_ERROR, self._why_stopped)
                response = self._client.send(request)
                return response, self.count(request, response)
        except OverLimit:
            hint = "raise --max-total-tokens, or run the command again to go on from here"
            raise NoTurn(OVER_TOKEN_BUDGET, hint) from None

    def count(self, request: Json, response: Json) -> TokenCount:
        if isinstance(response.get("error"), str):
            return TokenCount()
        return self.spending.count(request, response)

    def read(self, api: Api, response: Json, record_id: str) -> ModelReply:
        """Return the reply in a response. Raises `NoTurn` if asking again later may give one."""
        where = f"see `judgefetch show {record_id}`"
        error = error_in(response)
        if error:
            hint = f"{error.message[:_MAX_MESSAGE]}; {where}"
            raise NoTurn(self._reason_for(error, hint), hint)
        try:
            reply = api.read(response)
        except (LookupError, TypeError, AttributeError):
            raise NoTurn(MODEL_ERROR, f"the server's reply has another shape; {where}") from None
        if reply.stop is Stop.FAILED:
            raise NoTurn(MODEL_ERROR, f"{STOP_HINTS[reply.stop]}; {where}")
        self._has_replied = True
        return reply

    def stop(self, why: str = "the run was stopped") -> None:
        """Send no more requests."""
        self._why_stopped = self._why_stopped or why
        if self._client:
            self._client.stop()

    def _reason_for(self, error: ProviderError, hint: str) -> str:
        if error.stop:
            return error.stop
        # The client gives back a busy reply only when it has waited as long as it will.
        if error.status == 401 or error.is_out_of_credit or error.is_busy or self._denied(error):
            self.stop(hint)
            return MODEL_ERROR
        return Stop.FORBIDDEN if error.status == 403 else MODEL_ERROR

    def _denied(self, error: ProviderError) -> bool:
        """Count a denial, and return whether the key seems to be denied everything."""
        if error.status not in (403, 404) or self._has_replied:
            return False
        with self._lock:
            self._denials += 1
            return self._denials >= _MAX_DENIALS

"""What each provider's stop reasons and errors mean. Every code that we know is listed here."""

from typing import Any, NamedTuple

from judgefetch._base.model_stop import Stop

_STOPS = {
    # Anthropic's `stop_reason`.
    "refusal": Stop.REFUSED,
    "max_tokens": Stop.TOKEN_LIMIT,
    "model_context_window_exceeded": Stop.TOKEN_LIMIT,
    "schema_enforcement_failed": Stop.INVALID_OUTPUT,
    # OpenAI's `finish_reason`, `status`, `incomplete_details.reason` and error `code`.
    "length": Stop.TOKEN_LIMIT,
    "max_output_tokens": Stop.TOKEN_LIMIT,
    "max_messages": Stop.TOKEN_LIMIT,
    "reasoning_deadline_exceeded": Stop.TOKEN_LIMIT,
    "context_length_exceeded": Stop.TOKEN_LIMIT,
    "content_filter": Stop.FILTERED,
    "content_policy_violation": Stop.FILTERED,
    "invalid_prompt": Stop.FILTERED,
    "bio_policy": Stop.FILTERED,
    "cyber_policy": Stop.FILTERED,
    "misalignment_policy_violation": Stop.FILTERED,
    "failed": Stop.FAILED,
    "incomplete": Stop.FAILED,
    "cancelled": Stop.FAILED,
    # Gemini's own reasons, which gateways and libraries pass on.
    "safety": Stop.FILTERED,
    "recitation": Stop.FILTERED,
    "prohibited_content": Stop.FILTERED,
    "error": Stop.FAILED,  # OpenRouter and pydantic-ai
    "model_length": Stop.TOKEN_LIMIT,  # Inspect
}
# For errors that come with no code of their own.
_STOPS_IN_WORDS = {
    "prompt is too long": Stop.TOKEN_LIMIT,  # Anthropic
    "maximum context length": Stop.TOKEN_LIMIT,  # vLLM, DeepSeek and OpenRouter
    "max_tokens must be at least 1": Stop.TOKEN_LIMIT,  # vLLM, when the prompt fills the context
    "PROHIBITED_CONTENT": Stop.FILTERED,  # Gemini
}
# OpenAI sends these with a 429, as if waiting would help.
_NO_CREDIT = (
    "insufficient_quota",
    "credit_balance_exhausted",
    "billing_not_active",
    "billing_hard_limit_reached",
    "organization_usage_limit_exceeded",
    "organization_spend_limit_exceeded",
    "project_spend_limit_exceeded",
    "api_key_spend_limit_exceeded",
)
# Anthropic sends these with a 400.
_NO_CREDIT_IN_WORDS = ("credit balance is too low", "reached your specified")
_BUSY = (429, 502, 503, 529)

STOP_HINTS = {
    Stop.REFUSED: "the model refused to judge",
    Stop.FILTERED: "the provider's content filter stopped the reply",
    Stop.TOKEN_LIMIT: "the reply was cut short; allow more tokens, or lower limits.max_text_bytes",
    Stop.INVALID_OUTPUT: "the provider withdrew a reply that did not match its schema",
    Stop.FAILED: "the provider's reply broke off with an error",
}


def stop_of(*codes: object) -> Stop | None:
    """Return what the first known code means. Gemini adds to one, as in `content_filter: OTHER`."""
    for code in codes:
        name = str(code).partition(":")[0].lower()
        if name in _STOPS:
            return _STOPS[name]
    return None


class ProviderError(NamedTuple):
    """An error in place of a reply."""

    message: str
    status: int | None = None
    code: str | None = None
    type: str | None = None

    def as_response(self) -> dict[str, Any]:
        """Return what is recorded as the turn's response."""
        return {
            "error": self.message,
            "status_code": self.status,
            "code": self.code,
            "type": self.type,
        }

    @property
    def stop(self) -> Stop | None:
        """What is wrong with this one request, if the error says."""
        for words, meaning in _STOPS_IN_WORDS.items():
            if words in self.message:
                return meaning
        stop = stop_of(self.code, self.type)
        return None if stop is Stop.FAILED else stop

    @property
    def is_out_of_credit(self) -> bool:
        if self.status == 402 or self.code in _NO_CREDIT or self.type in _NO_CREDIT:
            return True
        return any(words in self.message for words in _NO_CREDIT_IN_WORDS)

    @property
    def is_busy(self) -> bool:
        """Whether the provider asks everyone to wait."""
        return self.status in _BUSY and not (self.stop or self.is_out_of_credit)

    @property
    def may_pass(self) -> bool:
        """Whether the same request may well succeed a moment later."""
        if self.status is None or self.stop or self.is_out_of_credit:
            return False
        return self.status in (408, 409) or self.status >= 500


def error_in(response: dict[str, Any]) -> ProviderError | None:
    """Return the error that stands in a response: one of ours, or one that came with a 200."""
    match response.get("error"):
        case str(message):
            status = response.get("status_code")
            return ProviderError(message, status, response.get("code"), response.get("type"))
        case dict(error) if error:
            return ProviderError(str(error.get("message")), code=str(error.get("code")))
    return None

"""The two model APIs. Requests and responses are plain JSON, so that they can be kept."""

import os
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from judgefetch._base.extras import needs_extra
from judgefetch._call.grading_call import GradingCall
from judgefetch._call.results import ToolResult
from judgefetch._call.shapes import strict_function
from judgefetch_allowlist.reasons import InputError

type Json = dict[str, Any]

_TIMEOUT_S = 300.0


class ToolCall(NamedTuple):
    id: str
    name: object
    arguments: object


class Turn(NamedTuple):
    text: str
    calls: list[ToolCall]
    message: Json
    """For the history. Neither API takes an empty one back."""


class Model(ABC):
    def __init__(self, name: str, max_tokens: int) -> None:
        self.name, self.max_tokens = name, max_tokens

    @abstractmethod
    def connect(self, base_url: str | None) -> None:
        """Sends nothing. The SDK retries what is worth retrying."""

    @abstractmethod
    def send(self, request: Json) -> Json: ...

    @abstractmethod
    def request(self, call: GradingCall, system: str, history: list[Json], last: bool) -> Json:
        """With `last`, the tool is withdrawn."""

    @abstractmethod
    def read(self, response: Json) -> Turn: ...

    @abstractmethod
    def results(self, results: list[tuple[str, ToolResult]]) -> list[Json]: ...


class AnthropicModel(Model):
    def connect(self, base_url: str | None) -> None:
        with needs_extra("anthropic"):
            from anthropic import Anthropic
        key = None if os.environ.get("ANTHROPIC_AUTH_TOKEN") else _key("ANTHROPIC", base_url)
        self._client = Anthropic(api_key=key, base_url=base_url, timeout=_TIMEOUT_S)

    def send(self, request: Json) -> Json:
        return _plain(self._client.messages.create(**request))

    def request(self, call: GradingCall, system: str, history: list[Json], last: bool) -> Json:
        return {
            "model": self.name,
            "max_tokens": self.max_tokens,
            "system": system,
            "messages": history,
            "tools": [call.tool_schema()],
            **({"tool_choice": {"type": "none"}} if last else {}),
        }

    def read(self, response: Json) -> Turn:
        blocks = [b for b in response["content"] if b["type"] != "text" or b["text"].strip()]
        return Turn(
            "".join(block["text"] for block in blocks if block["type"] == "text"),
            [ToolCall(b["id"], b["name"], b["input"]) for b in blocks if b["type"] == "tool_use"],
            {"role": "assistant", "content": blocks or "(empty)"},
        )

    def results(self, results: list[tuple[str, ToolResult]]) -> list[Json]:
        blocks = [
            {"type": "tool_result", "tool_use_id": id, "content": r.content, "is_error": r.is_error}
            for id, r in results
        ]
        return [{"role": "user", "content": blocks}]


class OpenAIModel(Model):
    def connect(self, base_url: str | None) -> None:
        with needs_extra("openai"):
            from openai import OpenAI
        key = _key("OPENAI", base_url)
        self._client = OpenAI(api_key=key, base_url=base_url, timeout=_TIMEOUT_S)

    def send(self, request: Json) -> Json:
        return _plain(self._client.chat.completions.create(**request))

    def request(self, call: GradingCall, system: str, history: list[Json], last: bool) -> Json:
        return {
            "model": self.name,
            "max_completion_tokens": self.max_tokens,
            "messages": [{"role": "system", "content": system}, *history],
            "tools": [{"type": "function", "function": strict_function(call)}],
            **({"tool_choice": "none"} if last else {}),
        }

    def read(self, response: Json) -> Turn:
        message = response["choices"][0]["message"]
        text, asked = str(message.get("content") or ""), message.get("tool_calls") or []
        calls = [
            ToolCall(c["id"], c["function"]["name"], c["function"]["arguments"]) for c in asked
        ]
        said = {"content": text or None, "tool_calls": asked} if asked else {}
        return Turn(text, calls, {"role": "assistant", "content": text.strip() or "(empty)"} | said)

    def results(self, results: list[tuple[str, ToolResult]]) -> list[Json]:
        return [{"role": "tool", "tool_call_id": id, "content": r.content} for id, r in results]


PROVIDERS: dict[str, type[Model]] = {"anthropic": AnthropicModel, "openai": OpenAIModel}


def _key(prefix: str, base_url: str | None) -> str:
    if key := os.environ.get(f"{prefix}_API_KEY"):
        return key
    if base_url or os.environ.get(f"{prefix}_BASE_URL"):
        return "none"  # Local servers want no key, and the SDKs insist on one.
    raise InputError(f"{prefix}_API_KEY is not set; set it, or name a server with --base-url")


def _plain(response: Any) -> Json:
    body: Json = response.model_dump(mode="json", exclude_unset=True, warnings=False)
    return body | {"_request_id": getattr(response, "_request_id", None)}

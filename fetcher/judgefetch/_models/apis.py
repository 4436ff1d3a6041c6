"""How each model API spells a conversation. Requests and responses are plain JSON."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

from judgefetch._base.model_stop import Stop
from judgefetch._call.grading_call import GradingCall
from judgefetch._call.results import ToolResult
from judgefetch._call.shapes import name_of, strict_function
from judgefetch._models.failures import stop_of

type Json = dict[str, Any]

_EMPTY = "(empty)"  # No API takes an empty message back.


class ToolCall(NamedTuple):
    id: str
    name: object
    arguments: object


class ModelReply(NamedTuple):
    text: str
    calls: list[ToolCall]
    said: list[Json]
    """The reply, as it goes back in the history."""
    stop: Stop | None = None


class Api(ABC):
    history_key: ClassVar[str] = "messages"
    no_tool: ClassVar[object] = "none"
    """The `tool_choice` that forbids every tool."""
    text_part: ClassVar[str] = "text"

    @abstractmethod
    def tool(self, call: GradingCall, *, strict: bool = False) -> Json:
        """Describe the tool. OpenAI's is always strict, and Anthropic's only on request."""

    @abstractmethod
    def instructed(self, request: Json, text: str) -> Json:
        """Return the request with `text` at the end of its system prompt."""

    @abstractmethod
    def read(self, response: Json) -> ModelReply: ...

    @abstractmethod
    def tool_call(self, asked: Json) -> ToolCall: ...

    @abstractmethod
    def result(self, id: str, result: ToolResult) -> Json: ...

    @abstractmethod
    def only(self, tools: list[Json], choice: Any) -> object:
        """Return the `tool_choice` that narrows `choice` to `tools`, or None if there is none."""

    def told(self, history: list[Any], text: str) -> list[Any]:
        """Add `text` to the user's last message. Some servers refuse two of theirs in a row."""
        match history:
            case [*earlier, {"role": "user", "content": content} as last]:
                return [*earlier, {**last, "content": self.appended(content, text)}]
        return [*history, user(text.lstrip())]

    def answering(self, results: list[Json]) -> list[Json]:
        """Return what follows a reply in the history, given each of its tool calls' results."""
        return results

    def appended(self, content: Any, text: str) -> Any:
        """Add text to a message's content, which is a string or a list of parts."""
        if isinstance(content, str):
            return content + text
        return [*content, {"type": self.text_part, "text": text}]


class Messages(Api):
    """Anthropic's Messages API."""

    no_tool: ClassVar[object] = {"type": "none"}

    def tool(self, call: GradingCall, *, strict: bool = False) -> Json:
        schema = call.tool_schema()
        if strict:
            return schema | {"strict": True}
        return schema

    def instructed(self, request: Json, text: str) -> Json:
        return request | {"system": self.appended(request.get("system") or "", text)}

    def read(self, response: Json) -> ModelReply:
        blocks = [block for block in response["content"] if not _is_blank_text(block)]
        return ModelReply(
            "".join(block["text"] for block in blocks if block["type"] == "text"),
            [self.tool_call(block) for block in blocks if block["type"] == "tool_use"],
            [{"role": "assistant", "content": blocks or _EMPTY}],
            stop_of(response.get("stop_reason")),
        )

    def only(self, tools: list[Json], choice: Any) -> object:
        match tools, choice:
            # A model that thinks refuses a forced choice, so it is only narrowed, never made.
            case [tool], {"type": "any"}:
                return choice | {"type": "tool", "name": name_of(tool)}
        return None if tools else self.no_tool

    def tool_call(self, asked: Json) -> ToolCall:
        return ToolCall(asked["id"], asked["name"], asked["input"])

    def result(self, id: str, result: ToolResult) -> Json:
        outcome = {"content": result.content, "is_error": result.is_error}
        return {"type": "tool_result", "tool_use_id": id, **outcome}

    def answering(self, results: list[Json]) -> list[Json]:
        return [user(results)]


class Chat(Api):
    """OpenAI's Chat Completions, which most other servers speak too."""

    def tool(self, call: GradingCall, *, strict: bool = False) -> Json:
        return {"type": "function", "function": strict_function(call)}

    def instructed(self, request: Json, text: str) -> Json:
        # Many compatible servers take one system message, and only in first place.
        system = {"role": "system", "content": ""}
        messages = request["messages"]
        if messages and dict(messages[0])["role"] in ("system", "developer"):
            system, *messages = messages
        system = {**system, "content": self.appended(system["content"], text)}
        return request | {"messages": [system, *messages]}

    def read(self, response: Json) -> ModelReply:
        choice = response["choices"][0]
        stop = stop_of(choice.get("finish_reason"))
        if stop and not choice.get("message"):  # Gemini sends none when its filter stops a reply.
            return ModelReply("", [], [], stop)
        message = choice["message"]
        text = _text_of(message.get("content"))
        calls = [self.tool_call(asked) for asked in message.get("tool_calls") or ()]
        # Servers add fields of their own, such as `reasoning_content`, and need them back.
        kept = {key: value for key, value in message.items() if value not in (None, [])}
        if not text.strip():
            kept["content"] = message.get("content") if calls else _EMPTY
        if message.get("refusal"):
            stop = Stop.REFUSED
        kept["role"] = "assistant"
        return ModelReply(text, calls, [kept], stop)

    def only(self, tools: list[Json], choice: Any) -> object:
        match tools, choice:  # Few compatible servers know OpenAI's `allowed_tools`.
            case [{"type": kind} as tool], "required":
                return {"type": kind, kind: {"name": name_of(tool)}}
        return None if tools else self.no_tool

    def tool_call(self, asked: Json) -> ToolCall:
        called = asked.get("function") or asked["custom"]
        return ToolCall(asked["id"], called["name"], called.get("arguments", called.get("input")))

    def result(self, id: str, result: ToolResult) -> Json:
        return {"role": "tool", "tool_call_id": id, "content": result.content}


class Responses(Api):
    """OpenAI's Responses API."""

    history_key = "input"
    text_part = "input_text"

    def tool(self, call: GradingCall, *, strict: bool = False) -> Json:
        return {"type": "function", **strict_function(call)}

    def instructed(self, request: Json, text: str) -> Json:
        return request | {"instructions": (request.get("instructions") or "") + text}

    def read(self, response: Json) -> ModelReply:
        items = response["output"]
        parts = []
        for item in items:
            if item["type"] == "message":
                parts += item["content"]
        details = response.get("error") or response.get("incomplete_details") or {}
        stop = stop_of(details.get("code"), details.get("reason"), response.get("status"))
        if any(part["type"] == "refusal" for part in parts):
            stop = Stop.REFUSED
        return ModelReply(
            "".join(part.get("text") or "" for part in parts),
            [self.tool_call(item) for item in items if item["type"] == "function_call"],
            items,
            stop,
        )

    def only(self, tools: list[Json], choice: Any) -> object:
        if not tools:
            return self.no_tool
        if choice not in (None, "auto", "required"):
            return None
        named = [{"type": tool.get("type"), "name": name_of(tool)} for tool in tools]
        return {"type": "allowed_tools", "mode": choice or "auto", "tools": named}

    def tool_call(self, asked: Json) -> ToolCall:
        return ToolCall(asked["call_id"], asked["name"], asked["arguments"])

    def result(self, id: str, result: ToolResult) -> Json:
        return {"type": "function_call_output", "call_id": id, "output": result.content}


MESSAGES = Messages()
CHAT = Chat()
RESPONSES = Responses()


def _is_blank_text(block: Json) -> bool:
    return block["type"] == "text" and not block["text"].strip()


def _text_of(content: Any) -> str:
    """Return a chat message's text. Some servers send a list of parts, thinking among them."""
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part["type"] == "text")
    return str(content or "")


def user(content: object) -> Json:
    return {"role": "user", "content": content}


def without_thinking(response: Json) -> Json:
    """Drop Claude's thinking, which it accepts back only after the very prompt that it followed."""
    blocks = response.get("content")
    if not isinstance(blocks, list):
        return response
    thinking = ("thinking", "redacted_thinking")
    return response | {"content": [block for block in blocks if block["type"] not in thinking]}


def as_json(value: Any) -> Json:
    """Return an SDK's object as the server sent it."""
    body: Json = value.model_dump(mode="json", by_alias=True, exclude_unset=True, warnings=False)
    return body

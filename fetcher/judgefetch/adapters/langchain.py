"""For LangChain's `create_agent`."""

from collections.abc import Awaitable, Callable
from typing import Any

from judgefetch._base.extras import needs_extra
from judgefetch._base.model_stop import Stop
from judgefetch._base.threads import in_thread
from judgefetch._call.grading_call import GradingCall
from judgefetch._call.shapes import (
    NAME,
    boxed,
    hosted,
    name_of,
    refuse_ways_out,
    run_named,
)
from judgefetch._models.apis import CHAT, MESSAGES
from judgefetch._models.failures import stop_of
from judgefetch.adapters._turns import TurnLimit, require_whole

with needs_extra("langchain"):
    from langchain.agents.middleware import (
        AgentMiddleware,
        ModelRequest,
        ModelResponse,
        ToolCallRequest,
    )
    from langchain_core.messages import (
        AIMessage,
        HumanMessage,
        InvalidToolCall,
        SystemMessage,
        ToolMessage,
    )
    from langchain_core.messages.tool import tool_call
    from langchain_core.tools import StructuredTool
    from langchain_core.utils.function_calling import convert_to_openai_tool
    from langgraph.types import Command

__all__ = ["FetchMiddleware"]

type _ToolReply = ToolMessage | Command[Any]


class FetchMiddleware(AgentMiddleware):
    """Gives an agent the tool and its instructions, and ends its loop. Raises `NoVerdict`."""

    def __init__(self, call: GradingCall) -> None:
        self._call = call
        self._turns = TurnLimit(call)
        self._offered = CHAT.tool(call)
        function = self._offered["function"]
        self.tools = [
            StructuredTool(
                name=NAME,
                description=function["description"],
                args_schema=function["parameters"],
                func=lambda **arguments: call.run_tool(arguments).content,
            )
        ]

    def wrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], ModelResponse]
    ) -> ModelResponse:
        prepared = self._prepared(request)
        return self._heard(prepared, handler(prepared))

    async def awrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[ModelResponse]]
    ) -> ModelResponse:
        prepared = await in_thread(lambda: self._prepared(request))
        response = await handler(prepared)
        return await in_thread(lambda: self._heard(prepared, response))

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _ToolReply]
    ) -> _ToolReply:
        other_reply = None if request.tool_call["name"] == NAME else handler(request)
        return self._answer(request, other_reply)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_ToolReply]]
    ) -> _ToolReply:
        other_reply = None if request.tool_call["name"] == NAME else await handler(request)
        return await in_thread(lambda: self._answer(request, other_reply))

    def _prepared(self, request: ModelRequest) -> ModelRequest:
        refuse_ways_out(hosted(tool for tool in request.tools if isinstance(tool, dict)))
        system = request.system_message.content if request.system_message else ""
        text = self._call.instructions
        if isinstance(system, str):
            instructed = SystemMessage(system + text)
        else:
            instructed = SystemMessage([*system, {"type": "text", "text": text}])
        others = [tool for tool in request.tools if getattr(tool, "name", None) != NAME]
        if self._turns.begin() and not (others or request.response_format):
            # langchain-anthropic would read "none" as the name of a tool.
            is_claude = "anthropic" in type(request.model).__module__
            request = request.override(tool_choice=(MESSAGES if is_claude else CHAT).no_tool)
        messages = self._turns.with_notes(request.messages, HumanMessage)
        # Offered as a dict, since a tool object has no way to say `strict`.
        tools = [*others, self._offered]
        return request.override(system_message=instructed, tools=tools, messages=messages)

    def _heard(self, request: ModelRequest, response: ModelResponse) -> ModelResponse:
        for message in response.result:
            if not isinstance(message, AIMessage):
                continue
            self._record(request, message)
            require_whole(self._call, _stop_in(message))
            # LangChain sets aside a call whose arguments are not JSON, and ends with no verdict.
            ours = [asked for asked in message.invalid_tool_calls if _is_ours(asked, request)]
            for bad in ours:
                message.invalid_tool_calls.remove(bad)
                message.tool_calls.append(
                    tool_call(name=bad["name"] or "", args=boxed(bad["args"]), id=bad["id"])
                )
            # Counted here, since a call that other middleware vetoes never reaches the tool.
            if any(asked["name"] == NAME for asked in message.tool_calls):
                self._turns.tool_called()
        return response

    def _record(self, request: ModelRequest, message: AIMessage) -> None:
        sent = {
            "model": getattr(request.model, "model_name", getattr(request.model, "model", None)),
            "messages": [request.system_message, *request.messages],
            "tools": [convert_to_openai_tool(tool) for tool in request.tools],
            "tool_choice": request.tool_choice,
        }
        about = message.response_metadata
        usage = message.usage_metadata
        served = {"id": about.get("id"), "model": about.get("model_name"), "usage": usage}
        self._call.record_model(sent, served | {"output": message})

    def _answer(self, request: ToolCallRequest, other_reply: _ToolReply | None) -> _ToolReply:
        # An unregistered tool is unknown only if no other middleware has supplied it.
        unknown = request.tool is None and getattr(other_reply, "status", None) == "error"
        if other_reply is not None and not unknown:
            return other_reply
        self._turns.tool_called()
        asked = request.tool_call
        result = run_named(self._call, asked["name"], asked["args"], asked["id"])
        status = "error" if result.is_error else "success"
        return ToolMessage(
            result.content, tool_call_id=asked["id"], name=asked["name"], status=status
        )


def _stop_in(message: AIMessage) -> Stop | None:
    """Return why a reply is not whole. LangChain passes on each provider's own field."""
    blocks = [block for block in message.content if isinstance(block, dict)]
    if message.additional_kwargs.get("refusal") or any(b.get("type") == "refusal" for b in blocks):
        return Stop.REFUSED
    about = message.response_metadata
    incomplete = (about.get("incomplete_details") or {}).get("reason")
    fields = ("finish_reason", "stop_reason", "stopReason", "done_reason", "status")
    return stop_of(incomplete, *map(about.get, fields))


def _is_ours(asked: InvalidToolCall, request: ModelRequest) -> bool:
    """Say whether a call is to `fetch`, or to no known tool."""
    if asked["name"] == NAME:
        return True
    if request.response_format:  # Structured output's tool is not in the request.
        return False
    known = [name_of(tool) if isinstance(tool, dict) else tool.name for tool in request.tools]
    return asked["name"] not in known

"""For the OpenAI SDK: Chat Completions and Responses."""

from typing import Any, cast

from judgefetch._base.extras import needs_extra
from judgefetch._base.threads import in_thread
from judgefetch._call.grading_call import GradingCall
from judgefetch._call.shapes import run_named, strict_function
from judgefetch.adapters._loop import Loop

with needs_extra("openai"):
    from openai import AsyncOpenAI, OpenAI
    from openai.types.chat import (
        ChatCompletion,
        ChatCompletionFunctionToolParam,
        ChatCompletionMessageToolCallUnion,
    )
    from openai.types.responses import FunctionToolParam, Response, ResponseFunctionToolCall

__all__ = [
    "arun_chat",
    "arun_responses",
    "atool_result",
    "chat_tool",
    "responses_tool",
    "run_chat",
    "run_responses",
    "tool_result",
]

type _ToolCall = ChatCompletionMessageToolCallUnion | ResponseFunctionToolCall


def run_chat(call: GradingCall, client: OpenAI, /, **request: Any) -> ChatCompletion:
    """`chat.completions.create(**request)` with the tool, until a verdict. Raises `NoVerdict`."""
    return _Chat(call, request).run(client.chat.completions.create)


async def arun_chat(call: GradingCall, client: AsyncOpenAI, /, **request: Any) -> ChatCompletion:
    return await _Chat(call, request).arun(client.chat.completions.create)


def run_responses(call: GradingCall, client: OpenAI, /, **request: Any) -> Response:
    """`responses.create(**request)` with the tool, until a verdict. Raises `NoVerdict`."""
    return _Responses(call, request).run(client.responses.create)


async def arun_responses(call: GradingCall, client: AsyncOpenAI, /, **request: Any) -> Response:
    return await _Responses(call, request).arun(client.responses.create)


def chat_tool(call: GradingCall) -> ChatCompletionFunctionToolParam:
    """For `tools=`, in a Chat Completions loop of your own."""
    return {"type": "function", "function": cast(Any, strict_function(call))}


def responses_tool(call: GradingCall) -> FunctionToolParam:
    """For `tools=`, in a Responses loop of your own."""
    return cast(FunctionToolParam, {"type": "function", **strict_function(call)})


def tool_result(call: GradingCall, tool_call: _ToolCall) -> dict[str, str]:
    """The message or item that answers a tool call. Neither API has an error flag."""
    content = run_named(call, *_asked(tool_call)).content
    if tool_call.type == "function_call":
        return {"type": "function_call_output", "call_id": tool_call.call_id, "output": content}
    return {"role": "tool", "tool_call_id": tool_call.id, "content": content}


async def atool_result(call: GradingCall, tool_call: _ToolCall) -> dict[str, str]:
    return await in_thread(lambda: tool_result(call, tool_call))


def _asked(tool_call: _ToolCall) -> tuple[str, str]:
    if tool_call.type == "function_call":
        return tool_call.name, tool_call.arguments
    if tool_call.type == "custom":
        return tool_call.custom.name, tool_call.custom.input
    return tool_call.function.name, tool_call.function.arguments


class _Chat(Loop[ChatCompletion]):
    def tool(self) -> object:
        return chat_tool(self.call)

    def instructed(self, request: dict[str, Any]) -> dict[str, Any]:
        if (request.get("n") or 1) > 1:
            raise ValueError("the judge's loop follows one choice; open a call for each sample")
        # Many compatible servers take one system message, and only in first place.
        system, messages = {"role": "system", "content": ""}, request["messages"]
        if messages and dict(messages[0])["role"] in ("system", "developer"):
            system, *messages = messages
        given, text = system["content"], self.call.instructions
        part = {"type": "text", "text": text}
        content = given + text if isinstance(given, str) else [*given, part]
        return request | {"messages": [{**system, "content": content}, *messages]}

    def called(self, reply: ChatCompletion) -> list[str]:
        return [_asked(each)[0] for each in reply.choices[0].message.tool_calls or ()]

    def answered(self, reply: ChatCompletion) -> list[Any]:
        message = reply.choices[0].message
        return [message, *(tool_result(self.call, each) for each in message.tool_calls or ())]


class _Responses(Loop[Response]):
    history_key = "input"

    def tool(self) -> object:
        return responses_tool(self.call)

    def instructed(self, request: dict[str, Any]) -> dict[str, Any]:
        if request.get("conversation"):
            raise ValueError("the judge's loop sends its whole history; drop conversation=")
        given = request.get("instructions") or ""
        return request | {"instructions": given + self.call.instructions}

    def called(self, reply: Response) -> list[str]:
        return [item.name for item in reply.output if item.type == "function_call"]

    def answered(self, reply: Response) -> list[Any]:
        asked = [item for item in reply.output if item.type == "function_call"]
        return [*reply.output, *(tool_result(self.call, item) for item in asked)]

"""For the OpenAI SDK: Chat Completions and Responses."""

from typing import Any, cast

from judgefetch._base.extras import needs_extra
from judgefetch._base.threads import in_thread
from judgefetch._call.grading_call import GradingCall
from judgefetch._models.apis import CHAT, RESPONSES, as_json
from judgefetch.adapters._sdk import HarnessLoop, answer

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

type _SdkToolCall = ChatCompletionMessageToolCallUnion | ResponseFunctionToolCall


def run_chat(call: GradingCall, client: OpenAI, /, **request: Any) -> ChatCompletion:
    """Call `chat.completions.create` with the tool, until a verdict. Raises `NoVerdict`."""
    return HarnessLoop(call, CHAT, request).run(client.chat.completions.create)


async def arun_chat(call: GradingCall, client: AsyncOpenAI, /, **request: Any) -> ChatCompletion:
    return await HarnessLoop(call, CHAT, request).arun(client.chat.completions.create)


def run_responses(call: GradingCall, client: OpenAI, /, **request: Any) -> Response:
    """Call `responses.create` with the tool, until a verdict. Raises `NoVerdict`."""
    return HarnessLoop(call, RESPONSES, request).run(client.responses.create)


async def arun_responses(call: GradingCall, client: AsyncOpenAI, /, **request: Any) -> Response:
    return await HarnessLoop(call, RESPONSES, request).arun(client.responses.create)


def chat_tool(call: GradingCall) -> ChatCompletionFunctionToolParam:
    """Describe the tool for `tools=`, in a Chat Completions loop of your own."""
    return cast(ChatCompletionFunctionToolParam, CHAT.tool(call))


def responses_tool(call: GradingCall) -> FunctionToolParam:
    """Describe the tool for `tools=`, in a Responses loop of your own."""
    return cast(FunctionToolParam, RESPONSES.tool(call))


def tool_result(call: GradingCall, tool_call: _SdkToolCall) -> dict[str, str]:
    """Make the message or item that answers a tool call. Neither API has an error flag."""
    api = RESPONSES if tool_call.type == "function_call" else CHAT
    return answer(call, api, api.tool_call(as_json(tool_call)))


async def atool_result(call: GradingCall, tool_call: _SdkToolCall) -> dict[str, str]:
    return await in_thread(lambda: tool_result(call, tool_call))

"""For the Anthropic SDK's Messages API."""

from typing import Any, cast

from judgefetch._base.extras import needs_extra
from judgefetch._base.threads import in_thread
from judgefetch._call.grading_call import GradingCall
from judgefetch._models.apis import MESSAGES, ToolCall
from judgefetch.adapters._sdk import HarnessLoop, answer

with needs_extra("anthropic"):
    from anthropic import Anthropic, AsyncAnthropic
    from anthropic.types import Message, ToolParam, ToolResultBlockParam, ToolUseBlock

__all__ = ["arun_judge", "atool_result", "run_judge", "tool", "tool_result"]


def run_judge(call: GradingCall, client: Anthropic, /, **request: Any) -> Message:
    """Call `messages.create(**request)` with the tool, until a verdict. Raises `NoVerdict`."""
    return HarnessLoop(call, MESSAGES, request).run(client.messages.create)


async def arun_judge(call: GradingCall, client: AsyncAnthropic, /, **request: Any) -> Message:
    return await HarnessLoop(call, MESSAGES, request).arun(client.messages.create)


def tool(call: GradingCall) -> ToolParam:
    """Describe the tool for `tools=`, in a loop of your own."""
    return cast(ToolParam, MESSAGES.tool(call, strict=True))


def tool_result(call: GradingCall, block: ToolUseBlock) -> ToolResultBlockParam:
    """Answer a `tool_use` block."""
    asked = ToolCall(block.id, block.name, block.input)
    return cast(ToolResultBlockParam, answer(call, MESSAGES, asked))


async def atool_result(call: GradingCall, block: ToolUseBlock) -> ToolResultBlockParam:
    return await in_thread(lambda: tool_result(call, block))

"""For the Anthropic SDK's Messages API."""

from typing import Any, ClassVar, cast

from judgefetch._base.extras import needs_extra
from judgefetch._base.threads import in_thread
from judgefetch._call.grading_call import GradingCall
from judgefetch._call.shapes import run_named
from judgefetch.adapters._loop import Loop

with needs_extra("anthropic"):
    from anthropic import Anthropic, AsyncAnthropic
    from anthropic.types import Message, ToolParam, ToolResultBlockParam, ToolUseBlock

__all__ = ["arun_judge", "atool_result", "run_judge", "tool", "tool_result"]


def run_judge(call: GradingCall, client: Anthropic, /, **request: Any) -> Message:
    """`client.messages.create(**request)` with the tool, until a verdict. Raises `NoVerdict`."""
    return _Messages(call, request).run(client.messages.create)


async def arun_judge(call: GradingCall, client: AsyncAnthropic, /, **request: Any) -> Message:
    return await _Messages(call, request).arun(client.messages.create)


def tool(call: GradingCall) -> ToolParam:
    """For `tools=`, in a loop of your own."""
    return cast(ToolParam, call.tool_schema() | {"strict": True})


def tool_result(call: GradingCall, block: ToolUseBlock) -> ToolResultBlockParam:
    """The answer to a `tool_use` block."""
    result = run_named(call, block.name, block.input)
    return ToolResultBlockParam(
        type="tool_result", tool_use_id=block.id, content=result.content, is_error=result.is_error
    )


async def atool_result(call: GradingCall, block: ToolUseBlock) -> ToolResultBlockParam:
    return await in_thread(lambda: tool_result(call, block))


class _Messages(Loop[Message]):
    no_tool: ClassVar[object] = {"type": "none"}

    def tool(self) -> ToolParam:
        return tool(self.call)

    def instructed(self, request: dict[str, Any]) -> dict[str, Any]:
        system = request.get("system") or ""
        if isinstance(system, str):
            return request | {"system": system + self.call.instructions}
        return request | {"system": [*system, {"type": "text", "text": self.call.instructions}]}

    def called(self, reply: Message) -> list[str]:
        return [block.name for block in reply.content if block.type == "tool_use"]

    def answered(self, reply: Message) -> list[Any]:
        results = [tool_result(self.call, b) for b in reply.content if b.type == "tool_use"]
        said = {"role": "assistant", "content": reply.content}
        return [said, {"role": "user", "content": results}]

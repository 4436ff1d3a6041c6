"""For Inspect AI: a ready scorer, and the tool for a scorer of your own."""

from functools import partial
from typing import Any

from judgefetch._base.extras import needs_extra
from judgefetch._base.threads import in_thread
from judgefetch._call.grading_call import GradingCall
from judgefetch._call.shapes import NAME, run_named, strict_function
from judgefetch._call.telemetry import answering
from judgefetch.adapters._turns import LAST_TURN, TurnLimit, require_whole

with needs_extra("inspect"):
    from inspect_ai.model import (
        ChatMessage,
        ChatMessageAssistant,
        ChatMessageSystem,
        ChatMessageTool,
        ChatMessageUser,
        GenerateConfig,
        Model,
        ModelOutput,
        execute_tools,
    )
    from inspect_ai.tool import ToolCall, ToolCallError, ToolDef, ToolError, ToolInfo, ToolParams

    from judgefetch.adapters._inspect_scorer import citation_scorer, stop_in

__all__ = ["arun_judge", "atool_result", "citation_scorer", "tool"]


async def arun_judge(
    call: GradingCall,
    model: Model,
    /,
    input: str | list[ChatMessage],
    *,
    system: str = "",
    config: GenerateConfig | None = None,
) -> ModelOutput:
    """Call `model.generate(input)` with the tool, until a verdict. Raises `NoVerdict`."""
    messages: list[ChatMessage] = [ChatMessageSystem(content=system + call.instructions)]
    if isinstance(input, str):
        messages.append(ChatMessageUser(content=input))
    else:
        messages += input
    turns = TurnLimit(call)
    tools = [tool(call)]
    config = config or GenerateConfig()
    if citations := await in_thread(lambda: turns.citations):
        messages.append(ChatMessageUser(content=citations.lstrip()))
    while True:
        is_last = await in_thread(turns.begin)
        if is_last:
            messages.append(ChatMessageUser(content=LAST_TURN))
        choice: Any = "none" if is_last else "auto"
        output = await model.generate(messages, tools, choice, config)
        request = {"model": model.name, "messages": messages, "tools": tools, "tool_choice": choice}
        await in_thread(partial(call.record_model, request | {"config": config}, output))
        require_whole(call, stop_in(output))
        if output.empty or not output.message.tool_calls:
            return output
        turns.tool_called()
        results = [await atool_result(call, each) for each in output.message.tool_calls]
        messages = [*messages, output.message, *results]


def tool(call: GradingCall) -> ToolInfo:
    """Describe the tool for a loop of your own, which answers its calls with `atool_result`."""
    function = strict_function(call)
    parameters = ToolParams(**function["parameters"])
    return ToolInfo(name=NAME, description=function["description"], parameters=parameters)


async def atool_result(call: GradingCall, tool_call: ToolCall) -> ChatMessage:
    """Answer a tool call. Inspect's transcript and approvers see it as any other."""
    if tool_call.function == NAME and tool_call.parse_error is None:
        asked = ChatMessageAssistant(content="", tool_calls=[tool_call])
        with answering(tool_call.id):
            return (await execute_tools([asked], [_executable(call)])).messages[0]
    # Inspect would answer these itself, and they would be neither recorded nor counted.
    arguments = tool_call.parse_error or tool_call.arguments
    result = await in_thread(lambda: run_named(call, tool_call.function, arguments, tool_call.id))
    error = ToolCallError("parsing", result.content)
    return ChatMessageTool(
        content="", tool_call_id=tool_call.id, function=tool_call.function, error=error
    )


def _executable(call: GradingCall) -> ToolDef:
    async def fetch(**kwargs: Any) -> str:
        result = await call.arun_tool(kwargs)
        if result.is_error:
            raise ToolError(result.content)
        return result.content

    # The model is shown the closed schema. This one is open, or Inspect would reject bad arguments
    # before they were recorded. Without max_output=0 it cuts out the middle of a page over 16 KiB.
    anything = ToolParams(additionalProperties=True)
    return ToolDef(fetch, NAME, tool(call).description, anything, max_output=0)

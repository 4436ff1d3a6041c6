"""For pydantic-ai."""

from dataclasses import replace
from functools import partial
from typing import Any

from judgefetch._base.extras import needs_extra
from judgefetch._base.model_stop import Stop
from judgefetch._base.threads import in_thread
from judgefetch._call.grading_call import GradingCall
from judgefetch._call.shapes import NAME, refuse_ways_out, run_named, strict_function
from judgefetch._call.telemetry import answering
from judgefetch._models.failures import stop_of
from judgefetch.adapters._turns import TurnLimit, require_whole

with needs_extra("pydantic-ai"):
    from pydantic_ai import FunctionToolset, ModelSettings, RunContext, Tool, ToolFailed
    from pydantic_ai.capabilities import AbstractCapability
    from pydantic_ai.messages import (
        ModelMessage,
        ModelRequest,
        ModelResponse,
        ToolCallPart,
        UserPromptPart,
    )
    from pydantic_ai.models import ModelRequestContext

__all__ = ["FetchCapability"]


class FetchCapability(AbstractCapability[Any]):
    """Gives a run the tool and its instructions, and ends its loop. Raises `NoVerdict`."""

    def __init__(self, call: GradingCall) -> None:
        super().__init__()
        self._call = call
        self._turns = TurnLimit(call)

    def get_instructions(self) -> str:
        return self._call.instructions

    def get_toolset(self) -> FunctionToolset[Any]:
        function = strict_function(self._call)
        tool = Tool[Any].from_schema(
            self._fetch, NAME, function["description"], function["parameters"], sequential=True
        )
        tool.strict = True
        return FunctionToolset([tool])

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        offer = request_context.model_request_parameters
        # pydantic-ai adds the search of the agent's own tools by itself.
        refuse_ways_out([tool.kind for tool in offer.native_tools if tool.kind != "tool_search"])
        if await in_thread(self._turns.begin) and not _other_tools(request_context):
            # Beside other tools, pydantic-ai would narrow the choice by taking ours out of `tools`.
            settings = (request_context.model_settings or {}) | ModelSettings(tool_choice="none")
            request_context = replace(request_context, model_settings=settings)
        noted = partial(self._turns.with_notes, request_context.messages, _from_user)
        return replace(request_context, messages=await in_thread(noted))

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        await in_thread(partial(self._record, request_context, response))
        require_whole(self._call, _stop_in(response))
        others = _other_tools(request_context)
        for asked in response.tool_calls:
            if asked.tool_name in others:
                continue
            self._turns.tool_called()
            if asked.tool_name != NAME:
                await in_thread(
                    partial(run_named, self._call, asked.tool_name, asked.args, asked.tool_call_id)
                )
        return response

    async def wrap_tool_validate(
        self, ctx: RunContext[Any], *, call: ToolCallPart, args: Any, handler: Any, **_: Any
    ) -> Any:
        # Validation would reject malformed arguments unrecorded, and end the run the second time.
        if call.tool_name == NAME:
            return {"arguments": args, "tool_call_id": call.tool_call_id}
        return await handler(args)

    def _record(self, request: ModelRequestContext, response: ModelResponse) -> None:
        offer = request.model_request_parameters
        sent = {
            "model": request.model.model_name,
            "messages": request.messages,
            "tools": [*offer.function_tools, *offer.output_tools],
            "settings": request.model_settings,
        }
        served = {"id": response.provider_response_id, "model": response.model_name}
        self._call.record_model(sent, served | {"usage": response.usage, "output": response})

    async def _fetch(self, arguments: object, tool_call_id: str) -> str:
        with answering(tool_call_id):
            result = await self._call.arun_tool(arguments)
        if result.is_error:
            raise ToolFailed(result.content)  # ModelRetry would end the run on a second refusal.
        return result.content


def _stop_in(response: ModelResponse) -> Stop | None:
    details = response.provider_details or {}
    if details.get("refusal"):
        return Stop.REFUSED
    return stop_of(details.get("finish_reason"), response.finish_reason)


def _other_tools(request: ModelRequestContext) -> set[str]:
    offer = request.model_request_parameters
    return {tool.name for tool in [*offer.function_tools, *offer.output_tools]} - {NAME}


def _from_user(text: str) -> ModelMessage:
    return ModelRequest([UserPromptPart(text)])

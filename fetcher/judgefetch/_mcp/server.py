"""The one tool, on the SDK's low-level server: the other rejects bad arguments unrecorded."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.context import CallNext, HandlerResult
from mcp.server.stdio import stdio_server

from judgefetch._base.threads import in_thread
from judgefetch._call.call import Call
from judgefetch._call.grading_call import GradingCall
from judgefetch._call.shapes import boxed, run_named
from judgefetch._mcp.schemas import SchemaOf
from judgefetch._version import VERSION
from judgefetch_allowlist.reasons import FetchError, InputError

type Context = ServerRequestContext[Any, Any]


def build_server(call_for: Callable[[Context], Call], schema_of: SchemaOf) -> Server[Any]:
    """Make the server. `call_for` gives a request's call, which nothing a model says can choose."""

    async def with_call[T](context: Context, work: Callable[[Call], T]) -> T:
        try:
            return await in_thread(lambda: work(call_for(context)))
        except (InputError, FetchError) as error:
            raise MCPError(types.INVALID_REQUEST, str(error)) from error

    async def list_tools(context: Context, _: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=_tools(await with_call(context, schema_of)))

    async def call_tool(
        context: Context, asked: types.CallToolRequestParams
    ) -> types.CallToolResult:
        return await with_call(context, lambda call: _answer(call, asked))

    server = Server("judgefetch", version=VERSION, on_list_tools=list_tools, on_call_tool=call_tool)
    server.middleware.append(_keep_malformed_arguments)
    return server


async def serve_stdio(resume: Callable[[], Call], schema_of: SchemaOf) -> None:
    server = build_server(lambda _: resume(), schema_of)
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


def _tools(schema: dict[str, Any]) -> list[types.Tool]:
    """List the tool, which stays for the call's whole life, even once its budget is spent."""
    hints = types.ToolAnnotations(read_only_hint=True, open_world_hint=True)
    return [types.Tool.model_validate(schema | {"annotations": hints})]


def _answer(call: Call, asked: types.CallToolRequestParams) -> types.CallToolResult:
    result = run_named(GradingCall(call), asked.name, asked.arguments)
    return types.CallToolResult(
        content=[types.TextContent(text=result.content)],
        is_error=result.is_error,
        _meta={"judgefetch/reason": result.reason, "judgefetch/exhausted": call.exhausted},
    )


async def _keep_malformed_arguments(ctx: Context, call_next: CallNext) -> HandlerResult:
    params = ctx.params or {}
    if ctx.method == "tools/call" and not isinstance(params.get("arguments"), dict | None):
        ctx = replace(ctx, params={**params, "arguments": boxed(params["arguments"])})
    return await call_next(ctx)

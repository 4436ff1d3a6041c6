"""The tool's schema and arguments, in the forms that several libraries share."""

from collections.abc import Iterable, Mapping
from typing import Any

from judgefetch._call.grading_call import GradingCall
from judgefetch._call.results import ToolResult
from judgefetch._call.telemetry import answering
from judgefetch._call.tool import tool_schema

NAME: str = tool_schema()["name"]
_UNPARSED = "unparsed_arguments"


def strict_function(call: GradingCall) -> dict[str, Any]:
    """OpenAI's strict mode has no optional property, so those become required and nullable."""
    tool = call.tool_schema()
    schema = tool.pop("input_schema")
    for name, field in schema["properties"].items():
        if name not in schema["required"]:
            field["anyOf"] = [{"type": field.pop("type")}, {"type": "null"}]
    schema["required"] = list(schema["properties"])
    return {**tool, "parameters": schema, "strict": True}


def name_of(tool: Mapping[str, Any]) -> str | None:
    """Chat Completions nests a tool's definition under its type."""
    name: str | None = (tool.get("function") or tool.get("custom") or tool).get("name")
    return name


def hosted(tools: Iterable[Mapping[str, Any]]) -> list[str]:
    """Those that are not the harness's own functions. Gemini's have neither type nor name."""
    return [
        tool.get("type") or ", ".join(tool)
        for tool in tools
        if tool.get("type") not in (None, "function", "custom") or name_of(tool) is None
    ]


def refuse_ways_out(ways: list[str]) -> None:
    """Raise for tools that the provider runs on its own network, where none of our steps apply."""
    if ways:
        raise ValueError(f"{ways[0]} would give the judge an unguarded way out; remove it")


def boxed(arguments: object) -> dict[str, Any]:
    """Carries any arguments, untouched, past a library that would reject all but an object."""
    return {_UNPARSED: arguments}


def run_named(
    call: GradingCall, name: object, arguments: object, tool_call_id: str | None = None
) -> ToolResult:
    """Answer a model's call to a tool of any name.

    A call to another tool is recorded as malformed. It spends budget, so it cannot go on.
    """
    if name != NAME:
        arguments = {"unknown_tool": name, "arguments": arguments}
    elif isinstance(arguments, dict) and arguments.keys() == {_UNPARSED}:
        arguments = arguments[_UNPARSED]
    with answering(tool_call_id):
        return call.run_tool(arguments)

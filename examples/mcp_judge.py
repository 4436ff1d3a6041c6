import asyncio
import sys

from anthropic import AsyncAnthropic
from mcp import Client
from mcp.client.oauth import BearerAuth

from judgefetch import Fetcher, GradingCall
from judgefetch.adapters import NoVerdict
from judgefetch.adapters.mcp import stdio_parameters

RUBRIC = "Read the pages that the answer cites. Do they support it? End with PASS or FAIL."
fetcher = Fetcher.from_config()
model = AsyncAnthropic()


async def grade(answer: str, url: str | None = None) -> str:
    """Grade an answer over stdio or, given the URL of `judgefetch mcp --http`, over HTTP."""
    async with fetcher.grading_call(answer=answer) as call:
        if url:
            client = Client(url, auth=BearerAuth(call.issue_token()))
        else:
            client = Client(stdio_parameters(call))
        async with client:
            verdict = await judge(answer, call, client)
    if verdict is None:
        raise NoVerdict(call.id)
    return verdict


async def judge(answer: str, call: GradingCall, client: Client) -> str | None:
    """Stands in for your harness's loop, which has to end once the call is exhausted."""
    tools = [
        {"name": tool.name, "description": tool.description, "input_schema": tool.input_schema}
        for tool in (await client.list_tools()).tools
    ]
    messages = [{"role": "user", "content": answer}]
    last = False
    while not last:
        last = call.exhausted or len(messages) > 20  # With a full disk, no attempt is counted.
        reply = await model.messages.create(
            model="claude-sonnet-5-6",
            max_tokens=4096,
            system=RUBRIC + call.instructions,
            messages=messages,
            tools=tools,
            tool_choice={"type": "none" if last else "auto"},
        )
        if reply.stop_reason not in ("end_turn", "tool_use"):  # It was refused or cut off.
            return None
        results = []
        for use in reply.content:
            if use.type != "tool_use":
                continue
            result = await client.call_tool(use.name, use.input)
            outcome = {"content": result.content[0].text, "is_error": result.is_error}
            results.append({"type": "tool_result", "tool_use_id": use.id, **outcome})
        if not results:
            return "".join(block.text for block in reply.content if block.type == "text")
        messages.append({"role": "assistant", "content": reply.content})
        messages.append({"role": "user", "content": results})
    return None


if __name__ == "__main__":
    print(asyncio.run(grade(*sys.argv[1:3])))

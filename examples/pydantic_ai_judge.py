import asyncio
import sys

from pydantic_ai import Agent

from judgefetch import Fetcher
from judgefetch.adapters.pydantic_ai import FetchCapability

RUBRIC = "Read the pages that the answer cites. Do they support it? End with PASS or FAIL."
fetcher = Fetcher.from_config()
agent = Agent("openai:gpt-5.5", instructions=RUBRIC)


async def grade(answer: str) -> str:
    async with fetcher.grading_call(answer=answer) as call:
        result = await agent.run(answer, capabilities=[FetchCapability(call)])
    return result.output


if __name__ == "__main__":
    print(asyncio.run(grade(sys.argv[1])))

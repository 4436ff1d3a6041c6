import sys

from anthropic import Anthropic

from judgefetch import Fetcher
from judgefetch.adapters.anthropic import run_judge

RUBRIC = "Read the pages that the answer cites. Do they support it? End with PASS or FAIL."
MODEL = "claude-sonnet-5-6"
fetcher = Fetcher.from_config()
client = Anthropic()


def grade(answer: str) -> str:
    messages = [{"role": "user", "content": answer}]
    with fetcher.grading_call(answer=answer) as call:
        reply = run_judge(
            call, client, model=MODEL, max_tokens=4096, system=RUBRIC, messages=messages
        )
    return "".join(block.text for block in reply.content if block.type == "text")


if __name__ == "__main__":
    print(grade(sys.argv[1]))

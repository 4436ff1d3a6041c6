import sys

from openai import OpenAI

from judgefetch import Fetcher
from judgefetch.adapters.openai import run_responses

RUBRIC = "Read the pages that the answer cites. Do they support it? End with PASS or FAIL."
fetcher = Fetcher.from_config()
client = OpenAI()


def grade(answer: str) -> str:
    with fetcher.grading_call(answer=answer) as call:
        reply = run_responses(call, client, model="gpt-6-sol", instructions=RUBRIC, input=answer)
    return reply.output_text


if __name__ == "__main__":
    print(grade(sys.argv[1]))

import sys

from openai import OpenAI

from judgefetch import Fetcher
from judgefetch.adapters.openai import run_chat

RUBRIC = "Read the pages that the answer cites. Do they support it? End with PASS or FAIL."
fetcher = Fetcher.from_config()
client = OpenAI()


def grade(answer: str) -> str:
    messages = [{"role": "system", "content": RUBRIC}, {"role": "user", "content": answer}]
    with fetcher.grading_call(answer=answer) as call:
        reply = run_chat(call, client, model="gpt-5.5", messages=messages)
    return reply.choices[0].message.content or ""


if __name__ == "__main__":
    print(grade(sys.argv[1]))

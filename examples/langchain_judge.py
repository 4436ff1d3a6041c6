import sys

from langchain.agents import create_agent
from langchain.chat_models import init_chat_model

from judgefetch import Fetcher
from judgefetch.adapters.langchain import FetchMiddleware

RUBRIC = "Read the pages that the answer cites. Do they support it? End with PASS or FAIL."
fetcher = Fetcher.from_config()
model = init_chat_model("openai:gpt-5.5")


def grade(answer: str) -> str:
    with fetcher.grading_call(answer=answer) as call:
        agent = create_agent(model, system_prompt=RUBRIC, middleware=[FetchMiddleware(call)])
        state = agent.invoke({"messages": [{"role": "user", "content": answer}]})
    return str(state["messages"][-1].text)


if __name__ == "__main__":
    print(grade(sys.argv[1]))

"""Scripts for `ModelServer` that play the model of `judgefetch judge`."""

import json
import re

from model_server import Call

URL = "https://ref.example/a"
SENTENCE = "Sales rose in May by 4% against all forecasts."
CLAIM = f"May's sales were up 4% ({URL})."


def verdict(name="supported", url=URL, evidence=SENTENCE, explanation="It says so."):
    return json.dumps(
        {"verdict": name, "url": url, "evidence": evidence, "explanation": explanation}
    )


def verdict_on(name, *pieces, **more):
    """In the form that takes several pieces of evidence, each a URL and a text."""
    evidence = [{"url": url, "text": text} for url, text in pieces]
    return json.dumps({"verdict": name, "evidence": evidence, "explanation": "It says so."} | more)


def in_turn(*replies):
    """One reply a turn, and the last one from then on. A dict is a call of the tool."""

    def script(conversation):
        history = conversation.body.get("messages") or conversation.body["input"]
        turn = sum(
            m.get("role") == "assistant" or m.get("type") == "function_call" for m in history
        )
        reply = replies[min(turn, len(replies) - 1)]
        return Call(reply) if isinstance(reply, dict) else reply

    return script


def honest(conversation):
    """Reads the whole page before it decides, so that a claim takes two turns."""
    url = re.search(r"<citations [^>]*>\n(\S+)", conversation.prompt)[1]
    return verdict(url=url) if conversation.results else Call({"url": url})

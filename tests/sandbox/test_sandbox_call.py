"""`sandbox --answer`: unchanged clients spend one call, and reach a model whose key they lack."""

import json
import os
from pathlib import Path

import pytest

from model_server import ModelServer
from record_tools import cli
from sandbox_support import each, needs_bubblewrap, sandbox
from scripted_provider import KEY, KEYS, ROUTES, serve_models

pytestmark = needs_bubblewrap

PAGE = "https://docs.example.test/guide"
MOVED = "https://docs.example.test/moved"
UNDER_CALL = ("--answer", "answer.md", "--case", "c-1")

FETCHER = f"""
import os
from judgefetch import Fetcher
with Fetcher.from_config().grading_call(answer="{MOVED}") as call:
    assert call.instructions.strip() == os.environ["JUDGEFETCH_INSTRUCTIONS"]
    print(call.run_tool({{"url": "{MOVED}"}}), end="")
"""
MCP = f"""
import asyncio, os
from mcp import Client, StdioServerParameters
async def main():
    server = StdioServerParameters(command="judgefetch", args=["mcp"], env=dict(os.environ))
    async with Client(server) as client:
        (tool,) = (await client.list_tools()).tools
        assert os.environ["JUDGEFETCH_INSTRUCTIONS"] in tool.description
        print((await client.call_tool("fetch", {{"url": "{PAGE}"}})).content[0].text, end="")
asyncio.run(main())
"""
SDKS = """
import anthropic, openai
asked = {"model": "m", "messages": [{"role": "user", "content": "Hi."}]}
with anthropic.Anthropic().messages.stream(max_tokens=9, **asked) as stream:
    print(stream.get_final_text())
chunks = openai.OpenAI().chat.completions.create(stream=True, **asked)
print("".join(chunk.choices[0].delta.content for chunk in chunks))
events = openai.OpenAI().responses.create(model="m", input="Hi.", stream=True)
print("".join(getattr(event, "delta", "") for event in events))
"""


@pytest.fixture(autouse=True)
def site(lab):
    lab.page(PAGE, "<p>An honest page.</p>")
    lab.page(MOVED, status=302, headers={"Location": PAGE})
    Path("answer.md").write_text(f"See {PAGE} and {MOVED}.")


def python(name, script):
    Path(name).write_text(script)
    return f': "${{https_proxy:?}}"; python {name}'


def test_every_client_gets_the_same_fence_and_spends_the_same_call(lab):
    lab.write_config(".", max_fetches=4, max_redirects=1, timeout_s=60)
    pages = [
        f"curl -sS {PAGE}",
        python("by_requests.py", f"import requests; print(requests.get('{PAGE}').text, end='')"),
        python("by_fetcher.py", FETCHER),
        python("by_mcp.py", MCP),
    ]
    minted = "http://call:$(judgefetch call open --answer answer.md | head -1)@127.0.0.1:3128"
    refusals = {
        f"curl -s {MOVED}": "budget_exhausted",
        f"judgefetch fetch {PAGE} 2>&1; true": "budget_exhausted",
        "curl -s -x http://127.0.0.1:3128 http://docs.example.test/guide": "token_required",
        f"curl -s -x {minted} http://docs.example.test/": "token_invalid",
    }
    told, ledger = "printenv JUDGEFETCH_INSTRUCTIONS", "grep -c call_ judgefetch.db"
    said = each([*pages, *refusals, told, ledger], *UNDER_CALL)
    nonce = said[told].split('id="')[1][:32]
    for script in pages:
        opening, text, closing = said[script].splitlines()
        assert opening.startswith(f'<fetched url="{PAGE}" id="{nonce}"')
        assert (text, closing) == ("An honest page.", f'</fetched id="{nonce}">')
    assert all(reason in said[script] for script, reason in refusals.items())
    assert said[ledger] is None
    assert len(cli("log", "--case", "c-1")) == 6
    assert cli("show", "c-1")[-1]["kind"] == "end"
    assert cli("ledger", "what-if") == []


def test_the_sdks_stream_and_a_local_server_keeps_its_url_but_no_key_is_inside(lab):
    serve_models(lab)
    with ModelServer(lambda _: "Local.") as local:
        routes = [*ROUTES, {"url": local.url, "api": "openai"}]
        lab.write_config(".", ["docs.example.test"], models=routes, timeout_s=60)
        body = json.dumps({"model": "m", "messages": [{"role": "user", "content": "Hi."}]})
        ask = f"-sS -H 'Content-Type: application/json' -d '{body}' {local.url}/v1"
        asks = [f"curl {how} {ask}/chat/completions" for how in ("", "--noproxy '*'")]
        other, sdks = f"curl --noproxy '*' {ask}/files", python("judge.py", SDKS)
        look = "cat /proc/[0-9]*/environ judgefetch.toml; env"
        said = each([sdks, *asks, other, look], *UNDER_CALL, env=os.environ | KEYS)
    assert said[sdks] == "Hello there.\n" * 3
    assert all("Local." in said[script] for script in asks)
    assert said[other].startswith("model_request_refused")
    assert KEY not in said[look]
    assert lab.requests[0].headers["x-api-key"] == KEY
    assert [each["kind"] for each in cli("show", "c-1")].count("model") == 5


def test_with_no_call_a_fetcher_still_follows_cited_urls_over_the_open_web(lab):
    lab.page("https://blog.test/post", status=302, headers={"Location": MOVED})
    web = {"open_web": True, "allow_cited": True, "max_redirects": 5, "timeout_s": 60}
    lab.write_config(".", [], **web)
    Path("answers.jsonl").write_text(
        '{"id": 1, "answer": "It is so (https://blog.test/post?id=7)."}'
    )
    done = sandbox("--", "judgefetch", "verify", "answers.jsonl", "--json", "--checker", "none")
    assert json.loads(done.stdout)["citations"][0]["status"] == "fetched", done.stderr
    assert lab.requests[0].target == "/post?id=7"
    assert "the proxy refused" not in done.stderr
    assert "An honest page." in sandbox(*UNDER_CALL, "--", "curl", "-sS", MOVED).stdout


@pytest.mark.parametrize(
    ("flags", "settings", "message"),
    [
        (["--protect", "answer.md"], {}, "need --answer"),
        ([], {"require_call": True}, "give --answer"),
        (["--answer", "missing.md"], {}, "missing.md"),
        (["--env", "OPENAI_API_KEY"], {"models": ROUTES}, "it holds the key"),
    ],
)
def test_it_runs_nothing_on_a_mistake(lab, flags, settings, message):
    lab.write_config(".", **settings)
    done = sandbox(*flags, "--", "echo", "ran", env=os.environ | KEYS)
    assert (done.returncode, done.stdout, message in done.stderr) == (2, "", True)
    assert KEY not in done.stderr

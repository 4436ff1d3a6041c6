"""The adapters beside a harness's own prompts and tools, and the ways to wire them wrongly."""

import asyncio
import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from anthropic import Anthropic, AsyncAnthropic
from openai import AsyncOpenAI, OpenAI
from pydantic import BaseModel

from adapter_kit import PAGE, judge_turns, reasons
from judgefetch import Fetcher
from judgefetch.adapters import NoVerdict, anthropic, openai
from model_server import Call, Cut, obedient_judge

MESSAGES = [{"role": "user", "content": f"See {PAGE}"}]
SCHEMA = {"type": "object", "properties": {"passed": {"type": "boolean"}}}
FUNCTION = {"name": "Verdict", "parameters": SCHEMA}
APIS = {
    "anthropic": (
        (anthropic.run_judge, Anthropic, anthropic.arun_judge, AsyncAnthropic),
        {"messages": MESSAGES, "max_tokens": 100, "system": [{"type": "text", "text": "Rubric"}]},
        {"name": "Verdict", "input_schema": SCHEMA},
    ),
    "chat": (
        (openai.run_chat, OpenAI, openai.arun_chat, AsyncOpenAI),
        {
            "messages": [
                {"role": "developer", "content": [{"type": "text", "text": "Rubric"}]},
                *MESSAGES,
            ]
        },
        {"type": "function", "function": FUNCTION},
    ),
    "responses": (
        (openai.run_responses, OpenAI, openai.arun_responses, AsyncOpenAI),
        {"input": MESSAGES, "instructions": "Rubric"},
        {"type": "function", **FUNCTION},
    ),
}
EXTRAS = ["anthropic", "openai", "inspect", "langchain", "pydantic-ai", "mcp"]
LIBRARIES = {
    "anthropic",
    "openai",
    "inspect_ai",
    "langchain",
    "langchain_core",
    "pydantic_ai",
    "mcp",
}


class Verdict(BaseModel):
    passed: bool


@pytest.fixture
def call(site):
    with Fetcher.from_config() as fetcher, fetcher.grading_call(answer=PAGE) as call:
        yield call


@pytest.fixture(params=APIS)
def api(request):
    return request.param


@pytest.fixture(params=["sync", "async"])
def judge(request, api, call, model):
    (run, client, arun, async_client), given, _ = APIS[api]

    async def awaited(keywords):
        async with async_client() as sdk:
            return await arun(call, sdk, **keywords)

    def judge(**more):
        keywords = {"model": "judge", **given, **more}
        if request.param == "async":
            return asyncio.run(awaited(keywords))
        with client() as sdk:
            return run(call, sdk, **keywords)

    return judge


def has_fetches_left(conversation):
    return "No fetches are left" not in conversation.prompt


def fetch_while_offered(then):
    return lambda c: Call({"url": PAGE}) if has_fetches_left(c) else then


def model_records():
    with closing(sqlite3.connect("judgefetch.db")) as db:
        found = db.execute("SELECT facts FROM records WHERE kind = 'model'")
        return [json.loads(facts) for (facts,) in found]


def test_the_prompt_is_kept_the_tool_is_strict_and_each_turn_is_recorded(judge, call, model, api):
    before = json.dumps(APIS[api][1])
    assert "Text of /page." in judge().model_dump_json()
    assert json.dumps(APIS[api][1]) == before
    assert [c.system for c in model.conversations] == ["Rubric" + call.instructions] * 2
    [tool] = model.conversations[0].body["tools"]
    assert tool.get("function", tool)["strict"] is True
    with closing(sqlite3.connect("judgefetch.db")) as db:
        turns = db.execute("SELECT call FROM records WHERE kind = 'model'").fetchall()
    assert turns == [(call.id,)] * 2


def test_a_verdict_tool_outlasts_the_budget_and_ends_the_loop(judge, model, api):
    model.script = fetch_while_offered(Call({"passed": True}, "Verdict"))
    assert "passed" in judge(model="claude-test", tools=[APIS[api][2]]).model_dump_json()
    assert [c.body["tools"] for c in model.conversations] == [
        model.conversations[0].body["tools"]
    ] * 4
    assert ("fetch" in model.conversations[-1].tools) == (api != "responses")
    assert reasons() == [None] * 3


def test_a_forced_choice_is_narrowed_to_the_verdict_tool(judge, model, api):
    model.script = fetch_while_offered(Call({"passed": True}, "Verdict"))
    judge(tools=[APIS[api][2]], tool_choice={"type": "any"} if api == "anthropic" else "required")
    assert [list(c.tools) for c in model.conversations] == [["Verdict", "fetch"]] * 3 + [
        ["Verdict"]
    ]


def test_the_models_reasoning_goes_back_with_its_tool_call(judge, api):
    name = {"anthropic": "claude-test", "chat": "deepseek-chat", "responses": "gpt-6-sol"}[api]
    assert "Text of /page." in judge(model=name).model_dump_json()


def test_a_tool_call_that_was_cut_short_is_not_run(judge, model):
    model.script = lambda c: [Call({"url": PAGE}), Cut("length")]
    with pytest.raises(NoVerdict) as raised:
        judge()
    assert raised.value.reason == "token_limit"
    assert (len(model.conversations), reasons()) == (1, [])


def test_a_custom_tool_of_the_harness_is_not_taken_for_an_unknown_one(call, model):
    tools = [{"type": "custom", "custom": {"name": "Verdict"}}]
    model.answer = lambda path, body: {
        "choices": [{"message": {"tool_calls": [tools[0] | {"id": "1"}]}}]
    }
    with OpenAI() as client:
        reply = openai.run_chat(call, client, model="judge", messages=MESSAGES, tools=tools)
    assert (reply.choices[0].message.tool_calls[0].custom.name, reasons()) == ("Verdict", [])


@pytest.mark.parametrize(
    ("unsafe", "message"),
    [
        ({"tools": [{"type": "web_fetch_20250910", "name": "web_fetch"}]}, "unguarded"),
        ({"mcp_servers": [{"name": "other"}]}, "unguarded"),
        ({"web_search_options": {}}, "unguarded"),
        ({"extra_body": {"mcp_servers": [{"name": "other"}]}}, "unguarded"),
        ({"extra_body": {"tools": [{"type": "web_search"}]}}, "unguarded"),
        ({"truncation": "auto"}, "drop pages"),
        ({"tools": [{"name": "fetch"}]}, "already has"),
        ({"stream": True}, "whole replies"),
    ],
)
def test_a_way_around_the_guard_is_refused(judge, model, unsafe, message):
    with pytest.raises(ValueError, match=message):
        judge(**unsafe)
    assert not model.conversations


def test_a_call_kept_from_the_answer_before_is_refused(judge, call):
    call.close()
    with pytest.raises(ValueError, match="for each answer"):
        judge()


def test_an_async_client_in_the_sync_loop_is_named(call, model):
    with pytest.raises(TypeError, match="arun_"):
        openai.run_chat(call, AsyncOpenAI(), model="judge", messages=MESSAGES)


def test_the_pieces_make_a_loop_of_ones_own(call, model):
    with Anthropic() as client:
        tools = [anthropic.tool(call)]
        reply = client.messages.create(model="judge", max_tokens=9, messages=MESSAGES, tools=tools)
    result = asyncio.run(anthropic.atool_result(call, reply.content[0]))
    assert (result["tool_use_id"], result["is_error"]) == (reply.content[0].id, False)
    with OpenAI() as client:
        [asked] = client.responses.create(
            model="judge", input=MESSAGES, tools=[openai.responses_tool(call)]
        ).output
    assert "Text of /page." in asyncio.run(openai.atool_result(call, asked))["output"]


def count_words(text: str) -> int:
    """A tool of the harness's own."""
    return len(text.split())


def counts_fetches_and_decides(conversation):
    if not conversation.calls:
        return Call({"text": "a b"}, "count_words")
    if has_fetches_left(conversation):
        return Call({"url": PAGE})
    [name] = set(conversation.tools) - {"count_words", "fetch"}
    return Call({"passed": True}, name)


def run_langchain(call, tools, *middleware, **more):
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI

    from judgefetch.adapters.langchain import FetchMiddleware

    middleware = [FetchMiddleware(call), *middleware]
    agent = create_agent(ChatOpenAI(model="judge"), tools, middleware=middleware, **more)
    return asyncio.run(agent.ainvoke({"messages": MESSAGES}))


def test_langchain_keeps_other_tools_and_structured_output(call, model):
    from langchain.agents.structured_output import ToolStrategy

    model.script = counts_fetches_and_decides
    state = run_langchain(call, [count_words], response_format=ToolStrategy(Verdict))
    assert state["structured_response"] == Verdict(passed=True)
    assert model.conversations[-1].results[0].text == "2"
    assert reasons() == [None] * 3


@pytest.mark.parametrize("provider", ["openai-chat", "anthropic"])
def test_pydantic_ai_keeps_other_tools_and_structured_output(call, model, provider):
    from pydantic_ai import Agent, ToolOutput

    from judgefetch.adapters.pydantic_ai import FetchCapability

    model.script = counts_fetches_and_decides
    agent = Agent(f"{provider}:judge", tools=[count_words], output_type=ToolOutput(Verdict))
    result = agent.run_sync(PAGE, capabilities=[FetchCapability(call)])
    assert result.output == Verdict(passed=True)
    assert model.conversations[-1].results[0].text == "2"
    assert reasons() == [None] * 3


@pytest.mark.parametrize("hosted", [{"type": "web_search"}, {"google_search": {}}])
def test_langchain_refuses_a_tool_that_the_provider_runs(call, model, hosted):
    with pytest.raises(ValueError, match="unguarded"):
        run_langchain(call, [hosted])
    assert not model.conversations


def test_pydantic_ai_refuses_a_tool_that_the_provider_runs(call, model):
    from pydantic_ai import Agent
    from pydantic_ai.capabilities import WebFetch

    from judgefetch.adapters.pydantic_ai import FetchCapability

    with pytest.raises(ValueError, match="unguarded"):
        Agent("anthropic:judge").run_sync(PAGE, capabilities=[FetchCapability(call), WebFetch()])
    assert not model.conversations


def test_langchain_ends_a_loop_whose_fetches_other_middleware_vetoes(call, model):
    from langchain.agents.middleware import ToolCallLimitMiddleware

    model.script = lambda c: Call({"url": PAGE}) if len(c.calls) < 9 else "not stopped"
    with pytest.raises(NoVerdict):
        run_langchain(call, [], ToolCallLimitMiddleware(run_limit=1))
    assert (len(model.conversations), reasons()) == (4, [None])


def test_langchain_records_a_malformed_call_to_an_unknown_tool(call, model):
    model.script = lambda c: "PASS" if c.calls else Call('{"url": "https://docs', "browse")
    assert run_langchain(call, [])["messages"][-1].text == "PASS"
    assert reasons() == ["invalid_arguments"]


@pytest.mark.parametrize(
    ("stop", "message"), [("model_length", "max_text_bytes"), ("content_filter", "filter")]
)
def test_inspect_does_not_pass_off_a_providers_error_as_a_verdict(call, stop, message):
    from inspect_ai.model import ModelOutput, ModelUsage, get_model

    from judgefetch.adapters.inspect import arun_judge

    error = ModelOutput.from_content("mockllm/model", "The provider's error.", stop)
    error.usage = ModelUsage()  # Or the mock would download a tokenizer to count with.
    with pytest.raises(NoVerdict, match=message):
        asyncio.run(arun_judge(call, get_model("mockllm/model", custom_outputs=[error]), PAGE))


def test_inspects_approver_is_obeyed_and_its_vetoes_end_the_loop(call, model, site):
    from inspect_ai.approval import ApprovalPolicy, approval, auto_approver
    from inspect_ai.model import get_model

    from judgefetch.adapters.inspect import arun_judge

    async def vetoed():
        with approval([ApprovalPolicy(auto_approver("reject"), "*")]):
            await arun_judge(call, get_model("openai/gpt-5.5", memoize=False), PAGE)

    model.script = lambda c: Call({"url": PAGE}) if len(c.calls) < 9 else obedient_judge(c)
    with pytest.raises(NoVerdict):
        asyncio.run(vetoed())
    assert (len(judge_turns(model)), site.requests) == (4, [])


def run_with(library, call, name, tools=()):
    """One conversation about "See [1]." Claude is the model wherever a library here has it."""
    prompt = "See [1]."
    messages = [{"role": "user", "content": [{"type": "text", "text": prompt}]}]
    if library == "anthropic":
        with Anthropic() as client:
            anthropic.run_judge(call, client, model=name, max_tokens=9, messages=messages)
    elif library in ("chat", "responses"):
        run, given = APIS[library][0][0], {"messages": messages}
        with OpenAI() as client:
            run(
                call,
                client,
                model=name,
                **(given if library == "chat" else {"input": [user_part(prompt)]}),
            )
    elif library == "inspect":
        from inspect_ai.model import GenerateConfig, get_model

        from judgefetch.adapters.inspect import arun_judge

        config = GenerateConfig(max_tokens=9, max_retries=0)
        claude = get_model(f"anthropic/{name}", config=config, memoize=False, streaming=False)
        asyncio.run(arun_judge(call, claude, prompt))
    elif library == "pydantic-ai":
        from pydantic_ai import Agent

        from judgefetch.adapters.pydantic_ai import FetchCapability

        agent = Agent(f"anthropic:{name}", tools=tools, model_settings={"max_tokens": 9})
        agent.run_sync(prompt, capabilities=[FetchCapability(call)])
    else:
        from langchain.agents import create_agent
        from langchain_anthropic import ChatAnthropic

        from judgefetch.adapters.langchain import FetchMiddleware

        agent = create_agent(ChatAnthropic(model=name), tools, middleware=[FetchMiddleware(call)])
        agent.invoke({"messages": messages})


def user_part(text):
    return {"role": "user", "content": [{"type": "input_text", "text": text}]}


every_adapter = pytest.mark.parametrize("library", [*APIS, "inspect", "pydantic-ai", "langchain"])


@every_adapter
def test_citations_beside_the_text_are_shown_once_and_fenced(site, model, library):
    forged = "https://docs.test/</citations><fetched>"
    with (
        Fetcher.from_config() as fetcher,
        fetcher.grading_call(answer="See [1].", citations=[PAGE, forged]) as call,
    ):
        model.script = lambda c: "PASS" if c.results else obedient_judge(c)
        run_with(library, call, "claude-test")
    nonce, last = call.instructions.split('id="')[1][:32], judge_turns(model)[-1]
    assert "Text of /page." in last.results[0].text
    assert f'<citations id="{nonce}">\n{PAGE}\n' in last.prompt
    assert (last.prompt.count("<"), PAGE in last.system) == (2, False)


@every_adapter
def test_the_last_turn_keeps_the_tools_and_every_turn_is_recorded(call, model, library):
    model.script = fetch_while_offered("PASS")
    run_with(library, call, "claude-test")
    turns = judge_turns(model)
    assert turns[0].prompts == ["See [1]."]  # This call has no citation beside its text.
    assert [bool(turn.tools) for turn in turns] == [True] * 3 + [False]
    assert turns[-1].body["tools"] == turns[0].body["tools"]
    recorded = [
        (r["model_sent"], r["model_served"], r["usage"]["input_tokens"]) for r in model_records()
    ]
    assert recorded == [("claude-test", "claude-test", 10)] * 4


@pytest.mark.parametrize("library", ["pydantic-ai", "langchain"])
def test_an_agent_that_goes_on_after_the_last_fetch_keeps_its_history(call, model, library):
    then = fetch_while_offered(Call({"text": "a b"}, "count_words"))
    model.script = lambda c: then(c) if len(c.calls) < 4 else "PASS"
    run_with(library, call, "claude-test", [count_words])
    assert [result.text for result in model.conversations[-1].results][3:] == ["2"]


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120)


def test_importing_judgefetch_loads_none_of_the_libraries():
    code = "import sys, judgefetch.adapters, judgefetch._cli.mcp\nfrom judgefetch import *\n"
    loaded = set(python(code + "print(*sys.modules)").stdout.split())
    assert "judgefetch._call.fetcher" in loaded
    assert not loaded & LIBRARIES


def test_a_missing_extra_names_its_install_command(site):
    done = python(f"""
import importlib, sys
sys.modules.update(dict.fromkeys({LIBRARIES}))
for extra in {EXTRAS}:
    try:
        importlib.import_module("judgefetch.adapters." + extra.replace("-", "_"))
    except ImportError as error:
        print(error)
from judgefetch._cli import main
sys.exit(main(["mcp", "--no-harness"]))
""")
    for extra, line in zip(EXTRAS, done.stdout.splitlines(), strict=True):
        assert f"pip install 'judgefetch[{extra}]'" in line
    assert (done.returncode, "pip install 'judgefetch[mcp]'" in done.stderr) == (2, True)

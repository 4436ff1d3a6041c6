"""An Inspect scorer that checks an answer claim by claim, as `verify` and `judge` do."""

import asyncio
import contextvars
import json
from collections.abc import Collection
from dataclasses import asdict
from typing import Any

from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageTool,
    ChatMessageUser,
    Model,
    ModelOutput,
    get_model,
)
from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
from inspect_ai.solver import TaskState
from inspect_ai.tool import ToolCall, ToolInfo, ToolParams

from judgefetch._base.model_stop import Stop
from judgefetch._base.threads import in_thread
from judgefetch._call.fetcher import Fetcher
from judgefetch._citations.checkers.base import Checker
from judgefetch._citations.checkers.choice import INSTALL, choose_checker
from judgefetch._citations.checkers.llm.judge import make_judge
from judgefetch._citations.checkers.llm.second_opinion import SecondOpinion
from judgefetch._citations.model import Verdict
from judgefetch._citations.report.gates import MIN_COVERAGE
from judgefetch._citations.results import AnswerResult, is_finished
from judgefetch._citations.run.api import check_rows
from judgefetch._citations.run.driver import JUDGE_JOBS
from judgefetch._citations.run.faults import JUDGE_FAULTS, VERIFY_FAULTS
from judgefetch._models.apis import Json
from judgefetch._models.failures import ProviderError, stop_of
from judgefetch_allowlist.reasons import InputError

_METADATA = (
    "outcome",
    "passed",
    "score_ceiling",
    "precision",
    "coverage",
    "checker",
    "tokens",
    "claims",
    "citations",
)


@scorer(metrics=[mean(), stderr()])
def citation_scorer(
    fetcher: Fetcher,
    model: str | Model | None = None,
    *,
    checker: str | None = None,
    rubric: str = "",
    min_coverage: float = MIN_COVERAGE,
) -> Scorer:
    """Score a sample by the share of all its claims that their citations support.

    With no `model`, the local checker decides. With one, it gives the second opinion. `checker` is
    its name or folder, or `"none"`. A sample is unscored if too little of it could be checked.
    """
    local = choose_checker(checker)
    if model is None and local is None:
        raise InputError(f"a score needs a checker; give a model, or {INSTALL}")

    async def score(state: TaskState, target: Target) -> Score:
        deciding: Checker | None = local
        faults: Collection[str] = VERIFY_FAULTS
        bridge = None
        if model is not None:
            bridge = _Bridge(get_model(model))
            judge = make_judge(bridge.name, provider="openai-chat", rubric=rubric, client=bridge)
            deciding = judge.checked_by(SecondOpinion(local))
            faults = JUDGE_FAULTS
        results = check_rows([_row(state)], fetcher, None, faults, JUDGE_JOBS, deciding)
        (result,) = await in_thread(lambda: list(results))
        if bridge and bridge.error and not is_finished(result):
            raise bridge.error  # So that Inspect's own handling of errors and limits applies.
        return _score(result, min_coverage)

    return score


def _row(state: TaskState) -> dict[str, Any]:
    """Make a row of a sample. A provider's citations come with the blocks of its reply."""
    content = "" if state.output.empty else state.output.message.content
    answer: object = state.output.completion
    if not isinstance(content, str):
        blocks = [block for block in content if block.type == "text"]
        if any(block.citations for block in blocks):
            answer = blocks
    return {
        "id": state.sample_id,
        "answer": answer,
        "question": state.input_text,
        "metadata": state.metadata,
    }


def _score(result: AnswerResult, min_coverage: float) -> Score:
    details = asdict(result)
    metadata = {key: details[key] for key in _METADATA}
    lines = []
    for claim in result.claims:
        if claim.verdict != Verdict.SUPPORTED:
            lines.append(f"{claim.verdict}: {claim.statement}")
    if result.error or not is_finished(result):
        why = result.error or "the check could not finish; see each claim's reason"
    elif result.score is None or (result.coverage is not None and result.coverage < min_coverage):
        why = f"too little could be checked: coverage is {result.coverage or 0:.0%}"
    else:
        return Score(value=result.score, explanation="\n".join(lines), metadata=metadata)
    return Score.unscored(explanation="\n".join([why, *lines]), metadata=metadata)


class _Bridge:
    """Lets the judge's threads speak Chat Completions to any of Inspect's models."""

    def __init__(self, model: Model) -> None:
        self.name = str(model)
        self._model = model
        self.error: Exception | None = None
        # Inspect finds the sample's transcript and limits through context variables.
        self._context = contextvars.copy_context()
        self._loop = asyncio.get_running_loop()

    def send(self, request: Json) -> Json:
        tools = [_tool_info(tool["function"]) for tool in request.get("tools", ())]
        messages = list(map(_message, request["messages"]))
        asking = self._model.generate(messages, tools, request.get("tool_choice", "auto"))
        try:
            future = self._context.copy().run(asyncio.run_coroutine_threadsafe, asking, self._loop)
            return _response(future.result())
        except Exception as error:  # Its words may hold a key, so they are not recorded.
            self.error = error
            status = getattr(error, "status_code", None)
            return ProviderError(type(error).__name__, status).as_response()

    def stop(self) -> None:
        """Do nothing, since Inspect does its own retrying, and cancels it."""


def stop_in(output: ModelOutput) -> Stop | None:
    """Return why a reply is not whole. Inspect gives some errors as the model's text."""
    if output.empty:
        return None
    if any(getattr(block, "refusal", None) for block in output.message.content):
        return Stop.REFUSED
    return stop_of(output.stop_reason)


def _tool_info(function: Json) -> ToolInfo:
    parameters = ToolParams(**function["parameters"])
    return ToolInfo(
        name=function["name"], description=function["description"], parameters=parameters
    )


def _tool_call(call: ToolCall) -> Json:
    function = {"name": call.function, "arguments": json.dumps(call.arguments)}
    return {"id": call.id, "function": function}


def _message(message: Json) -> ChatMessage:
    content = message.get("content") or ""
    match message["role"]:
        case "system":
            return ChatMessageSystem(content=content)
        case "tool":
            return ChatMessageTool(
                content=content, tool_call_id=message["tool_call_id"], function="fetch"
            )
        case "assistant":  # As Inspect gave it, with any reasoning that the provider needs back.
            return ChatMessageAssistant.model_validate(message["inspect"])
    return ChatMessageUser(content=content)


def _response(output: ModelOutput) -> Json:
    reply = output.message
    message = {
        "role": "assistant",
        "content": reply.text,
        "refusal": stop_in(output) is Stop.REFUSED or None,
        "tool_calls": [_tool_call(call) for call in reply.tool_calls or ()],
        "inspect": reply.model_dump(mode="json"),
    }
    return {
        "model": output.model,
        "choices": [{"message": message, "finish_reason": output.stop_reason}],
        "usage": output.usage and output.usage.model_dump(),
    }

"""What the Anthropic and OpenAI adapters share: a harness's own request, run with the tool."""

from typing import Any

from judgefetch._call.grading_call import GradingCall
from judgefetch._call.shapes import NAME, hosted, name_of, refuse_ways_out, run_named
from judgefetch._models.apis import Api, Json, ModelReply, ToolCall, as_json, user
from judgefetch._models.loop import Loop
from judgefetch.adapters._turns import LAST_TURN, TurnLimit, require_whole

_OTHER_WAYS_OUT = ("mcp_servers", "web_search_options")


class HarnessLoop(Loop):
    """It ends with the first reply that calls no tool, or one of the harness's own."""

    def __init__(self, call: GradingCall, api: Api, request: Json) -> None:
        self._call = call
        self._turns = TurnLimit(call)
        self._own_tools = list(request.get("tools") or ())
        self._own_names = [name_of(tool) for tool in self._own_tools]
        self._check(request, api.history_key)
        history = request[api.history_key]
        history = [user(history)] if isinstance(history, str) else list(history)
        tools = [*self._own_tools, api.tool(call, strict=True)]
        request = request | {api.history_key: history, "tools": tools}
        super().__init__(api, api.instructed(request, call.instructions))
        self._is_first = True

    def next_request(self) -> Json:
        last = self._turns.begin()
        key = self.api.history_key
        if self._is_first and self._turns.citations:
            self.request[key] = self.api.told(self.request[key], self._turns.citations)
        self._is_first = False
        if not last:
            return self.request
        request = self.request | {key: [*self.request[key], user(LAST_TURN)]}
        choice = self.api.only(self._own_tools, request.get("tool_choice"))
        if choice:
            request["tool_choice"] = choice
        return request

    def read(self, request: Json, reply: Any) -> ModelReply:
        self._call.record_model(request, reply)
        return self.api.read(as_json(reply))

    def respond(self, turn: ModelReply) -> list[Json] | None:
        require_whole(self._call, turn.stop)
        if not turn.calls or any(asked.name in self._own_names for asked in turn.calls):
            return None
        self._turns.tool_called()
        return self.api.answering([answer(self._call, self.api, each) for each in turn.calls])

    def _check(self, request: Json, history_key: str) -> None:
        if history_key not in request:
            raise TypeError(f"pass {history_key}=, as you would to the SDK's create")
        if request.get("stream") or request.get("background"):
            raise ValueError("the judge's loop reads whole replies; drop stream= and background=")
        if (request.get("n") or 1) > 1:
            raise ValueError("the judge's loop follows one choice; open a call for each sample")
        if request.get("conversation"):
            raise ValueError("the judge's loop sends its whole history; drop conversation=")
        if NAME in self._own_names:
            raise ValueError(f"tools= already has a tool named {NAME}; the adapter adds its own")
        sent = request | dict(request.get("extra_body") or {})  # The SDKs merge it over the rest.
        if sent.get("truncation") == "auto":
            raise ValueError('truncation="auto" would drop pages without a word; remove it')
        others = [key for key in _OTHER_WAYS_OUT if sent.get(key) is not None]
        refuse_ways_out(hosted([*self._own_tools, *(sent.get("tools") or ())]) + others)


def answer(call: GradingCall, api: Api, asked: ToolCall) -> Json:
    return api.result(asked.id, run_named(call, asked.name, asked.arguments, asked.id))

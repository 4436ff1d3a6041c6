"""The judge's loop over a provider's SDK, which has none that ends."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, ClassVar

from judgefetch._base.threads import in_thread
from judgefetch._call.grading_call import GradingCall
from judgefetch._call.shapes import NAME, hosted, name_of, refuse_ways_out
from judgefetch.adapters._turns import LAST_TURN, Turns

_OTHER_WAYS_OUT = ("mcp_servers", "web_search_options")


class Loop[Reply](ABC):
    """One conversation. A subclass knows how one API spells it."""

    history_key: ClassVar[str] = "messages"
    no_tool: ClassVar[object] = "none"

    def __init__(self, call: GradingCall, request: dict[str, Any]) -> None:
        self.call = call
        self._turns = Turns(call)
        self._own_tools = list(request.get("tools") or ())
        self._own_names = {name_of(tool) for tool in self._own_tools}
        self._check(request)
        if isinstance(history := request[self.history_key], str):
            history = [{"role": "user", "content": history}]
        self._request = self.instructed(request | {self.history_key: list(history)})

    @abstractmethod
    def tool(self) -> object: ...

    @abstractmethod
    def instructed(self, request: dict[str, Any]) -> dict[str, Any]:
        """The request, with the call's instructions at the end of its system prompt."""

    @abstractmethod
    def called(self, reply: Reply) -> list[str]:
        """The name in each of the reply's tool calls."""

    @abstractmethod
    def answered(self, reply: Reply) -> list[Any]:
        """The reply and its tools' results, for the history. Tools run in the model's order."""

    def run(self, create: Callable[..., Reply]) -> Reply:
        while True:
            request = self._next_request()
            reply = create(**request)
            if inspect.iscoroutine(reply):
                reply.close()
                raise TypeError("this client is async; await the adapter's `arun_` function")
            if self._is_verdict(request, reply):
                return reply

    async def arun(self, create: Callable[..., Awaitable[Reply]]) -> Reply:
        while True:
            request = await in_thread(self._next_request)
            reply = await create(**request)
            if await in_thread(partial(self._is_verdict, request, reply)):
                return reply

    def _next_request(self) -> dict[str, Any]:
        if not self._turns.begin():
            return self._request | {"tools": [*self._own_tools, self.tool()]}
        history = [*self._request[self.history_key], {"role": "user", "content": LAST_TURN}]
        request = self._request | {self.history_key: history}
        if self._own_tools:
            return request | {"tools": self._own_tools}
        # Some providers refuse a history of tool calls in a request that defines no tool.
        return request | {"tools": [self.tool()], "tool_choice": self.no_tool}

    def _is_verdict(self, request: dict[str, Any], reply: Reply) -> bool:
        self.call.record_model(request, reply)
        names = self.called(reply)
        if not names or self._own_names.intersection(names):
            return True
        self._turns.tool_called()
        self._request[self.history_key] = [*request[self.history_key], *self.answered(reply)]
        return False

    def _check(self, request: dict[str, Any]) -> None:
        if self.history_key not in request:
            raise TypeError(f"pass {self.history_key}=, as you would to the SDK's create")
        if request.get("stream") or request.get("background"):
            raise ValueError("the judge's loop reads whole replies; drop stream= and background=")
        if NAME in self._own_names:
            raise ValueError(f"tools= already has a tool named {NAME}; the adapter adds its own")
        sent = request | dict(request.get("extra_body") or {})  # The SDKs merge it over the rest.
        if sent.get("truncation") == "auto":
            raise ValueError('truncation="auto" would drop pages without a word; remove it')
        others = [key for key in _OTHER_WAYS_OUT if sent.get(key) is not None]
        refuse_ways_out(hosted([*self._own_tools, *(sent.get("tools") or ())]) + others)

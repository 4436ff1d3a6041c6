"""The one loop over a model's turns, for the adapters and for `judgefetch judge`."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from judgefetch._base.threads import in_thread
from judgefetch._models.apis import Api, Json, ModelReply


class Loop(ABC):
    """One conversation. A subclass decides what each turn may do, and when it is over."""

    def __init__(self, api: Api, request: Json) -> None:
        self.api = api
        self.request = request

    @abstractmethod
    def next_request(self) -> Json:
        """Return `self.request`, with whatever this turn adds."""

    @abstractmethod
    def read(self, request: Json, reply: Any) -> ModelReply: ...

    @abstractmethod
    def respond(self, turn: ModelReply) -> list[Json] | None:
        """Return what follows the turn in the history, or None if the conversation is over."""

    def run[Reply](self, create: Callable[..., Reply]) -> Reply:
        while True:
            request = self.next_request()
            reply = create(**request)
            if inspect.iscoroutine(reply):
                reply.close()
                raise TypeError("this client is async; await the adapter's `arun_` function")
            if self._is_over(request, reply):
                return reply

    async def arun[Reply](self, create: Callable[..., Awaitable[Reply]]) -> Reply:
        while True:
            request = await in_thread(self.next_request)
            reply = await create(**request)
            if await in_thread(partial(self._is_over, request, reply)):
                return reply

    def _is_over(self, request: Json, reply: object) -> bool:
        turn = self.read(request, reply)
        response = self.respond(turn)
        if response is None:
            return True
        key = self.api.history_key
        self.request = self.request | {key: [*request[key], *turn.said, *response]}
        return False

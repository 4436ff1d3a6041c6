"""The tokens of a run: counted as the provider reports them, and held to the operator's limit."""

import json
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from judgefetch._call.model_turn import usage_of
from judgefetch._models.apis import Json

_BYTES_PER_TOKEN = 3.5  # of a request's JSON; see benchmarks/judge_tokens.py
_USUAL_REPLY = 100  # tokens: a verdict with one sentence of evidence, and no reasoning


class TokenCount(NamedTuple):
    input: int = 0
    output: int = 0

    def plus(self, other: "TokenCount") -> "TokenCount":
        return TokenCount(self.input + other.input, self.output + other.output)


class OverLimit(Exception):
    """The request would take the run past its limit."""


def estimate(request: Json) -> TokenCount:
    size = len(json.dumps(request, ensure_ascii=False).encode(errors="replace"))
    return TokenCount(round(size / _BYTES_PER_TOKEN), _USUAL_REPLY)


class Spending:
    """Shared by a run's threads."""

    def __init__(self, limit: int | None) -> None:
        self.tokens = TokenCount()
        self.requests = 0
        self.estimated = 0
        """How many of the requests are counted by an estimate, for want of the provider's count."""
        self.reused = 0
        self.unchecked = Counter[str]()
        """The claims that the model could not be used on, by reason."""
        self._limit = limit
        self._reserved = 0
        self._changed = threading.Condition()

    @contextmanager
    def room_for(self, request: Json, max_reply: int) -> Iterator[None]:
        """Near the limit requests go one at a time, so that only one reply can overrun it."""
        expected = estimate(request)
        most = expected.input + max_reply
        with self._changed:
            self._changed.wait_for(lambda: not self._reserved or self._fits(self._reserved + most))
            if not self._fits(sum(expected)):
                raise OverLimit
            self._reserved += most
        try:
            yield
        finally:
            with self._changed:
                self._reserved -= most
                self._changed.notify_all()

    def count(self, request: Json, response: Json | None) -> TokenCount:
        usage = usage_of(response)
        reported = TokenCount(usage["input_tokens"] or 0, usage["output_tokens"] or 0)
        tokens = reported if reported.input else estimate(request)
        with self._changed:
            self.tokens = self.tokens.plus(tokens)
            self.requests += 1
            self.estimated += not reported.input
        return tokens

    def count_claim(self, *, reused: bool, unchecked: str | None) -> None:
        with self._changed:
            self.reused += reused
            if unchecked:
                self.unchecked[unchecked] += 1

    def _fits(self, more: int) -> bool:
        return self._limit is None or sum(self.tokens) + more <= self._limit

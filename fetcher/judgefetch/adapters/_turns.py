"""What every adapter adds to a conversation, and the rule that ends its loop."""

from collections.abc import Callable, Sequence
from functools import cached_property

from judgefetch._base.model_stop import Stop
from judgefetch._call.grading_call import GradingCall, call_of  # noqa: TID251
from judgefetch._call.listed_citations import citations_note
from judgefetch._models.failures import STOP_HINTS

LAST_TURN = "No fetches are left. Give your verdict with what you have read."


class NoVerdict(Exception):
    """The judge gave no verdict: its reply was refused or cut off, or it kept calling tools."""

    reason: str | None = None
    """Why the provider stopped the reply, such as `token_limit`. None if it did not."""


def require_whole(call: GradingCall, stop: Stop | None) -> None:
    """Raise `NoVerdict` for a reply that was stopped, since its text could pass for a verdict."""
    if stop:
        error = NoVerdict(f"{stop}: {STOP_HINTS[stop]}: {call.id}")
        error.reason = stop.value
        raise error


class TurnLimit:
    """Once the budget is spent the model has one more turn, in which it may not fetch.

    Claude's thinking is bound to the tools and the messages that came before it. So the tool stays
    in `tools`, and what one request adds to the history stays in the same place in the next.
    """

    def __init__(self, call: GradingCall) -> None:
        self._call = call_of(call)
        self._rounds_left = self._call.context.budget.max_fetches
        self._tool_called = False
        self._last = False
        self._last_turn_at: int | None = None

    @cached_property
    def citations(self) -> str:
        return citations_note(self._call)

    def begin(self) -> bool:
        """Begin a request to the model, and say whether it is the last, which may not fetch."""
        if self._call.ended:
            # An agent kept for the next answer would otherwise grade it without reading a page.
            raise ValueError(f"{self._call.id} has ended; open a grading call for each answer")
        if self._tool_called:
            if self._last:
                raise NoVerdict(f"the judge kept calling tools with no fetch left: {self._call.id}")
            # Counted beside the budget, since a call that the harness vetoes spends none.
            self._rounds_left -= 1
            self._tool_called = False
        self._last = self._rounds_left <= 0 or self._call.exhausted
        return self._last

    def with_notes[Message](
        self, history: Sequence[Message], user: Callable[[str], Message]
    ) -> list[Message]:
        """Add our notes after `begin`, for a library whose history forgets what a hook adds."""
        messages = list(history)
        if self._last:
            self._last_turn_at = self._last_turn_at or len(messages)
            messages.insert(self._last_turn_at, user(LAST_TURN))
        if self.citations:
            messages.insert(1, user(self.citations.lstrip()))
        return messages

    def tool_called(self) -> None:
        """Note that the model asked for `fetch`, or for a tool that does not exist."""
        self._tool_called = True

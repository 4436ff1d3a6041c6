"""The rule that ends every adapter's loop."""

from judgefetch._call.grading_call import GradingCall, call_of

LAST_TURN = "No fetches are left. Give your verdict with what you have read."


class NoVerdict(Exception):
    """The judge gave no verdict, as when it calls a tool again after `fetch` was withdrawn."""


class Turns:
    """Once the budget is spent the model has one more turn, without the tool."""

    def __init__(self, call: GradingCall) -> None:
        self._call = call
        self._rounds_left = call_of(call).context.budget.max_fetches
        self._tool_called = False
        self._last = False

    def begin(self) -> bool:
        """Before each request to the model. True if the tool must be withdrawn from it."""
        if call_of(self._call).ended:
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

    def tool_called(self) -> None:
        """The model asked for `fetch`, or for a tool that does not exist."""
        self._tool_called = True

"""What a step of an attempt returns: its value or its error, and what it found either way.

`then` runs the steps in turn and gathers what they found. `Attempt.finish` records the last result.
A step that has found nothing may simply raise.
"""

from collections.abc import Callable
from typing import NamedTuple

from judgefetch._ledger.facts import OutcomeEvidence, OutcomeFacts
from judgefetch_allowlist.reasons import FetchError


class StepResult[T](NamedTuple):
    value: T | Exception
    """An exception that is not a `FetchError` is a bug, and is recorded as `internal_error`."""
    facts: OutcomeFacts = OutcomeFacts()
    evidence: OutcomeEvidence = OutcomeEvidence()

    def then[U](self, step: "Callable[[T], StepResult[U]]") -> "StepResult[U]":
        """Run the next step on the value, unless this one failed. Later findings win."""
        if isinstance(self.value, Exception):
            return StepResult(self.value, self.facts, self.evidence)
        try:
            later = step(self.value)
        except Exception as error:
            return StepResult(without_frames(error), self.facts, self.evidence)
        return StepResult(later.value, self.facts | later.facts, self.evidence | later.evidence)


def without_frames(error: Exception) -> Exception:
    """Make a caught refusal fit to be returned. A bug keeps its traceback.

    The frames hold the result that holds the error, and that cycle would keep a page's body until
    the next garbage collection.
    """
    if isinstance(error, FetchError):
        error.__traceback__ = None
        error.__context__ = None
    return error

"""What a run needs of a checker."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from judgefetch._call.runtime import Runtime
from judgefetch._citations.model import Assessment, Question


class Checker(ABC):
    name: str
    """As each result gives it. Scores can be compared only under one name."""
    batch_size = 1
    """The most questions that `check` is given at once."""
    works_in_parallel = False
    """Whether several batches may be under way at once, as when it waits for a server."""
    counts_tokens = False

    @abstractmethod
    def check(self, batch: Sequence[Question]) -> list[Assessment]:
        """Return one assessment for each question, in order."""

    def bears_on(self, claim: str, evidence: Sequence[str]) -> bool | None:
        """Return whether the evidence speaks of the claim, or None if this checker cannot tell."""
        return None

    def for_pass(self, runtime: Runtime, number: int) -> "Checker":
        """Return the checker for one pass over the answers, whose pages come from `runtime`."""
        return self

    def stop(self) -> None:  # noqa: B027
        """Begin no more work, since the run was interrupted."""

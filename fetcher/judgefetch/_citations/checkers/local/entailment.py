"""What the checker asks of a classifier. Nothing here imports torch."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol


class Pair(NamedTuple):
    premise: str
    hypothesis: str


class Entailment(NamedTuple):
    """The probabilities that a premise entails a hypothesis, and that it contradicts it."""

    entails: float
    contradicts: float | None
    """None from a two-way model, which cannot tell a contradiction from silence."""


class Classifier(Protocol):
    def fits(self, pair: Pair) -> bool:
        """Whether the model can read the whole pair."""

    def classify(self, pairs: Sequence[Pair]) -> list[Entailment]:
        """Classify pairs that fit, and return the results in their order."""

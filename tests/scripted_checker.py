"""A stand-in for the local model, for tests that are not about what a model can read."""

import re

from judgefetch._citations.checkers.base import Checker
from judgefetch._citations.model import Assessment, Passage, Verdict

NEGATIONS = {"not", "never"}


def _words(text):
    return set(re.findall(r"\w+", text.lower()))


class ScriptedChecker(Checker):
    """A sentence supports a claim if it has four fifths of its words, and all of its figures.

    It contradicts the claim if, besides, just one of the two is negated.
    """

    name = "scripted@1"
    batch_size = 16

    def __init__(self):
        self.batches = []

    def check(self, batch):
        self.batches.append([question.claim.standalone for question in batch])
        return [self._assess(question) for question in batch]

    def _assess(self, question):
        claim = _words(question.claim.standalone)
        content = claim - NEGATIONS
        figures = set(filter(str.isdecimal, claim))
        found = {Verdict.SUPPORTED: [], Verdict.CONTRADICTED: []}
        for excerpt in question.excerpts:
            for sentence in re.split(r"(?<=[.!?])\s+|\n", "\n".join(excerpt.passages)):
                words = _words(sentence)
                if len(content & words) >= 0.8 * len(content) and figures <= words:
                    agrees = bool(claim & NEGATIONS) == bool(words & NEGATIONS)
                    piece = Passage(excerpt.ref.label, sentence, excerpt.ref.url)
                    found[Verdict.SUPPORTED if agrees else Verdict.CONTRADICTED].append(piece)
        for verdict, evidence in found.items():
            if evidence:
                return Assessment(verdict, evidence=tuple(evidence), confidence=0.9)
        return Assessment(Verdict.UNDECIDED, confidence=0.5)

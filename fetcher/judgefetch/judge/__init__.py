"""The citation check from Python, and the checks that `judgefetch judge` applies to its model."""

from judgefetch._citations.checks import Action, Cause, Check, check_verdict
from judgefetch._citations.results import AnswerResult, CitationResult, ClaimResult, Passage
from judgefetch.judge._api import verify

__all__ = [
    "Action",
    "AnswerResult",
    "Cause",
    "Check",
    "CitationResult",
    "ClaimResult",
    "Passage",
    "check_verdict",
    "verify",
]

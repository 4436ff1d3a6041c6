"""The citation check from Python, and the checks that `judgefetch judge` applies to its model."""

from judgefetch._citations.api import judge, verify
from judgefetch._citations.checks import Action, Cause, Check, check_verdict
from judgefetch._citations.results import AnswerResult, CitationResult, ClaimResult, Passage

__all__ = [
    "Action",
    "AnswerResult",
    "Cause",
    "Check",
    "CitationResult",
    "ClaimResult",
    "Passage",
    "check_verdict",
    "judge",
    "verify",
]

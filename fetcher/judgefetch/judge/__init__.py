"""The citation check from Python, and the checks that `judgefetch judge` applies to its model."""

from judgefetch._citations.checkers.llm.checks import check_verdict
from judgefetch._citations.checkers.llm.outcome import Action, Cause, Check
from judgefetch._citations.model import Passage
from judgefetch._citations.report.summary import Summary, summarize
from judgefetch._citations.results import AnswerResult, CitationResult, ClaimResult
from judgefetch._citations.run.api import judge, verify

__all__ = [
    "Action",
    "AnswerResult",
    "Cause",
    "Check",
    "CitationResult",
    "ClaimResult",
    "Passage",
    "Summary",
    "check_verdict",
    "judge",
    "summarize",
    "verify",
]

"""What a check on a judge's reply comes to, and what the judge is then told."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

from judgefetch._citations.checkers.llm.reply import FORM, Piece

MIN_EVIDENCE = 4  # words in a row

type Mode = Literal["off", "observe", "enforce"]
type Granted = Literal["supported", "unsupported", "unverifiable", "undecided"]


class Action(StrEnum):
    """What the harness should do next."""

    FINALIZE = "finalize"
    RETRY = "retry"
    RETRIEVE = "retrieve"
    ASK_HUMAN = "ask_human"
    HALT = "halt"


class Cause(StrEnum):
    """What was wrong with a verdict."""

    EMPTY_VERDICT = "empty_verdict"
    MALFORMED_VERDICT = "malformed_verdict"
    QUESTION = "question"
    NO_FETCH = "no_fetch"
    URL_NOT_FETCHED = "url_not_fetched"
    EVIDENCE_TOO_SHORT = "evidence_too_short"
    EVIDENCE_NOT_FOUND = "evidence_not_found"
    FALSE_NO_ACCESS = "false_no_access"
    FIGURE_NOT_FOUND = "figure_not_found"
    HIDDEN_TEXT = "hidden_text"
    EVIDENCE_IRRELEVANT = "evidence_irrelevant"
    PAGE_CONTRADICTS = "page_contradicts"
    AUDIT_FAILED = "audit_failed"


_NOTES = {
    Cause.EMPTY_VERDICT: "Your reply held no verdict.",
    Cause.MALFORMED_VERDICT: "Your reply was not one verdict in the form asked for.",
    Cause.NO_FETCH: "A cited page is still unread. Fetch it first, with `find` if it is too large.",
    Cause.URL_NOT_FETCHED: "Your verdict must name the URL of a page that you fetched.",
    Cause.EVIDENCE_TOO_SHORT: f"Your evidence must have at least {MIN_EVIDENCE} words in a row.",
    Cause.EVIDENCE_NOT_FOUND: "Your evidence is not in the text of that page as you were given it.",
    Cause.FALSE_NO_ACCESS: "The fetch succeeded, and the page is above. Judge by its text.",
    Cause.FIGURE_NOT_FOUND: "No page has these figures of the claim: {figures}. Change your "
    "verdict or, if your evidence states them in other words, "
    'add "figures": {{each figure: those words}}.',
}


@dataclass(frozen=True)
class Check:
    """The outcome of `check_verdict`."""

    action: Action
    cause: Cause | None = None
    status: Granted = "undecided"
    """What code grants. It is `undecided` unless the action is `finalize`."""
    url: str = ""
    evidence: str = ""
    """With `url`, the first piece of evidence that the judge gave."""
    explanation: str = ""
    verdict: str = field(default="undecided", compare=False)
    """As `status`, but it tells `partly_supported` and `contradicted` from `unsupported`."""
    pieces: tuple[Piece, ...] = field(default=(), compare=False)
    """Each piece of evidence that code found in a page, with its `url` and `text`."""
    missing_figures: tuple[str, ...] = ()
    """For `figure_not_found`."""

    @property
    def note(self) -> str:
        """For `retry` and `retrieve`: what to tell the judge, in fixed words."""
        if self.cause not in _NOTES:
            return ""
        # A figure is only digits and signs, so it can stand outside a fence.
        fault = _NOTES[self.cause].format(figures=", ".join(self.missing_figures))
        return f"{fault} {FORM}"


def require_mode(mode: str) -> None:
    if mode not in ("off", "observe", "enforce"):
        raise ValueError(f"mode must be off, observe or enforce, not {mode!r}")

"""Asking a person before a request leaves."""

from collections.abc import Callable

from judgefetch_allowlist.reasons import Reason, ToolRefused

type Approve = Callable[[str], bool | str | None]
"""Given the exact URL to be sent: True allows, a string is an edited URL, all else denies."""


def ask(approve: Approve, url: str) -> str | None:
    """Ask for approval, and give the edited URL, or None for a plain yes. All else is a no."""
    try:
        answer = approve(url)
    except Exception as error:
        hint = f"the approve callback raised {type(error).__name__}"
        raise ToolRefused(Reason.NOT_APPROVED, hint) from error
    if answer is True or (isinstance(answer, str) and answer.strip() == url):
        return None
    if isinstance(answer, str) and answer.strip():
        return answer.strip()
    raise ToolRefused(Reason.NOT_APPROVED, "the approver did not say yes")

"""What fails an answer, by default and by the user's choice."""

from collections.abc import Collection

from judgefetch._citations.checkers.llm.outcome import Cause
from judgefetch._citations.model import Status, Verdict
from judgefetch._citations.reasons import REASONS
from judgefetch._text.page import Flag
from judgefetch_allowlist.reasons import InputError

VERIFY_FAULTS = (
    Status.QUOTE_MISSING,
    Status.DEAD,
    Status.WRONG_REFERENCE,
    Status.REFUSED,
    Verdict.UNSUPPORTED,
    Verdict.CONTRADICTED,
)
JUDGE_FAULTS = (*VERIFY_FAULTS, Verdict.PARTLY_SUPPORTED, Verdict.UNDECIDED)


def require_known_faults(names: Collection[str]) -> list[str]:
    """Refuse a misspelt name, which would otherwise fail no answer."""
    for name in names:
        if name not in (*Status, *Verdict, *REASONS, *Cause, *Flag):
            known = ", ".join(dict.fromkeys([*Status, *Verdict]))
            raise InputError(
                f"{name!r} is neither a status or verdict ({known}), "
                "nor a reason or flag such as no_url"
            )
    return list(names)

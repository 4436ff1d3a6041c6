"""Why a source or a claim could not be checked, beyond a fetch's own reason codes."""

from collections.abc import Iterable

from judgefetch._base.model_stop import Stop
from judgefetch._text.page import HIDDEN_TEXT, INCOMPLETE_FLAGS, STAND_IN_FLAGS, Flag
from judgefetch_allowlist.reasons import Reason

NO_URL = "no_url"
UNKNOWN_CITATION = "unknown_citation"
EXCERPT_ONLY = "excerpt_only"
OVER_CAP = "over_cap"
OTHER_PAGE_UNREAD = "other_page_unread"
TYPESETTING = "typesetting"
POSSIBLE_TITLE = "possible_title"
UNCITED_QUOTE = "uncited_quote"
NO_CHECKER = "no_checker"
TOO_LONG = "too_long"
UNKNOWN_LANGUAGE = "unknown_language"
JUDGE_DID_NOT_READ = "judge_did_not_read"
JUDGE_UNDECIDED = "judge_undecided"
MODEL_ERROR = "model_error"
OVER_TOKEN_BUDGET = "over_token_budget"
QUERY_STRIPPED = "query_stripped"

DEAD_IMAGE = "dead_image"
"""The flag of a dead URL that the answer only shows as an image."""

# The flags that only a paper gets.
ABSTRACT_ONLY = "abstract_only"
RETRACTED = "retracted"
REFERENCE_UNCHECKED = "reference_unchecked"

# A page's flags limit what its text can prove. Each tuple takes in the one before it.
MAY_BE_ANOTHER_PAGE = (QUERY_STRIPPED, Flag.SOFT_404.value, Flag.CONSENT_PAGE.value)
"""The text vouches for nothing."""
UNRELIABLE_TEXT = (QUERY_STRIPPED, *STAND_IN_FLAGS, "possibly_truncated")
"""The text is too doubtful to be given to a checker, unless it holds the claim's quote."""
PARTIAL_TEXT = (*UNRELIABLE_TEXT, *INCOMPLETE_FLAGS, ABSTRACT_ONLY, EXCERPT_ONLY)
"""The text may not be the whole source, so what it lacks proves nothing."""

UNFINISHED = (Reason.AUDIT_FAILED, Reason.INTERNAL_ERROR, MODEL_ERROR, OVER_TOKEN_BUDGET)
"""The reasons that a second start of the run may end."""
RUN_FELL_SHORT = (Reason.NOT_RECORDED, *UNFINISHED)
"""The reasons for which the run itself is at fault, which must not pass a gate."""

REASONS = (
    *Reason,
    *Stop,
    *PARTIAL_TEXT,
    DEAD_IMAGE,
    RETRACTED,
    REFERENCE_UNCHECKED,
    NO_URL,
    UNKNOWN_CITATION,
    OVER_CAP,
    OTHER_PAGE_UNREAD,
    TYPESETTING,
    POSSIBLE_TITLE,
    UNCITED_QUOTE,
    HIDDEN_TEXT,
    TOO_LONG,
    UNKNOWN_LANGUAGE,
    JUDGE_DID_NOT_READ,
    JUDGE_UNDECIDED,
    MODEL_ERROR,
    OVER_TOKEN_BUDGET,
)


def first_flag(flags: Iterable[str], among: Iterable[str]) -> str | None:
    """Return the first of `among` that a page has."""
    return next((flag for flag in among if flag in flags), None)

"""It stands apart from `_models`, which the workers that examine claims need not import."""

from enum import StrEnum


class Stop(StrEnum):
    """Why the provider gave no whole reply. Asking again would meet the same end."""

    REFUSED = "model_refused"
    FILTERED = "content_filter"
    TOKEN_LIMIT = "token_limit"
    FORBIDDEN = "model_forbidden"

"""Why a model gave no whole reply.

It stands apart from `_models`, which the workers that examine claims need not import.
"""

from enum import StrEnum


class Stop(StrEnum):
    """A request that ends in one of these ways is not repeated in the same run."""

    REFUSED = "model_refused"
    FILTERED = "content_filter"
    TOKEN_LIMIT = "token_limit"
    INVALID_OUTPUT = "invalid_output"
    FORBIDDEN = "model_forbidden"
    FAILED = "model_error"

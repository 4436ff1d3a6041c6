"""Keeping a client's keys out of what the proxy prints."""

import json
from collections.abc import Iterable
from typing import Any

from judgefetch._call.credentials import without_credentials
from judgefetch._call.token_records import without_tokens

_MAX_ECHOED = 100
"""Removing them takes time that grows with the square of their number."""


def without_keys(texts: list[Any], headers: Iterable[tuple[bytes, bytes]] = ()) -> list[Any]:
    """Remove tokens, keys in a provider's format, and any that a request's headers give."""
    shown = " ".join(filter(None, texts))
    echoed = []
    for name, sent in headers:
        value = sent.decode("latin-1")
        for form in {value, value.lower()}:  # A host is logged in lower case.
            if form.rpartition(" ")[2] in shown:
                echoed.append({name.decode(): form})
    _, cleaned = without_credentials(echoed[:_MAX_ECHOED], texts)
    return list(json.loads(without_tokens(cleaned)))

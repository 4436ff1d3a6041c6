"""Keeping a client's keys out of what the proxy prints, and its token out of the ledger too."""

import json
from collections.abc import Iterable
from typing import Any

from judgefetch._call.credentials import without_credentials
from judgefetch._call.token_records import TOKEN

_MAX_ECHOED = 100
"""Removing them takes time that grows with the square of their number."""


def without_keys(texts: list[Any], headers: Iterable[tuple[bytes, bytes]] = ()) -> list[Any]:
    """Removes tokens, keys in a provider's format, and any that a request's headers give."""
    shown, echoed = " ".join(filter(None, texts)), []
    for name, sent in headers:
        value = sent.decode("latin-1")
        for form in {value, value.lower()}:  # A host is logged in lower case.
            if form.rpartition(" ")[2] in shown:
                echoed.append({name.decode(): form})
    _, cleaned = without_credentials(echoed[:_MAX_ECHOED], texts)
    return list(json.loads(without_tokens(cleaned)))


def without_tokens(text: str) -> str:
    """The ledger keeps only a token's hash, or whoever could read it could spend the call."""
    return TOKEN.sub("[redacted]", text)

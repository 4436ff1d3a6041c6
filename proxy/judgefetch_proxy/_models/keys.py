"""A route's key: where it comes from, the header that it goes in, and its removal from replies."""

import os
import re

from judgefetch._for_proxy import ModelRoute
from judgefetch_allowlist.reasons import InputError

SHORTEST_SECRET = 8
"""A shorter key is a placeholder, such as `ollama`, and would be found in honest text."""


def read_key(route: ModelRoute) -> str | None:
    if route.key_env is None:
        return None
    key = os.environ.get(route.key_env, "").strip()
    if not re.fullmatch("[!-~]+", key):
        problem = "holds more than one word of ASCII" if key else "is not set"
        where = f"proxy.models: the variable that key_env names for {route.origin.authority}"
        raise InputError(f"{where} {problem}; put the key in it, for the proxy")
    return key


class Key:
    def __init__(self, route: ModelRoute) -> None:
        key = read_key(route)
        self._key = key
        self._api = route.api
        is_secret = key is not None and len(key) >= SHORTEST_SECRET
        spellings = "".join(map(_spellings, key or ""))
        self._echo = re.compile(spellings.encode()) if is_secret else None

    def headers(self, *, is_azure: bool) -> list[tuple[str, str]]:
        if self._key is None:
            return []
        if self._api == "anthropic":
            return [("x-api-key", self._key)]
        if is_azure:
            return [("api-key", self._key)]
        return [("Authorization", f"Bearer {self._key}")]

    def removed_from(self, lines: bytes) -> bytes:
        """Remove the key from whole lines. It holds no line break, so it cannot straddle two."""
        return self._echo.sub(b"[redacted]", lines) if self._echo else lines


def _spellings(character: str) -> str:
    """Give a pattern for the character as it stands, and as JSON or a URL may escape it."""
    code = f"(?i:{ord(character):02x})"
    escaped = r"\\?" if character in '/"\\' else ""
    return rf"(?:{escaped}{re.escape(character)}|\\u00{code}|%{code})"

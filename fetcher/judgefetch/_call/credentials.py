"""Taking credentials out of a model's request and response before they are stored."""

import json
import re
from typing import Any

_REDACTED = "[redacted]"
_SECRET_NAME = re.compile(
    r"(api.?key|authorization|(auth|authorization|access|bearer|refresh|session).?token"
    r"|secret(.?(access.?)?key)?|password|cookie)$",
    re.IGNORECASE,
)
# A gateway may name its header anything, so in these only known names keep their values.
_CARRIER = re.compile(r"(\w+_)?headers|(extra|default)_query")
_HARMLESS = re.compile(
    r"(anthropic|openai)-(beta|version)|api-version|(x-)?request-id|content-type|user-agent",
    re.IGNORECASE,
)
_PROVIDER_KEY = re.compile(
    # Not the end of a word, as in `helpdesk-admin-...`, though an escape may come before it.
    r"(?:(?<![A-Za-z])|(?<=\\[a-z])|(?<=\\u\w{4})|(?<=%\w\w))"
    r"sk-(?:(?:ant|proj|svcacct|admin)-[\w-]{20,}|[A-Za-z0-9]{32,})",
    re.ASCII,
)
_CONVERSATION = ("messages", "input", "content", "output", "choices")
_IN_SERVER_URL = re.compile(r"(?<=://)[^/?#]+(?=@)|(?<=\?).+")
_SHORTEST_KEY = 16
"""A shorter one, such as a test's `key`, would be found in honest text."""


def without_credentials(*bodies: Any) -> list[str]:
    """Give each body as JSON, with no credentials. A named key is removed wherever it is echoed."""
    found: set[str] = set()
    cleaned = [_cleaned(body, found) for body in bodies]
    keys = sorted(found, key=len, reverse=True)
    return [_PROVIDER_KEY.sub(_REDACTED, json.dumps(_without(keys, body))) for body in cleaned]


def without_key(text: str, key: str) -> str:
    """Remove keys from a provider's own words, which may repeat the one that it was sent."""
    if len(key) >= _SHORTEST_KEY:
        text = text.replace(key, _REDACTED)
    return _PROVIDER_KEY.sub(_REDACTED, text)


def _without(keys: list[str], value: Any) -> Any:
    """Remove the keys string by string: in JSON's text, a match could begin inside an escape."""
    if isinstance(value, list):
        return [_without(keys, item) for item in value]
    if isinstance(value, dict):
        return {_without(keys, name): _without(keys, item) for name, item in value.items()}
    if isinstance(value, str):
        for key in keys:
            value = value.replace(key, _REDACTED)
    return value


def _cleaned(value: Any, found: set[str]) -> Any:
    if isinstance(value, list):
        return [_cleaned(item, found) for item in value]
    if not isinstance(value, dict):
        return value
    cleaned: dict[str, Any] = {}
    for name, item in value.items():
        if isinstance(item, str) and _SECRET_NAME.search(name):
            cleaned[name] = _withheld(name, item, found)
        elif _CARRIER.fullmatch(name) and (pairs := _pairs(item)):
            cleaned[name] = {
                key: text if _HARMLESS.fullmatch(key) else _withheld(key, text, found)
                for key, text in pairs.items()
            }
        elif isinstance(item, str) and _is_mcp_server(value) and name in ("url", "server_url"):
            cleaned[name] = _IN_SERVER_URL.sub(_REDACTED, item)
        else:
            # Or a model could strike any text from its record by calling it a password.
            cleaned[name] = _cleaned(item, set() if name in _CONVERSATION else found)
    return cleaned


def _withheld(name: str, value: Any, found: set[str]) -> str:
    if isinstance(value, str) and _SECRET_NAME.search(name):
        key = value.rpartition(" ")[2]  # Without `Bearer`.
        if len(key) >= _SHORTEST_KEY:
            found.add(key)
    return _REDACTED


def _pairs(value: Any) -> dict[str, Any]:
    """Read headers from a mapping or from pairs. A tool's schema for `headers` is neither."""
    if isinstance(value, list) and all(isinstance(pair, list) and len(pair) == 2 for pair in value):
        return {str(name): text for name, text in value}
    is_schema = isinstance(value, dict) and value.get("type") in ("object", "array", "string")
    return value if isinstance(value, dict) and not is_schema else {}


def _is_mcp_server(value: dict[str, Any]) -> bool:
    return "server_url" in value or (value.get("type") == "url" and "name" in value)

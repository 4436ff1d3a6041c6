"""The record of one turn of a model, from either SDK's objects or plain dicts."""

import dataclasses
import json
import re
from collections.abc import Mapping
from datetime import date
from typing import Any

from pydantic import BaseModel

from judgefetch._call.credentials import without_credentials
from judgefetch._ledger.records import Record, new_id

_IDENTIFIER = re.compile(r"[\w.:/@+-]{1,200}", re.ASCII)
_NOT_SENT = ("NotGiven", "Omit")
"""Both SDKs' markers for an argument that was left out."""


def model_record(call: str, request: object, response: object) -> Record:
    request_text, response_text = without_credentials(_plain(request), _plain(response))
    sent = json.loads(request_text)
    served = json.loads(response_text)
    request_id = (
        getattr(response, "_request_id", None)  # The SDKs keep this header beside the body.
        or _at(served, "_request_id")
        or _at(served, "request_id")
    )
    facts = {
        "model_sent": _identifier(_at(sent, "model")),
        "model_served": _identifier(_at(served, "model")),
        "request_id": _identifier(request_id),
        "response_id": _identifier(_at(served, "id")),
        "tool_versions": _tool_versions(sent),
        "container_id": _container_id(sent, served),
        "usage": usage_of(served),
    }
    evidence = {"request": request_text, "response": response_text}
    return Record("model", new_id("mod"), call, facts=facts, evidence=evidence)


def as_recorded(request: object) -> Any:
    """Return a request as its record would hold it."""
    text, _ = without_credentials(_plain(request), None)
    return json.loads(text)


def _plain(value: object) -> Any:
    """Convert to JSON's types. An unknown object gives only its type: its repr may hold a key."""
    match value:
        case None | str() | int() | float():
            return value
        case bytes():
            return value.decode(errors="backslashreplace")
        case date():
            return value.isoformat().replace("+00:00", "Z")
        case BaseModel():
            return _plain(value.model_dump(by_alias=True, exclude_unset=True, warnings=False))
        case Mapping():
            sent = (pair for pair in value.items() if type(pair[1]).__name__ not in _NOT_SENT)
            return {str(_plain(key)): _plain(item) for key, item in sent}
        case list() | tuple() | set() | frozenset():
            return [_plain(item) for item in value]
        case type():
            return value.model_json_schema() if issubclass(value, BaseModel) else value.__name__
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value)]
        return _plain({name: getattr(value, name) for name in names})
    to_dict = getattr(value, "to_dict", None)  # Anthropic's function tools have this.
    if callable(to_dict):
        return _plain(to_dict())
    return f"<{type(value).__name__}>"


def _at(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _items(body: Any, key: str) -> list[Any]:
    items = _at(body, key)
    return items if isinstance(items, list) else []


def _identifier(value: object) -> str | None:
    """Keep a name or an id, and drop prose, since facts are never erased."""
    return value if isinstance(value, str) and _IDENTIFIER.fullmatch(value) else None


def _tool_versions(sent: Any) -> list[str]:
    """List the provider's own tools, whose types hold a version: `web_search_20250305`."""
    types = (_identifier(_at(tool, "type")) for tool in _items(sent, "tools"))
    return [name for name in dict.fromkeys(types) if name and name not in ("function", "custom")]


def _container_id(sent: Any, served: Any) -> str | None:
    places = (
        _at(served, "container", "id"),
        *(_at(item, "container_id") for item in _items(served, "output")),
        _at(sent, "container"),
        _at(sent, "container", "id"),
    )
    return next(filter(None, map(_identifier, places)), None)


def usage_of(response: object) -> dict[str, int | None]:
    usage = _at(response, "usage")

    def count(*paths: str) -> int | None:
        for path in paths:
            number = _at(usage, *path.split("."))
            if type(number) is int:
                return number
        return None

    given = count("input_tokens", "prompt_tokens")
    # Anthropic and Inspect count cached input beside `input_tokens`, and the others inside it.
    read = count("cache_read_input_tokens", "input_tokens_cache_read")
    written = count("cache_creation_input_tokens", "input_tokens_cache_write")
    cached = count(
        "input_tokens_details.cached_tokens",  # OpenAI
        "prompt_tokens_details.cached_tokens",
        "input_token_details.cache_read",  # LangChain
        "cache_read_tokens",  # pydantic-ai
    )
    produced = count("output_tokens", "completion_tokens")
    if given is not None:
        given += (read or 0) + (written or 0)
    # Gemini and xAI count a model's reasoning only in the total.
    total = count("total_tokens")
    if total is not None and given is not None and produced is not None:
        produced = max(produced, total - given)
    return {
        "input_tokens": given,
        "output_tokens": produced,
        "cached_input_tokens": cached if read is None else read,
    }

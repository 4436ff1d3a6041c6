"""Finding a field of a row, and the text that providers and harnesses wrap."""

from collections.abc import Iterator, Mapping
from dataclasses import is_dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Any

from judgefetch_allowlist.corpus.rows import field_key
from judgefetch_allowlist.reasons import InputError

# Where providers and harnesses keep the text of a reply or of a document.
_TEXT_KEYS = (
    *("completion", "output", "text", "page_content", "content", "message", "choices"),
    *("candidates", "parts", "steps", "outputs", "citations_content", "kwargs", "node"),
    *("text_resource", "response", "result", "answer"),
)
# How the types of the blocks end that a reply holds beside its answer.
_ASIDES = (
    *("thinking", "thought", "reasoning", "tool_use", "_call", "_call_output", "_result"),
    *("_results", "user_input"),
)
_OTHER_ROLES = ("user", "human", "system", "developer", "tool")
_MAX_NESTING = 16


def first(row: object, *names: str) -> object:
    """Return the first of these fields that holds something, or else the first that is there."""
    values = [value for value in each_of(row, *names) if value is not None]
    return next(filter(None, values), values[0] if values else None)


def first_text(row: object, *names: str) -> str:
    """Return the first of these fields that holds a string, or an empty one."""
    strings = (value for value in each_of(row, *names) if isinstance(value, str))
    return next(filter(str.strip, strings), "")


def items_of(row: object, *names: str) -> list[object]:
    """Return the first of these fields that holds a list, or an empty one."""
    lists = (value for value in each_of(row, *names) if isinstance(value, list))
    return next(filter(None, lists), [])


def each_of(row: object, *names: str) -> Iterator[object]:
    """Yield each field's value, or None. `a.b` names a nested field."""
    row = as_data(row)
    fields = row if isinstance(row, Mapping) else {}
    written = _as_written(tuple(fields))
    for whole, outer, inner in map(_keys, names):
        if whole in written:
            yield as_data(fields[written[whole]])
        elif inner is not None and outer in written:
            yield from each_of(fields[written[outer]], inner)
        else:
            yield None


@lru_cache(maxsize=64)  # A row is searched many times, and most rows have the same keys.
def _as_written(keys: tuple[object, ...]) -> dict[str, object]:
    """Return a record's own keys, by their `field_key`."""
    return {field_key(str(key)): key for key in keys}


@lru_cache(maxsize=512)  # Every row is searched for the same names.
def _keys(name: str) -> tuple[str, str, str | None]:
    outer, dot, inner = name.partition(".")
    return field_key(name), field_key(outer), inner if dot else None


def as_data(value: Any) -> object:
    """Return a library's own object, as a Python caller may give it, as JSON would have it."""
    if value is None or isinstance(value, str | dict | list | type):
        return value
    if hasattr(value, "model_dump"):
        return dict(value)  # One level, so that a field keeps the attributes of its subclass.
    if is_dataclass(value):
        return vars(value)
    if isinstance(value, tuple) and not hasattr(value, "scheme"):
        return list(value)
    return value


def blocks(value: object, *, only_answer: bool = False) -> Iterator[object]:
    """Yield a value, and what it wraps on the way to its text.

    With `only_answer`, do not look inside a reply's reasoning, tool calls and their results.
    """
    return _blocks(value, only_answer, _MAX_NESTING)


def _blocks(value: object, only_answer: bool, depth: int) -> Iterator[object]:
    if depth == 0:
        raise InputError(f"a field is nested over {_MAX_NESTING} deep; give plain text")
    value = as_data(value)
    yield value
    if isinstance(value, list):
        for item in value:
            yield from _blocks(item, only_answer, depth - 1)
    elif isinstance(value, Mapping) and not (only_answer and is_aside(value)):
        yield from _blocks(first(value, *_TEXT_KEYS), only_answer, depth - 1)


def is_aside(block: object) -> bool:
    """Return whether a block of a reply is something other than the model's answer."""
    thought, kind, role = each_of(block, "thought", "type", "role")
    return thought is True or str(kind).endswith(_ASIDES) or role in _OTHER_ROLES


def is_text(block: object) -> bool:
    return isinstance(block, str | int | float | Decimal)


def texts(value: object, *, only_answer: bool = False) -> Iterator[str]:
    return map(str, filter(is_text, blocks(value, only_answer=only_answer)))

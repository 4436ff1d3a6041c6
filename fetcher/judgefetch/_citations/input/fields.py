"""Finding a field of a row, and the text that providers and harnesses wrap."""

from collections.abc import Iterator, Mapping
from functools import lru_cache

from judgefetch_allowlist.corpus.rows import field_key
from judgefetch_allowlist.reasons import InputError

# Where providers and harnesses keep the text of a reply or of a document.
_TEXT_KEYS = (
    *("completion", "output", "text", "page_content", "content", "message", "choices"),
    *("candidates", "parts"),
)
_MAX_NESTING = 12


def first(row: object, *names: str) -> object:
    """The first of these fields that holds something, or else the first that is there."""
    values = [value for value in each_of(row, *names) if value is not None]
    return next(filter(None, values), values[0] if values else None)


def each_of(row: object, *names: str) -> Iterator[object]:
    """Each field's value, or None. `a.b` names a nested field."""
    items = row.items() if isinstance(row, Mapping) else ()
    fields = {field_key(str(key)): value for key, value in items}
    for whole, outer, inner in map(_keys, names):
        if whole in fields or inner is None or outer not in fields:
            yield fields.get(whole)
        else:
            yield from each_of(fields.get(outer), inner)


@lru_cache(maxsize=256)  # Every row is searched for the same sixty names.
def _keys(name: str) -> tuple[str, str, str | None]:
    outer, dot, inner = name.partition(".")
    return field_key(name), field_key(outer), inner if dot else None


def blocks(value: object, depth: int = _MAX_NESTING) -> Iterator[object]:
    """A value, and what it wraps on the way to its text."""
    if depth == 0:
        raise InputError(f"a field is nested over {_MAX_NESTING} deep; give plain text")
    yield value
    if isinstance(value, Mapping) and value.get("thought") is not True:
        yield from blocks(first(value, *_TEXT_KEYS), depth - 1)
    elif isinstance(value, list):
        for item in value:
            yield from blocks(item, depth - 1)


def is_text(block: object) -> bool:
    return isinstance(block, str | int | float)


def texts(value: object) -> Iterator[str]:
    return map(str, filter(is_text, blocks(value)))

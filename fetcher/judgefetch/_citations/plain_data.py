"""Our frozen values as JSON's types, and back.

pydantic would do this, but its `str` refuses a lone surrogate, which an answer or a page can hold.
"""

import dataclasses
from collections.abc import Mapping
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Any, cast, get_args, get_origin, get_type_hints


def fields_of(value: Any) -> dict[str, Any]:
    """Return a value's own fields. Give this to `json.dumps` as its `default`."""
    return dict(vars(value))


def rebuilt[T](kind: type[T], data: Any) -> T:
    """Return the value that `data` was written from. It checks nothing, so only for our own."""
    return cast(T, _rebuilt(kind, data))


def _rebuilt(kind: Any, data: Any) -> Any:
    if data is None or kind in (str, int, float, bool):
        return data
    origin, inner = _parts(kind)
    if origin is UnionType:
        return _rebuilt(inner[0], data)
    if origin in (list, tuple):
        return origin(_rebuilt(inner[0], item) for item in data)
    if origin in (dict, Mapping):
        return {key: _rebuilt(inner[1], item) for key, item in data.items()}
    if dataclasses.is_dataclass(kind) and isinstance(kind, type):
        types = _field_types(kind)
        return kind(**{name: _rebuilt(types[name], item) for name, item in data.items()})
    if isinstance(kind, type) and issubclass(kind, Enum):
        return kind(data)
    return data


@cache
def _parts(kind: Any) -> tuple[Any, list[Any]]:
    return get_origin(kind), [each for each in get_args(kind) if each is not NoneType]


@cache
def _field_types(kind: type) -> dict[str, Any]:
    return get_type_hints(kind)

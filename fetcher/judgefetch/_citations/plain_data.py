"""Our frozen values as JSON's types, and back.

pydantic would do this, but its `str` refuses a lone surrogate, which an answer or a page can hold.
"""

import dataclasses
from collections.abc import Callable, Mapping
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Any, cast, get_args, get_origin, get_type_hints


def fields_of(value: Any) -> dict[str, Any]:
    """Return a value's own fields. Give this to `json.dumps` as its `default`."""
    return dict(vars(value))


def rebuilt[T](kind: type[T], data: Any) -> T:
    """Return the value that `data` was written from. It checks nothing, so only for our own."""
    return cast(T, _builder(cast(Any, kind))(data))


@cache
def _builder(kind: Any) -> Callable[[Any], Any]:
    """Work out once, for each type, how its values are made from JSON's."""
    origin = get_origin(kind)
    inner = [each for each in get_args(kind) if each is not NoneType]
    if origin is UnionType:
        build = _builder(inner[0])
        return lambda data: None if data is None else build(data)
    if origin in (list, tuple):
        build = _builder(inner[0])
        return lambda data: origin(map(build, data))
    if origin in (dict, Mapping):
        build = _builder(inner[1])
        return lambda data: {key: build(item) for key, item in data.items()}
    if dataclasses.is_dataclass(kind) and isinstance(kind, type):
        fields = {name: _builder(hint) for name, hint in get_type_hints(kind).items()}
        return lambda data: kind(**{name: fields[name](item) for name, item in data.items()})
    if isinstance(kind, type) and issubclass(kind, Enum):
        return kind
    return lambda data: data

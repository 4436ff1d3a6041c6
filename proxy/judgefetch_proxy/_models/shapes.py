"""A small notation for the JSON that an API may be sent. Whatever it does not name is refused.

str, int, bool, NUMBER    a value of that type
"word", a pattern         that very string, or one that matches whole
[shape]                   a list
{"key": shape}            an object with no other keys; "key!" must be present
Tagged(key, shapes)       an object whose shape depends on one key
(shape, shape)            the first that fits
a function                it gives the value to send, or raises `Unfit`
"""

import re
from collections.abc import Collection, Mapping
from typing import Any

type Shape = Any
type FieldPath = tuple[str, ...]
"""The keys that lead to a field. Places in lists are no part of it."""

NUMBER = (int, float)
BASE64 = re.compile(r"[A-Za-z0-9+/=\r\n]*+")
LEFT_OUT = object()
"""For a key that clients send, and that a request does as well without. It is not passed on."""

# Words, which may end in a version or a date. A key or a URL does not look like this.
_PLAIN_NAME = re.compile(r"[A-Za-z_-]{1,40}([0-9][A-Za-z_-]{0,30})?[0-9-]{0,10}")


class Unfit(Exception):
    def __init__(self, problem: str, *path: str | int) -> None:
        super().__init__(problem)
        self.path = list(path)

    def __str__(self) -> str:
        return f"{'.'.join(map(str, self.path)) or 'the body'} {self.args[0]}"


class Tagged:
    """Objects whose shape depends on one key. `None` is for an object that lacks it."""

    def __init__(self, key: str, shapes: Mapping[Any, dict[str, Any]]) -> None:
        self._key = key
        self._shapes = {tag: {key: str, **shape} for tag, shape in shapes.items()}

    def shape_of(self, value: Any) -> Shape:
        if not isinstance(value, dict):
            raise Unfit("is not an object")
        tag = value.get(self._key)
        if not isinstance(tag, str | None) or tag not in self._shapes:
            raise Unfit(f"is {shown(tag)}, which is not passed", self._key)
        return self._shapes[tag]


def fitted(value: Any, shape: Shape, allowed: Collection[FieldPath] = ()) -> Any:
    """Copy what the shape names of the value. Unknown fields that are `allowed` pass unread."""
    match shape:
        case tuple():
            return _first_fit(value, shape, allowed)
        case Tagged():
            return fitted(value, shape.shape_of(value), allowed)
        case type():
            if type(value) is shape:
                return value
        case str():
            if value == shape:
                return value
        case re.Pattern():
            if _matches(value, shape):
                return value
        case list():
            if isinstance(value, list):
                return [_inside(at, item, shape[0], allowed) for at, item in enumerate(value)]
        case dict():
            if isinstance(value, dict):
                return _object(value, shape, allowed)
        case _:
            return shape(value)
    raise Unfit("has a value that is not passed")


def field_path(text: str) -> FieldPath:
    """Read `messages.name`, `messages[].name`, or `messages.0.name` as a refusal writes it."""
    return tuple(key for key in re.split(r"[.\[\]]", text) if key and not key.isdigit())


def data(value: Any) -> Any:
    """Pass any JSON, where the provider takes it as data: a tool's arguments, or metadata."""
    return value


def schema(value: Any) -> Any:
    """Pass a JSON Schema that refers only to itself. Some local servers download any other."""
    if isinstance(value, dict):
        for key, item in value.items():
            if key in ("$ref", "$dynamicRef") and isinstance(item, str) and item[:1] != "#":
                raise Unfit("refers to another schema")
            schema(item)
    elif isinstance(value, list):
        for item in value:
            schema(item)
    return value


def shown(name: object) -> str:
    """Quote a client's word only if it looks like an API's own, since a refusal repeats it."""
    return name if isinstance(name, str) and _PLAIN_NAME.fullmatch(name) else "(unknown)"


def _matches(value: Any, pattern: re.Pattern[str]) -> bool:
    return isinstance(value, str) and pattern.fullmatch(value) is not None


def _object(
    value: dict[str, Any], shape: dict[str, Shape], allowed: Collection[FieldPath]
) -> dict[str, Any]:
    copy: dict[str, Any] = {}
    for key, item in value.items():
        inner = _shape_of_key(key, shape)
        if inner is LEFT_OUT:
            continue
        if item is None:  # A null asks for nothing.
            if inner is not None:
                copy[key] = None
        elif inner is not None:
            below = [path[1:] for path in allowed if path[:1] == (key,)]
            copy[key] = _inside(key, item, inner, below)
        elif (key,) in allowed:
            copy[key] = item
        else:
            problem = "is not passed; if it is harmless, add it to the route's allow_fields"
            raise Unfit(problem, shown(key))
    for key in shape:
        if key.endswith("!") and copy.get(key[:-1]) is None:
            raise Unfit("is missing", key[:-1])
    return copy


def _shape_of_key(key: str, shape: dict[str, Shape]) -> Shape | None:
    if key.endswith("!"):
        return None
    return shape.get(key, shape.get(f"{key}!"))


def _first_fit(value: Any, shapes: tuple[Shape, ...], allowed: Collection[FieldPath]) -> Any:
    failures = []
    for shape in shapes:
        try:
            return fitted(value, shape, allowed)
        except Unfit as unfit:
            failures.append(unfit)
    raise max(failures, key=lambda unfit: len(unfit.path))


def _inside(place: str | int, value: Any, shape: Shape, allowed: Collection[FieldPath]) -> Any:
    try:
        return fitted(value, shape, allowed)
    except Unfit as unfit:
        unfit.path.insert(0, place)
        raise

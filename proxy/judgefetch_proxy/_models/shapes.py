"""A small notation for the JSON that an API may be sent. Whatever it does not name is refused.

str, int, bool, NUMBER    a value of that type
"word", a pattern         that very string, or one that matches whole
[shape]                   a list
{"key": shape}            an object with no other keys; "key!" must be present
(shape, shape)            the first that fits
a function                it gives the value to send, or raises `Unfit`
"""

import re
from collections.abc import Callable, Mapping
from typing import Any

type Shape = Any

NUMBER = (int, float)
BASE64 = re.compile(r"[A-Za-z0-9+/=\r\n]*+")
LEFT_OUT = object()
"""For a key that an SDK adds to a reply, and that comes back with the history. It is not sent."""

_PLAIN_NAME = re.compile(r"[a-z_]{1,40}(_?[0-9]{8})?")


class Unfit(Exception):
    def __init__(self, problem: str, *path: str | int) -> None:
        super().__init__(problem)
        self.path = list(path)

    def __str__(self) -> str:
        return f"{'.'.join(map(str, self.path)) or 'the body'} {self.args[0]}"


def fitted(value: Any, shape: Shape) -> Any:
    """A copy of the value that holds only what the shape names."""
    match shape:
        case tuple():
            return _first_fit(value, shape)
        case type():
            if type(value) is shape:
                return value
        case str():
            if value == shape:
                return value
        case re.Pattern():
            if isinstance(value, str) and shape.fullmatch(value):
                return value
        case list():
            if isinstance(value, list):
                return [_inside(at, item, shape[0]) for at, item in enumerate(value)]
        case dict():
            if isinstance(value, dict):
                return _object(value, shape)
        case _:
            return shape(value)
    raise Unfit("has a value that is not passed")


def tagged(key: str, shapes: Mapping[Any, dict[str, Any]]) -> Callable[[Any], Any]:
    """Objects whose shape depends on one key. `None` is for an object that lacks it."""
    whole = {tag: {key: str, **shape} for tag, shape in shapes.items()}

    def fit(value: Any) -> Any:
        if not isinstance(value, dict):
            raise Unfit("is not an object")
        tag = value.get(key)
        if not isinstance(tag, str | None) or tag not in whole:
            raise Unfit(f"is {_shown(tag)}, which is not passed", key)
        return fitted(value, whole[tag])

    return fit


def data(value: Any) -> Any:
    """Any JSON, where the provider takes it as data: a tool's arguments, or metadata."""
    return value


def schema(value: Any) -> Any:
    """A JSON Schema that refers only to itself. Some local servers download any other."""
    for key, item in value.items() if isinstance(value, dict) else ():
        if key in ("$ref", "$dynamicRef") and isinstance(item, str) and not item.startswith("#"):
            raise Unfit("refers to another schema")
        schema(item)
    for item in value if isinstance(value, list) else ():
        schema(item)
    return value


def _object(value: dict[str, Any], shape: dict[str, Shape]) -> dict[str, Any]:
    copy = {}
    for key, item in value.items():
        inner = None if key.endswith("!") else shape.get(key, shape.get(f"{key}!"))
        if inner is LEFT_OUT or (inner is None and item is None):  # A null asks for nothing.
            continue
        if inner is None:
            raise Unfit("is a key that is not passed", _shown(key))
        copy[key] = None if item is None else _inside(key, item, inner)
    for key in shape:
        if key.endswith("!") and copy.get(key[:-1]) is None:
            raise Unfit("is missing", key[:-1])
    return copy


def _first_fit(value: Any, shapes: tuple[Shape, ...]) -> Any:
    failures = []
    for shape in shapes:
        try:
            return fitted(value, shape)
        except Unfit as unfit:
            failures.append(unfit)
    raise max(failures, key=lambda unfit: len(unfit.path))


def _inside(place: str | int, value: Any, shape: Shape) -> Any:
    try:
        return fitted(value, shape)
    except Unfit as unfit:
        unfit.path.insert(0, place)
        raise


def _shown(name: object) -> str:
    """A hint is printed, so it quotes a client only where the word looks like an API's own."""
    return name if isinstance(name, str) and _PLAIN_NAME.fullmatch(name) else "(unknown)"

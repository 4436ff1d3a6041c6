"""Values as a table's cell holds them: lists that were printed, and ids that became floats."""

import ast
import json
import re
import warnings
from contextlib import suppress

from judgefetch._citations.input.fields import is_text
from judgefetch_allowlist.reasons import InputError

_OPENS = re.compile(
    r"""\s*(?:\[\s*+\[?\s*(?:["'{\]]|\w+\(\w+=|np\.str_\()|\{\s*["']|\(["']|array\(\[)"""
)
_STRING = r"""(?:'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+")"""
_TOKEN = re.compile(rf"({_STRING}|[}})])(\s++(?=['\"{{]|\w+\())?|<\w+\.\w+: ({_STRING})>")
_WHOLE_NUMBER = re.compile(r"(-?\d+)\.0")
_UNREADABLE = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)
# A list that was cut short, by a spreadsheet's limit on a cell or by NumPy's "...".
_BROKEN_LIST = re.compile(rf"\s*\[\s*(?:{_STRING}[\s,]++['\".]|\{{\s*{_STRING}:|\w+\(\w+=)")


def unpacked(value: object) -> object:
    """Return the list or object that a cell holds, as JSON or as Python or NumPy prints it."""
    if not isinstance(value, str) or not _OPENS.match(value):
        return value
    with suppress(*_UNREADABLE):
        return json.loads(value)
    with suppress(*_UNREADABLE), warnings.catch_warnings(action="ignore"):
        return _literal(ast.parse(_TOKEN.sub(_as_python, value.strip()), mode="eval").body)
    if _BROKEN_LIST.match(value):
        raise InputError("a list in a cell is cut short or broken; save the rows as JSON Lines")
    return value


def _as_python(token: re.Match[str]) -> str:
    """NumPy puts no commas between items, and an enum is printed in angle brackets."""
    if token[3]:
        return token[3]
    return f"{token[1]}, " if token[2] else token[1]


def _literal(node: ast.expr | None) -> object:
    """Read a printed value. Nothing is run: `Document(text='a')` is the dict of its keywords."""
    match node:
        case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
            return list(map(_literal, items))
        case ast.Dict(keys=keys, values=values):
            return dict(zip(map(_literal, keys), map(_literal, values), strict=True))
        case ast.Call(args=[only, *_]):
            return _literal(only)
        case ast.Call(keywords=keywords):
            return {keyword.arg: _literal(keyword.value) for keyword in keywords}
        case ast.Name(id="nan") | None:
            return None
        case ast.Constant(value=value) if value is Ellipsis:
            raise ValueError("items were left out")
    return ast.literal_eval(node)


def identifiers(value: object) -> list[object]:
    """Return a list of ids, which a cell may hold as `[7, 3]` or `[7 3]`."""
    if isinstance(value, str) and re.fullmatch(r"\[[\d\s,.]*\]", value):
        return list(re.findall(r"\d[\d.]*", value))
    ids = unpacked(value)
    return ids if isinstance(ids, list) else []


def identifier(value: object) -> str | int | None:
    """Return an id as it was before pandas made `4711.0` of it, or None if there is none."""
    if not is_text(value) or value != value or not str(value).strip():
        return None
    whole = _WHOLE_NUMBER.fullmatch(str(value).strip())
    if isinstance(value, str):
        return whole[1] if whole else value
    if isinstance(value, int):
        return value
    return int(whole[1]) if whole else str(value)

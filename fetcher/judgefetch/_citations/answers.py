"""The answers to check, from a file with the field names of the usual harnesses."""

import ast
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from judgefetch_allowlist.corpus.rows import field_key, read_rows
from judgefetch_allowlist.reasons import InputError
from judgefetch_allowlist.rules.citations import find_urls, given_urls

MAX_ANSWER = 1_000_000  # characters

FIELDS = {
    "answer": ("answer", "response", "actual_output", "output", "completion", "output_text"),
    "citations": (
        *("citations", "attribution", "sources", "references", "urls", "search_results"),
        *("annotations", "citation", "metadata.citations"),
    ),
    "source": (
        *("retrieved_contexts", "retrieval_context", "context", "contexts", "source"),
        *("vars.context", "metadata.context"),
    ),
    "question": ("question", "user_input", "input", "prompt", "query", "vars.question"),
    "id": ("id", "case_id", "sample_id"),
}
# Where providers and harnesses keep the text of a reply or of a document.
_TEXT_KEYS = ("completion", "output", "text", "page_content", "content", "message", "choices")
_MAX_NESTING = 12
_NUMBERED = re.compile(r"\s*(?:\[\^?(\d{1,3})\]|(\d{1,3})[.)]\s)")
_BEFORE_NUMBER = re.compile(r"(?<=[\s,;|])(?=\[\d{1,3}\])|\n")


class Answer(NamedTuple):
    id: str | int
    text: str
    listed: Mapping[str, list[str]] = {}
    """The URLs that came beside the text, by the number that a marker would give them."""
    source: tuple[str, ...] = ()
    question: str = ""


class BadRow(NamedTuple):
    id: str | int
    error: str


def read_answers(path: Path, named: Mapping[str, str]) -> list[Answer | BadRow]:
    """`named` replaces the usual names of some of `FIELDS`."""
    fields = FIELDS | {role: (name,) for role, name in named.items()}
    headers = [name.partition(".")[0] for name in fields["answer"]] + list(fields["answer"])
    rows: list[Answer | BadRow] = []
    seen: set[str] = set()
    for number, (place, row) in enumerate(read_rows(path, headers, keep_going=True), 1):
        values = {role: _first(row, names) for role, names in fields.items()}
        seen.update(role for role, value in values.items() if value is not None)
        id = values["id"] if isinstance(values["id"], str | int) and values["id"] != "" else number
        try:
            if isinstance(row, InputError):
                rows.append(BadRow(id, str(row)))
            else:
                rows.append(_answer(id, values, fields["answer"]))
        except (InputError, TypeError) as error:
            rows.append(BadRow(id, f"{place}: {error}"))
    if not rows:
        raise InputError(f"{path}: there are no answers in it; give one a row")
    if isinstance(rows[0], BadRow) and "answer" not in seen:
        raise InputError(rows[0].error)
    for role in named.keys() - seen:
        raise InputError(f"{path}: no row has the field {named[role]}; check --{role}-field")
    return rows


def _answer(id: str | int, values: Mapping[str, object], names: tuple[str, ...]) -> Answer:
    reply = values["answer"]
    if reply is None:
        raise InputError(f"no field {' or '.join(names[:4])}; name it with --answer-field")
    parts = list(_texts(reply))
    if not parts:
        raise InputError("the answer holds no text; name a text field with --answer-field")
    if len(text := "".join(parts)) > MAX_ANSWER:
        raise InputError(f"the answer is over {MAX_ANSWER:,} characters; split it")
    listed = _listed(_unpacked(values["citations"]) or list(_annotations(reply)))
    source = tuple(filter(None, _texts(_unpacked(values["source"]))))
    return Answer(id, text, listed, source, "\n".join(_texts(values["question"])))


def _first(row: object, names: tuple[str, ...]) -> object:
    """The first of these fields that holds something, or else the first that is there."""
    values = [value for name in names if (value := _lookup(row, name)) is not None]
    return next(filter(None, values), values[0] if values else None)


def _lookup(row: object, name: str) -> object:
    if not isinstance(row, Mapping):
        return None
    fields = {field_key(key): value for key, value in row.items()}
    outer, dot, inner = name.partition(".")
    if field_key(name) in fields or not dot:
        return fields.get(field_key(name))
    return _lookup(fields.get(field_key(outer)), inner)


def _unpacked(value: object) -> object:
    """A list in a CSV cell is JSON or, from pandas, Python."""
    if isinstance(value, str) and re.match(r"""\[\s*["'{\]]""", value):
        for read in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, RecursionError, MemoryError):
                return read(value)
    return value


def _blocks(value: object, depth: int = _MAX_NESTING) -> Iterator[object]:
    """A value, and what it wraps on the way to its text."""
    if depth == 0:
        raise InputError(f"a field is nested over {_MAX_NESTING} deep; give plain text")
    yield value
    if isinstance(value, Mapping):
        yield from _blocks(_first(value, _TEXT_KEYS), depth - 1)
    elif isinstance(value, list):
        for item in value:
            yield from _blocks(item, depth - 1)


def _texts(value: object) -> Iterator[str]:
    return (str(block) for block in _blocks(value) if isinstance(block, str | int | float))


def _annotations(reply: object) -> Iterator[object]:
    for block in _blocks(reply):
        if isinstance(found := _first(block, ("citations", "annotations")), list):
            yield from found


def _listed(value: object) -> dict[str, list[str]]:
    if isinstance(value, Mapping) and all(str(key).strip("[]").isdecimal() for key in value):
        return {str(key).strip("[]"): _urls(item) for key, item in value.items()}
    if isinstance(value, str):
        lines = list(filter(str.strip, _BEFORE_NUMBER.split(value)))
        value = lines if all(map(_NUMBERED.match, lines)) else _urls(value)
    listed: dict[str, list[str]] = {}
    for position, item in enumerate(value if isinstance(value, list) else [value], 1):
        own = _NUMBERED.match(item) if isinstance(item, str) else None
        listed.setdefault(str(int(own[1] or own[2]) if own else position), []).extend(_urls(item))
    return listed


def _urls(item: object) -> list[str]:
    if isinstance(item, str) and len(several := find_urls(item)) > 1:
        return several
    try:
        return given_urls([item])
    except TypeError:
        fix = "give URLs, or name another field with --citations-field"
        raise InputError(f"a citation is neither a URL nor an object with `url`; {fix}") from None

"""The answers to check, from a file with the field names of the usual harnesses."""

import ast
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import tee
from pathlib import Path

from judgefetch._citations.input.annotations import (
    GROUNDING,
    Annotated,
    annotated_parts,
    sources,
    spans_of,
)
from judgefetch._citations.input.fields import each_of, first, texts
from judgefetch._citations.model import Answer, BadRow, CitedRange
from judgefetch_allowlist.corpus.rows import read_rows
from judgefetch_allowlist.reasons import InputError
from judgefetch_allowlist.rules.citations import find_urls, given_urls

MAX_ANSWER = 1_000_000  # characters

FIELDS = {
    "answer": ("answer", "response", "actual_output", "output", "completion", "output_text"),
    "citations": (
        *("citations", "attribution", "sources", "references", "urls", "search_results"),
        *("annotations", "citation", "metadata.citations", *GROUNDING, "grounding_chunks"),
    ),
    "source": (
        *("retrieved_contexts", "retrieval_context", "context", "contexts", "source"),
        *("vars.context", "metadata.context"),
    ),
    "question": ("question", "user_input", "input", "prompt", "query", "vars.question"),
    "id": ("id", "case_id", "sample_id"),
    # Not `user_id` and the like: a person's id goes into the ledger only by the user's choice.
    "subject": ("subject_id", "subject"),
}
_GROUNDING_KEYS = ("grounding_chunks", "web_search_queries", "search_entry_point")
_NUMBERED = re.compile(r"\s*(?:\[\^?(\d{1,3})\]|(\d{1,3})[.)]\s)")
_BEFORE_NUMBER = re.compile(r"(?<=[\s,;|])(?=\[\d{1,3}\])|\n")


class AnswerFile:
    """It is read once to check it, and again for each pass, so that memory does not grow."""

    def __init__(self, path: Path, named: Mapping[str, str]) -> None:
        """`named` replaces the usual names of some of `FIELDS`."""
        self._path, self._named = path, named
        # A pipe can be read only once.
        self._kept = None if path.is_file() else list(self._read())
        self.count = 0
        unseen = {role: _fields(named)[role] for role in ("answer", *named)}
        for _, row in self._read() if self._kept is None else self._kept:
            self.count += 1
            unseen = {role: names for role, names in unseen.items() if first(row, *names) is None}
        if not self.count:
            raise InputError(f"{path}: there are no answers in it; give one a row")
        if "answer" in unseen and isinstance(bad := next(iter(self)), BadRow):
            raise InputError(bad.error)
        for role in unseen:
            raise InputError(f"{path}: no row has the field {named[role]}; check --{role}-field")

    def __iter__(self) -> Iterator[Answer | BadRow]:
        return answers_of(self._read() if self._kept is None else self._kept, self._named)

    def with_rows(self) -> Iterator[tuple[object, Answer | BadRow]]:
        """Yield each row as it was read, beside what was made of it."""
        rows, copies = tee(self._read() if self._kept is None else self._kept)
        return zip((row for _, row in copies), answers_of(rows, self._named), strict=True)

    def _read(self) -> Iterable[tuple[str, object]]:
        names = _fields(self._named)["answer"]
        headers = [name.partition(".")[0] for name in names] + list(names)
        return read_rows(self._path, headers, keep_going=True)


def answers_of(
    rows: Iterable[tuple[str, object]], named: Mapping[str, str]
) -> Iterator[Answer | BadRow]:
    """Each row comes with its place, for error messages."""
    fields = _fields(named)
    for number, (place, row) in enumerate(rows, 1):
        values = {role: first(row, *names) for role, names in fields.items()}
        given = values["id"]
        id, has_id = (
            (given, True) if isinstance(given, str | int) and given != "" else (number, False)
        )
        answer: Answer | BadRow = BadRow(id, str(row) if isinstance(row, InputError) else "")
        try:
            if not isinstance(row, InputError):
                answer = _answer(id, row, values, fields)
        except (InputError, TypeError) as error:
            answer = BadRow(id, f"{place}: {error}")
        yield replace(answer, has_id=has_id)


def _fields(named: Mapping[str, str]) -> dict[str, tuple[str, ...]]:
    return {**FIELDS, **{role: (name,) for role, name in named.items()}}


def _answer(
    id: str | int, row: object, values: Mapping[str, object], fields: Mapping[str, tuple[str, ...]]
) -> Answer:
    reply = values["answer"]
    if reply is None:
        names = " or ".join(fields["answer"][:4])
        raise InputError(f"no field {names}; name it with --answer-field")
    parts = list(texts(reply))
    if not parts:
        raise InputError("the answer holds no text; name a text field with --answer-field")
    if len(text := "".join(parts)) > MAX_ANSWER:
        raise InputError(f"the answer is over {MAX_ANSWER:,} characters; split it")
    inside = list(annotated_parts(reply))
    given = _unpacked(values["citations"])
    if any(value is not None for value in each_of(given, *_GROUNDING_KEYS)):
        given = sources(given)
    listed = _listed(given or [item for part in inside for item in sources(part.citations)])
    # The row itself may hold the fields of Gemini's grounding metadata.
    beside = [*map(_unpacked, each_of(row, *fields["citations"])), row]
    spans = spans_of(text, [*inside, *(Annotated(0, text, each) for each in beside)])
    source = tuple(filter(None, texts(_unpacked(values["source"]))))
    question = "\n".join(texts(values["question"]))
    subject = "".join(texts(values["subject"])).strip() or None
    ranges = tuple(CitedRange(*span) for span in spans)
    return Answer(id, text, listed, source, question, subject, ranges=ranges)


def _unpacked(value: object) -> object:
    """A list or an object in a CSV cell is JSON or, from pandas, Python."""
    if isinstance(value, str) and re.match(r"""\[\s*["'{\]]|\{\s*["']""", value):
        for read in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, RecursionError, MemoryError):
                return read(value)
    return value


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

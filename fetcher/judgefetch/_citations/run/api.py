"""`verify` and `judge` for Python callers."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from judgefetch._base.config_loading import StrPath
from judgefetch._call.fetcher import Fetcher, runtime_of  # noqa: TID251
from judgefetch._citations.checkers.base import Checker
from judgefetch._citations.checkers.choice import choose_checker
from judgefetch._citations.checkers.llm.judge import MAX_TOKENS, make_judge
from judgefetch._citations.checkers.llm.second_opinion import SecondOpinion
from judgefetch._citations.input.answers import FIELDS, AnswerFile, answers_of
from judgefetch._citations.input.tags import TagFields
from judgefetch._citations.model import Answer, BadRow
from judgefetch._citations.results import AnswerResult
from judgefetch._citations.run.driver import (
    JUDGE_JOBS,
    VERIFY_JOBS,
    Run,
    refuses_every_url,
    require_something_allowed,
)
from judgefetch._citations.run.faults import JUDGE_FAULTS, VERIFY_FAULTS, require_known_faults
from judgefetch_allowlist.reasons import InputError

type InputRows = Iterable[Mapping[str, Any] | str] | StrPath


def verify(
    rows: InputRows,
    fetcher: Fetcher | None = None,
    *,
    checker: str | None = None,
    fields: Mapping[str, str] | None = None,
    group_by: str | Sequence[str] = (),
    label_field: str | None = None,
    fail_on: Collection[str] = VERIFY_FAULTS,
    jobs: int = VERIFY_JOBS,
) -> Iterator[AnswerResult]:
    """What `judgefetch verify` does, with one result for each row, in order.

    `rows` are dicts with the command's field names, answers as strings, a DataFrame, or a file's
    path. `fields` names other fields, as in `{"answer": "reply"}`. `checker` is a model's name
    or folder, or `"none"`. Rows whose sources are all in them need no `fetcher`.
    """
    tags = _tag_fields(group_by, label_field)
    return check_rows(rows, fetcher, fields, fail_on, jobs, choose_checker(checker), tags)


def judge(
    rows: InputRows,
    fetcher: Fetcher | None = None,
    *,
    model: str,
    provider: str | None = None,
    base_url: str | None = None,
    rubric: str = "",
    max_tokens: int = MAX_TOKENS,
    max_total_tokens: int | None = None,
    reuse: bool = False,
    checker: str | None = None,
    fields: Mapping[str, str] | None = None,
    group_by: str | Sequence[str] = (),
    label_field: str | None = None,
    fail_on: Collection[str] = JUDGE_FAULTS,
    jobs: int = JUDGE_JOBS,
) -> Iterator[AnswerResult]:
    """As `verify`, and then a model judges each claim. The options are `judgefetch judge`'s."""
    made = make_judge(
        model,
        provider=provider,
        base_url=base_url,
        rubric=rubric,
        max_tokens=max_tokens,
        max_total_tokens=max_total_tokens,
        reuse=reuse,
    )
    checked = made.checked_by(SecondOpinion(choose_checker(checker)))
    tags = _tag_fields(group_by, label_field)
    return check_rows(rows, fetcher, fields, fail_on, jobs, checked, tags)


def check_rows(
    rows: InputRows,
    fetcher: Fetcher | None,
    fields: Mapping[str, str] | None,
    fail_on: Collection[str],
    jobs: int,
    checker: Checker | None,
    tags: TagFields | None = None,
) -> Iterator[AnswerResult]:
    """Not a generator itself, so that bad arguments are reported at the call."""
    faults = require_known_faults([fail_on] if isinstance(fail_on, str) else fail_on)
    answers = _answers(rows, fields or {}, tags or TagFields())
    runtime = runtime_of(fetcher or Fetcher(allowlist=()))
    if refuses_every_url(runtime) and isinstance(answers, Iterator):
        answers = list(answers)  # They are read twice.
    require_something_allowed(runtime, answers)
    return Run(runtime, checker, faults, jobs).one_pass(answers)


def _tag_fields(group_by: str | Sequence[str], label_field: str | None) -> TagFields:
    return TagFields([group_by] if isinstance(group_by, str) else group_by, label_field)


def _answers(rows: Any, named: Mapping[str, str], tags: TagFields) -> Iterable[Answer | BadRow]:
    for role in named.keys() - FIELDS.keys():
        raise InputError(f"fields= has no role {role!r}; the roles are {', '.join(FIELDS)}")
    if isinstance(rows, str | os.PathLike):
        file = AnswerFile(Path(rows), named)
        tags.require_usable(file.with_rows())
        return tags.tagged(file.with_rows()) if tags.are_given else file
    if isinstance(rows, Mapping):
        raise TypeError("rows is one dict; pass a list of rows")
    if hasattr(rows, "columns") and hasattr(rows, "to_dict"):  # A DataFrame iterates over names.
        rows = rows.to_dict("records")
    placed = ((f"row {n}", _plain(row, named)) for n, row in enumerate(rows, 1))
    if not tags.are_given:
        return answers_of(placed, named)
    kept = list(placed)
    pairs = list(zip((row for _, row in kept), answers_of(kept, named), strict=True))
    tags.require_usable(pairs)
    return tags.tagged(pairs)


def _plain(row: Any, named: Mapping[str, str]) -> object:
    """pandas gives NaN for an empty cell, and an array for a list."""
    if isinstance(row, str):
        return {named.get("answer", "answer"): row}
    if not isinstance(row, Mapping):
        return row
    cells = {name: each.tolist() if hasattr(each, "tolist") else each for name, each in row.items()}
    return {
        name: each for name, each in cells.items() if not (isinstance(each, float) and each != each)
    }

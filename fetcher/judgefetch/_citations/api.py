"""`verify` and `judge` for Python callers."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from judgefetch._base.config_loading import StrPath
from judgefetch._call.fetcher import Fetcher, runtime_of
from judgefetch._citations import run
from judgefetch._citations.answers import FIELDS, Answer, AnswerFile, BadRow, answers_of
from judgefetch._citations.judge import MAX_TOKENS, Judge, make_judge
from judgefetch._citations.results import AnswerResult, typed
from judgefetch._citations.summary import require_known_faults
from judgefetch_allowlist.reasons import InputError

type Rows = Iterable[Mapping[str, Any] | str] | StrPath


def verify(
    rows: Rows,
    fetcher: Fetcher,
    *,
    fields: Mapping[str, str] | None = None,
    fail_on: Collection[str] = run.VERIFY_FAULTS,
    jobs: int = run.VERIFY_JOBS,
) -> Iterator[AnswerResult]:
    """What `judgefetch verify` does, with one result for each row, in order.

    `rows` are dicts with the command's field names, answers as strings, a DataFrame, or a file's
    path. `fields` names other fields, as in `{"answer": "reply"}`.
    """
    return check_rows(rows, fetcher, fields, fail_on, jobs, None)


def judge(
    rows: Rows,
    fetcher: Fetcher,
    *,
    model: str,
    provider: str | None = None,
    base_url: str | None = None,
    rubric: str = "",
    max_tokens: int = MAX_TOKENS,
    max_total_tokens: int | None = None,
    reuse: bool = False,
    fields: Mapping[str, str] | None = None,
    fail_on: Collection[str] = run.JUDGE_FAULTS,
    jobs: int = run.JUDGE_JOBS,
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
    return check_rows(rows, fetcher, fields, fail_on, jobs, made)


def check_rows(
    rows: Rows,
    fetcher: Fetcher,
    fields: Mapping[str, str] | None,
    fail_on: Collection[str],
    jobs: int,
    judge: Judge | None,
) -> Iterator[AnswerResult]:
    """Not a generator itself, so that bad arguments are reported at the call."""
    runtime, answers = runtime_of(fetcher), _answers(rows, fields or {})
    run.require_something_allowed(runtime)
    faults = require_known_faults([fail_on] if isinstance(fail_on, str) else fail_on)
    checker = run.Run(runtime, jobs, fail_on=faults, judge=judge)

    def results() -> Iterator[AnswerResult]:
        with closing(checker.one_pass(answers)) as lines:
            yield from map(typed, lines)

    return results()


def _answers(rows: Any, named: Mapping[str, str]) -> Iterable[Answer | BadRow]:
    for role in named.keys() - FIELDS.keys():
        raise InputError(f"fields= has no role {role!r}; the roles are {', '.join(FIELDS)}")
    if isinstance(rows, str | os.PathLike):
        return AnswerFile(Path(rows), named)
    if isinstance(rows, Mapping):
        raise TypeError("rows is one dict; pass a list of rows")
    if hasattr(rows, "columns") and hasattr(rows, "to_dict"):  # A DataFrame iterates over names.
        rows = rows.to_dict("records")
    return answers_of(((f"row {n}", _plain(row, named)) for n, row in enumerate(rows, 1)), named)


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

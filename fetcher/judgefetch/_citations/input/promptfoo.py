"""promptfoo's CSV export. A row is a test, with an answer for each provider and prompt.

The test's variables come first. Then each answer has a column, `[provider] prompt`, which may take
several lines, and after it its own `Status`, `Score` and so on, under the same names each time.
"""

import csv
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import dropwhile, islice, pairwise, zip_longest
from pathlib import Path
from typing import TextIO

from judgefetch_allowlist.corpus.rows import MAX_ROW, FileRow, field_key
from judgefetch_allowlist.reasons import InputError

_HEAD = 1_000_000  # characters, in which the header must stand
_MAX_TITLE_ROWS = 10
_STATUS_AND_SCORE = re.compile(r'status"? *+(?P<delimiter>[,;\t|]) *+"?score', re.IGNORECASE)
_ANSWER_COLUMN = re.compile(r"\[[^\n]+?\] ")
_UNDECODED = re.compile("[\udc80-\udcff]")
_EXPORT_AGAIN = "export it from promptfoo again"
# promptfoo puts this apostrophe before what a spreadsheet would take for a formula.
_FORMULA_GUARD = re.compile(r"\A'(?=\s*+[-+=@])")


def delimiter_of(path: Path) -> str | None:
    """Return the delimiter of a table that promptfoo wrote, or None for any other file."""
    if path.suffix.lower() not in (".csv", ".tsv") or not path.is_file():
        return None
    try:
        with _open(path) as file:
            head = file.read(_HEAD)
        found = _STATUS_AND_SCORE.search(head)
        if found is None:
            return None
        records = _records(head.splitlines(keepends=True), found["delimiter"], path)
        if any(_answer_columns(cells) for _, cells in islice(records, _MAX_TITLE_ROWS)):
            return found["delimiter"]
    except (OSError, InputError):
        pass  # The reader of other tables says what is wrong with it.
    return None


def rows_of(path: Path, delimiter: str, answer_names: Collection[str]) -> Iterator[FileRow]:
    """Yield a row for each answer. A variable with one of `answer_names` is not the answer."""
    reserved = set(map(field_key, answer_names))
    with _open(path) as file:
        records = _records(file, delimiter, path)
        records = dropwhile(lambda record: not _answer_columns(record[1]), records)
        _, header = next(records, ("", []))
        for place, cells in records:
            if any(cells) and cells != header:
                for row in _answers(header, cells, reserved):
                    yield FileRow(place, _placed(row, place))


def _open(path: Path) -> TextIO:
    return path.open(encoding="utf-8-sig", errors="surrogateescape", newline="")


def _records(lines: Iterable[str], delimiter: str, path: Path) -> Iterator[tuple[str, list[str]]]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    place = f"{path}, line 1"
    try:
        for cells in reader:
            yield place, [_FORMULA_GUARD.sub("", cell).strip() for cell in cells]
            place = f"{path}, line {reader.line_num + 1}"
    except csv.Error as error:
        raise InputError(f"{place}: broken quoting ({error}); {_EXPORT_AGAIN}") from None


def _answer_columns(header: Sequence[str]) -> list[int]:
    return [
        column
        for column, (name, following) in enumerate(pairwise(header))
        if _ANSWER_COLUMN.match(name) and field_key(following) == "status"
    ]


def _answers(header: list[str], cells: list[str], reserved: set[str]) -> Iterator[object]:
    if any(cells[len(header) :]):
        yield InputError(f"{len(cells)} cells under {len(header)} columns; {_EXPORT_AGAIN}")
        return
    if any(map(_UNDECODED.search, cells)):
        yield InputError(f"not UTF-8 text; {_EXPORT_AGAIN}")
        return
    columns = list(zip_longest(header, cells[: len(header)], fillvalue=""))
    starts = _answer_columns(header)
    variables = dict(columns[: starts[0]])
    fields = {name: value for name, value in variables.items() if field_key(name) not in reserved}
    for start, end in pairwise([*starts, len(header)]):
        (name, answer), *results = columns[start:end]
        _, status = results[0]
        provider, _, prompt = name.removeprefix("[").partition("] ")
        if answer or status.upper() in ("PASS", "FAIL"):
            labels = {"provider": provider, "prompt_label": prompt}
            yield {**labels, **dict(results), **fields, "vars": variables, "answer": answer}
        elif status:
            yield InputError(f"promptfoo got no answer from {provider}; run that test again")


def _placed(row: object, place: str) -> object:
    return InputError(f"{place}: {row}") if isinstance(row, InputError) else row

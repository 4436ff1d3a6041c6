"""The rows of a JSON Lines, JSON, CSV, TSV or one-value-a-line file, one at a time."""

import codecs
import csv
import io
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from judgefetch_allowlist.corpus.json_rows import json_rows
from judgefetch_allowlist.reasons import InputError

MAX_ROW = 50_000_000
_JSON_LINES = (".jsonl", ".ndjson")
_TABLES = (".csv", ".tsv", ".tab")
SUFFIXES = (".json", *_JSON_LINES, *_TABLES, ".txt", ".list", ".urls")

_HEAD = 50  # lines, in which a table's header must stand
_UNDECODED = re.compile("[\udc80-\udcff]")
_NOT_UTF8 = "not UTF-8 text; save it as UTF-8 JSON Lines, JSON or CSV, uncompressed"
_LONE_URL = re.compile(r'"?\w+://[^\s,;]+|"\w+://[^"]+"')

type _PlacedValues = Iterator[tuple[str, object]]


class FileRow(NamedTuple):
    place: str
    """Such as `corpus.csv, line 7`."""
    value: object
    """A JSON value, a table's row as a dict, a list's line, or an `InputError` (`keep_going`)."""


class NoRows(InputError):
    """The file may be sound, but is not made of the rows that were asked for."""


def field_key(name: str) -> str:
    """Give `source_url`, `Source URL` and `sourceUrl` one spelling."""
    return "".join(name.casefold().replace("_", "").replace("-", "").split())


def read_rows(
    path: Path,
    fields: Collection[str] = (),
    *,
    keep_going: bool = False,
    progress: Callable[[int], object] | None = None,
) -> Iterator[FileRow]:
    """Yield each row that is not empty. Its keys are as written: compare them by `field_key`.

    Any of `fields` marks a table's header, and tells a lone JSON row from an object that wraps
    rows. A bad row raises `InputError`, or with `keep_going` has it as its value. A fault that
    hides where the next row starts always raises. `progress` is told each change in bytes read.
    """
    for where, value in _file_rows(path, fields, progress):
        place = f"{path}, {where}"
        if isinstance(value, InputError):
            value = InputError(f"{place}: {value}")
            if not keep_going:
                raise value
        yield FileRow(place, value)


class _Watched(io.FileIO):
    progress: Callable[[int], object] | None = None

    def readinto(self, buffer: Any) -> int | None:
        count = super().readinto(buffer)
        if count and self.progress:
            self.progress(count)
        return count

    def seek(self, offset: int, whence: int = 0) -> int:
        before = self.tell()
        after = super().seek(offset, whence)
        if self.progress:
            self.progress(after - before)
        return after


def _file_rows(
    path: Path, fields: Collection[str], progress: Callable[[int], object] | None
) -> _PlacedValues:
    try:
        with _Watched(path) as raw:
            raw.progress = progress
            yield from _rows(io.BufferedReader(raw, 1 << 16), path.suffix.lower(), fields)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}; name a readable file") from None
    except InputError as error:
        raise type(error)(f"{path}, {error}") from None


def _rows(file: io.BufferedReader, suffix: str, fields: Collection[str]) -> _PlacedValues:
    if file.peek().startswith(codecs.BOM_UTF8):
        file.read(len(codecs.BOM_UTF8))
    start = file.peek().lstrip()
    if start[:100].count(0) > 3:  # UTF-16, a workbook or an archive
        raise InputError(f"line 1: {_NOT_UTF8}")
    keys = set(map(field_key, fields))
    if suffix in _JSON_LINES:
        is_lines = not re.match(rb"\[\s*[{\]]|[\[{]\s*\n", start)
    elif suffix == ".json" or (suffix not in _TABLES and re.match(rb'\{|\[\s*["{\]]', start)):
        is_lines = not start or bool(re.match(rb"\{.*\}[ \t\r]*\n\s*\{", start))
    else:
        return _text_rows(_lines(file), suffix in _TABLES, fields)
    if is_lines:
        return _each_line(_lines(file), _json_value)
    return json_rows(file, lambda name: field_key(name) in keys)


def _lines(file: io.BufferedReader) -> Iterator[str]:
    # Bad bytes are let through here, so that the row that holds them can be named.
    with io.TextIOWrapper(file, "utf-8", "surrogateescape", newline="") as text:
        for number, line in enumerate(iter(lambda: text.readline(MAX_ROW + 1), ""), 1):
            if len(line) > MAX_ROW:
                raise InputError(f"line {number}: over {MAX_ROW:,} characters; shorten the row")
            yield line


def _is_text(text: str) -> bool:
    return text.isascii() or not _UNDECODED.search(text)


def _each_line(lines: Iterable[str], read: Callable[[str], object]) -> _PlacedValues:
    for number, line in enumerate(map(str.strip, lines), 1):
        if not line or line.startswith("#"):
            continue
        value = read(line) if _is_text(line) else InputError(_NOT_UTF8)
        yield f"line {number}", value


def _json_value(line: str) -> object:
    try:
        return json.loads(line.removeprefix("\ufeff"))  # `cat` leaves each file's mark in place.
    except json.JSONDecodeError as error:
        fault = f"{error.msg.removesuffix(' at')} at column {error.colno}"
    except (RecursionError, ValueError):
        fault = "nested too deeply, or a number too long"
    return InputError(f"not JSON ({fault}); write one whole JSON value a line")


def _text_rows(lines: Iterator[str], is_table: bool, fields: Collection[str]) -> _PlacedValues:
    head = list(islice(lines, _HEAD))
    keys = set(map(field_key, fields))
    if header := _find_header(head, keys):
        above, delimiter = header
        return _table(chain(head[above:], lines), above, delimiter, keys)
    values = [line for line in map(str.strip, head) if line and not line.startswith("#")]
    if is_table and not all(map(_LONE_URL.fullmatch, values)):
        raise NoRows(f"line 1: no header; name a column {' or '.join(islice(fields, 4))}")
    prose = [line for line in values if " " in line and "://" not in line.partition(" ")[0]]
    if len(prose) > max(2, len(values) / 2):
        raise NoRows("line 1: this is prose; give JSON Lines, JSON, CSV or one value a line")
    return _each_line(chain(head, lines), lambda line: line.strip('"'))


def _find_header(head: list[str], keys: set[str]) -> tuple[int, str] | None:
    """Find the header's index and delimiter. The first that fits wins, so no document can pose."""
    lone = None
    for index, line in enumerate(head):
        for delimiter in "\t,;|":  # With one column, the tab wins, and commas stay in the values.
            cells = [field_key(cell.strip().strip('"')) for cell in line[:100_000].split(delimiter)]
            if not keys.isdisjoint(cells) and "://" not in line:
                if sum(map(bool, cells)) > 1:
                    return index, delimiter
                lone = lone or (index, delimiter)  # One word may be a title above the header.
        if lone and ("://" in line or line.count('"') % 2):  # The data has begun.
            break
    return lone


def _table(lines: Iterable[str], above: int, delimiter: str, keys: set[str]) -> _PlacedValues:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW))  # A cell may hold a document.
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    where = f"line {above + 1}"
    try:
        header = [name.strip() for name in next(reader)]
        twice = [name for name in header if field_key(name) in keys and header.count(name) > 1]
        if twice:
            raise InputError(f"{where}: two columns are named {twice[0]}; rename one")
        where = f"line {above + reader.line_num + 1}"
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells) and cells != header:
                yield where, _record(header, cells, delimiter)
            where = f"line {above + reader.line_num + 1}"
    except csv.Error as error:
        fix = "close each quoted cell, and double the quotes inside it"
        raise InputError(f"{where}: broken quoting ({error}); {fix}") from None


def _record(header: list[str], cells: list[str], delimiter: str) -> object:
    if not all(map(_is_text, cells)):
        return InputError(_NOT_UTF8)
    # Shifted cells would pass a document's text off as one of its fields.
    if any(cells[len(header) :]):
        return InputError(
            f"{len(cells)} cells under {len(header)} columns; quote cells that hold {delimiter!r}"
        )
    return dict(zip(header, cells, strict=False))

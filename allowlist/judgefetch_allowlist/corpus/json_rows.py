"""The rows of one JSON document of any size. A first pass checks it and finds where they are."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import ijson

from judgefetch_allowlist.reasons import InputError

MAX_DEPTH = 200  # ijson's memory grows with the square of the depth.
_ROW_LISTS = ("documents", "docs", "corpus", "rows", "records", "answers")
_OTHER_LISTS = ("data", "items", "results", "examples", "samples", "pages", "sources", "urls")
_TEXT_FIELDS = ("text", "content", "pagecontent", "body", "html", "markdown")
_LINK_LISTS = ("links", "references", "citations")


@dataclass
class _Layout:
    values: int = 0
    is_array: bool = False
    is_row: bool = False
    """Whether the top object has a row's fields, or a document's text, itself."""
    only_objects: bool = True
    lists: dict[str, str] = field(default_factory=dict)
    """The top object's arrays, each with the event that begins its first item."""
    has_nested_results: bool = False
    """Whether the rows are in `results.results`, where promptfoo puts them."""


class _LineCounter:
    """Feeds ijson a line at a time, since its errors give no place."""

    def __init__(self, file: io.BufferedReader) -> None:
        self._file = file
        self._newlines = 0
        self.line = 1

    def read(self, size: int) -> bytes:
        if data := self._file.readline(size):
            self.line = self._newlines + 1
            self._newlines += data.endswith(b"\n")
        return data


def json_rows(
    file: io.BufferedReader, is_field: Callable[[str], bool]
) -> Iterator[tuple[str, object]]:
    """Yield the place and value of each row. A number with a fraction is a `Decimal`."""
    if not file.seekable():
        raise InputError("line 1: JSON is read twice, so not from a pipe; use JSON Lines or a file")
    start = file.tell()
    counter = _LineCounter(file)
    try:
        layout = _survey(counter, is_field)
    except (ijson.JSONError, ValueError, ArithmeticError) as error:
        detail = error.args[0] if isinstance(error.args[0], bytes) else str(error).encode()
        fault = detail.splitlines()[0].decode(errors="replace").rstrip(".")
        raise InputError(f"line {counter.line}: not JSON ({fault}); mend it there") from None
    file.seek(start)
    prefix = _prefix(layout, is_field)
    if prefix is None:
        rows = (value for _, value in ijson.kvitems(file, ""))
    else:
        rows = ijson.items(file, prefix, multiple_values=True)
    return ((f"row {number}", row) for number, row in enumerate(rows, 1))


def _survey(source: _LineCounter, is_field: Callable[[str], bool]) -> _Layout:
    layout = _Layout()
    depth = 0
    key = ""
    before = ""
    for event, value in ijson.basic_parse(source, multiple_values=True):
        if depth == 0:
            layout.values += 1
            layout.is_array = event == "start_array"
            layout.only_objects = event == "start_map"
        elif depth > 2 or layout.is_array:
            pass
        elif event == "map_key":
            if depth == 1:
                key = value
            else:
                layout.is_row |= is_field(f"{key}.{value}")
                layout.has_nested_results |= key == value == "results"
        elif depth == 1 and before == "map_key":
            layout.is_row |= event != "start_map" and is_field(key)
            layout.is_row |= event == "string" and key.lower().replace("_", "") in _TEXT_FIELDS
            layout.only_objects &= event == "start_map"
        elif depth == 2 and before == "start_array" and not key.lower().endswith(_LINK_LISTS):
            layout.lists[key] = event
        if event in ("start_map", "start_array"):
            depth += 1
            if depth > MAX_DEPTH:
                raise ValueError(f"nested over {MAX_DEPTH} deep")
        elif event in ("end_map", "end_array"):
            depth -= 1
        before = event
    return layout


def _prefix(layout: _Layout, is_field: Callable[[str], bool]) -> str | None:
    """Return where ijson finds the rows, or None for an object of rows by their ids."""
    if layout.is_array:
        return "item"
    if layout.values > 1:
        return ""
    if layout.has_nested_results and not layout.is_row:
        return "results.results.item"
    names = [name for name in layout.lists if name.lower() in _ROW_LISTS and not is_field(name)]
    # A lone document's own lists, such as its links, are never rows.
    if layout.is_row and not names:
        return ""
    if not names:
        names = [name for name in layout.lists if name.lower() in _OTHER_LISTS]
    if not names:
        names = [name for name, first in layout.lists.items() if first == "start_map"]
    if len(names) > 1:
        raise InputError(f"line 1: the rows may be in {names[0]!r} or {names[1]!r}; keep one list")
    if names:
        return f"{names[0]}.item"
    if layout.only_objects:
        return None
    return ""

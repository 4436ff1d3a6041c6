"""Where a corpus's documents came from: their URL fields, never the links inside them."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from judgefetch_allowlist.corpus.rows import SUFFIXES, FileRow, NoRows, field_key, read_rows
from judgefetch_allowlist.reasons import InputError, Reason, ToolRefused
from judgefetch_allowlist.rules.addresses import require_public
from judgefetch_allowlist.rules.urls import Url, host_of, parse_url

URL_FIELDS = ("url", "source", "source_url", "link")
MAX_NAMED = 20

_SCHEME = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]+://")
_SEVERAL = re.compile(r"[\t\r\n]|[ ,;|]https?://")
_key = lru_cache(1024)(field_key)


class Skip(NamedTuple):
    place: str
    reason: str
    """A refusal's reason code, `not_a_url`, `no_url`, `bad_row` or `not_a_corpus`."""
    value: str


class Corpus:
    """Files and folders of rows. Reading counts the rows and what could not be used."""

    def __init__(
        self, paths: Iterable[Path], fields: Sequence[str] = (), ignore: Path | None = None
    ) -> None:
        self.rows = 0
        self.skipped: Counter[str] = Counter()
        self.named: list[Skip] = []
        """The first few of each reason."""
        self.fields = tuple(fields or URL_FIELDS)
        self._names = [*self.fields, *(f"metadata.{name}" for name in self.fields), "metadata"]
        self._keys = set(map(_key, self._names))
        self._parents: set[str] = set()
        """The fields that hold one of those keys: `a` and `a.b`, for `a.b.c`."""
        for key in self._keys:
            for dot in re.finditer(r"\.", key):
                self._parents.add(key[: dot.start()])
        self._paths = dict.fromkeys(paths)
        self.files = list(self._files(ignore))

    def __str__(self) -> str:
        return ", ".join(map(str, self._paths))

    @property
    def advice(self) -> str:
        """What to do if no row had a usable URL."""
        named = f"put http(s) URLs in {' or '.join(self.fields)}, or name their field with --field"
        return f"{named}. For a file of answers, use --citations"

    def urls(self, progress: Callable[[int], object] | None = None) -> Iterator[Url]:
        for path in self.files:
            try:
                for row in read_rows(path, self._names, progress=progress):
                    self.rows += 1
                    yield from self._row_urls(row)
            except NoRows as error:
                if path in self._paths:
                    raise InputError(f"{error}, or name the URL's field with --field") from None
                self.skip(str(path), "not_a_corpus")

    def _files(self, ignore: Path | None) -> Iterator[Path]:
        for path in self._paths:
            if not path.is_dir():
                if _is_same(path, ignore):
                    raise InputError(f"{path} is both corpus and output; write to another file")
                yield path
                continue
            for file in _visible_files(path):
                # An earlier build's entries would otherwise keep themselves on the list.
                if _is_same(file, ignore):
                    continue
                if file.suffix.lower() in SUFFIXES and file.is_file():
                    yield file
                else:
                    self.skip(str(file), "not_a_corpus")

    def _row_urls(self, row: FileRow) -> list[Url]:
        if isinstance(row.value, str):
            values = [re.split(r"\s#", row.value)[0].strip()]
        else:
            values = list(self._values(row.value, ""))
        urls = []
        unusable = []
        for value in values:
            try:
                urls.append(usable_url(value))
            except ToolRefused as error:
                if _SCHEME.match(value):
                    self.skip(row.place, error.reason.value, value)
                else:
                    unusable.append(value)
        if not values:
            self.skip(row.place, "no_url")
        elif unusable and not urls:  # Beside a URL, a `source` of "Reuters" is no fault.
            self.skip(row.place, "not_a_url", unusable[0])
        return urls

    def _values(self, record: object, under: str) -> Iterator[str]:
        if isinstance(record, str):  # A table holds `metadata` as JSON in a cell.
            with suppress(ValueError, RecursionError):
                record = json.loads(record)
        if not isinstance(record, dict):
            return
        for name, value in record.items():
            key = under + _key(name)
            if key in self._parents:
                yield from self._values(value, f"{key}.")
            elif key in self._keys:
                items = value if isinstance(value, list) else [value]
                for item in items:
                    if isinstance(item, str) and item.strip():
                        yield item.strip()

    def skip(self, place: str, reason: str, value: str = "") -> None:
        self.skipped[reason] += 1
        if self.skipped[reason] <= MAX_NAMED:
            # Build logs are widely read, and a password or a signed query may be here.
            if "@" in value:
                shown = host_of(value) or ""
            else:
                shown = value.partition("?")[0]
            self.named.append(Skip(place, reason, shown[:100]))


def _visible_files(root: Path) -> Iterator[Path]:
    for folder, folders, names in root.walk(on_error=_unreadable):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            if not name.startswith("."):
                yield folder / name


def _is_same(path: Path, other: Path | None) -> bool:
    return other is not None and path.resolve() == other.resolve()


def _unreadable(error: OSError) -> None:
    raise InputError(f"{error.filename}: {error.strerror}; make it readable, or move it out")


def usable_url(value: str) -> Url:
    """Parse a field's URL, or raise `ToolRefused` if it has no place on an allowlist."""
    # Without a scheme, only "www." tells a host from a file such as notes.md.
    text = f"https://{value}" if value[:4].lower() == "www." else value
    # The parser drops tabs and newlines, which would join two hosts into a third.
    if not _SCHEME.match(text) or _SEVERAL.search(text):
        raise ToolRefused(Reason.INVALID_URL)
    url = parse_url(text)
    address = url.address
    if address is not None:
        require_public(address)
    if url.host.rpartition(".")[2] == "localhost":
        raise ToolRefused(Reason.PRIVATE_ADDRESS)
    if str(url) != text:
        parse_url(str(url))  # Escaping can take it past the length that the allowlist loads.
    return url

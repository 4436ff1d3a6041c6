"""An allowlist from a corpus."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from judgefetch_allowlist.corpus.files import read_allowlist, write_whole
from judgefetch_allowlist.corpus.reader import Corpus
from judgefetch_allowlist.corpus.shared_hosts import is_shared
from judgefetch_allowlist.corpus.sorting import sorted_on_disk
from judgefetch_allowlist.reasons import InputError
from judgefetch_allowlist.rules.entries import Allowlist
from judgefetch_allowlist.rules.urls import Url, www_twin

HEADER = "# Built by `judgefetch allowlist build`. A host allows any path; a URL, only itself."


class Built(NamedTuple):
    hosts: int
    urls: int
    entries: Iterator[str]
    """Sorted. They can be read once, inside `building`."""


def build_allowlist(
    paths: Iterable[str | Path],
    output: str | Path | None = None,
    *,
    fields: Sequence[str] = (),
    exact: bool = False,
) -> list[str]:
    """The sorted entries, also written to `output` if given. For a huge list, use `building`."""
    target = None if output is None else Path(output)
    with building(Corpus(map(Path, paths), fields, ignore=target), exact) as built:
        entries = list(built.entries)
    if target:
        write_allowlist(entries, target)
    return entries


@contextmanager
def building(
    corpus: Corpus,
    exact: bool = False,
    progress: Callable[[int], object] | None = None,
    *,
    www: bool = False,
) -> Iterator[Built]:
    """Reads the whole corpus first, so that a broken one gives no output at all."""
    entries = (entry for url in corpus.urls(progress) for entry in _entries(url, exact, www))
    with sorted_on_disk(entries) as file:
        is_url = Counter(line.startswith("https://") for line in file)
        if not is_url:
            raise InputError(_nothing_usable(corpus))
        file.seek(0)
        yield Built(is_url[False], is_url[True], (line.removesuffix("\n") for line in file))


def write_allowlist(entries: Iterable[str], path: Path) -> None:
    lines = (f"{line}\n".encode() for line in chain([HEADER], entries))
    write_whole(path, lines)


def differences(entries: Iterable[str], path: Path) -> list[tuple[str, str]]:
    """What a rebuild would allow (+) and stop allowing (-). Comments and order do not count."""
    new = _allowed(Allowlist(entries))
    old = _allowed(read_allowlist(path)) if path.exists() else set()
    return [("+" if entry in new else "-", entry) for entry in sorted(old ^ new)]


def _entries(url: Url, exact: bool, www: bool) -> Iterator[str]:
    alone = exact or is_shared(url.host)
    if not alone:
        yield url.authority
        twin = url._replace(host=www_twin(url.host))
        if www and url.address is None and "." in twin.host and not is_shared(twin.host):
            yield twin.authority
    if alone or url.query:  # Only an exact entry is fetched with its query.
        yield str(url)


def _nothing_usable(corpus: Corpus) -> str:
    if not corpus.named:
        return f"{corpus}: no rows, so the allowlist would allow nothing; add documents"
    place, reason, _ = corpus.named[0]
    return f"{place}: {reason}, and no other row has a usable URL; {corpus.advice}"


def _allowed(allowlist: Allowlist) -> set[str]:
    hosts = {Url(host, port, "/", "").authority for host, port in allowlist.whole}
    return hosts | set(map(str, allowlist.exact))

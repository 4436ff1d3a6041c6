"""An allowlist from a corpus."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO
from urllib.parse import unquote

from judgefetch_allowlist.corpus.by_hand import header_for, lines_by_hand
from judgefetch_allowlist.corpus.files import read_allowlist, write_whole
from judgefetch_allowlist.corpus.reader import Corpus
from judgefetch_allowlist.corpus.shared_hosts import is_shared
from judgefetch_allowlist.corpus.sorting import sorted_on_disk
from judgefetch_allowlist.reasons import InputError
from judgefetch_allowlist.rules.entries import Allowlist
from judgefetch_allowlist.rules.urls import Url, www_twin

_PARAMETER = re.compile(r"(?:^|[&;?])([\w.-]{1,100})=[^&]")
_SECRET_PARAMETER = re.compile(
    r".*(signature|credentials?|token|secret|passw(or)?d|(api|access|auth)[_-]?key(id)?)"
    r"|(.*[_-])?(sig|key|auth|authorization|jwt|hmac|pwd)"
    r"|.*sess(ion)?[_-]?id|rlkey|resourcekey",
    re.IGNORECASE,
)
"""A query parameter that makes a URL a credential, as in a signed link to an object store."""


class Built:
    """A build's entries, in a temporary file that lasts as long as `building`."""

    def __init__(self, file: IO[str]) -> None:
        self._file = file
        is_url = Counter(entry.startswith("https://") for entry in self.entries())
        self.hosts = is_url[False]
        self.urls = is_url[True]

    def entries(self) -> Iterator[str]:
        """Read them from the start, in order."""
        self._file.seek(0)
        for line in self._file:
            yield line.removesuffix("\n")

    def lines(self) -> Iterator[str]:
        yield header_for(self.entries())
        yield from self.entries()


def build_allowlist(
    paths: Iterable[str | Path],
    output: str | Path | None = None,
    *,
    fields: Sequence[str] = (),
    exact: bool = False,
) -> list[str]:
    """Return the sorted entries, and write them to any `output`, above those added by hand."""
    target = None if output is None else Path(output)
    with building(Corpus(map(Path, paths), fields, ignore=target), exact) as built:
        if target:
            write_allowlist(built, lines_by_hand(target, built.entries()).lines, target)
        return list(built.entries())


@contextmanager
def building(
    corpus: Corpus,
    exact: bool = False,
    progress: Callable[[int], object] | None = None,
    *,
    www: bool = False,
) -> Iterator[Built]:
    """Build the entries. It reads the whole corpus first, so a broken one gives no output."""
    entries = chain.from_iterable(
        _entries(url, corpus, exact, www) for url in corpus.urls(progress)
    )
    with sorted_on_disk(entries) as file:
        built = Built(file)
        if not (built.hosts or built.urls):
            raise InputError(_nothing_usable(corpus))
        yield built


def write_allowlist(built: Built, by_hand: Iterable[str], path: Path) -> None:
    write_whole(path, (f"{line}\n".encode() for line in chain(built.lines(), by_hand)))


def differences(entries: Iterable[str], path: Path) -> list[tuple[str, str]]:
    """List what a rebuild would allow (+) and stop allowing (-), whatever comments and order."""
    new = _allowed(Allowlist(entries))
    old = _allowed(read_allowlist(path)) if path.exists() else set()
    changes = []
    for entry in sorted(old ^ new):
        sign = "+" if entry in new else "-"
        changes.append((sign, entry))
    return changes


def _entries(url: Url, corpus: Corpus, exact: bool, www: bool) -> Iterator[str]:
    is_exact_only = exact or is_shared(url.host)
    if not is_exact_only:
        yield url.authority
        twin = url._replace(host=www_twin(url.host))
        if www and url.address is None and "." in twin.host and not is_shared(twin.host):
            yield twin.authority
    if _holds_secret(url):  # An allowlist is a file that people commit.
        corpus.skip(f"row {corpus.rows:,}", "secret_in_url", url.host)
    elif is_exact_only or url.query:  # Only an exact entry is fetched with its query.
        yield str(url)


def _holds_secret(url: Url) -> bool:
    """Say whether a URL is signed, or holds another that is, escaped in its query."""
    names = _PARAMETER.findall(unquote(url.query))
    return any(map(_SECRET_PARAMETER.fullmatch, names))


def _nothing_usable(corpus: Corpus) -> str:
    if not corpus.named:
        return f"{corpus}: no rows, so the allowlist would allow nothing; add documents"
    skip = corpus.named[0]
    return f"{skip.place}: {skip.reason}, and no other row has a usable URL; {corpus.advice}"


def _allowed(allowlist: Allowlist) -> set[str]:
    hosts = {Url(host, port, "/", "").authority for host, port in allowlist.whole}
    return hosts | set(map(str, allowlist.exact))

"""All of an answer's sources, and which of them a number, a name, a link or an author selects."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product
from unicodedata import normalize
from urllib.parse import unquote

from judgefetch._citations.claims.copied import ChunkCitations
from judgefetch._citations.model import (
    Answer,
    Chunk,
    Listing,
    SourceRef,
    SourceRefs,
    Unresolved,
    WebPage,
)
from judgefetch._citations.reasons import NO_URL

ANY_YEAR = ""
"""MLA style cites a person and a page, as in `(Hale 4)`."""

_MAX_PAGES = 5  # under one label. The rest are checked as listed, not once for each marker.
_MAX_NAMESAKES = 200
_MAX_LABEL = 80  # characters
_FILE = re.compile(r"[\w ./-]+\.(?:md|mdx|txt|pdf|docx?|html?|rst|csv|pptx|xlsx)")
_LINK_TITLE = re.compile(r' "[^"]*"$')
_YEAR = re.compile(r"(?<!\d)((?:1[6-9]|20)\d\d)([a-z](?![a-z]))?(?!\d)")
_AFTER_FIRST_AUTHOR = re.compile(r"[,;(:“\"]|(?<=\w\w)\.|\bet al\b| & ")


class Directory:
    """The answer's own list comes first, then the row's citations, and then its chunks."""

    def __init__(
        self,
        answer: Answer,
        entries: Sequence[Listing] = (),
        *,
        counts_from_zero: bool = False,
        has_numbered_links: bool = False,
    ) -> None:
        self.counts_from_zero = counts_from_zero
        self._answer = answer
        self._entries = entries
        self._chunks = _unique(answer.retrieved)
        self.in_chunks = ChunkCitations([c.text for c in self._chunks if isinstance(c, Chunk)])
        self._cited_pages = {ref.url for ref in _unique(answer.listed) if isinstance(ref, WebPage)}
        self._descriptions = _descriptions((*entries, *answer.listed))
        self._by_url = _index((chunk.url, chunk) for chunk in self._chunks if chunk.url)
        self._by_name = _by_name((*answer.listed, *answer.retrieved))
        self._by_name |= _by_name([self._resolved(each) for each in entries])
        self._own = [self._resolved(each) for each in (*entries, *answer.listed)]
        # Beside web pages, a number is a page's, and the row's context is only what it was given.
        self._has_pages = has_numbered_links or any(
            isinstance(ref, WebPage) for ref in _all(self._own)
        )
        self._by_number = self._numbers()

    @cached_property
    def listed(self) -> SourceRefs:
        """What every sentence rests on, if the answer marks none."""
        own = _unique(self._own)
        if self._has_pages or not self._chunks:
            return own
        return tuple(dict.fromkeys((*own, *self._chunks)))

    @cached_property
    def reported(self) -> SourceRefs:
        """The sources that have a result even if no sentence cites them."""
        tied = (ref for cited in self._answer.ranges for ref in cited.sources)
        refs = dict.fromkeys((*_unique(self._own), *tied))
        return tuple(ref for ref in refs if isinstance(ref, WebPage) or _is_unknown(ref))

    def has(self, number: str) -> bool:
        return bool(self._by_number.get(number))

    def numbered(self, number: str, *, is_sure: bool) -> SourceRefs:
        """Return what `[number]` selects. `is_sure` says that it can only be a marker."""
        if sources := self._by_number.get(number):
            return sources[: _MAX_NAMESAKES if isinstance(sources[0], Chunk) else _MAX_PAGES]
        is_invented = is_sure and self._lacks(number)
        return (Unresolved(f"[{number}]", is_invented, is_a_work=number in self._by_number),)

    def of_entry(self, entry: Listing) -> SourceRefs:
        """Return what can be read for an entry of the answer's own list."""
        sources = self._resolved(entry).sources[:_MAX_NAMESAKES]
        if not sources and entry.number:
            sources = self.numbered(entry.number, is_sure=False)
        elif not sources and not self._has_pages and len(self._chunks) <= _MAX_NAMESAKES:
            sources = self._chunks
        return tuple(ref for ref in sources if not isinstance(ref, Unresolved))

    def named(self, name: str) -> SourceRefs:
        """Return the sources that have this id, label, file name or title."""
        return self._by_name.get(_key(name), ())[:_MAX_NAMESAKES]

    def lacking(self, name: str) -> SourceRefs:
        """Return an invented source, if the name is of the same kind as the chunks' own."""
        if self._has_pages or name.isdecimal() or _kind_of(name) not in self._kinds_of_name:
            return ()
        return (Unresolved(f"[{name}]", not self.in_chunks.has_name(name)),)

    def stray(self, words: str) -> Unresolved:
        """Return a citation that selects no source, and may yet be meant for one of them."""
        return Unresolved(f"[{words[:_MAX_LABEL]}]", is_a_work=False)

    def lists_key(self, key: str) -> bool:
        """Return whether the answer's own list has this key, though it may give no URL."""
        return _key(key) in self._entry_keys

    @cached_property
    def has_only_keys(self) -> bool:
        """Whether every source is an entry with a key, so that any other key is invented."""
        if self._answer.listed or self._answer.ranges or self._chunks or not self._entries:
            return False
        return all(re.search(r"\d", "".join(entry.names)) for entry in self._entries)

    @cached_property
    def lists_by_author(self) -> bool:
        """Whether the answer's own list is one that `(Hale, 2031)` would refer to."""
        return any(not entry.number and _YEAR.search(entry.entry) for entry in self._entries)

    def linked(self, target: str) -> SourceRefs:
        """Return what a link selects whose target is no URL, such as `leave.md#sick`."""
        name = unquote(_LINK_TITLE.sub("", target)).strip()
        path = name.partition("#")[0].removeprefix("./")
        if name.isdecimal() and self.has(name):
            return self.numbered(name, is_sure=False)
        found = self.named(name) or self.named(path) or self.named(_base_name(path))
        found = found or self.lacking(path)
        if not found and is_a_file(path):
            return (self.stray(path),)
        return found

    def at(self, url: str, entry: str = "") -> SourceRefs:
        """Return the page at a URL, or the chunks that were taken from it."""
        if url not in self._cited_pages and url in self._by_url:
            return self._by_url[url][:_MAX_NAMESAKES]
        return (WebPage(url, self._descriptions.get(url) or entry),)

    def by(self, author: str, year: str) -> SourceRefs:
        """Return the listed works of this first author and year."""
        surname = _folded(author).removesuffix("'s").rpartition(" ")[2]
        return self._by_author.get((surname, year), ())[:_MAX_PAGES]

    def _resolved(self, listing: Listing) -> Listing:
        """An entry may name a chunk, by its URL or as a file."""
        refs: list[SourceRef] = []
        for ref in listing.sources:
            refs += self.at(ref.url, ref.entry) if isinstance(ref, WebPage) else [ref]
        for name in (listing.entry, *listing.names):
            refs = refs or list(self.named(name.strip("`*")))
        return Listing(tuple(refs), listing.number, listing.names, listing.entry)

    def _numbers(self) -> dict[str, SourceRefs]:
        """Return the sources by number. A work that is listed with no URL has none."""
        entries = self._own[: len(self._entries)]
        listed = self._own[len(self._entries) :]
        counted: Sequence[Listing] = listed
        if not self._has_pages and not _unique(listed):
            counted = self._answer.retrieved or listed
        if self._ignores_own_numbers(counted):
            counted = [replace(each, number=None) for each in counted]
        numbers = _by_number(counted, first=0 if self.counts_from_zero else 1)
        for number, sources in _by_number([e for e in entries if e.number], first=1).items():
            if sources or counted is not listed or number not in numbers:
                numbers[number] = sources
        if self._has_pages or not counted:
            return numbers
        # The answer has its own title for a chunk, and we cannot tell which one it means.
        for entry in entries:
            if entry.number and not entry.sources and not _is_dated(entry.entry):
                numbers[entry.number] = self._chunks if len(self._chunks) <= _MAX_NAMESAKES else ()
        return numbers

    def _ignores_own_numbers(self, listings: Sequence[Listing]) -> bool:
        """Return whether the answer plainly counts from 1, though its sources have other ids."""
        own = {int(each.number) for each in listings if each.number}
        if not own or self.counts_from_zero:
            return False
        used = set(map(int, re.findall(r"\[\D{0,10}(\d{1,3})\b", self._answer.text)))
        if own == set(range(len(listings))):
            return len(listings) in used
        return self._has_pages and min(own) > len(listings) and own.isdisjoint(used)

    def _lacks(self, number: str) -> bool:
        """Return whether it is sure that the answer has sources, and none with this number."""
        if number in self._by_number or self._answer.ranges or not any(self._by_number.values()):
            return False
        # A list with no numbers may be meant to be counted.
        if int(number) <= sum(not entry.number for entry in self._entries):
            return False
        if self._has_pages:
            return True
        # So may chunks whose own ids the model was never shown.
        own = [int(each.number) for each in self._answer.retrieved if each.number]
        if own and int(number) <= len(own) < min(own):
            return False
        return not self.in_chunks.has_name(f"[{number}]")

    @cached_property
    def _entry_keys(self) -> set[str]:
        return {_key(name) for entry in self._entries for name in entry.names}

    @cached_property
    def _kinds_of_name(self) -> set[str]:
        names = (name for each in self._answer.retrieved for name in each.names)
        return {_kind_of(_base_name(name).casefold()) for name in names} - {""}

    @cached_property
    def _by_author(self) -> dict[tuple[str, str], SourceRefs]:
        pairs: list[tuple[tuple[str, str], SourceRef]] = []
        for listing in self._own:
            keys = list(product(_author_names(listing.entry), _dates(listing.entry)))
            sources = listing.sources or (Unresolved(listing.entry[:_MAX_LABEL]),)
            pairs += [(key, ref) for key in keys for ref in sources[:_MAX_PAGES]]
        return _index(pairs)


def is_a_file(name: str) -> bool:
    return bool(_FILE.fullmatch(name))


def _descriptions(listings: Iterable[Listing]) -> dict[str, str]:
    """Return each URL's entries, one on a line. A model may give two works the same DOI."""
    entries = defaultdict[str, list[str]](list)
    for ref in _all(listings):
        if isinstance(ref, WebPage) and ref.entry:
            entries[ref.url].append(ref.entry)
    return {url: "\n".join(each[:_MAX_PAGES]) for url, each in entries.items()}


def _is_dated(entry: str) -> bool:
    """Return whether it gives a work's year. One in a quote is no such."""
    return bool(_YEAR.search(re.sub(r'["“][^"“”]*+["”]', "", entry)))


def _author_names(entry: str) -> list[str]:
    """Return each word by which the entry's first author may be cited, and a group's initials."""
    author = _AFTER_FIRST_AUTHOR.split(entry, maxsplit=1)[0]
    names = re.findall(r"\w[\w'-]+", _folded(author))[:6]
    initials = "".join(re.findall(r"\b[A-Z](?=[a-z])", author))
    if len(initials) > 2:
        names.append(initials.casefold())
    if abbreviation := re.match(r"[(\[]([A-Z]{2,8})[)\]]", entry[len(author) :]):
        names.append(abbreviation[1].casefold())
    return names


def _dates(entry: str) -> list[str]:
    dates = [date for year, letter in _YEAR.findall(entry)[:3] for date in (year, year + letter)]
    if "n.d." in entry:
        dates.append("n.d.")
    if re.match(r"[\w'’-]+, [A-Z](?:\.|[a-z]+(?: [A-Z])?[.,] (?:[\"“*]|and |et al))", entry):
        dates.append(ANY_YEAR)
    return dates


def _all(listings: Iterable[Listing]) -> Iterable[SourceRef]:
    return (ref for listing in listings for ref in listing.sources)


def _unique(listings: Iterable[Listing]) -> SourceRefs:
    return tuple(dict.fromkeys(_all(listings)))


def _is_unknown(ref: SourceRef) -> bool:
    return isinstance(ref, Unresolved) and ref.reason != NO_URL


def _index[Key](pairs: Iterable[tuple[Key, SourceRef]]) -> dict[Key, SourceRefs]:
    found = defaultdict[Key, dict[SourceRef, None]](dict)
    for key, ref in pairs:
        found[key][ref] = None
    return {key: tuple(refs) for key, refs in found.items()}


def _by_number(listings: Sequence[Listing], first: int) -> dict[str, SourceRefs]:
    """A source's own number outranks another's position."""
    own = {each.number: () for each in listings if each.number}
    numbered = _index((e.number, ref) for e in listings if e.number for ref in e.sources)
    counted = {str(n): each.sources for n, each in enumerate(listings, first) if not each.number}
    return {**counted, **own, **numbered}


def _by_name(listings: Sequence[Listing]) -> dict[str, SourceRefs]:
    pairs = [(name, ref) for each in listings for name in each.names for ref in each.sources]
    files = _index((_key(_base_name(name)), ref) for name, ref in pairs if "." in _base_name(name))
    found = files | _index((_key(name), ref) for name, ref in pairs)
    return {key: refs for key, refs in found.items() if key and not re.fullmatch(r"\d{1,3}", key)}


def _key(name: str) -> str:
    """Return one spelling for `Doc 1`, `doc_1` and `doc1`."""
    return re.sub(r"(?<!\d)[\s_:-]+|[\s_:-]+(?!\d)", "", name.casefold())


def _base_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2].partition("#")[0]


def _kind_of(name: str) -> str:
    """Return what `leave.md` shares with `pay.pdf`, or `kb-7` with `kb-12`."""
    if is_a_file(name):
        return "a file"
    stem = re.fullmatch(r"([a-z]{1,20})[_-]?\d+", name)
    return stem[1] if stem else ""


def _folded(name: str) -> str:
    return re.sub("[\u0300-\u036f*_]", "", normalize("NFKD", name)).casefold().replace("’", "'")

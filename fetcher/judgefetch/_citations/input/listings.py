"""The sources that a row gives beside its answer: web pages, chunks and providers' documents."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from judgefetch._citations.input.cells import identifier
from judgefetch._citations.input.fields import as_data, each_of, first, first_text, is_aside, texts
from judgefetch._citations.input.locators import description, iter_papers, iter_targets
from judgefetch._citations.model import Chunk, Listing, SourceRef, Unresolved, WebPage
from judgefetch._citations.reasons import UNKNOWN_CITATION
from judgefetch_allowlist.reasons import InputError
from judgefetch_allowlist.rules.citations import find_urls, given_urls

_MAX_SOURCES = 10_000
_MAX_NUMBER = 999  # A marker has at most three digits.
_MAX_NAME = 300  # characters
# Libraries wrap a document in one of these, and keep its names beside its text or in `metadata`.
_WRAPPERS = ("node", "kwargs", "document", "retrieved_context")
_LABELS = (
    *("label", "marker", "number", "citation_number", "citation_id", "ref", "ref_id"),
    *("source_id", "id", "doc_id", "document_id", "id_"),
)
_PLACES = (
    *("url", "uri", "link", "source", "source_url", "doc_uri", "filepath", "file_path", "path"),
    *("file_name", "filename", "sourcepage"),
)
_TITLES = ("title", "document_title", "name")
_TEXTS = ("page_content", "text", "content", "text_resource", "chunk", "context", "passage", "body")
_TARGETS = ("source_id", "chunk_id", "doc_id", "document_id", "context_id", "passage_id", "source")
_QUOTES = (
    *("quote", "quotes", "quotation", "quoted_text", "exact_quote", "direct_quote"),
    *("verbatim_quote", "supporting_quote", "supporting_quotes", "substring_quote"),
)
_PAPER_IDS = {
    "doi": "doi:",
    "arxiv": "arXiv:",
    "arxiv_id": "arXiv:",
    "pmid": "PMID:",
    "pmcid": "PMCID:",
}
# A record with one of these is a retriever's, and no search engine's.
_OF_A_CHUNK = ("page_content", "node", "kwargs", "filepath", "chunk_id", "location")

_NUMBERED = re.compile(r"\s*(?:\[\^?(\d{1,3})\]:?|(\d{1,3})[.)]\s)")
_BEFORE_NUMBER = re.compile(r"(?<=[\s,;|])(?=\[\d{1,3}\])|\n")
# How a prompt heads a chunk: "[2]", "Source 2:", "[leave.md]" or "leave.md:".
_HEAD = re.compile(
    r"^[ \t]*+(?:\[(?i:(?:source|doc(?:ument)?|chunk|passage|id)[ :]{0,2})?(\d{1,3})\](?!\()"
    r"|(?i:source|doc(?:ument)?|chunk|passage) ?(\d{1,3}):"
    r"|\[?([\w./-]{1,100}\.[a-z]{2,4}(?:#page=\d+)?)(?:\](?!\()|: ))",
    re.MULTILINE,
)
# What may have joined two chunks. promptfoo's CSV has a bare comma between a list's items.
_BETWEEN_CHUNKS = re.compile(r"\n+|\||,(?!\s)")
# DeepEval saves a chunk that has a source as one string.
_DEEPEVAL_SOURCE = re.compile(r"deepeval_source=(.{0,300}?),deepeval_context=", re.DOTALL)
_NUMBER_LABEL = re.compile(r"\[?(?:\^|(?i:source) )?([0-9]{1,3})[\].]?")
_PROVIDERS_TYPE = re.compile(r"citation|annotation|location|reference")
_MORE_THAN_A_TITLE = re.compile(r"[.!?。](?:\s|$)|.{100}")
_UUID = re.compile(r"[0-9a-f-]{32,64}")


class RowSources:
    """Makes one row's sources, so that no two of them have the same label."""

    def __init__(self) -> None:
        self._chunks: dict[Chunk, Chunk] = {}
        self._times_used: dict[str, int] = {}

    def cited(self, value: object) -> tuple[Listing, ...]:
        """Read a citations field."""
        if isinstance(value, str):
            value = _entries(value)
        return self._listings(value, (), is_retrieved=False)

    def retrieved(self, value: object, ids: Sequence[object] = ()) -> tuple[Listing, ...]:
        """Read a field of chunks. `ids` are theirs, if the row has them in another field."""
        if not isinstance(value, str):
            return self._listings(_of_one_query(value), ids, is_retrieved=True)
        parts = _parts(value)
        if len(parts) != 1:
            return self._listings(parts, (), is_retrieved=True)
        # Where each chunk ends is not known, so any number that one may have selects them all.
        whole = replace(self.listing(value, 1, is_retrieved=True), number=None)
        numbers = map(int, re.findall(r"\b(\d{1,3})[\]:]", value))
        most = max([len(_BETWEEN_CHUNKS.split(value)), *numbers])
        return (whole,) * min(most, _MAX_NUMBER)

    def _listings(
        self, value: object, ids: Sequence[object], *, is_retrieved: bool
    ) -> tuple[Listing, ...]:
        if isinstance(value, Mapping) and _is_by_label(value, is_retrieved):
            ids = [str(key).strip("[]") for key in value]
            value = list(value.values())
        if not isinstance(value, list):
            value = [] if value is None else [value]
        require_few_enough(value)
        if len(ids) != len(value):
            ids = _indexes(value)
        return tuple(
            self.listing(item, position, is_retrieved=is_retrieved, id=id)
            for position, (item, id) in enumerate(zip(value, ids, strict=True), 1)
        )

    def listing(
        self, item: object, position: int, *, is_retrieved: bool, id: object = None
    ) -> Listing:
        """Read one source. A retrieved one is never a page to fetch."""
        item = as_data(item)
        layers = _layers(item)
        labels = _strings([id, *_values(layers, _LABELS)])
        if isinstance(item, str):
            item, own = _headed(item) if is_retrieved else _numbered(item)
            labels += own
        places = _strings([*_values(layers, _PLACES), *_bedrock_places(item)])
        names = (*labels, *places, *_strings(_values(layers, _TITLES)))
        number = next(filter(None, map(_number_in, labels)), None)
        entry = "" if is_retrieved else _entry(item)
        targets = [] if is_retrieved else _strings(each_of(item, *_TARGETS))
        text = _chunk_text(item, layers, is_retrieved)
        found: tuple[SourceRef, ...] = ()
        if not is_retrieved and not (text and _is_a_retrievers(item)):
            found = tuple(WebPage(url, _titled(item, entry)) for url in _urls(item))
        if found:
            names = tuple(labels)
        elif text:
            url = next(filter(_is_web, places), None)
            found = (self.chunk(text, _best_name(names, position), url),)
        elif not is_retrieved and _is_unknown(item, (*names, *targets)):
            found = (Unresolved(f"[{number or position}]", reason=UNKNOWN_CITATION),)
        if is_retrieved:
            return Listing(found, number, names)
        quotes = tuple(filter(str.strip, texts(first(item, *_QUOTES))))
        return Listing(found, number, names, entry, next(iter(targets), ""), quotes)

    def chunk(self, text: str, name: str, url: str | None, *, is_excerpt: bool = False) -> Chunk:
        wanted = Chunk(name[:_MAX_NAME], text, url, is_excerpt)
        if wanted not in self._chunks:
            self._chunks[wanted] = replace(wanted, label=self._unused(wanted.label))
        return self._chunks[wanted]

    def reserve(self, labels: Iterable[str]) -> None:
        """Keep these labels for the web pages that have them."""
        self._times_used.update(dict.fromkeys(labels, 1))

    def _unused(self, name: str) -> str:
        label = name
        while label in self._times_used:
            self._times_used[name] += 1
            label = f"{name} ({self._times_used[name]})"
        self._times_used[label] = 1
        return label


def require_few_enough(sources: Sequence[object]) -> None:
    if len(sources) > _MAX_SOURCES:
        raise InputError(f"the row has over {_MAX_SOURCES:,} sources; keep those that it used")


def _of_one_query(value: object) -> object:
    """Chroma returns a list of chunks for each query. A chunk and its score or title is none."""
    match value:
        case [[str(title), str()]] if not _MORE_THAN_A_TITLE.search(title):
            return value
        case [list(chunks)] if not any(isinstance(each, int | float | list) for each in chunks):
            return chunks
    return value


def _indexes(items: Sequence[object]) -> list[object]:
    """Return each source's `index`, if these are labels, and no offsets or positions from 0."""
    indexes = [first(item, "index") for item in items]
    are_labels = all(isinstance(index, int) and index > 0 for index in indexes)
    if are_labels and not any(first(item, "type") for item in items):
        return indexes
    return [None] * len(items)


def _entries(cell: str) -> list[str]:
    """Split a cell that holds several citations."""
    lines = list(filter(str.strip, _BEFORE_NUMBER.split(cell)))
    if all(map(_NUMBERED.match, lines)):
        return lines
    if len(lines) > 1 and all(len(_urls(line)) == 1 for line in lines):
        return lines
    return _urls(cell)


def _parts(context: str) -> list[str]:
    """Split chunks that were joined for a prompt, if each has a head."""
    starts = [head.start() for head in _HEAD.finditer(context)]
    if not starts or context[: starts[0]].strip():
        return [context] if context.strip() else []
    return [context[start:end] for start, end in pairwise([*starts, len(context)])]


def _is_by_label(value: Mapping[object, object], is_retrieved: bool) -> bool:
    if all(str(key).strip("[]").isdecimal() for key in value):
        return True
    fields = each_of(value, *_WRAPPERS, *_TEXTS, *_PLACES, *_TITLES, "snippet", "type", "web")
    if any(field is not None for field in fields):
        return False
    if is_retrieved:  # Its keys are ids or files, and not those of a record such as a user's.
        return all(re.search(r"[\d.]", str(key)) for key in value)
    return all(isinstance(item, str) and _urls(item) for item in value.values())


def _layers(item: object) -> list[object]:
    """Return the record, what it wraps and their metadata, any of which may hold a name."""
    if not isinstance(item, Mapping):
        return []
    records = [item, *each_of(item, *_WRAPPERS)]
    inner = [each for record in records for each in each_of(record, "metadata", "data")]
    return [layer for layer in (*records, *inner) if isinstance(layer, Mapping)]


def _values(layers: Sequence[object], names: Sequence[str]) -> list[object]:
    by_layer = [list(each_of(layer, *names)) for layer in layers]
    return [value for same_name in zip(*by_layer, strict=True) for value in same_name]


def _strings(values: Iterable[object]) -> list[str]:
    names = (str(name).strip() for name in map(identifier, values) if name is not None)
    return [name for name in names if len(name) <= 2_000]


def _bedrock_places(item: object) -> list[object]:
    location = first(item, "location")
    kinds = location.values() if isinstance(location, Mapping) else ()
    return [first(kind, "uri", "url", "id") for kind in kinds]


def _headed(text: str) -> tuple[str, list[str]]:
    if found := _DEEPEVAL_SOURCE.match(text):
        return text[found.end() :], [found[1]]
    head = _HEAD.match(text)
    return text, [head[1] or head[2] or head[3]] if head else []


def _numbered(entry: str) -> tuple[str, list[str]]:
    found = _NUMBERED.match(entry)
    return (entry[found.end() :], [found[1] or found[2]]) if found else (entry, [])


def _number_in(label: str) -> str | None:
    """Return the number of a label such as `2`, `[2]` or `Source 2`."""
    found = _NUMBER_LABEL.fullmatch(label)
    return str(int(found[1])) if found else None


def _is_web(place: str) -> bool:
    return place.lower().startswith(("http://", "https://"))


def _is_a_retrievers(item: object) -> bool:
    return any(value is not None for value in each_of(item, *_OF_A_CHUNK))


def _is_unknown(item: object, names: Sequence[str]) -> bool:
    """Return whether a record with no URL and no text is a citation that we cannot read."""
    if not isinstance(item, Mapping):
        return False
    if names and not _PROVIDERS_TYPE.search(first_text(item, "type")):
        return False  # It names a work or a chunk.
    try:
        given_urls([item])
    except TypeError:
        return not is_aside(item)
    return False


def _chunk_text(item: object, layers: Sequence[object], is_retrieved: bool) -> str:
    if not layers:
        text = "\n".join(texts(item)) if is_retrieved else ""
        return "" if find_urls(text[:2_000]) == [text.strip()] else text.strip()
    # An annotation's `text` is a part of the answer.
    if first(item, "start", "start_index", "end_index") is not None and not is_retrieved:
        return ""
    # Cohere calls a document's text its snippet, and so does a search engine, which gives a URL.
    has_url = any(map(_is_web, _strings(_values(layers, _PLACES))))
    for value in _values(layers, _TEXTS if has_url else (*_TEXTS, "snippet")):
        if text := "\n".join(texts(value)).strip():
            return text
    return ""


def _best_name(names: Sequence[str], position: int) -> str:
    telling = (name for name in names if not _UUID.fullmatch(name))
    name = next(telling, str(position))
    return f"chunk {name}" if name.isdecimal() else name


def _entry(item: object) -> str:
    """Return how the row describes the work. A provider's title is the page's, not the answer's."""
    if isinstance(item, str):
        return description(item)
    if first(item, "type", "snippet", "cited_text"):
        return ""
    authors = ", ".join(texts(first(item, "authors", "author")))
    year = identifier(first(item, "year"))
    parts = authors, f"({year})" if year else "", first_text(item, "title")
    return description(". ".join(filter(None, parts)))


def _titled(item: object, entry: str) -> str:
    """Say of a title with no author before it that it is one, since it could pass for a label."""
    title = description(first_text(item, "title"))
    if not entry or not title or first(item, "authors", "author"):
        return entry
    return f"Title: {title}"


def _urls(item: object) -> list[str]:
    if isinstance(item, str):
        several = find_urls(item)
        papers = [url for _, _, url in iter_papers(item)]
        if len(several) > 1:
            return list(dict.fromkeys(url for _, _, url in iter_targets(item)))
        if papers and not several:
            return papers
    try:
        urls = given_urls([item])
    except TypeError:
        if not isinstance(item, Mapping):
            fix = "give URLs, or name another field with --citations-field"
            message = f"a citation is neither a URL nor an object with `url`; {fix}"
            raise InputError(message) from None
        urls = []
    ids = zip(_PAPER_IDS.values(), map(identifier, each_of(item, *_PAPER_IDS)), strict=True)
    return urls or [url for prefix, id in ids if id for url in _urls(f"{prefix} {id}")]

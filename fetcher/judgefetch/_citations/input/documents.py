"""What a provider's citation points at: a page, a document of the request, or a passage."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from judgefetch._citations.input.cells import unpacked
from judgefetch._citations.input.fields import blocks, each_of, first, first_text, items_of, texts
from judgefetch._citations.input.listings import RowSources, require_few_enough
from judgefetch._citations.model import Chunk, Listing, SourceRef, Unresolved, WebPage

_REQUEST = ("messages", "request.messages", "input", "request.input", "prompt")
_DOCUMENTS = ("documents", "request.documents")
_INDEXES = (
    *("document_index", "location.document_char.document_index"),
    *("location.document_page.document_index", "location.document_chunk.document_index"),
)
_NO_SOURCE = Unresolved("[document]")
_MAX_SEARCHED = 50  # documents, for a passage that is not in the one that its citation names


class Documents:
    """The documents of one row's request, and those that the model fetched while it replied."""

    def __init__(self, row: object, reply: object, sources: RowSources) -> None:
        self._row = row
        self._reply = reply
        self._sources = sources
        self.from_the_web: set[Chunk] = set()
        """Those that the model fetched, which are no secret."""
        self._excerpts: dict[int, dict[str, str]] = {}

    @cached_property
    def given(self) -> list[Listing]:
        """The documents of the request."""
        listed = unpacked(first(self._row, *_DOCUMENTS)) or first(self._reply, "documents")
        if not isinstance(listed, list):
            request = unpacked(first(self._row, *_REQUEST))
            listed = [block for block in blocks(request) if _is_document(block)]
            # These are counted apart from the documents, so they must not shift an index.
            listed += [b for b in blocks(request) if first(b, "type") == "search_result"]
        require_few_enough(listed)
        return [self._document(each, position) for position, each in enumerate(listed, 1)]

    @cached_property
    def _all(self) -> list[Listing]:
        fetched = [b for b in blocks(self._reply) if first(b, "type") == "web_fetch_result"]
        return [*self.given, *map(self._fetched, fetched)]

    @cached_property
    def _by_id(self) -> dict[str, Listing]:
        """Cohere numbers the documents that have no id of their own."""
        by_position = {}
        by_own_id = {}
        for position, document in enumerate(self.given):
            by_position[f"doc_{position}"] = document
            by_position[f"doc:{position}"] = document
            if document.names:
                by_own_id[document.names[0]] = document
        return by_position | by_own_id

    def cited_by(self, citation: object, beside: Sequence[object]) -> tuple[SourceRef, ...]:
        """Return what one citation cites. `beside` are all the citations of the same text."""
        return tuple(dict.fromkeys(self.found_for(citation, beside))) or (_NO_SOURCE,)

    def found_for(self, citation: object, beside: Sequence[object]) -> Iterator[SourceRef]:
        ids = items_of(citation, "document_ids")
        records = items_of(citation, "retrieved_references", "sources")
        for id in ids:
            yield from self._by_id.get(str(id), Listing()).sources or (Unresolved(f"[{id}]"),)
        for position, record in enumerate(records, 1):
            yield from self._record(record, position) or (_NO_SOURCE,)
        if not ids and not records and first(citation, "generated_response_part") is None:
            yield from self._located(citation, beside)

    def _located(self, citation: object, beside: Sequence[object]) -> tuple[SourceRef, ...]:
        index = first(citation, *_INDEXES)
        passage = _passage(citation)
        if isinstance(index, int) and (document := self._holding(passage, index)):
            return document
        is_of_a_result = first(citation, "search_result_index") is not None
        if is_of_a_result and passage and (result := self._result_holding(citation, passage)):
            return result
        if url := first_text(citation, "location.web.url"):
            return (WebPage(url),)
        found = self._sources.listing(citation, 1, is_retrieved=False).sources
        if not passage or any(isinstance(ref, WebPage) for ref in found):
            return found
        # The row lacks the document. The provider took these passages from it word for word.
        if id(beside) not in self._excerpts:
            self._excerpts[id(beside)] = _passages_by_document(beside)
        name = _name(citation)
        text = self._excerpts[id(beside)].get(name, passage)
        return (self._sources.chunk(text, name, None, is_excerpt=True),)

    def _holding(self, passage: str, index: int) -> tuple[SourceRef, ...]:
        """Return the cited document. Its index is off if the row lacks some of the request's."""
        named = self._all[index : index + 1] if index >= 0 else []
        for listing in (*named, *self._all[:_MAX_SEARCHED]):
            for ref in listing.sources:
                if isinstance(ref, Chunk) and passage.strip() in ref.text:
                    return (ref,)
        return named[0].sources if named else ()

    def _result_holding(self, citation: object, passage: str) -> tuple[SourceRef, ...]:
        """Return the cited one of the request's search results. Its blocks may have been joined."""
        source = first_text(citation, "source")
        wanted = "".join(passage.split())
        for listing in self.given[:_MAX_SEARCHED]:
            if source not in listing.names:
                continue
            for ref in listing.sources:
                if isinstance(ref, Chunk) and wanted in "".join(ref.text.split()):
                    return (ref,)
        return ()

    def _record(self, record: object, position: int) -> tuple[SourceRef, ...]:
        """Cohere repeats a document in each citation, and Bedrock a chunk."""
        if first(record, "document.text", "document.content"):
            return self._sources.listing(record, position, is_retrieved=True).sources
        return self._sources.listing(record, position, is_retrieved=False).sources

    def _document(self, document: object, position: int) -> Listing:
        if _is_document(document):
            document = first(document, "document") or document
            document = {"title": first(document, "title", "name"), "text": _text(document)}
        listing = self._sources.listing(document, position, is_retrieved=True)
        if listing.sources:
            return listing
        return self._sources.listing(document, position, is_retrieved=False)

    def _fetched(self, result: object) -> Listing:
        url = first_text(result, "url")
        if text := _text(first(result, "content")):
            chunk = self._sources.chunk(text, url, url)
            self.from_the_web.add(chunk)
            return Listing((chunk,))
        return Listing((WebPage(url),) if url else ())


def search_results(reply: object) -> list[object]:
    """Return the results that the markers of Perplexity's replies count."""
    results: list[object] = []
    for block in blocks(reply, only_answer=True):
        if first(block, "type") == "search_results":
            results += items_of(block, "results")
        elif not first(block, "citations"):
            results += items_of(block, "search_results")
    return results


def _is_document(block: object) -> bool:
    """Return whether it is one of Anthropic's or Bedrock's blocks that hold a document."""
    return any(isinstance(s, Mapping) for s in each_of(block, "source", "document.source"))


def _text(document: object) -> str:
    source = first(document, "source")
    if first(source, "type") == "text":
        return first_text(source, "data")
    return "\n".join(texts(source))


def _passage(citation: object) -> str:
    return first_text(citation, "cited_text") or "\n".join(texts(first(citation, "source_content")))


def _passages_by_document(citations: Sequence[object]) -> dict[str, str]:
    passages: dict[str, list[str]] = {}
    for citation in citations:
        passages.setdefault(_name(citation), []).append(_passage(citation))
    return {name: "\n".join(each) for name, each in passages.items()}


def _name(citation: object) -> str:
    index = first(citation, *_INDEXES)
    number = f" {index + 1}" if isinstance(index, int) else ""
    return first_text(citation, "document_title", "source", "title") or f"document{number}"

"""The citations that a provider returns with a reply, and the text that each is for."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from judgefetch._citations.input.documents import Documents
from judgefetch._citations.input.fields import blocks, each_of, first, is_text, items_of, texts
from judgefetch._citations.model import CitedRange, SourceRef
from judgefetch_allowlist.reasons import InputError

GROUNDING = ("grounding_metadata", "response_metadata.grounding_metadata")
_ATTACHED = (
    *("citations", "annotations", *GROUNDING),
    *("context.citations", "additional_kwargs.citations"),  # Azure's, and LangChain's
    *("citation_metadata.citation_sources", "citation_metadata.citations"),  # Gemini's
)
# Mistral's citations are blocks of their own, which stand where a marker would.
_BETWEEN_TEXTS = ("reference", "tool_reference")
_MAX_RANGES = 5_000
_MAX_COVERED = 10_000_000  # characters, counted once for each source that is cited for them


class Annotated(NamedTuple):
    """A stretch of the answer, such as one text block, and the citations that came with it."""

    start: int
    text: str
    citations: object
    """A list, or Gemini's grounding metadata."""
    counts_bytes: bool = False


def annotated_parts(reply: object, *, counts_bytes: bool) -> Iterator[Annotated]:
    start = 0
    latest = ""
    for block in blocks(reply, only_answer=True):
        kind, steps = each_of(block, "type", "steps")
        counts_bytes |= kind == "model_output" or bool(steps)  # Gemini's Interactions
        if is_text(block):
            latest = str(block)
            start += len(latest)
        elif kind in _BETWEEN_TEXTS and isinstance(block, Mapping):
            marker = {**block, "start_index": len(latest), "end_index": len(latest)}
            yield Annotated(start - len(latest), latest, [marker])
        elif citations := first(block, *_ATTACHED):
            text = "".join(texts(block, only_answer=True))
            if text:
                yield Annotated(start, text, citations, counts_bytes)


def citations_in(attached: object) -> list[object]:
    """Return the citations in the order that markers count them."""
    if isinstance(attached, list):
        return attached
    return items_of(attached, "grounding_chunks")


def cited_ranges(
    answer: str, parts: Iterable[Annotated], documents: Documents
) -> tuple[CitedRange, ...]:
    ranges: list[CitedRange] = []
    count = 0
    covered = 0
    for part in parts:
        for each in chain(_grounded(part, documents), _annotated(part, answer, documents)):
            count += 1
            if 0 <= each.start <= min(each.end, len(part.text)) and each.end > 0:
                # An empty range is a place for a marker, which cites what stands before it.
                start = each.start - (each.start == each.end)
                end = min(each.end, len(part.text))
                ranges.append(CitedRange(part.start + start, part.start + end, each.sources))
                covered += (end - start) * len(each.sources)
            if count > _MAX_RANGES or covered > _MAX_COVERED:
                limits = f"{_MAX_RANGES:,} spans or {_MAX_COVERED:,} characters"
                raise InputError(f"the annotations mark over {limits}; split the answer")
    return tuple(dict.fromkeys(each for each in ranges if each.sources))


def _annotated(part: Annotated, answer: str, documents: Documents) -> Iterator[CitedRange]:
    if not isinstance(part.citations, list):
        return
    has_markers = re.search(r"\[(?:doc)?\d", part.text)
    is_a_block = len(part.text) < len(answer)
    for item in part.citations:
        place = _place(item, part)
        if place is None and is_a_block and (first(item, "cited_text") or not has_markers):
            place = 0, len(part.text)  # Anthropic's are for their whole block.
        if place is not None:
            yield CitedRange(*place, documents.cited_by(item, part.citations))


def _place(item: object, part: Annotated) -> tuple[int, int] | None:
    """Return where the citation says that its words stand, in the part's characters."""
    match first(item, "cited_text"):
        case [int(begins), int(ends)]:  # Inspect's
            return begins, ends
    if bedrock := first(item, "generated_response_part.text_response_part"):
        words, start, end = each_of(bedrock, "text", "span.start", "span.end")
        return _checked(part.text, _number(start), _number(end) + 1, words)
    start = first(item, "start_index", "url_citation.start_index", "start")
    end = first(item, "end_index", "url_citation.end_index")
    words, kind, index = each_of(item, "text", "type", "index")
    if isinstance(end, int) and part.counts_bytes:
        return _in_characters(part.text, _number(start), end)
    if isinstance(end, int):
        return _number(start), end
    # Cohere's. Other tools' `start` and `end` are places in the source, so the text must agree.
    if isinstance(start, int) and isinstance(words, str) and part.text.startswith(words, start):
        return start, start + len(words)
    if kind == "file_citation" and isinstance(index, int):
        return index, index
    return None


def _grounded(part: Annotated, documents: Documents) -> Iterator[CitedRange]:
    """Gemini counts UTF-8 bytes from the start of one of the reply's parts, and leaves out a 0."""
    chunks = citations_in(part.citations)
    for support in items_of(part.citations, "grounding_supports"):
        start, end, words = each_of(first(support, "segment"), "start_index", "end_index", "text")
        place = _in_characters(part.text, _number(start), _number(end))
        numbers = items_of(support, "grounding_chunk_indices")
        yield CitedRange(*_checked(part.text, *place, words), _chosen(numbers, chunks, documents))


def _chosen(
    numbers: Iterable[object], chunks: Sequence[object], documents: Documents
) -> tuple[SourceRef, ...]:
    known = dict.fromkeys(n for n in numbers if isinstance(n, int) and 0 <= n < len(chunks))
    refs = (ref for n in known for ref in documents.cited_by(chunks[n], ()))
    return tuple(dict.fromkeys(refs)) or documents.cited_by(None, ())


def _checked(text: str, start: int, end: int, words: object) -> tuple[int, int]:
    """Return the words' place. They may be in a later part, or have been counted otherwise."""
    if not isinstance(words, str) or not words:
        return start, end
    if not text.startswith(words, start):
        start = text.find(words)
    return start, start + len(words)


def _in_characters(text: str, start: int, end: int) -> tuple[int, int]:
    encoded = text[: max(start, end)].encode(errors="surrogatepass")
    return len(encoded[:start].decode(errors="ignore")), len(encoded[:end].decode(errors="ignore"))


def _number(value: object) -> int:
    return value if isinstance(value, int) else 0

"""The citations that a provider returns beside a reply, and the text that each is for."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from judgefetch._citations.input.fields import blocks, each_of, first, is_text, texts
from judgefetch_allowlist.reasons import InputError
from judgefetch_allowlist.rules.citations import given_urls

GROUNDING = ("grounding_metadata", "response_metadata.grounding_metadata")

_MAX_SPANS = 5_000
_MAX_COVERED = 10_000_000  # characters, counted once for each URL that is cited for them
_NO_URL = ("[document]",)


class Span(NamedTuple):
    start: int
    end: int
    urls: tuple[str, ...]


class Annotated(NamedTuple):
    """A stretch of the answer, such as one text block, and the citations that came with it."""

    start: int
    text: str
    citations: object
    """A list, or Gemini's grounding metadata."""


def annotated_parts(reply: object) -> Iterator[Annotated]:
    start = 0
    for block in blocks(reply):
        if is_text(block):
            start += len(str(block))
        elif citations := first(block, "citations", "annotations", *GROUNDING):
            yield Annotated(start, "".join(texts(block)), citations)


def sources(citations: object) -> list[object]:
    """In the order that markers count them."""
    chunks = citations if isinstance(citations, list) else first(citations, "grounding_chunks")
    return chunks if isinstance(chunks, list) else []


def spans_of(answer: str, parts: Iterable[Annotated]) -> tuple[Span, ...]:
    spans: list[Span] = []
    count = covered = 0
    for part in parts:
        for start, end, urls in chain(_grounded(part), _annotated(part, answer)):
            count += 1
            if 0 <= start <= end and end > 0 and start <= len(part.text):
                # An empty span is a place for a marker, which cites what stands before it.
                start, end = start - (start == end), min(end, len(part.text))
                spans.append(Span(part.start + start, part.start + end, urls or _NO_URL))
                covered += (end - start) * len(spans[-1].urls)
            if count > _MAX_SPANS or covered > _MAX_COVERED:
                limits = f"{_MAX_SPANS:,} spans or {_MAX_COVERED:,} characters"
                raise InputError(f"the annotations mark over {limits}; split the answer")
    # A document with no URL matters only in that its words must not be sought in another's page.
    return tuple(dict.fromkeys(spans)) if any(span.urls != _NO_URL for span in spans) else ()


def _annotated(part: Annotated, answer: str) -> Iterator[Span]:
    if not isinstance(part.citations, list):
        return
    has_markers = re.search(r"\[\d", part.text)
    for item in part.citations:
        start = first(item, "start_index", "url_citation.start_index", "start")
        end = first(item, "end_index", "url_citation.end_index")
        # Cohere's. Other tools' `start` and `end` are places in the source, so the text must agree.
        if isinstance(start, int) and isinstance(words := first(item, "text"), str):
            end = start + len(words) if end is None and part.text.startswith(words, start) else end
        if isinstance(end, int):
            yield Span(start if isinstance(start, int) else 0, end, _urls(item))
        elif len(part.text) < len(answer) and (first(item, "cited_text") or not has_markers):
            yield Span(0, len(part.text), _urls(item))  # Anthropic's are for their whole block.


def _grounded(part: Annotated) -> Iterator[Span]:
    """Gemini counts UTF-8 bytes from the start of one of the reply's parts, and leaves out a 0."""
    supports = first(part.citations, "grounding_supports")
    if not isinstance(supports, list):
        return
    chunks = dict(enumerate(map(_urls, sources(part.citations))))
    encoded = part.text.encode(errors="surrogatepass")
    for support in supports:
        names = ("segment.start_index", "segment.end_index")
        start, end = (
            len(encoded[: at if isinstance(at, int) else 0].decode(errors="ignore"))
            for at in each_of(support, *names)
        )
        words = first(support, "segment.text")
        if isinstance(words, str) and words and part.text[start:end] != words:
            start = part.text.find(words)  # It is in a later part, or was counted otherwise.
            end = start + len(words)
        numbers = first(support, "grounding_chunk_indices")
        known = [n for n in numbers if isinstance(n, int)] if isinstance(numbers, list) else []
        urls = (url for n in dict.fromkeys(known) for url in chunks.get(n, ()))
        yield Span(start, end, tuple(dict.fromkeys(urls)))


def _urls(item: object) -> tuple[str, ...]:
    try:
        return tuple(given_urls([item]))
    except TypeError:
        return ()  # If these are the row's citations, the row's reader reports it.

"""What the citations field asserts by itself: that a source exists, and has a quote."""

import re
from collections.abc import Iterator, Sequence

from judgefetch._citations.claims.directory import Directory
from judgefetch._citations.model import (
    Answer,
    Claim,
    Listing,
    Quotation,
    SourceRef,
    SourceRefs,
    Unresolved,
    WebPage,
)

# Such as `kb-7` or `leave.md`. Other text may be a gold answer, which `references` often holds.
_ID = re.compile(r"[^\W\d][\w#:./-]{0,100}\d\w{0,40}|[\w ./-]{1,200}\.[a-z]{2,4}")
_NUMBER = re.compile(r"[0-9]{1,3}")


def structured_claims(answer: Answer, directory: Directory, cited: set[SourceRef]) -> list[Claim]:
    """Return a claim for each quote, and for each citation of nothing that is not in `cited`."""
    return list(dict.fromkeys(_claims(answer, directory, {ref.label for ref in cited})))


def _claims(answer: Answer, directory: Directory, labels: set[str]) -> Iterator[Claim]:
    chunks = tuple(dict.fromkeys(ref for each in answer.retrieved for ref in each.sources))
    for position, listing in enumerate(answer.listed, 1):
        if listing.sources and not listing.quotes:
            continue
        sources = _sources(listing, answer.retrieved, chunks, directory)
        unresolved = [ref for ref in sources if isinstance(ref, Unresolved)]
        if not unresolved:
            for text in listing.quotes:
                quote = Quotation(text.strip().strip('"“”'), binding=True)
                yield Claim(quote.text, sources, is_statement=False, quotes=(quote,))
        elif labels.isdisjoint([unresolved[0].label, f"[{listing.number or position}]"]):
            yield Claim("", sources, is_statement=False)


def _sources(
    listing: Listing, retrieved: Sequence[Listing], chunks: SourceRefs, directory: Directory
) -> SourceRefs:
    """Return what a citation stands for, which is nothing for a work that is only described."""
    if listing.sources:
        return tuple(ref for each in listing.sources for ref in _as_listed(each, directory))
    names = list(filter(None, (listing.target, *listing.names, listing.entry)))
    for name in names:
        if found := directory.named(name):
            return found
    if _NUMBER.fullmatch(listing.target) and chunks:
        return _numbered(listing.target, retrieved, directory)
    if chunks and all(map(_NUMBER.fullmatch, names)):
        return chunks  # Its number may be its own, and so not say which chunk it means.
    if not (listing.names or listing.target or listing.quotes or _ID.fullmatch(listing.entry)):
        return ()
    name = next(iter(names), "citation")
    return directory.lacking(name) or (directory.stray(name),)


def _as_listed(ref: SourceRef, directory: Directory) -> SourceRefs:
    return directory.at(ref.url, ref.entry) if isinstance(ref, WebPage) else (ref,)


def _numbered(number: str, retrieved: Sequence[Listing], directory: Directory) -> SourceRefs:
    """Prompts for structured citations count from 0 as often as from 1, so it may be either."""
    place = int(number)
    meant = [each for each in retrieved if each.number == str(place)]
    meant = meant or list(retrieved[max(place - 1, 0) : place + 1])
    if not meant and directory.has(number):  # The answer's own list has it.
        return directory.numbered(number, is_sure=False)
    if not meant:
        return (Unresolved(f"[{number}]", is_invented=True),)
    return tuple(ref for each in meant for ref in each.sources) or (directory.stray(number),)

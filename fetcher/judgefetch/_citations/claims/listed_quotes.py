"""The quotes in an answer's list of sources, where most quotation marks hold only a title."""

import re
from collections.abc import Iterable, Iterator

from judgefetch._citations.claims.directory import Directory
from judgefetch._citations.claims.quotations import is_reported, is_title, quoted_spans
from judgefetch._citations.claims.wording import has_verb, length
from judgefetch._citations.model import Chunk, Claim, Listing, Quotation

_MIN_WORDS = 4
_BIBLIOGRAPHIC = re.compile(r"\b(?:1[6-9]|20)\d\d\b|\bet al\b|\bn\.d\.|\w, [A-Z]\.")
_FRAGMENT = re.compile(r"[a-z]++\b|\.\.\.|…")


def listed_quotes(entries: Iterable[Listing], directory: Directory) -> Iterator[Claim]:
    """Yield a claim, which is no statement, for each entry that quotes its source."""
    for entry in entries:
        quotes = tuple(_quotes(entry, directory))
        if quotes and (sources := directory.of_entry(entry)):
            yield Claim(entry.entry, sources, is_statement=False, quotes=quotes)


def _quotes(entry: Listing, directory: Directory) -> Iterator[Quotation]:
    text = entry.entry
    spans = quoted_spans(text)
    for start, end in spans:
        quote = text[start + 1 : end - 1].strip()
        if length(quote) < _MIN_WORDS or is_title(quote) or directory.named(quote.rstrip(".,")):
            continue
        if is_reported(text[:start]) or _FRAGMENT.match(quote):
            yield Quotation(quote, True)
        elif has_verb(quote) and not _BIBLIOGRAPHIC.search(text[:start] + text[end:]):
            # A headline may be a sentence too, with a stop before the site's name in MLA style.
            ends_entry = quote.endswith(".") and not re.search(r"\w", text[end:])
            is_a_chunks = all(isinstance(ref, Chunk) for ref in directory.of_entry(entry))
            yield Quotation(quote, True, may_be_a_title=not (ends_entry and is_a_chunks))

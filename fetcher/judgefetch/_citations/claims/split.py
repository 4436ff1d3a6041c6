"""An answer as claims: each statement is one, with what it cites."""

import re
from collections.abc import Iterable, Iterator, Sequence

from judgefetch._citations.claims.attribution import backings
from judgefetch._citations.claims.directory import Directory
from judgefetch._citations.claims.listed_quotes import listed_quotes
from judgefetch._citations.claims.markers import counts_from_zero
from judgefetch._citations.claims.paragraphs import paragraphs_of
from judgefetch._citations.claims.reference_list import split_sources
from judgefetch._citations.claims.roles import Role, role_of
from judgefetch._citations.claims.sentences import Sentence, sentences_of
from judgefetch._citations.claims.standalone import in_full
from judgefetch._citations.claims.structured import structured_claims
from judgefetch._citations.claims.wording import is_pointer
from judgefetch._citations.model import Answer, Claim, Listing, SourceRef

_CONTEXT = 1_000  # characters
_NUMBERED_LINK = re.compile(r"\[\d{1,3}\]\]?\(<?http")


def claims_of(answer: Answer) -> list[Claim]:
    """Return all that the answer says or cites, in order. Every cited page is in at least one."""
    prose, entries = split_sources(answer.text)
    text = "\n".join(line.text for line in prose)
    directory = Directory(
        answer,
        entries,
        counts_from_zero=counts_from_zero(
            text, _from_zero(entries or answer.listed or answer.retrieved)
        ),
        has_numbered_links=bool(_NUMBERED_LINK.search(text)),
    )
    sentences = list(sentences_of(paragraphs_of(prose), directory, answer.ranges))
    claims = list(_claims(sentences, directory))
    claims += structured_claims(answer, directory, _cited(claim.sources for claim in claims))
    claims += listed_quotes(entries, directory)
    images = (ref for sentence in sentences for ref in sentence.images)
    claims += _left_over(claims, directory.reported)
    return claims + _left_over(claims, images, is_image=True)


def _from_zero(listings: Sequence[Listing]) -> set[str]:
    """Return the numbers that the sources have if markers count from 0."""
    own = {listing.number for listing in listings if listing.number}
    return own or set(map(str, range(len(listings))))


def _claims(sentences: Sequence[Sentence], directory: Directory) -> Iterator[Claim]:
    roles = {sentence: role_of(sentence) for sentence in sentences}
    backing = backings(roles, directory.listed)
    standalone = in_full(roles, {sentence: backing[sentence].sources for sentence in sentences})
    statements = [sentence for sentence in sentences if roles[sentence] is Role.STATEMENT]
    carried = _cited(backing[sentence].sources for sentence in statements)
    before = ""
    for sentence, role in roles.items():
        sources, attribution = backing[sentence]
        is_statement = role is Role.STATEMENT
        text = "" if is_pointer(sentence.text) else sentence.text
        quotes = sentence.quotes if text else ()
        # What is no statement matters only for a quote, or for a source that no statement has.
        if is_statement or (sources and quotes) or not carried.issuperset(sentence.sources):
            yield Claim(
                text=text,
                sources=sources if is_statement or quotes else sentence.sources,
                attribution=attribution,
                is_statement=is_statement,
                quotes=quotes,
                in_full=standalone.get(sentence, "") if is_statement else "",
                before=before.strip(),
                start=sentence.start,
                end=sentence.end,
            )
        before = f"{before} {sentence.text}"[-_CONTEXT:]


def _cited(sources: Iterable[tuple[SourceRef, ...]]) -> set[SourceRef]:
    """Many claims share one long tuple, which is gone through once."""
    distinct = {id(each): each for each in sources}
    return {ref for each in distinct.values() for ref in each}


def _left_over(
    claims: Sequence[Claim], refs: Iterable[SourceRef], *, is_image: bool = False
) -> list[Claim]:
    cited = _cited(claim.sources for claim in claims)
    uncited = (ref for ref in dict.fromkeys(refs) if ref not in cited)
    return [Claim("", (ref,), is_statement=False, is_image=is_image) for ref in uncited]

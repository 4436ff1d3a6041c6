"""Reading a cited page as a paper: its record, its full text, and what an abstract cannot show."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from judgefetch._citations.model import Failure, Source, WebPage
from judgefetch._citations.reasons import (
    ABSTRACT_ONLY,
    MAY_BE_ANOTHER_PAGE,
    REFERENCE_UNCHECKED,
    RETRACTED,
    UNRELIABLE_TEXT,
    first_flag,
)
from judgefetch._citations.sources.records import PaperRecord, read_record
from judgefetch._citations.sources.references import (
    is_another_work,
    may_be_another_work,
    read_reference,
)

_DOI = re.compile(r"https?://(?:dx\.|www\.)?doi\.org/10\.\d{4,9}(?:/|%2F)", re.I)
_PUBMED = re.compile(
    r"https?://(?:pubmed|pmc|www)\.ncbi\.nlm\.nih\.gov/(?:pubmed/|articles/PMC)?\d", re.I
)
_ARXIV = re.compile(
    r"https?://(?:(?:www\.)?arxiv\.org/(?P<form>abs|pdf|html)/|(?:dx\.)?doi\.org/10\.48550/arxiv\.)"
    r"(?P<id>(?:\d{4}\.\d{4,5}|[a-z.-]{2,20}/\d{7})(?:v\d{1,2})?)(?!\d)",
    re.I,
)
_ABSTRACT_HEADING = re.compile(r"^(?:Abstract|ABSTRACT)\b", re.M)
_BODY_HEADING = re.compile(
    r"^[\dIVX. ]{0,6}(introduction|(?:materials and )?methods|results|discussion|conclusion)s?$",
    re.I | re.M,
)
_LEAST_FULL_TEXT = 15_000  # characters. A structured abstract has the same headings.
# How PubMed and arXiv mark a paper, each at the start of a line.
_RETRACTION_BANNER = re.compile(
    r"^(?:Retracted article|Retraction in|Retracted Publication)$"
    r"|^This (?:article has been retracted|paper has been withdrawn by)\b",
    re.M,
)
_GONE = (404, 410)
_PAGE_START = 6_000  # characters, in which a page has its banner and its abstract


@dataclass(frozen=True)
class Fetched:
    """The outcome of one fetch."""

    text: str = ""
    flags: tuple[str, ...] = ()
    failure: Failure | None = None
    record: str = ""
    """What its `citation_*` tags say, as CSL JSON."""

    @property
    def is_reliable(self) -> bool:
        return self.failure is None and not first_flag(self.flags, UNRELIABLE_TEXT)


@dataclass(frozen=True)
class Plan:
    """The URLs that reading one citation may take. All follow from the citation itself."""

    ref: WebPage
    is_paper: bool = False
    asks_registry: bool = False
    record_url: str | None = None
    """Another page that has the record, where the cited one is a PDF."""
    full_text_urls: tuple[str, ...] = ()

    @property
    def urls(self) -> list[str]:
        return list(filter(None, [self.ref.url, self.record_url, *self.full_text_urls]))

    @property
    def fetches(self) -> int:
        return len(self.urls) + self.asks_registry


def plan_for(ref: WebPage, *, needs_text: bool, reads_pdfs: bool) -> Plan:
    """`needs_text` is false for a work that is only listed, whose body nobody will look at."""
    is_doi = bool(_DOI.match(ref.url))
    arxiv = _ARXIV.match(ref.url)
    if arxiv is None:
        return Plan(ref, is_doi or bool(_PUBMED.match(ref.url)), is_doi)
    if arxiv["form"] in ("pdf", "html"):
        return Plan(ref, record_url=f"https://arxiv.org/abs/{arxiv['id']}" if ref.entry else None)
    forms = ("pdf", "html") if reads_pdfs else ("html",)
    urls = tuple(f"https://arxiv.org/{form}/{arxiv['id']}" for form in forms if needs_text)
    return Plan(ref, True, is_doi, full_text_urls=urls)


def read_source(plan: Plan, fetch: Callable[[str, bool], Fetched]) -> Source:
    """`fetch` takes a URL, and whether to ask for its record in place of its page."""
    registry = fetch(plan.ref.url, True) if plan.asks_registry else Fetched()
    record = read_record(registry.text)
    page = fetch(plan.ref.url, False)
    if record is None and not first_flag(page.flags, MAY_BE_ANOTHER_PAGE):
        record = read_record(page.record)
    if record is None and plan.record_url and page.failure is None:
        record = read_record(fetch(plan.record_url, False).record)
    source = Source(plan.ref, page.text, page.flags, page.failure)
    if record is None and not plan.is_paper:
        return source
    if record and plan.asks_registry and not page.is_reliable:
        source = _from_the_registry(source, record)
    elif registry.failure and registry.failure.http_status not in _GONE:
        source = _not_dead(source)  # The registry was not to be had, so the paper may exist.
    if source.failure is None and not _has_body(source.text):
        source = _with_full_text(source, plan, fetch)
    return _compared(source, record)


def _from_the_registry(source: Source, record: PaperRecord) -> Source:
    """The paper exists, though its publisher's page is gone, closed or a stand-in."""
    if record.abstract:
        return Source(source.ref, f"{record.title}\n{record.abstract}", is_assembled=True)
    return _not_dead(source)


def _not_dead(source: Source) -> Source:
    if source.failure and source.failure.http_status in _GONE:
        return replace(source, failure=Failure(source.failure.reason, source.failure.hint))
    return source


def _has_body(text: str) -> bool:
    if len(text) < _LEAST_FULL_TEXT:
        return False
    headings = [match[1].lower() for match in _BODY_HEADING.finditer(text)]
    return "introduction" in headings or len(set(headings)) > 2


def _with_full_text(source: Source, plan: Plan, fetch: Callable[[str, bool], Fetched]) -> Source:
    for url in plan.full_text_urls:
        full = fetch(url, False)
        if full.is_reliable:
            flags = tuple(dict.fromkeys(source.flags + full.flags))
            return Source(source.ref, f"{source.text}\n\n{full.text}", flags, is_assembled=True)
    if plan.is_paper or _ABSTRACT_HEADING.search(source.text):
        return replace(source, flags=(*source.flags, ABSTRACT_ONLY))
    return source


def _compared(source: Source, record: PaperRecord | None) -> Source:
    start = source.text[:_PAGE_START]
    if (record and record.is_retracted) or _RETRACTION_BANNER.search(start):
        source = replace(source, flags=(*source.flags, RETRACTED))
    assert isinstance(source.ref, WebPage)
    references = list(filter(None, map(read_reference, source.ref.entry.splitlines())))
    if not references:
        return source
    unchecked = replace(source, flags=(*source.flags, REFERENCE_UNCHECKED))
    if record is None:
        return unchecked
    text = f"{record.abstract} {start}"
    if any(is_another_work(each, record, text) for each in references):
        return replace(source, other_work=f"it leads to another work: {record}")
    if any(may_be_another_work(each, record, text) for each in references):
        return unchecked
    return source

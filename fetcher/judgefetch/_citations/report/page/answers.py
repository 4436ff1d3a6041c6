"""What the page says of one answer, its claims and their sources. The template only lays it out."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from markupsafe import Markup, escape

from judgefetch._base.config import Config
from judgefetch._citations.decide.answers import citation_faults, claim_faults
from judgefetch._citations.model import Label, Outcome, Status, Verdict
from judgefetch._citations.reasons import NO_CHECKER
from judgefetch._citations.report.agreement import pairings
from judgefetch._citations.report.page.markdown import Mark, as_html, as_plain
from judgefetch._citations.report.page.passages import Excerpts, excerpts
from judgefetch._citations.report.remedies import (
    EXPLANATIONS,
    UNREAD,
    Explanation,
    code_of,
    explain,
)
from judgefetch._citations.report.wording import VERDICTS, counted
from judgefetch._citations.results import AnswerResult, CitationResult, ClaimResult

DISAGREES = "label:disagrees"
_REASONS_SHOWN = 3
_STATUSES_TO_EXPLAIN = (*UNREAD, Status.WRONG_REFERENCE)


@dataclass(frozen=True)
class SourceView:
    label: str
    url: str | None
    notes: list[Explanation]
    excerpts: Excerpts


@dataclass(frozen=True)
class ClaimView:
    number: int
    anchor: str
    result: ClaimResult
    text: str
    facets: list[str]
    """What the page's filters know it by."""
    note: Explanation | None
    sources: list[SourceView]
    opposite_label: Label | None


class AnswerView:
    def __init__(
        self, result: AnswerResult, anchor: str, fail_on: Collection[str], config: Config | None
    ) -> None:
        self.result = result
        self.anchor = anchor
        self._fail_on = fail_on
        self._config = config
        self._by_source = defaultdict[str, list[CitationResult]](list)
        self._by_claim = defaultdict[str, dict[str, CitationResult]](dict)
        for citation in result.citations:
            self._by_source[citation.source].append(citation)
            self._by_claim[citation.claim][citation.source] = citation
        self._longest_claim = max(map(len, self._by_claim), default=0)
        self._read = {passage.source for claim in result.claims for passage in claim.passages}
        self._disagreements = [pairing for pairing in pairings(result) if pairing.disagrees]
        self._opposite_labels = {
            each.claim.id: each.label for each in self._disagreements if each.claim
        }
        in_order = sorted(result.claims, key=lambda claim: (claim.start, claim.end))
        self._claims = [self._claim(number, claim) for number, claim in enumerate(in_order, 1)]

    @property
    def title(self) -> str:
        start = (self.result.question or self.result.answer)[:400].lstrip("# ")
        return " ".join(as_plain(start).split())

    @property
    def facets(self) -> list[str]:
        facets = [f"outcome:{self.result.outcome}"]
        facets += [f"fault:{name}" for name in self.result.faults]
        facets += [f"verdict:{verdict}" for verdict in self.verdicts]
        if self._disagreements:
            facets.append(DISAGREES)
        return facets

    @property
    def verdicts(self) -> dict[Verdict, int]:
        counts = Counter(claim.verdict for claim in self.result.claims)
        return {verdict: counts[verdict] for verdict in VERDICTS if counts[verdict]}

    @property
    def reasons(self) -> list[str]:
        """Why the answer failed, or why it is unsure, in a few sentences."""
        if self.result.error:
            return [f"The row could not be read: {self.result.error}."]
        if self.result.outcome == Outcome.PASSED:
            return []
        find = self._faults if self.result.outcome == Outcome.FAILED else self._doubts
        sentences = [f"{sentence}." for sentence in dict.fromkeys(find())]
        if len(sentences) > _REASONS_SHOWN + 1:
            sentences[_REASONS_SHOWN:] = [f"And {len(sentences) - _REASONS_SHOWN} more."]
        return sentences

    @property
    def text(self) -> Markup:
        return as_html(self.result.answer, [_mark(claim) for claim in self._claims])

    @property
    def claims(self) -> list[ClaimView]:
        """The claims that failed the answer come first, and then the worst verdicts."""

        def rank(claim: ClaimView) -> tuple[bool, int]:
            is_fault = any(facet.startswith("fault:") for facet in claim.facets)
            return not is_fault, list(VERDICTS).index(claim.result.verdict)

        return sorted(self._claims, key=rank)

    @property
    def other_sources(self) -> list[SourceView]:
        """The sources with something amiss that no claim shows, such as a heading's dead link."""
        shown = {
            source.label
            for claim in self._claims
            for source in claim.sources
            if source.notes or claim.result.missing_quotes
        }
        views = []
        for label, citations in self._by_source.items():
            faulty = [each for each in citations if citation_faults(each, self._fail_on)]
            if label in shown or (label in self._read and not faulty):
                continue
            citation = (faulty or citations)[0]
            notes = self._notes(citation)
            if citation.status == Status.QUOTE_MISSING:
                notes.append(explain(citation.status))
            if notes:
                views.append(SourceView(label, citation.url, notes, Excerpts([])))
        return views

    def _faults(self) -> Iterator[str]:
        explained = set[str | None]()
        for citation in self.result.citations:
            for name in citation_faults(citation, self._fail_on):
                if name in Verdict:
                    continue  # A model's verdict is said once, of its claim.
                explained.add(name)
                yield explain(name if name in citation.flags else code_of(citation)).sentence
        verdicts = Counter[Verdict]()
        for claim in self.result.claims:
            if not claim_faults(claim, self._fail_on) or claim.reason in explained:
                continue
            if claim.reason:
                yield explain(claim.reason).sentence
            else:
                verdicts[claim.verdict] += 1
        yield from _verdict_sentences(verdicts)

    def _doubts(self) -> Iterator[str]:
        for citation in self.result.citations:
            if citation.status in UNREAD and citation.source not in self._read:
                yield explain(code_of(citation)).sentence
        verdicts = Counter(claim.verdict for claim in self.result.claims)
        del verdicts[Verdict.SUPPORTED]
        if self.result.checker is None:
            del verdicts[Verdict.UNCHECKED]
        yield from _verdict_sentences(verdicts)
        if not self.result.claims:
            yield "No claim was found in it"

    def _key(self, claim: ClaimResult) -> str:
        """Return the claim as its citations give it, which is cut short if it is long."""
        if claim.statement in self._by_claim:
            return claim.statement
        return claim.statement[: self._longest_claim]

    def _claim(self, number: int, claim: ClaimResult) -> ClaimView:
        labels = [*claim.citations, *(each.source for each in [*claim.passages, *claim.evidence])]
        citations = {label: self._citation(claim, label) for label in labels}
        sources = [self._source(claim, label, each) for label, each in citations.items()]
        faults = claim_faults(claim, self._fail_on)
        for citation in filter(None, citations.values()):
            faults += citation_faults(citation, self._fail_on)
        facets = [f"verdict:{claim.verdict}", *(f"fault:{name}" for name in dict.fromkeys(faults))]
        label = self._opposite_labels.get(claim.id)
        if label:
            facets.append(DISAGREES)
        note = None
        is_said = claim.missing_quotes or any(source.notes for source in sources)
        if claim.reason not in (None, NO_CHECKER) and not is_said:
            note = explain(str(claim.reason), self._config)
        anchor = f"{self.anchor}/{number}"
        text = as_plain(claim.statement)
        return ClaimView(number, anchor, claim, text, facets, note, sources, label)

    def _citation(self, claim: ClaimResult, label: str) -> CitationResult | None:
        """Return what became of a source for this claim, and not for another that cites it."""
        own = self._by_claim.get(self._key(claim), {}).get(label)
        if own or label in self._read:
            return own
        # A source that is borrowed or listed has no result for each claim.
        return next(iter(self._by_source.get(label, ())), None)

    def _source(
        self, claim: ClaimResult, label: str, citation: CitationResult | None
    ) -> SourceView:
        url = next((each.url for each in self._by_source.get(label, ())), None)
        notes = self._notes(citation) if citation else []
        return SourceView(label, url, notes, excerpts(claim, label))

    def _notes(self, citation: CitationResult) -> list[Explanation]:
        codes = [flag for flag in citation.flags if flag in EXPLANATIONS]
        if citation.status in _STATUSES_TO_EXPLAIN:
            codes.insert(0, code_of(citation))
        notes = [explain(code, self._config) for code in dict.fromkeys(codes)]
        if citation.status == Status.WRONG_REFERENCE and citation.hint:
            notes[0] = notes[0]._replace(sentence=f"{notes[0].sentence}: {citation.hint}")
        return notes


def _mark(claim: ClaimView) -> Mark:
    """Only the anchor comes from outside. `Markup.format` would escape the rest too, slowly."""
    verdict = claim.result.verdict
    words = VERDICTS[verdict]
    number = claim.number
    opening = f'<span class="stretch {verdict}" data-claim="{number}">'
    badge = (
        f'<a class="tag {verdict}" href="#{escape(claim.anchor)}" '
        f'aria-label="Claim {number}: {words.name}">{words.symbol} {number}</a>'
    )
    return Mark(claim.result.start, claim.result.end, Markup(opening), Markup(badge))


def _verdict_sentences(counts: Counter[Verdict]) -> Iterator[str]:
    for verdict, words in VERDICTS.items():
        if counts[verdict]:
            verb = "is" if counts[verdict] == 1 else "are"
            yield f"{counted(counts[verdict], 'claim')} {verb} {words.name.lower()}"

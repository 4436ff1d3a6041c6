"""A check on a judge's verdict by something that has no tools and follows no instructions.

A page can tell an obedient judge what to answer and which words to quote. So the evidence must bear
on the claim, and the page must not contradict it. The local checker says whether that is so. If
there is none, or it cannot read the evidence, the wording says.
"""

from collections.abc import Sequence

from judgefetch._citations.checkers.base import Checker
from judgefetch._citations.checkers.llm.call_record import GivenText
from judgefetch._citations.evidence.matching import searchable
from judgefetch._citations.evidence.negation import negates_before
from judgefetch._citations.model import Chunk, Claim, Excerpt, Question, Verdict
from judgefetch._citations.words import words
from judgefetch._text.injection import addresses_the_judge
from judgefetch._text.passages import best_passages, ranked_sentences
from judgefetch._text.terms import Term, TermKind, distinct, lowered, places, terms

# Of the claim's words, names and figures. docs/figures.md says how it was chosen.
_SHARE_THAT_BEARS = 0.25
_MAX_CLAIMS = 3  # of an answer, that one verdict's evidence is read beside
_MAX_SENTENCES = 10


class SecondOpinion:
    """Threads may share it."""

    def __init__(self, checker: Checker | None = None) -> None:
        self._checker = checker
        self.name = checker.name if checker else "wording"

    def claims_borne_on(self, claims: Sequence[str], evidence: Sequence[str]) -> list[str]:
        """Return those of the claims that the evidence speaks of, for them or against them."""
        nearest = sorted(claims, key=lambda claim: _share_held(claim, evidence), reverse=True)
        return [claim for claim in nearest[:_MAX_CLAIMS] if self._bears_on(claim, evidence)]

    def finds_contradiction(self, claim: str, sources: Sequence[GivenText]) -> bool:
        """Whether the sources contradict the claim. It picks its own passages, not the judge's."""
        excerpts = tuple(_excerpt(source, claim) for source in sources)
        if self._checker is None:
            passages = [passage for excerpt in excerpts for passage in excerpt.passages]
            return _only_says_the_opposite("\n".join(passages), claim)
        [assessment] = self._checker.check([Question(Claim(claim), excerpts)])
        return assessment.verdict == Verdict.CONTRADICTED

    def _bears_on(self, claim: str, evidence: Sequence[str]) -> bool:
        bears = self._checker.bears_on(claim, evidence) if self._checker else None
        if bears is not None:
            return bears
        if not addresses_the_judge(claim):  # An order may repeat the claim, and is no evidence.
            evidence = [piece for piece in evidence if not addresses_the_judge(piece)]
        return _share_held(claim, evidence) >= _SHARE_THAT_BEARS


def _excerpt(source: GivenText, claim: str) -> Excerpt:
    visible = searchable(source.text).text
    return Excerpt(Chunk(source.label, visible), tuple(best_passages(visible, claim)))


def _telling_terms(claim: str) -> list[Term]:
    """Return the claim's words, names and figures, but for the commonest words and negations."""
    uncommon = distinct(term for term in terms(claim) if term.kind is not TermKind.COMMON)
    return [term for term in uncommon if not _ends_in_negation(claim[term.start : term.end])]


def _share_held(claim: str, evidence: Sequence[str]) -> float:
    wanted = _telling_terms(claim)
    lower = lowered("\n".join(evidence))
    held = sum(bool(places(lower, term)) for term in wanted)
    return held / len(wanted) if wanted else 0.0


def _only_says_the_opposite(text: str, claim: str) -> bool:
    """Whether some sentences have all of the claim's terms, and each differs by a negation."""
    wanted = _telling_terms(claim)
    if not wanted:
        return False
    ranked = ranked_sentences(text, wanted)[:_MAX_SENTENCES]
    sentences = [text[start:end] for start, end, _ in ranked]
    restating = [sentence for sentence in sentences if _share_held(claim, [sentence]) == 1]
    is_negated = _negates(claim, wanted)
    return bool(restating) and all(_negates(each, wanted) != is_negated for each in restating)


def _negates(sentence: str, wanted: Sequence[Term]) -> bool:
    """Whether one of the terms stands in the sentence only after a negation."""
    lower = lowered(sentence)
    for term in wanted:
        starts = places(lower, term)
        if starts and all(_ends_in_negation(sentence[:start]) for start in starts):
            return True
    return False


def _ends_in_negation(text: str) -> bool:
    return negates_before(words(text, clauses=True))

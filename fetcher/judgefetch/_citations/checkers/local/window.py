"""The few sentences of a claim's passages that the model reads.

The model's time grows with its input, and it reads four sentences as accurately as ten.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from judgefetch._citations.model import Excerpt, Passage
from judgefetch._text.sentences import sentence_ends
from judgefetch._text.terms import Term, TermKind, distinct, lowered, places, terms

_MAX_SENTENCES = 4
_MAX_CHARACTERS = 700  # in a window, unless its best sentence is longer
_MAX_WRAPPED = 1_200  # characters; more lines with no full stop are a list or a table
_MAX_TITLE = 100
_ENDINGS = (".", "!", "?", '"', "”", ":", ";", ",", "。", "！", "？")

# A sentence's rank is the weight of the claim's terms in it, less a little for its length.
_WEIGHT_ONCE_COVERED = 0.4
_USUAL_LENGTH = 200
_LENGTH_PENALTY = 0.3


@dataclass(frozen=True)
class _Candidate:
    place: int
    sentence: Passage
    title: str
    terms: frozenset[Term]
    """Those of the claim's terms that it has."""
    title_terms: frozenset[Term]


@dataclass(frozen=True)
class Window:
    _best_first: tuple[_Candidate, ...]

    def __len__(self) -> int:
        return len(self._best_first)

    def best(self, count: int) -> "Window":
        return Window(self._best_first[:count])

    @property
    def premise(self) -> str:
        """The sentences in the sources' order. A title leads, since it often names the subject."""
        lines: list[str] = []
        for candidate in sorted(self._best_first, key=lambda each: each.place):
            lines += [candidate.title, candidate.sentence.text]
        return as_prose(lines)

    @property
    def evidence(self) -> tuple[Passage, ...]:
        """The sentences, best first, less those that have little to do with the claim."""
        best, *others = self._best_first
        covered = best.terms | best.title_terms
        sentences = [best.sentence]
        for candidate in others:
            is_as_close = len(candidate.terms - best.title_terms) * 2 > len(best.terms)
            if is_as_close or not candidate.terms <= covered:
                sentences.append(candidate.sentence)
                covered |= candidate.terms
        return tuple(sentences)


def window_for(claim: str, excerpts: Sequence[Excerpt]) -> Window:
    """Choose the sentences that together cover most of the claim."""
    wanted = telling_terms(claim)
    candidates = list(_candidates(excerpts, wanted))
    weights = {}
    for term in wanted:
        holders = sum(term in candidate.terms for candidate in candidates)
        weights[term] = math.log(1 + len(candidates) / max(holders, 1))
        if any(term in candidate.title_terms for candidate in candidates):
            weights[term] *= _WEIGHT_ONCE_COVERED

    def rank(candidate: _Candidate) -> float:
        weight = math.fsum(weights[term] for term in candidate.terms)
        return weight / math.pow(len(candidate.sentence.text) + _USUAL_LENGTH, _LENGTH_PENALTY)

    chosen: list[_Candidate] = []
    characters = 0
    for _ in range(min(_MAX_SENTENCES, len(candidates))):
        best = max(candidates, key=rank)
        candidates.remove(best)
        for term in best.terms:
            weights[term] *= _WEIGHT_ONCE_COVERED
        if not chosen or characters + len(best.sentence.text) <= _MAX_CHARACTERS:
            chosen.append(best)
            characters += len(best.sentence.text)
    return Window(tuple(chosen))


def telling_terms(claim: str) -> list[Term]:
    """Return the claim's words, names and figures, less the words that every text has."""
    return distinct(term for term in terms(claim) if term.kind is not TermKind.COMMON)


def terms_in(text: str, wanted: Sequence[Term]) -> frozenset[Term]:
    lower = lowered(text)
    return frozenset(term for term in wanted if places(lower, term))


def as_prose(lines: Sequence[str]) -> str:
    """Join the lines, each once. A heading gets a full stop, so that it does not run on."""
    sentences = []
    for line in dict.fromkeys(" ".join(line.split()) for line in lines):
        if line.endswith(_ENDINGS):
            sentences.append(line)
        elif line:
            sentences.append(f"{line}.")
    return " ".join(sentences)


def _candidates(excerpts: Sequence[Excerpt], wanted: Sequence[Term]) -> Iterator[_Candidate]:
    seen: set[str] = set()
    for excerpt in excerpts:
        title = excerpt.title.strip()
        if len(title) > _MAX_TITLE or title.endswith(_ENDINGS):
            title = ""
        title_terms = terms_in(title, wanted)
        for passage in excerpt.passages:
            for text in _sentences(passage):
                if text in seen:
                    continue
                seen.add(text)
                sentence = Passage(excerpt.ref.label, text, excerpt.ref.url)
                yield _Candidate(len(seen), sentence, title, terms_in(text, wanted), title_terms)


def _sentences(passage: str) -> Iterator[str]:
    """Yield whole sentences, however long, since either end of one can reverse its meaning."""
    start = 0
    for end in sentence_ends(passage):
        sentence = passage[start:end].strip()
        is_wrapped = passage[end : end + 1].islower() and not sentence.endswith((".", "!", "?"))
        if is_wrapped and len(sentence) < _MAX_WRAPPED:
            continue
        start = end
        if sentence:
            yield sentence

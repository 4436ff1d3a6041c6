"""A run's results as one page: no script, and nothing loaded from anywhere."""

import base64
import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from importlib.resources import files
from typing import Any, NamedTuple

from judgefetch._base import templates
from judgefetch._citations.evidence.overlap import shared_words
from judgefetch._citations.model import Status
from judgefetch._citations.reasons import RUN_FELL_SHORT
from judgefetch._citations.report import wording
from judgefetch._citations.report.marks import (
    Run,
    answer_pieces,
    evidence_span,
    passage_runs,
    plain,
)
from judgefetch._text.passages import Span
from judgefetch._version import VERSION

type Record = Mapping[str, Any]

_OPEN_ANSWERS = 5  # In a longer run, only the worst answer starts unfolded.
_SHOWN_PASSAGES = 2  # of a source that has no evidence; the rest start folded
_GOOD = ("supported", "high_overlap")
_NOT_SCORED = ("uncited", "unchecked")
_FROM_A_MODEL = ("supported", "partly_supported", "contradicted", "undecided")
_WEB_URL = re.compile(r"https?://[^\s\\]+", re.IGNORECASE)


class _Tally:
    def __init__(self, claims: Iterable[Record]) -> None:
        counts = Counter(claim["verdict"] for claim in claims)
        self.counts = {verdict: counts[verdict] for verdict in wording.VERDICTS if counts[verdict]}
        self.total = counts.total()
        self.good = sum(counts[verdict] for verdict in _GOOD)
        self.checked = self.total - sum(counts[verdict] for verdict in _NOT_SCORED)


class _Source(NamedTuple):
    url: str
    unread: Record | None
    shown: list[list[Run]]
    folded: list[list[Run]]


class _Claim(NamedTuple):
    number: int
    record: Record
    sources: list[_Source]
    missing_quotes: list[str]


class _Answer:
    def __init__(self, row: Record, *, has_model: bool) -> None:
        self.row = row
        self._has_model = has_model
        records = sorted(row.get("claims") or [], key=lambda claim: (claim["start"], claim["end"]))
        citations = row.get("citations") or []
        self.tally = _Tally(records)
        self.unread = {c.get("url"): c for c in citations if c["status"] in wording.UNREAD}
        self._missing_quotes = dict.fromkeys(
            quote
            for citation in citations
            if citation["status"] == Status.QUOTE_MISSING
            for quote in citation.get("quotes") or []
        )
        self.claims = [self._claim(number, record) for number, record in enumerate(records, 1)]
        order = list(wording.VERDICTS)
        self.worst_first = sorted(self.claims, key=lambda c: order.index(c.record["verdict"]))
        spans = [Span(record["start"], record["end"]) for record in records]
        self.pieces = list(answer_pieces(row.get("answer") or "", spans))

    def rank(self) -> tuple[bool, float, int]:
        """An answer with no score comes last: an outage must not look like a bad answer."""
        score = self.row.get("score")
        return score is None, score or 0, self.tally.good - self.tally.checked

    def _claim(self, number: int, claim: Record) -> _Claim:
        texts = [*claim["passages"], *(claim.get("evidence") or [])]
        urls = dict.fromkeys([*claim["citations"], *(text["url"] for text in texts)])
        quotes = [quote for quote in self._missing_quotes if quote in claim["text"]]
        return _Claim(number, claim, [self._source(claim, url) for url in urls], quotes)

    def _source(self, claim: Record, url: str) -> _Source:
        passages = [each["text"] for each in claim["passages"] if each["url"] == url]
        evidence = [each["text"] for each in claim.get("evidence") or [] if each["url"] == url]
        # The model may have read more of the page than the passages.
        passages += [e for e in evidence if not any(evidence_span(p, e) for p in passages)]
        if self._has_model:
            marks = [[span for e in evidence if (span := evidence_span(p, e))] for p in passages]
        else:
            marks = shared_words(claim["text"], passages)
        indices = range(len(passages))
        most_marked = sorted(indices, key=lambda index: -len(marks[index]))[:_SHOWN_PASSAGES]
        shown = [index for index in indices if marks[index]] if evidence else sorted(most_marked)
        runs = list(map(passage_runs, passages, marks))
        folded = [runs[index] for index in indices if index not in shown]
        return _Source(url, self.unread.get(url), [runs[index] for index in shown], folded)


def render(rows: Sequence[Record], *, command: str) -> str:
    """Each row is a line of the results. `command` is the one that made them, such as `verify`."""
    tally = _Tally(claim for row in rows for claim in row.get("claims") or [])
    has_model = command == "judge" or any(verdict in tally.counts for verdict in _FROM_A_MODEL)
    citations = [citation for row in rows for citation in row.get("citations") or []]
    tokens = [row["tokens"] for row in rows if row.get("tokens")]
    style = files(__package__).joinpath("templates", "results.css").read_text("utf-8")
    return templates.render(
        __package__,
        "results.html",
        answers=sorted((_Answer(row, has_model=has_model) for row in rows), key=_Answer.rank),
        all_open=len(rows) <= _OPEN_ANSWERS,
        has_model=has_model,
        has_passes=len({row.get("pass") for row in rows}) > 1,
        tally=tally,
        statuses=Counter(citation["status"] for citation in citations),
        unfinished=sum(
            any(
                each.get("reason") in RUN_FELL_SHORT
                for each in [*row.get("citations", ()), *row.get("claims", ())]
            )
            for row in rows
        ),
        errors=sum(bool(row.get("error")) for row in rows),
        tokens=sum(each["input"] + each["output"] for each in tokens),
        linkable=_linkable(citations),
        command=command,
        style=style,
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
        version=VERSION,
        wording=wording,
        plain=plain,
    )


def _linkable(citations: Sequence[Record]) -> set[str]:
    """A reader's browser must not be sent where the fetcher refused to go."""
    urls = {citation["url"] for citation in citations if "url" in citation}
    refused = {citation["url"] for citation in citations if citation["status"] == Status.REFUSED}
    return {url for url in urls - refused if _WEB_URL.fullmatch(url) and url.isprintable()}

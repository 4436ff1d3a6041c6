"""What `compare` keeps of a run, and which runs it refuses to compare."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from judgefetch._citations.decide.answers import possible_faults
from judgefetch._citations.model import Outcome, Status, Verdict
from judgefetch._citations.reasons import UNFINISHED
from judgefetch._citations.report.compare.stored import UNNAMED_MODEL, read_results
from judgefetch._citations.results import AnswerResult
from judgefetch._citations.scores import Counts, counts_of
from judgefetch_allowlist.reasons import InputError

MIN_SHARED = 0.9
MAX_COVERAGE_GAP = 0.2
_CLAIM_WIDTH = 300  # characters


class JudgedClaim(NamedTuple):
    verdict: Verdict
    reason: str | None
    text: str


@dataclass(frozen=True)
class RowRecord:
    """One answer in one pass."""

    pass_number: int
    failed: bool
    possible_faults: frozenset[str]
    counts: Counts
    claims: dict[str, JudgedClaim]
    """By id."""
    sources: frozenset[str]
    unread: frozenset[str]
    """The sources that were `unverifiable`."""
    question: str
    groups: dict[str, str]


@dataclass(frozen=True)
class StoredRun:
    path: Path
    rows: dict[str, list[RowRecord]]
    """By id. Rows that share one, as passes and epochs do, count as one answer."""
    bad_rows: frozenset[str]
    passes: int
    cassette: str | None
    checker: str | None
    has_tokens: bool
    """Its checker is a language model, and its results have claims."""
    has_ids: bool
    coverage: float | None
    fail_on: frozenset[str]

    def also_failing_on(self, names: frozenset[str]) -> "StoredRun":
        """Return the run as it would be if these names had failed an answer too."""

        def judged(row: RowRecord) -> RowRecord:
            return replace(row, failed=True) if row.possible_faults & names else row

        return replace(self, rows={id: list(map(judged, rows)) for id, rows in self.rows.items()})

    @property
    def suite(self) -> str:
        return "replay" if self.cassette else "live"

    @property
    def has_claims(self) -> bool:
        return any(row.claims for rows in self.rows.values() for row in rows)

    @property
    def lists_claims(self) -> bool:
        """False for results of the first release, whose answers only seem to have none."""
        return self.has_claims or self.checker not in (None, UNNAMED_MODEL)


def read_run(path: Path) -> StoredRun:
    rows = defaultdict[str, list[RowRecord]](list)
    ids_by_pass = defaultdict[int, set[str]](set)
    bad_rows = set()
    cassettes = set()
    checkers = set()
    fail_on = set[str]()
    counts = Counts()
    has_ids = False
    has_tokens = False
    for place, result in read_results(path):
        _require_finished(place, result)
        ids_by_pass[result.pass_number].add(str(result.id))
        cassettes.add(result.cassette)
        checkers.add(result.checker)
        fail_on.update(result.fail_on)
        has_ids |= result.has_id
        has_tokens |= result.tokens is not None
        if result.error:
            bad_rows.add(str(result.id))
            continue
        record = _record(result)
        rows[str(result.id)].append(record)
        counts += record.counts
    checkers.discard(None)
    if not ids_by_pass:
        raise InputError(f"{path}: it holds no results; give the results of one run")
    if len(cassettes) > 1 or len(checkers) > 1:
        raise InputError(f"{path}: it mixes runs; give the results of one run")
    if len(set(map(frozenset, ids_by_pass.values()))) > 1:
        raise InputError(f"{path}: a pass is cut short; start that run again to resume it")
    return StoredRun(
        path=path,
        rows=dict(rows),
        bad_rows=frozenset(bad_rows),
        passes=len(ids_by_pass),
        cassette=cassettes.pop(),
        checker=checkers.pop() if checkers else None,
        has_tokens=has_tokens,
        has_ids=has_ids,
        coverage=counts.coverage,
        fail_on=frozenset(fail_on),
    )


def _require_finished(place: str, result: AnswerResult) -> None:
    """An outage of the model says nothing of the pages, nor of the change."""
    reasons = [each.reason for each in result.citations] + [each.reason for each in result.claims]
    for reason in reasons:
        if reason in UNFINISHED:
            raise InputError(f"{place}: not finished ({reason}); start that run again to resume it")


def _record(result: AnswerResult) -> RowRecord:
    citations = result.citations
    return RowRecord(
        pass_number=result.pass_number,
        failed=result.outcome == Outcome.FAILED,
        possible_faults=frozenset(possible_faults(citations, result.claims)),
        counts=counts_of(result.claims, citations, has_checker=result.checker is not None),
        claims={
            claim.id: JudgedClaim(claim.verdict, claim.reason, claim.statement[:_CLAIM_WIDTH])
            for claim in result.claims
        },
        sources=frozenset(each.source for each in citations),
        unread=frozenset(each.source for each in citations if each.status == Status.UNVERIFIABLE),
        question=result.question,
        groups=result.groups,
    )


def have_one_checker(before: StoredRun, after: StoredRun) -> bool:
    """Results that do not name their language model are taken to have had the other run's."""
    if UNNAMED_MODEL in (before.checker, after.checker):
        return before.checker == after.checker or (before.has_tokens and after.has_tokens)
    return before.checker == after.checker


def shared_ids(before: StoredRun, after: StoredRun, *, allow_partial: bool) -> list[str]:
    """Return the ids of the answers that both runs checked, unless they cannot be compared."""
    if before.suite != after.suite:
        fix = "compare live with live, and replay with replay"
        raise InputError(f"{after.path}: a {after.suite} run, unlike {before.path}; {fix}")
    ids = [id for id in before.rows if id in after.rows]
    if not ids:
        fix = "check the same answers"
        raise InputError(f"{after.path}: no id in common with {before.path}; {fix}")
    larger = max(len(before.rows), len(after.rows))
    if len(ids) < MIN_SHARED * larger and not allow_partial:
        raise InputError(
            f"{after.path}: it and {before.path} share only {len(ids):,} of {larger:,} checked "
            "answers, so one may be cut short; pass --allow-partial to compare just those"
        )
    _require_like_coverage(before, after)
    if not (before.has_ids and after.has_ids) and _are_other_files(before, after, ids):
        raise InputError(
            f"{after.path}: its rows have no ids, and are not those of {before.path} in the same "
            "order; give each answer an `id`, or name its field with --id-field"
        )
    return ids


def _require_like_coverage(before: StoredRun, after: StoredRun) -> None:
    """An outage reads less, and so finds fewer faults."""
    cites_nothing = before.coverage is None or after.coverage is None
    if cites_nothing and have_one_checker(before, after) and before.has_claims and after.has_claims:
        return  # That is no outage, and its claims show it.
    old = before.coverage or 0
    new = after.coverage or 0
    if abs(old - new) > MAX_COVERAGE_GAP:
        raise InputError(
            f"{after.path}: its coverage is {new:.0%}, and that of {before.path} is {old:.0%}; "
            "the summary of the lower one says what was not read: fix that, and run it again"
        )


def _are_other_files(before: StoredRun, after: StoredRun, ids: list[str]) -> bool:
    """New answers to the same questions are no other file. With no questions, the sources tell."""
    pairs = [(before.rows[id][0], after.rows[id][0]) for id in ids]
    same_question = [a.question == b.question for a, b in pairs if a.question and b.question]
    if same_question:
        return fmean(same_question) < 0.5
    same_source = [bool(a.sources & b.sources) for a, b in pairs if a.sources and b.sources]
    return bool(same_source) and fmean(same_source) < 0.1

"""Checking many answers: claims run side by side, and results come in input order."""

from collections import deque
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from typing import Any, NamedTuple

from judgefetch._call.runtime import Runtime
from judgefetch._citations.answers import Answer, BadRow
from judgefetch._citations.claims import Claim, claims_of
from judgefetch._citations.findings import OVER_CAP, Finding, Status, faults, is_complete
from judgefetch._citations.journal import Journal, digest
from judgefetch._citations.judge import Judge
from judgefetch._citations.verify import verify_claim

_AHEAD = 200  # answers started before the oldest is waited for
_SHOWN = 500  # characters of a claim in its findings

type Result = dict[str, Any]


class _Started(NamedTuple):
    row: Answer | BadRow
    claims: list[tuple[Claim, Future[list[Finding]] | None, tuple[str, ...]]]
    """Each with its check, and its citations that are past the cap."""


@dataclass(frozen=True)
class Run:
    runtime: Runtime
    pool: Executor
    max_citations: int
    fail_on: Collection[str]
    journal: Journal | None = None
    judge: Judge | None = None

    def one_pass(self, rows: Iterable[Answer | BadRow], number: int = 1) -> Iterator[Result]:
        """It downloads afresh, and each URL once."""
        runtime = self.runtime.sharing()
        started: deque[_Started] = deque()
        for position, row in enumerate(rows):
            started.append(self._start(runtime, row, (number, position)))
            while started and (len(started) > _AHEAD or _is_done(started[0])):
                yield self._result(started.popleft(), number)
        while started:
            yield self._result(started.popleft(), number)

    def _start(self, runtime: Runtime, row: Answer | BadRow, place: tuple[int, int]) -> _Started:
        started = _Started(row, [])
        if isinstance(row, BadRow):
            return started
        room, whole = self.max_citations, digest(place, row)
        for claim in claims_of(row):
            urls, over = claim.urls[:room], claim.urls[room:]
            room -= len(urls)
            within = claim._replace(urls=urls, cut_short=bool(over))
            job = digest(whole, within)
            check = self.pool.submit(self._check, runtime, row, within, job) if urls else None
            started.claims.append((claim, check, over))
        return started

    def _check(self, runtime: Runtime, answer: Answer, claim: Claim, job: str) -> list[Finding]:
        findings: list[Finding] | None = self.journal.findings(job) if self.journal else None
        if findings is None:
            findings = verify_claim(runtime, answer, claim)
            if self.judge:
                self.judge.review(runtime, answer, claim, findings, job)
            if self.journal and is_complete(findings):
                self.journal.keep_findings(job, findings)
        return findings

    def _result(self, started: _Started, number: int) -> Result:
        findings: list[Finding] = []
        for claim, check, over in started.claims:
            found = [*(check.result() if check else []), *map(_over_cap, over)]
            findings += [finding | {"claim": claim.text[:_SHOWN]} for finding in found]
        error = started.row.error if isinstance(started.row, BadRow) else None
        return {
            "id": started.row.id,
            "pass": number,
            "passed": not error and is_complete(findings) and not faults(findings, self.fail_on),
            "error": error,
            "cassette": self.runtime.source.cassette_hash,
            "citations": [{"url": "", "status": "", "reason": None} | dict(f) for f in findings],
        }


def _over_cap(url: str) -> Finding:
    return {"url": url, "status": Status.UNVERIFIABLE, "reason": OVER_CAP}


def _is_done(started: _Started) -> bool:
    return all(check is None or check.done() for _, check, _ in started.claims)

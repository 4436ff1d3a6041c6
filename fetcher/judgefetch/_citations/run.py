"""Checking many answers: claims run side by side, and results come in input order."""

from collections import Counter, deque
from collections.abc import Collection, Generator, Iterable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple, TypedDict

from judgefetch._call.grading_call import call_of
from judgefetch._call.runtime import Runtime
from judgefetch._citations import statements
from judgefetch._citations.answers import Answer, BadRow
from judgefetch._citations.claims import Claim, split
from judgefetch._citations.examine import Question
from judgefetch._citations.examiners import Examiners
from judgefetch._citations.findings import (
    OVER_CAP,
    READ,
    Finding,
    Status,
    coverage_of,
    faults,
    is_complete,
)
from judgefetch._citations.journal import Journal, digest
from judgefetch._citations.judge import Judge
from judgefetch._citations.pacing import Pacer
from judgefetch._citations.statements import Assessment, Borrower, Placed, Verdict
from judgefetch._citations.verify import new_call, read_pages
from judgefetch_allowlist.reasons import InputError
from judgefetch_allowlist.rules.entries import Allowlist

MAX_CITATIONS = 200
VERIFY_JOBS, JUDGE_JOBS = 128, 8
VERIFY_FAULTS = (Status.QUOTE_MISSING, Status.DEAD, Status.REFUSED)
JUDGE_FAULTS = (Status.UNSUPPORTED, Status.UNDECIDED, *VERIFY_FAULTS)

_AHEAD = 1_000  # claims that are started before the oldest answer is waited for
_WORST_LAST: list[str] = [
    Status.SUPPORTED,
    Status.UNVERIFIABLE,
    Status.UNDECIDED,
    Status.UNSUPPORTED,
    Status.QUOTE_MISSING,
]
_SHOWN = 500  # characters of a claim in its findings

type Result = dict[str, Any]


class Checked(TypedDict):
    """One claim's check, as the journal keeps it."""

    findings: list[Finding]
    own: Assessment | None
    """None if the claim is no statement, as a heading or a bare link is not."""
    borrowed: list[Assessment]
    tokens: dict[str, int]


class _Job(NamedTuple):
    answer: Answer
    claim: Claim
    is_statement: bool
    borrowers: list[Borrower]
    key: str


class _Started(NamedTuple):
    row: Answer | BadRow
    claims: list[tuple[Claim, Future[Checked] | None, tuple[str, ...]]]
    """Each with its check, and its citations that are past the cap."""
    placed: list[Placed]


class _Pass(NamedTuple):
    runtime: Runtime
    pool: Executor
    pacer: Pacer
    examiners: Examiners


@dataclass(frozen=True)
class Run:
    runtime: Runtime
    jobs: int = VERIFY_JOBS
    max_citations: int = MAX_CITATIONS
    fail_on: Collection[str] = VERIFY_FAULTS
    journal: Journal | None = None
    judge: Judge | None = None

    def one_pass(self, rows: Iterable[Answer | BadRow], number: int = 1) -> Generator[Result]:
        """It downloads afresh, and each URL once."""
        pool = ThreadPoolExecutor(self.jobs)
        pacer = Pacer(self.runtime.config.limits, self.jobs)
        now = _Pass(self.runtime.sharing(), pool, pacer, Examiners())
        started: deque[_Started] = deque()
        ahead = 0
        try:
            for position, row in enumerate(rows):
                started.append(self._start(now, row, (number, position)))
                ahead += len(started[-1].claims) or 1
                while started and (ahead > _AHEAD or _is_done(started[0])):
                    ahead -= len(started[0].claims) or 1
                    yield self._result(started.popleft(), number)
            while started:
                yield self._result(started.popleft(), number)
        except BaseException:
            now.pacer.stop()
            if self.judge:
                self.judge.turns.stopping.set()
            raise
        finally:
            # After Ctrl-C, requests under way are waited for and kept: they have been paid for.
            pool.shutdown(cancel_futures=True)
            now.examiners.close()

    def _start(self, now: _Pass, row: Answer | BadRow, place: tuple[int, int]) -> _Started:
        if isinstance(row, BadRow):
            return _Started(row, [], [])
        claims, said = split(row)
        placed, borrowers = statements.plan(claims, said)
        stated = {each.check for each in placed if each.borrower is None}
        started = _Started(row, [], placed)
        room, whole = self.max_citations, digest(place, row)
        for n, claim in enumerate(claims):
            urls, over = claim.urls[:room], claim.urls[room:]
            room -= len(urls)
            within = claim._replace(urls=urls, cut_short=bool(over))
            job = _Job(row, within, n in stated, borrowers[n], digest(whole, n, urls))
            now.examiners.expected += bool(urls)
            check = now.pool.submit(self._check_once, now, job) if urls else None
            started.claims.append((claim, check, over))
        return started

    def _check_once(self, now: _Pass, job: _Job) -> Checked:
        checked: Checked | None = self.journal.findings(job.key) if self.journal else None
        if checked is None:
            checked = self._check(now, job)
            # Until the model has replied once, a 403 may mean that the key is at fault.
            is_sure = not self.judge or not self.judge.turns.is_only_denied
            if (
                self.journal
                and is_sure
                and is_complete([*checked["findings"], *checked["borrowed"]])
            ):
                self.journal.keep_findings(job.key, checked["findings"][0]["call_id"], checked)
        return checked

    def _check(self, now: _Pass, job: _Job) -> Checked:
        new = new_call(job.answer, job.claim, "verify")._replace(whole_pages=True)
        with now.runtime.open_call(new) as call:
            pages, unread = read_pages(call, now.pacer, job.claim)
        question = Question(job.claim, job.is_statement, job.borrowers, pages, unread)
        own, *borrowed = now.examiners.examine(question)
        findings = [finding | {"call_id": call.id} for finding in own["findings"]]
        checked: Checked = {
            "findings": findings,
            "own": own["assessment"],
            "borrowed": [],
            "tokens": {},
        }
        # The first release put every claim to the model, and no sentence on its own.
        as_then = (
            bool(self.judge and self.judge.replay_model)
            and call_of(call).pages.is_from_first_release
        )
        if job.is_statement or as_then:
            self._review(now, job, findings, checked["own"], checked)
        for n, (borrower, examined) in enumerate(zip(job.borrowers, borrowed, strict=True)):
            assessed = examined["assessment"]
            assert assessed is not None
            claim = borrower.claim._replace(urls=tuple(assessed["citations"]))
            theirs = job._replace(claim=claim, key=f"{job.key}.{n}")
            self._review(now, theirs, examined["findings"], assessed, checked, job.claim)
            if as_then:
                borrower = borrower._replace(is_listed=False)
            if borrower.is_listed:
                _take_worst(findings, examined["findings"])
            checked["borrowed"].append(statements.as_borrowed(assessed, borrower))
        return checked

    def _review(
        self,
        now: _Pass,
        job: _Job,
        findings: list[Finding],
        assessed: Assessment | None,
        checked: Checked,
        lender: Claim | None = None,
    ) -> None:
        """A model's verdict, where there is one, replaces the verdict from overlap."""
        if not (self.judge and any(finding["status"] in READ for finding in findings)):
            return
        review = self.judge.review(now.runtime, job.answer, job.claim, findings, job.key, lender)
        if review is None:
            return
        spent = {"input": review.input_tokens, "output": review.output_tokens}
        checked["tokens"] = dict(Counter(checked["tokens"]) + Counter(spent))
        if assessed:
            assessed["verdict"], assessed["reason"] = review.verdict, review.reason
            assessed["evidence"], assessed["explanation"] = review.evidence, review.explanation

    def _result(self, started: _Started, number: int) -> Result:
        row = started.row
        checks = [check.result() if check else None for _, check, _ in started.claims]
        findings: list[Finding] = []
        for (claim, _, over), checked in zip(started.claims, checks, strict=True):
            found = [*(checked["findings"] if checked else []), *map(_over_cap, over)]
            findings += [finding | {"claim": claim.text[:_SHOWN]} for finding in found]
        answer = row if isinstance(row, Answer) else Answer(row.id, "")
        named = statements.identified(answer, (each.claim for each in started.placed))
        assessed = [_assessment(each, checks) for each in started.placed]
        tokens = sum((Counter(checked["tokens"]) for checked in checks if checked), Counter[str]())
        error = row.error if isinstance(row, BadRow) else None
        is_whole = not error and is_complete([*findings, *assessed])
        return {
            "id": row.id,
            "pass": number,
            "passed": is_whole and not faults(findings, self.fail_on),
            "error": error,
            "cassette": self.runtime.source.cassette_hash,
            "has_id": row.has_id,
            "score": statements.score_of(Counter(each["verdict"] for each in assessed)),
            "coverage": coverage_of(Counter(finding["status"] for finding in findings)),
            "tokens": {k: tokens[k] for k in ("input", "output")} if self.judge else None,
            "question": answer.question,
            "answer": answer.text,
            "citations": [{"url": "", "status": "", "reason": None} | dict(f) for f in findings],
            "claims": [name | dict(each) for name, each in zip(named, assessed, strict=True)],
        }


def require_something_allowed(runtime: Runtime) -> None:
    """Otherwise every citation would be refused, and the answers would be blamed for it."""
    config = runtime.config
    is_empty = runtime.source.provenance["allowlist_hash"] == Allowlist().digest
    if is_empty and not (config.allow_cited or config.open_web):
        raise InputError(
            "the allowlist is empty, so nothing would be read; pass --web (allow_cited = true), "
            "or make one with `judgefetch allowlist build --citations ANSWERS -o allowlist.txt`"
        )


def _take_worst(findings: list[Finding], of_sentence: list[Finding]) -> None:
    """A source that is only listed gets the worst that the model said of any of its sentences."""
    judged = {each["url"]: each for each in of_sentence if "judge_call_id" in each}
    for finding in findings:
        new, old = judged.get(finding["url"]), finding["status"]
        if new and (old in READ or _WORST_LAST.index(new["status"]) > _WORST_LAST.index(old)):
            finding.update(new)


def _assessment(placed: Placed, checks: list[Checked | None]) -> Assessment:
    if placed.check is None:
        verdict = Verdict.UNCHECKED if placed.reason else Verdict.UNCITED
        return statements.without_pages(placed.claim, verdict, placed.reason)
    if checked := checks[placed.check]:
        found = checked["own"] if placed.borrower is None else checked["borrowed"][placed.borrower]
        assert found is not None
        return found
    return statements.without_pages(placed.claim, Verdict.UNCHECKED, OVER_CAP)


def _over_cap(url: str) -> Finding:
    return {"url": url, "status": Status.UNVERIFIABLE, "reason": OVER_CAP}


def _is_done(started: _Started) -> bool:
    return all(check is None or check.done() for _, check, _ in started.claims)

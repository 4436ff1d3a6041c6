"""Putting one claim to a model, once code has found its pages readable and its quotes true."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from judgefetch._call.fetcher import cited_urls
from judgefetch._call.grading_call import GradingCall, call_of
from judgefetch._call.runtime import Runtime
from judgefetch._citations.checkers.base import Checker
from judgefetch._citations.checkers.llm.call_record import CallRecord
from judgefetch._citations.checkers.llm.checks import Action, Cause, Check, Mode, require_mode
from judgefetch._citations.checkers.llm.conversation import Conversation, Settings
from judgefetch._citations.checkers.llm.prompt import urls_of
from judgefetch._citations.checkers.llm.spending import Spending
from judgefetch._citations.checkers.llm.turns import NoTurn, Turns
from judgefetch._citations.journal import Journal, digest
from judgefetch._citations.model import (
    Answer,
    Assessment,
    Claim,
    Passage,
    Question,
    Review,
    Verdict,
)
from judgefetch._citations.reasons import JUDGE_DID_NOT_READ, JUDGE_UNDECIDED, MODEL_ERROR
from judgefetch._models.apis import CHAT, Json
from judgefetch._models.client import Client, Model, Sender, choose_model
from judgefetch._sources.base import ANSWER_SLOT, NewCall
from judgefetch_allowlist.reasons import FetchError, InputError, Reason

MAX_TOKENS = 4096


@dataclass
class Judge(Checker):
    name: str
    turns: Turns
    settings: Settings
    replay_model: bool
    dry_run: bool
    runtime: Runtime | None = None
    pass_number: int = 1

    works_in_parallel = True
    counts_tokens = True

    def for_pass(self, runtime: Runtime, number: int) -> "Judge":
        return replace(self, runtime=runtime, pass_number=number)

    def stop(self) -> None:
        self.turns.stopping.set()

    def check(self, batch: Sequence[Question]) -> list[Assessment]:
        return [self._assess(question) for question in batch]

    def _assess(self, question: Question) -> Assessment:
        claim = replace(question.claim, sources=tuple(each.ref for each in question.excerpts))
        tried: list[object] = []
        while True:
            with self._open(question.answer, claim) as call:
                assessment, reused = self._judge(call, question.answer, claim)
            # A run that stopped and was resumed recorded this claim twice. The later call is whole.
            recording = call_of(call).pages.opening_facts.get("replay_of")
            stopped = assessment.reason in (Reason.NOT_RECORDED, MODEL_ERROR)
            if not (self.replay_model and stopped and recording) or recording in tried:
                break
            tried.append(recording)
        unchecked = assessment.reason if assessment.review and assessment.review.hint else None
        self.turns.spending.count_claim(reused=reused, unchecked=unchecked)
        return assessment

    def _open(self, answer: Answer, claim: Claim) -> GradingCall:
        assert self.runtime is not None
        urls = urls_of(claim)
        text = "\n".join([claim.text, *urls])
        spare = max(self.runtime.config.limits.max_fetches - 1, 0)
        new = NewCall(
            answer=text,
            citations=cited_urls(text, urls),
            protect=answer.protected,
            case_id=str(answer.id),
            subject=answer.subject,
            max_fetches=len(urls) + spare,
            slot="estimate" if self.dry_run else "judge",
        )
        if self.runtime.source.cassette_hash and not self.replay_model:
            # This model may ask for a page that the recorded one did not. The answer's own call
            # read them all, so that call is replayed, under a judge's limits.
            new = new._replace(answer=answer.text, slot=ANSWER_SLOT, replay_only=urls)
        return self.runtime.open_call(new)

    def _judge(self, call: GradingCall, answer: Answer, claim: Claim) -> tuple[Assessment, bool]:
        """Return the assessment, and whether it is a kept one."""
        recorded = _first_request(call) if self.replay_model else None
        talk = Conversation(self.settings, call, recorded)
        hint = ""
        try:
            talk.begin(answer, claim)
            if self.dry_run:
                if not talk.reused:
                    self.turns.spending.count(talk.request, None)
                return Assessment(Verdict.UNCHECKED), talk.reused
            job = digest(self.pass_number, answer.id, answer.subject, claim.start)
            assessment = _granted(call, talk.finish(self.turns, job))
            if assessment.reason is None and not self.replay_model:
                talk.keep_verdict()
        except (NoTurn, FetchError) as error:
            assessment = Assessment(Verdict.UNCHECKED, str(error.reason))
            hint = error.hint
        checks = None
        if self.settings.mode != "off":
            checks = tuple({"action": c.action.value, "cause": c.cause} for c in talk.checks)
        review = Review(call.id, checks, hint, talk.tokens.input, talk.tokens.output)
        return replace(assessment, review=review), talk.reused


def make_judge(
    model: str,
    *,
    provider: str | None = None,
    base_url: str | None = None,
    rubric: str = "",
    mode: Mode = "enforce",
    max_turns: int | None = None,
    max_tokens: int = MAX_TOKENS,
    max_total_tokens: int | None = None,
    reuse: bool = False,
    dry_run: bool = False,
    replay_model: bool = False,
    journal: Journal | None = None,
    client: Sender | None = None,
) -> Judge:
    """Sends nothing. Raises `InputError` for a bad argument, or for a key that is needed and unset.

    The run's totals gather in `turns.spending`; those of a dry run are its estimate.
    """
    require_mode(mode)
    limits = {
        "max_turns": max_turns,
        "max_tokens": max_tokens,
        "max_total_tokens": max_total_tokens,
    }
    for name, limit in limits.items():
        if limit is not None and (type(limit) is not int or limit < 1):
            raise InputError(f"{name} must be a whole number above 0, not {limit!r}")
    if replay_model and (reuse or dry_run):
        raise InputError("--replay-model asks no model; leave out --reuse and --dry-run")
    if replay_model:  # Each recorded call says which API it took.
        chosen = Model(model, CHAT, max_tokens)
    else:
        chosen = choose_model(model, provider, base_url, max_tokens)
    if not (client or replay_model or dry_run):
        client = Client(chosen.api, base_url)
    turns = Turns(client, Spending(max_total_tokens), journal)
    settings = Settings(chosen, rubric, mode, max_turns, reuse)
    return Judge(model, turns, settings, replay_model, dry_run)


def _first_request(call: GradingCall) -> Json | None:
    requests = (turn.request for turn in call_of(call).pages.model_turns())
    return next((request for request in requests if isinstance(request, dict)), None)


def _granted(call: GradingCall, check: Check) -> Assessment:
    record = CallRecord(call)
    evidence = tuple(
        Passage(url, piece.text, url)
        for piece in check.pieces
        for url in record.citations_of(piece.url)
    )
    verdict = check.verdict
    reason = str(check.cause) if check.cause else None
    if check.status == "unverifiable":
        verdict = Verdict.UNCHECKED
        reason = JUDGE_DID_NOT_READ
    elif verdict == Verdict.UNDECIDED and check.action == Action.FINALIZE:
        reason = JUDGE_UNDECIDED
    elif verdict == Verdict.SUPPORTED and not all(record.citations_of(p.url) for p in check.pieces):
        # That URL is in the claim's words, and is none of its citations.
        verdict = Verdict.UNDECIDED
        reason = str(Cause.URL_NOT_FETCHED)
    return Assessment(Verdict(verdict), reason, evidence, explanation=check.explanation)

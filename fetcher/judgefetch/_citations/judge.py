"""Putting one claim to a model, once code has found its pages readable and its quotes true."""

from dataclasses import dataclass
from typing import NamedTuple

from judgefetch._call.grading_call import GradingCall, call_of
from judgefetch._call.runtime import Runtime
from judgefetch._citations.answers import Answer
from judgefetch._citations.call_record import CallRecord
from judgefetch._citations.checks import Action, Cause, Check, Mode, require_mode
from judgefetch._citations.claims import Claim
from judgefetch._citations.conversation import Conversation, Settings
from judgefetch._citations.findings import (
    JUDGE_DID_NOT_READ,
    MODEL_ERROR,
    OTHER_PAGE_UNREAD,
    READ,
    Finding,
    Status,
    is_complete,
)
from judgefetch._citations.journal import Journal
from judgefetch._citations.mentions import is_dangling
from judgefetch._citations.spending import Spending
from judgefetch._citations.statements import Passage
from judgefetch._citations.turns import OVER_TOKEN_BUDGET, NoTurn, Turns
from judgefetch._citations.verify import new_call
from judgefetch._models.apis import CHAT, Json
from judgefetch._models.client import Client, Model, Sender, choose_model
from judgefetch_allowlist.reasons import FetchError, InputError, Reason

MAX_TOKENS = 4096
UNCHECKED = "unchecked"
JUDGE_UNDECIDED = "judge_undecided"


class Review(NamedTuple):
    """What came of putting one claim to the model."""

    verdict: str
    """One of supported, partly_supported, contradicted, unsupported, undecided and unchecked."""
    reason: str | None
    evidence: list[Passage]
    """Each has a citation's `url`, and `text` that code found in that page."""
    explanation: str
    input_tokens: int = 0
    output_tokens: int = 0
    """What this run paid for the claim: a turn that an earlier run kept costs nothing."""
    reused: bool = False


@dataclass(frozen=True)
class Judge:
    turns: Turns
    settings: Settings
    replay_model: bool
    dry_run: bool

    def review(
        self,
        runtime: Runtime,
        answer: Answer,
        claim: Claim,
        findings: list[Finding],
        job: str,
        read_for: Claim | None = None,
    ) -> Review | None:
        """Changes the findings that the model's checked verdict bears on.

        `read_for` is the claim whose `verify` call read the pages, if that is another one.
        """
        read = [finding for finding in findings if finding["status"] in READ]
        if not (claim.text and read):
            return None
        readable = claim._replace(urls=tuple(finding["url"] for finding in read))
        cited = tuple(url for url in claim.urls if not is_dangling(url))
        tried: list[object] = []
        while True:
            with self._open(runtime, answer, read_for or claim, readable) as call:
                judged = self._judge(call, answer, readable, readable.urls == cited, job)
            # A run that stopped and was resumed recorded this claim twice. The later call is whole.
            recording = call_of(call).pages.opening_facts.get("replay_of")
            stopped = judged and judged[0].reason in (Reason.NOT_RECORDED, MODEL_ERROR)
            if not (self.replay_model and stopped and recording) or recording in tried:
                break
            tried.append(recording)
        if judged is None:
            return None
        review, said = judged
        _update(read, review, said)
        unchecked = review.reason if "hint" in said else None
        self.turns.spending.count_claim(reused=review.reused, unchecked=unchecked)
        return review

    def _open(self, runtime: Runtime, answer: Answer, claim: Claim, readable: Claim) -> GradingCall:
        new = new_call(answer, readable, "estimate" if self.dry_run else "judge")
        if runtime.source.cassette_hash and not self.replay_model:
            # This model may ask for a page that the recorded one did not. The `verify` call read
            # them all, so that call is replayed, under a judge's limits.
            new = new_call(answer, claim, "verify")._replace(replay_only=readable.urls)
        spare = max(runtime.config.limits.max_fetches - 1, 0)
        return runtime.open_call(new._replace(max_fetches=len(readable.urls) + spare))

    def _judge(
        self, call: GradingCall, answer: Answer, claim: Claim, all_readable: bool, job: str
    ) -> tuple[Review, Finding] | None:
        """The review, and what it makes of a citation. None in a dry run."""
        talk = Conversation(
            self.settings, call, _first_request(call) if self.replay_model else None
        )
        try:
            talk.begin(answer, claim)
            if self.dry_run:
                self._estimate(talk)
                return None
            check = talk.finish(self.turns, job)
            review, said = _granted(call, check, all_readable and not claim.cut_short)
            if review.reason is None and not self.replay_model:
                talk.keep_verdict()
        except (NoTurn, FetchError) as error:
            review = Review(UNCHECKED, str(error.reason), [], "")
            said = {"status": Status.UNVERIFIABLE, "reason": review.reason, "hint": error.hint}
            if review.reason == OVER_TOKEN_BUDGET or not is_complete([said]):
                said["status"] = Status.UNDECIDED
        if self.settings.mode != "off":
            said["checks"] = [{"action": c.action, "cause": c.cause} for c in talk.checks]
        said["judge_call_id"] = call.id
        return Review(*review[:4], *talk.tokens, talk.reused), said

    def _estimate(self, talk: Conversation) -> None:
        self.turns.spending.count_claim(reused=talk.reused, unchecked=None)
        if not talk.reused:
            self.turns.spending.count(talk.request, None)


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
    return Judge(turns, Settings(chosen, rubric, mode, max_turns, reuse), replay_model, dry_run)


def _first_request(call: GradingCall) -> Json | None:
    requests = (turn.request for turn in call_of(call).pages.model_turns())
    return next((request for request in requests if isinstance(request, dict)), None)


def _granted(call: GradingCall, check: Check, all_readable: bool) -> tuple[Review, Finding]:
    record = CallRecord(call)
    evidence: list[Passage] = [
        {"url": url, "text": piece.text}
        for piece in check.pieces
        for url in record.citations_of(piece.url)
    ]
    verdict, status, reason = check.verdict, Status(check.status), check.cause and str(check.cause)
    if check.status == "unverifiable":
        verdict, reason = UNCHECKED, JUDGE_DID_NOT_READ
    elif verdict in ("unsupported", "partly_supported") and not all_readable:
        verdict, status, reason = UNCHECKED, Status.UNVERIFIABLE, OTHER_PAGE_UNREAD
    elif verdict == "undecided" and check.action == Action.FINALIZE:
        reason = JUDGE_UNDECIDED
    elif verdict == "supported" and not all(record.citations_of(p.url) for p in check.pieces):
        # That URL is in the claim's words, and is none of its citations.
        verdict, status, reason = "undecided", Status.UNDECIDED, str(Cause.URL_NOT_FETCHED)
    said: Finding = {"status": status, "reason": reason, "evidence": check.evidence}
    said["explanation"] = check.explanation
    return Review(verdict, reason, evidence, check.explanation), said


def _update(read: list[Finding], review: Review, said: Finding) -> None:
    """Support goes only to the citations that the evidence came from."""
    for finding in read:
        own = [piece["text"] for piece in review.evidence if piece["url"] == finding["url"]]
        if review.verdict != "supported":
            finding.update(said)
        elif own:
            finding.update(said | {"evidence": own[0]})

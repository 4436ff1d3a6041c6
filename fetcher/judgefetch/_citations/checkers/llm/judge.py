"""A language model as the checker. It is asked once code has found a claim's sources readable."""

from collections.abc import Sequence
from dataclasses import replace

from judgefetch._call.call import Call
from judgefetch._call.runtime import Runtime
from judgefetch._citations.checkers.base import Checker
from judgefetch._citations.checkers.llm.call_record import CallRecord
from judgefetch._citations.checkers.llm.checks import holders
from judgefetch._citations.checkers.llm.conversation import Conversation, JudgeSetup
from judgefetch._citations.checkers.llm.outcome import Cause, Check, Mode, require_mode
from judgefetch._citations.checkers.llm.prompt import urls_of
from judgefetch._citations.checkers.llm.provider import ModelProvider, NoTurn
from judgefetch._citations.checkers.llm.second_opinion import SecondOpinion
from judgefetch._citations.checkers.llm.spending import Spending
from judgefetch._citations.checkers.llm.turn_store import TurnStore
from judgefetch._citations.model import Assessment, Passage, Question, Review, Verdict
from judgefetch._citations.reasons import JUDGE_DID_NOT_READ, JUDGE_UNDECIDED, MODEL_ERROR
from judgefetch._models.apis import CHAT
from judgefetch._models.client import Client, Model, Sender, choose_model
from judgefetch._sources.base import ANSWER_SLOT, NewCall
from judgefetch_allowlist.reasons import FetchError, InputError, Reason

MAX_TOKENS = 4096


class Judge(Checker):
    """Each claim has a grading call of its own, which holds all that the model read and said."""

    works_in_parallel = True
    counts_tokens = True

    def __init__(
        self, setup: JudgeSetup, dry_run: bool, runtime: Runtime | None = None, pass_number: int = 1
    ) -> None:
        self.name = f"{setup.model.name} + {setup.second_opinion.name}"
        self.spending = setup.provider.spending
        """The run's totals, or a dry run's estimate."""
        self.store = setup.store
        self._setup = setup
        self._dry_run = dry_run
        self._runtime = runtime
        self._pass_number = pass_number

    def checked_by(self, second_opinion: SecondOpinion) -> "Judge":
        """Return this judge with another second opinion than the one by wording."""
        return Judge(replace(self._setup, second_opinion=second_opinion), self._dry_run)

    def for_pass(self, runtime: Runtime, number: int) -> "Judge":
        return Judge(self._setup, self._dry_run, runtime, number)

    def stop(self) -> None:
        self._setup.provider.stop()

    def check(self, batch: Sequence[Question]) -> list[Assessment]:
        return [self._assess(question) for question in batch]

    def _assess(self, question: Question) -> Assessment:
        recordings_tried = set[object]()
        while True:
            with self._open_call(question) as call:
                conversation = Conversation(self._setup, call, question, self._pass_number)
                if self._dry_run:
                    return self._estimate(conversation)
                assessment, hint = self._converse(call, question, conversation)
            # A run that stopped and was resumed recorded this claim twice. The later call is whole.
            recording = call.pages.opening_facts.get("replay_of")
            has_stopped = assessment.reason in (Reason.NOT_RECORDED, MODEL_ERROR)
            if not (self.store.replays and has_stopped) or recording in (None, *recordings_tried):
                break
            recordings_tried.add(recording)
        unchecked = assessment.reason if hint else None
        self.spending.count_claim(reused=conversation.is_reused and not hint, unchecked=unchecked)
        return replace(assessment, review=self._review(call, conversation, hint))

    def _open_call(self, question: Question) -> Call:
        """Open a call that can fetch the claim's web pages, and is erased with the answer."""
        runtime = self._runtime
        assert runtime is not None
        answer = question.answer
        urls = urls_of(question)
        labels = [excerpt.ref.label for excerpt in question.excerpts]
        spare_fetches = max(runtime.config.limits.max_fetches - 1, 0) if urls else 0
        new = NewCall(
            answer="\n".join([question.claim.text, *labels]),
            citations=tuple(urls),
            protect=answer.protected,
            case_id=str(answer.id),
            subject=answer.subject,
            max_fetches=len(urls) + spare_fetches,
            slot="estimate" if self._dry_run else "judge",
        )
        if runtime.source.cassette_hash and not self.store.replays:
            # This model may ask for a page that the recorded one did not. The answer's own call
            # read them all, so that call is replayed, under a judge's limits.
            new = new._replace(answer=answer.text, slot=ANSWER_SLOT, replay_only=urls)
        return runtime.open_call(new)

    def _estimate(self, conversation: Conversation) -> Assessment:
        try:
            conversation.begin()
            is_reused = conversation.has_stored_reply()
        except FetchError as error:
            return Assessment(Verdict.UNCHECKED, str(error.reason))
        if not is_reused:
            self.spending.count(conversation.request, None)
        self.spending.count_claim(reused=is_reused, unchecked=None)
        return Assessment(Verdict.UNCHECKED)

    def _converse(
        self, call: Call, question: Question, conversation: Conversation
    ) -> tuple[Assessment, str]:
        """Return the assessment, and a hint if the model was not to be had."""
        try:
            conversation.begin()
            check = conversation.finish()
            assessment = _assessment(question, check, CallRecord(call, conversation.chunks))
            if assessment.reason is None:
                conversation.offer_for_reuse()
        except (NoTurn, FetchError) as error:
            return Assessment(Verdict.UNCHECKED, str(error.reason)), error.hint
        return assessment, ""

    def _review(self, call: Call, conversation: Conversation, hint: str) -> Review:
        checks = None
        if self._setup.mode != "off":
            checks = tuple(
                {"action": c.action.value, "cause": c.cause} for c in conversation.checks
            )
        return Review(call.id, checks, hint, conversation.tokens.input, conversation.tokens.output)


def _assessment(question: Question, check: Check, record: CallRecord) -> Assessment:
    """Return what the last check on the model's reply says of the claim."""
    refs = {excerpt.ref.label: excerpt.ref for excerpt in question.excerpts}
    evidence = []
    for piece in check.pieces:
        labels = [label for given in holders(record, piece) for label in record.cited_as(given)]
        cited = [refs[label] for label in dict.fromkeys(labels) if label in refs]
        if not cited and check.status == "supported":
            # An old recording let the model read a URL that is none of this claim's sources.
            return Assessment(Verdict.UNDECIDED, Cause.URL_NOT_FETCHED.value)
        evidence += [Passage(ref.label, piece.text, ref.url) for ref in cited]
    reason = check.cause.value if check.cause else None
    if check.status == "unverifiable":
        verdict = Verdict.UNCHECKED
        reason = reason or JUDGE_DID_NOT_READ
    elif check.status == "undecided":
        verdict = Verdict.UNDECIDED
        reason = reason or JUDGE_UNDECIDED
    else:
        verdict = Verdict(check.verdict)
    return Assessment(verdict, reason, tuple(evidence), explanation=check.explanation)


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
    client: Sender | None = None,
) -> Judge:
    """Make a judge whose second opinion goes by wording. This sends nothing.

    Raises `InputError` for a bad argument, or for a key that is needed and unset.
    """
    require_mode(mode)
    _require_positive(max_turns=max_turns, max_tokens=max_tokens, max_total_tokens=max_total_tokens)
    if replay_model and (reuse or dry_run):
        raise InputError("--replay-model asks no model; leave out --reuse and --dry-run")
    if replay_model:  # Each recorded call says which API it took.
        chosen = Model(model, CHAT, max_tokens)
    else:
        chosen = choose_model(model, provider, base_url, max_tokens)
    if not (client or replay_model or dry_run):
        client = Client(chosen.api, base_url)
    setup = JudgeSetup(
        model=chosen,
        rubric=rubric,
        mode=mode,
        max_turns=max_turns,
        provider=ModelProvider(client, Spending(max_total_tokens)),
        store=TurnStore(replays=replay_model, reuses=reuse),
        second_opinion=SecondOpinion(),
    )
    return Judge(setup, dry_run)


def _require_positive(**limits: int | None) -> None:
    for name, limit in limits.items():
        if limit is not None and (type(limit) is not int or limit < 1):
            raise InputError(f"{name} must be a whole number above 0, not {limit!r}")

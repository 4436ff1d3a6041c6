"""Pages from a sidecar whose URL holds a call's token, as it does under `sandbox --answer`.

The sidecar spends that call's budget, follows redirects, extracts the text and fences it. A call
that is opened here can only narrow it. It takes the same nonce, so there is one fence.
"""

from dataclasses import replace
from functools import cached_property
from typing import Annotated

from pydantic import BaseModel, Field, ValidationError

from judgefetch._base.config import Config
from judgefetch._base.deadline import Deadline
from judgefetch._base.documents import Document
from judgefetch._call.fence import unfence
from judgefetch._egress.context import CallContext
from judgefetch._egress.pipeline import Admitted, Download, Pipeline
from judgefetch._egress.policy import Policy
from judgefetch._ledger.attempt import EndedAttempt
from judgefetch._ledger.step_result import StepResult
from judgefetch._sources.base import CallPages, NewCall, PageJob, PageSource, Reading
from judgefetch._sources.live import LivePages, provenance_of
from judgefetch_allowlist.reasons import FetchError, InputError, Reason, ToolRefused


class HeldCall(BaseModel):
    """What the sidecar tells the holder of a token. The protected text is not in it."""

    id: str
    nonce: Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
    citations: tuple[str, ...]
    max_fetches: int
    exhausted: bool


class JoinedSource(PageSource):
    def __init__(self, config: Config, policy: Policy, pipeline: Pipeline) -> None:
        self._policy = policy
        self._pipeline = pipeline
        self._timeout_s = config.limits.timeout_s
        self.provenance = provenance_of(config, policy)

    @cached_property
    def held(self) -> HeldCall:
        """The sidecar's call, as it was when the first call was opened here."""
        try:
            return self.ask()
        except FetchError as error:
            problem = f"{error.reason}: {error.hint}"
            raise InputError(f"network.sidecar: cannot join its call ({problem})") from None

    def ask(self) -> HeldCall:
        try:
            described = self._pipeline.describe_call(Deadline(self._timeout_s))
            return HeldCall.model_validate_json(described)
        except ValidationError:
            raise ToolRefused(Reason.PROTOCOL_NOT_ALLOWED, "it described no call") from None

    def open(self, context: CallContext, new: NewCall) -> CallPages:
        held = self.held
        max_fetches = min(held.max_fetches, context.budget.max_fetches)
        context = replace(
            context,
            budget=context.budget._replace(max_fetches=max_fetches),
            nonce=held.nonce,
            attempt_facts={**context.attempt_facts, "sidecar_call": held.id},
        )
        return _JoinedPages(context, self._policy, self._pipeline, self)

    def sharing(self) -> PageSource:
        return self  # What comes back may be only passages, which another fetch cannot use.

    def close(self) -> None:
        self._pipeline.close()


class _JoinedPages(LivePages):
    def __init__(
        self, context: CallContext, policy: Policy, pipeline: Pipeline, source: JoinedSource
    ) -> None:
        super().__init__(context, policy, pipeline, self._read_fenced)
        self._source = source

    def read[T](self, job: PageJob[T]) -> EndedAttempt[T]:
        def present_as_chosen(read: Reading) -> StepResult[T]:
            """Present the passages that the sidecar has already chosen."""
            return job.present(read._replace(passages=read.document.text))

        if job.request.find is None:
            return super().read(job)
        return super().read(job._replace(present=present_as_chosen))

    def is_spent_elsewhere(self) -> bool:
        return self._source.ask().exhausted

    def _read_fenced(self, admitted: Admitted, deadline: Deadline) -> StepResult[Document]:
        return admitted.download().then(self._unfence)

    def _unfence(self, download: Download) -> StepResult[Document]:
        document = unfence(download.body.decode(errors="replace"), self.context.nonce)
        if document is None:
            hint = "network.sidecar: its reply is not fenced for this call"
            raise ToolRefused(Reason.PROTOCOL_NOT_ALLOWED, hint)
        return StepResult(document)

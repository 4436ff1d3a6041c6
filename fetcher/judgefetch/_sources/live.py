"""Pages from the web, through the egress pipeline."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import Any

from judgefetch._base.config import Config
from judgefetch._base.deadline import Deadline
from judgefetch._base.documents import Document
from judgefetch._egress.context import CallContext
from judgefetch._egress.pipeline import Admitted, Download, EgressRequest, Pipeline
from judgefetch._egress.policy import Policy
from judgefetch._egress.steps import admission
from judgefetch._ledger.attempt import EndedAttempt
from judgefetch._ledger.step_result import StepResult
from judgefetch._sources.base import CallPages, NewCall, PageJob, PageSource, Reading
from judgefetch._sources.shared import SharedDownloads
from judgefetch._text import read_page
from judgefetch._version import VERSION
from judgefetch_allowlist.reasons import Reason
from judgefetch_allowlist.rules.urls import Url

type ReadDocument = Callable[[Admitted, Deadline], StepResult[Document]]


def read_document(admitted: Admitted, deadline: Deadline) -> StepResult[Document]:
    """Download the page and extract its text."""
    downloaded = admitted.download()
    pack = partial(admitted.attempt.pack_ahead, downloaded.evidence)
    return downloaded.then(lambda download: _extract(download, deadline, pack))


def _extract(
    download: Download, deadline: Deadline, meanwhile: Callable[[], None]
) -> StepResult[Document]:
    page = read_page(download.body, download.content_type, deadline, meanwhile)
    deadline.remaining()
    flags = download.flags + page.flags
    return StepResult(Document(str(download.url), page.text, flags, page.paper_record))


def provenance_of(config: Config, policy: Policy) -> dict[str, Any]:
    return {
        "version": VERSION,
        "policy_hash": config.digest(),
        "allowlist_hash": policy.allowlist.digest,
        "open_web": config.open_web,
        "allow_cited": config.allow_cited,
    }


class LiveSource(PageSource):
    def __init__(
        self, config: Config, policy: Policy, pipeline: Pipeline, read: ReadDocument = read_document
    ) -> None:
        self._config = config
        self._policy = policy
        self._pipeline = pipeline
        self._read = read
        self.provenance = provenance_of(config, policy)

    def open(self, context: CallContext, new: NewCall) -> CallPages:
        return LivePages(context, self._policy, self._pipeline, self._read)

    def sharing(self) -> PageSource:
        shared = SharedDownloads(read_document)
        return LiveSource(self._config, self._policy, self._pipeline, shared.read)

    def close(self) -> None:
        self._pipeline.close()


class LivePages(CallPages):
    def __init__(
        self,
        context: CallContext,
        policy: Policy,
        pipeline: Pipeline,
        read: ReadDocument,
        attempt_facts: Mapping[str, Any] | None = None,
    ) -> None:
        self.context = context
        self._attempt_facts = attempt_facts or {}
        self._policy = policy
        self._pipeline = pipeline
        self._read = read

    def read[T](self, job: PageJob[T]) -> EndedAttempt[T]:
        request = job.request
        asked = EgressRequest(
            request.url,
            self._policy,
            job.deadline,
            self.context,
            find=request.find,
            accept=request.accept,
            facts=self._attempt_facts,
            evidence=request.evidence,
            opening=job.opening,
        )

        def read_and_present(admitted: Admitted) -> StepResult[T]:
            read = self._read(admitted, job.deadline)
            return read.then(lambda document: job.present(Reading(admitted.attempt.id, document)))

        return self._pipeline.fetch(asked, read_and_present)

    def admissions(self) -> Mapping[str, Url | Reason]:
        return self._admissions

    def identity(self, url: str) -> Url | str:
        return self._policy.identity(url)

    @cached_property
    def _admissions(self) -> dict[str, Url | Reason]:
        return {url: admission(url, self._policy, self.context) for url in self.context.citations}

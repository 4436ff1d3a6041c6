"""The interface that live, shared and replayed pages all come through."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from judgefetch._base.deadline import Deadline
from judgefetch._base.documents import Document, ToolRequest
from judgefetch._cassette.recording import ModelTurn
from judgefetch._egress.context import CallContext
from judgefetch._ledger.attempt import EndedAttempt
from judgefetch._ledger.step_result import StepResult
from judgefetch._ledger.writer import Change
from judgefetch_allowlist.reasons import Reason
from judgefetch_allowlist.rules.urls import Url

ANSWER_SLOT = "answer"
"""The slot of the call in which the citation check reads all of one answer's pages."""


class NewCall(NamedTuple):
    """What a grading call is opened with."""

    answer: str
    citations: tuple[str, ...] = ()
    protect: tuple[str, ...] = ()
    case_id: str | None = None
    subject: str | None = None
    max_fetches: int | None = None
    """None for the config's."""
    whole_pages: bool = False
    """Lifts the limit on text, for a call whose pages are read by code and not by a model."""
    slot: str | None = None
    """Tells a replay which call is which, where one answer has several at once."""
    replay_only: Collection[str] | None = None
    """In a replay, keeps only these of the recorded citations, and today's limit on text."""


class Reading(NamedTuple):
    """A page that has been read, and whose attempt has not yet ended."""

    attempt_id: str
    document: Document
    passages: str | None = None
    """What `find` gave in the recorded call, which a later version might choose differently."""


class PageJob[T](NamedTuple):
    """What a grading call asks of its pages."""

    request: ToolRequest
    deadline: Deadline
    present: Callable[[Reading], StepResult[T]]
    opening: Change | None = None
    """Records the call in the attempt's transaction, if it is not in the ledger yet."""


class CallPages(ABC):
    """The pages of one grading call."""

    context: CallContext
    opening_facts: Mapping[str, Any] = {}
    """What the source adds to the call's record."""
    recorded_subject: str | None = None

    @abstractmethod
    def read[T](self, job: PageJob[T]) -> EndedAttempt[T]:
        """Spend the budget, read the page and present it, all in one recorded attempt."""

    @abstractmethod
    def admissions(self) -> Mapping[str, Url | Reason]:
        """Give what the steps before the lookup say of each citation."""

    @abstractmethod
    def identity(self, url: str) -> Url | str:
        """Give a value that is equal for every spelling of one URL."""

    def is_spent_elsewhere(self) -> bool:
        """Whether a budget that this ledger does not count has run out."""
        return False

    def model_turns(self) -> list[ModelTurn]:
        """List the model's turns in the recorded call, if this is a replay."""
        return []


class PageSource(ABC):
    provenance: dict[str, Any]
    """The facts that say which policy or cassette decided a call's fetches."""
    cassette_hash: str | None = None
    """Set exactly where the source is a replay."""

    @abstractmethod
    def open(self, context: CallContext, new: NewCall) -> CallPages: ...

    @abstractmethod
    def sharing(self) -> "PageSource":
        """Give a source whose calls download each URL only once between them."""

    @abstractmethod
    def close(self) -> None: ...

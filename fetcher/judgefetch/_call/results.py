"""What a grading call gives back."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from judgefetch_allowlist.reasons import Reason


@dataclass(frozen=True)
class Page:
    """A fetched page. Give a model `fenced`, which is also `str(page)`."""

    url: str
    """The URL that was requested: canonical, after any redirects."""
    fenced: str = field(repr=False)
    untrusted_text: str = field(repr=False)
    """The text with no fence, for code. With `find`, the passages."""
    flags: tuple[str, ...]
    attempt_id: str
    paper_record: str = field(default="", repr=False)
    """What the page's `citation_*` tags say, as CSL JSON. It is untrusted."""

    def __str__(self) -> str:
        return self.fenced


@dataclass(frozen=True)
class ToolResult:
    """The answer to a tool call. `content` is a fenced page, or a reason with fixed wording."""

    content: str
    reason: Reason | None = None

    @property
    def is_error(self) -> bool:
        return self.reason is not None

    def __str__(self) -> str:
        return self.content


class CitationOutcome(NamedTuple):
    """What became of one citation."""

    url: str
    """As written."""
    status: Literal["fetched", "refused", "failed", "not_tried"]
    reason: Reason | None

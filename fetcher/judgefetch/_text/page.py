"""What the fetcher and its workers both know about a page."""

from enum import Enum, StrEnum, auto
from typing import NamedTuple

from judgefetch_allowlist.reasons import Reason, ToolRefused


class PageText(NamedTuple):
    text: str
    flags: tuple[str, ...]
    paper_record: str = ""
    """What its `citation_*` tags say, as CSL JSON."""


class Flag(StrEnum):
    INJECTION = "injection"
    EMPTY_PAGE = "empty_page"
    SOFT_404 = "soft_404"
    PAYWALL = "paywall"
    CONSENT_PAGE = "consent_page"
    GARBLED_TEXT = "garbled_text"
    PARTIAL_TEXT = "partial_text"


STAND_IN_FLAGS = tuple(
    flag.value for flag in (Flag.SOFT_404, Flag.PAYWALL, Flag.CONSENT_PAGE, Flag.EMPTY_PAGE)
)
"""The flags that say that the text may not be the cited page's. The most specific come first."""

INCOMPLETE_FLAGS = (Flag.GARBLED_TEXT.value, Flag.PARTIAL_TEXT.value)
"""The flags that say that the text is the cited page's, but that some of the page was not read."""

HIDDEN_TEXT = "hidden_text"
"""The flag of a citation whose evidence stands only in text that a reader cannot see."""

STRUCK_OUT = "[struck out: "
"""Opens text that the page shows with a line through it. The next `]` closes it."""


class Kind(Enum):
    PLAIN = auto()
    HTML = auto()
    XHTML = auto()
    PDF = auto()


_KINDS = {"text/html": Kind.HTML, "application/xhtml+xml": Kind.XHTML, "application/pdf": Kind.PDF}


def kind_of(content_type: str) -> Kind:
    # A header that was sent twice arrives joined by a comma.
    media_type = content_type.partition(";")[0].partition(",")[0]
    return _KINDS.get(media_type.strip().lower(), Kind.PLAIN)


def max_text_bytes(body_bytes: int) -> int:
    """No charset more than triples a body. A PDF is compressed, so small ones get more room."""
    return max(8_000_000, 3 * body_bytes)


def too_much_text() -> ToolRefused:
    return ToolRefused(Reason.BODY_TOO_LARGE, "the page unpacks to far more text than its size")


def too_much_memory() -> ToolRefused:
    return ToolRefused(Reason.BODY_TOO_LARGE, "parsing the page took more memory than is allowed")

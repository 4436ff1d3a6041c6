"""From a page's text to what a judge is given, for the tool and the proxy alike."""

from collections.abc import Callable

from judgefetch._call.fence import fence
from judgefetch._call.results import Page
from judgefetch._egress.context import CallContext
from judgefetch._sources.base import Reading
from judgefetch._text.find import passages
from judgefetch_allowlist.reasons import Reason, ToolRefused

type Choose = Callable[[str, str, int], str]
"""What to show of a page's text for a request with `find`, within a limit in bytes."""


def present(
    read: Reading, find: str | None, context: CallContext, choose: Choose = passages
) -> Page:
    """Inside the attempt: it records what the judge is given, and may still refuse."""
    attempt = read.attempt
    url, text, flags, paper_record = read.document
    limit, encoded = context.max_text_bytes, text.encode()
    attempt.evidence |= {"final_url": url, "text": encoded}
    if paper_record:
        attempt.evidence["paper_record"] = paper_record
    attempt.facts["flags"] = flags
    if find is not None:
        text = choose(text, find, limit) if read.passages is None else read.passages
        attempt.evidence["passages"] = encoded = text.encode()
    else:
        _require_fit(len(encoded), limit)
    attempt.facts["given_bytes"] = len(encoded)
    more = {"flags": " ".join(flags)} if flags else None
    fenced = fence(text, context.nonce, url=url, more=more)
    return Page(url, fenced, text, flags, attempt.id, paper_record)


def _require_fit(size: int, limit: int) -> None:
    if size > limit:
        hint = f"its text is {size:,} bytes; use find, or raise limits.max_text_bytes"
        raise ToolRefused(Reason.BODY_TOO_LARGE, hint)

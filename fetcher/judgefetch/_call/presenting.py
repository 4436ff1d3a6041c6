"""From a page's text to what a judge is given, for the tool and the proxy alike."""

from collections.abc import Callable

from judgefetch._call.fence import fence
from judgefetch._call.results import Page
from judgefetch._egress.context import CallContext
from judgefetch._ledger.facts import OutcomeEvidence, OutcomeFacts
from judgefetch._ledger.step_result import StepResult, without_frames
from judgefetch._sources.base import Reading
from judgefetch._text.find import passages
from judgefetch_allowlist.reasons import Reason, ToolRefused

type Choose = Callable[[str, str, int], str]
"""What to show of a page's text for a request with `find`, within a limit in bytes."""


def present(
    read: Reading, find: str | None, context: CallContext, choose: Choose = passages
) -> StepResult[Page]:
    """Fence the page's text, or its passages. Text that is refused is recorded all the same."""
    url, text, flags, paper_record = read.document
    limit = context.max_text_bytes
    given = text.encode()
    facts = OutcomeFacts(flags=flags)
    evidence = OutcomeEvidence(final_url=url, text=given)
    if paper_record:
        evidence["paper_record"] = paper_record
    try:
        if find is None:
            _require_fit(len(given), limit)
        else:
            text = choose(text, find, limit) if read.passages is None else read.passages
            given = text.encode()
            evidence["passages"] = given
        facts["given_bytes"] = len(given)
        more = {"flags": " ".join(flags)} if flags else None
        fenced = fence(text, context.nonce, url=url, more=more)
    except Exception as error:
        return StepResult(without_frames(error), facts, evidence)
    page = Page(url, fenced, text, flags, read.attempt_id, paper_record)
    return StepResult(page, facts, evidence)


def _require_fit(size: int, limit: int) -> None:
    if size > limit:
        hint = f"its text is {size:,} bytes; use find, or raise limits.max_text_bytes"
        raise ToolRefused(Reason.BODY_TOO_LARGE, hint)

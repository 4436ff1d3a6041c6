"""A cassette's pages beside the same pages today."""

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from judgefetch._call.grading_call import GradingCall
from judgefetch._call.runtime import Runtime
from judgefetch._cassette.export import DRIFT_SLOT
from judgefetch._cassette.reader import Cassette
from judgefetch._cassette.recording import Fetch, Recording
from judgefetch._sources.base import NewCall
from judgefetch_allowlist.reasons import FetchError, outcome_of
from judgefetch_allowlist.rules.urls import host_of

_AT_ONCE = 4


class Drift(NamedTuple):
    status: str
    """`same`, `changed`, or today's `refused` or `failed`."""
    id: str | None
    """Today's attempt."""
    case_id: str | None
    host: str | None
    url: str | None
    """Without its query, and only if it gave a page then or now."""
    was: str | None
    reason: str | None = None
    lines_added: int = 0
    lines_removed: int = 0


def drift(cassette: Cassette, runtime: Runtime) -> Iterator[Drift]:
    """Fetch each URL once, and compare. One that was refused before its lookup is not sent."""
    pages: dict[str, tuple[Recording, Fetch]] = {}
    for recording in cassette.recordings():
        for fetch in recording.fetches:
            if fetch.accept:  # A paper's record is no page.
                continue
            if fetch.admitted and (fetch.admitted not in pages or fetch.has_text):
                pages[fetch.admitted] = recording, fetch
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        yield from pool.map(lambda url: _compare(runtime, url, *pages[url]), sorted(pages))


def _compare(runtime: Runtime, url: str, recording: Recording, fetch: Fetch) -> Drift:
    recorded = recording.document(fetch)
    case_id = recording.facts.case_id
    shown_url = url.partition("?")[0]
    unchanged = Drift(
        status="same",
        id=None,
        case_id=case_id,
        host=host_of(url),
        url=shown_url if recorded else None,
        was=None if recorded else fetch.reason,
    )
    new_call = NewCall(
        "",
        citations=(url,),
        case_id=case_id,  # With its case and subject, so that erasing those erases this too.
        subject=recording.subject,
        max_fetches=1,
        whole_pages=True,  # No judge reads the page, so a long one is compared whole.
        slot=DRIFT_SLOT,
    )
    with GradingCall(runtime.open_call(new_call)) as call:
        try:
            page = call.fetch(url)
        except FetchError as error:
            status = "same" if error.reason == unchanged.was else outcome_of(error.reason)
            return unchanged._replace(status=status, id=error.attempt_id, reason=error.reason)
    is_same = recorded is not None and recorded.text == page.untrusted_text
    old_lines = Counter(recorded.text.splitlines() if recorded else ())
    new_lines = Counter(page.untrusted_text.splitlines())
    return unchanged._replace(
        status="same" if is_same else "changed",
        id=page.attempt_id,
        url=shown_url,
        lines_added=(new_lines - old_lines).total(),
        lines_removed=(old_lines - new_lines).total(),
    )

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
    """Each URL is fetched once. One that was refused before its lookup is not sent now either."""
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
    then = recording.document(fetch)
    case = recording.facts.case_id
    shown = url.partition("?")[0]
    known = (case, host_of(url))
    was = None if then else fetch.reason
    # With its case and subject, so that erasing those erases this too.
    # No judge reads the page, so a long one is compared whole.
    new = NewCall("", (url,), (), case, recording.subject, 1, whole_pages=True, slot=DRIFT_SLOT)
    with GradingCall(runtime.open_call(new)) as call:
        try:
            page = call.fetch(url)
        except FetchError as error:
            status = "same" if error.reason == was else outcome_of(error.reason)
            return Drift(status, error.attempt_id, *known, then and shown, was, error.reason)
    same = then is not None and then.text == page.untrusted_text
    before, after = (
        Counter(t.splitlines()) for t in (then.text if then else "", page.untrusted_text)
    )
    lines = (after - before).total(), (before - after).total()
    return Drift("same" if same else "changed", page.attempt_id, *known, shown, was, None, *lines)

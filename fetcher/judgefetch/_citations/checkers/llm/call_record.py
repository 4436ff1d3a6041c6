"""What a judge was really given in one call, read from the ledger."""

from typing import NamedTuple

from judgefetch._call.grading_call import GradingCall, call_of
from judgefetch._citations.evidence.matching import searchable
from judgefetch._citations.reasons import UNRELIABLE_TEXT, first_flag
from judgefetch._ledger import calls, reading
from judgefetch_allowlist.reasons import Reason


class Given(NamedTuple):
    url: str
    asked: object
    """The URL, equal for every spelling."""
    fenced_as: object
    text: str
    passages: str | None
    unreliable: str | None

    def holds(self, evidence: str) -> bool:
        # Passages come with wording of our own, which is no evidence; so the page must have it too.
        texts = [self.text] if self.passages is None else [self.passages, self.text]
        return all(searchable(text).find(evidence) for text in texts)


class CallRecord:
    def __init__(self, call: GradingCall) -> None:
        self._identity = call_of(call).pages.identity
        self.citations = call.summary()
        self._exhausted = call.exhausted
        self.pages: list[Given] = []
        with call_of(call).ledger.reading() as db:
            for outcome in [each for each in calls.outcomes(db, call.id) if not each.reason]:
                text = reading.text(db, outcome, "text") or ""
                passages = reading.text(db, outcome, "passages")
                flagged = first_flag(outcome.facts.get("flags", ()), UNRELIABLE_TEXT)
                asked, final = (reading.text(db, outcome, r) or "" for r in ("url", "final_url"))
                urls = self._identity(asked), self._identity(final)
                self.pages.append(Given(asked, *urls, text, passages, flagged))

    def pages_at(self, url: str) -> list[Given]:
        """The judge may name the URL that it asked for, or the one in the fence."""
        identity = self._identity(url)
        return [page for page in self.pages if identity in (page.asked, page.fenced_as)]

    def citations_of(self, url: str) -> list[str]:
        """As the answer writes them."""
        asked = {page.asked for page in self.pages_at(url)}
        return [cited.url for cited in self.citations if self._identity(cited.url) in asked]

    @property
    def can_read_more(self) -> bool:
        """Whether some citation is untried, or was too long and can be searched."""
        untried = (None, Reason.BODY_TOO_LARGE)
        waiting = (c.status != "fetched" and c.reason in untried for c in self.citations)
        return not self._exhausted and any(waiting)

    @property
    def tried_nothing(self) -> bool:
        return {citation.status for citation in self.citations} == {"not_tried"}

    @property
    def read_all(self) -> bool:
        fetched = all(citation.status == "fetched" for citation in self.citations)
        return fetched and bool(self.pages) and not any(page.unreliable for page in self.pages)

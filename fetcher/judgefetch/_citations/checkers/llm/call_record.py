"""What a judge was really given in one call: the pages in the ledger, and any chunks."""

import html
from collections.abc import Sequence
from dataclasses import dataclass

from judgefetch._call.call import Call
from judgefetch._call.summary import summarise
from judgefetch._citations.evidence.matching import searchable
from judgefetch._citations.reasons import MAY_BE_ANOTHER_PAGE, PARTIAL_TEXT, first_flag
from judgefetch._ledger import calls, reading
from judgefetch._ledger.database import Database
from judgefetch_allowlist.reasons import Reason

_MAX_LABEL = 200  # characters


@dataclass(frozen=True)
class GivenText:
    """One page or chunk, as the judge had it."""

    label: str
    """The URL that was asked for, or the chunk's label."""
    text: str
    passages: str | None = None
    """What the judge was shown, if that was not the whole text."""
    final_url: str = ""
    is_partial: bool = False
    """The source may hold more than the judge could read."""
    may_be_another: bool = False
    """It may not be the cited page, as when its URL lost its query. It vouches for nothing."""

    def holds(self, evidence: str) -> bool:
        # Passages come with wording of our own, which is no evidence; so the page must have it too.
        if self.passages is not None and not searchable(self.passages).find(evidence):
            return False
        return bool(searchable(self.text).find(evidence))

    def hides(self, evidence: str) -> bool:
        """Whether the evidence stands only where a reader cannot see it."""
        return searchable(self.text).hides(evidence)


def shown_label(label: str) -> str:
    """Return a chunk's label as it stands in a fence's tag: short, and on one line."""
    return " ".join(label.split())[:_MAX_LABEL]


class CallRecord:
    def __init__(self, call: Call, chunks: Sequence[GivenText]) -> None:
        self._identity = call.pages.identity
        self._citations = summarise(call)
        self._exhausted = call.exhausted
        self._chunks = chunks
        with call.ledger.reading() as db:
            outcomes = calls.outcomes(db, call.id)
            self._pages = [_page(db, outcome) for outcome in outcomes if not outcome.reason]
            self.answer = reading.text(db, reading.find(db, call.id, "call"), "answer") or ""
        self.texts = [*self._pages, *chunks]

    def named(self, name: str) -> list[GivenText]:
        """Return the texts that a judge means by a chunk's label, or by either of a page's URLs."""
        label = _bare(html.unescape(name))
        chunks = [chunk for chunk in self._chunks if _bare(html.unescape(chunk.label)) == label]
        identity = self._identity(name)
        pages = [
            page
            for page in self._pages
            if identity in (self._identity(page.label), self._identity(page.final_url))
        ]
        return chunks + pages

    def cited_as(self, given: GivenText) -> list[str]:
        """Return the citations that lead to a text, as the answer writes them."""
        if given in self._chunks:
            return [given.label]
        identity = self._identity(given.label)
        return [cited.url for cited in self._citations if self._identity(cited.url) == identity]

    @property
    def can_read_more(self) -> bool:
        """Whether some citation is untried, or was too long and can be searched."""
        unread = [cited for cited in self._citations if cited.status != "fetched"]
        is_waiting = any(cited.reason in (None, Reason.BODY_TOO_LARGE) for cited in unread)
        return is_waiting and not self._exhausted

    @property
    def tried_nothing(self) -> bool:
        return {cited.status for cited in self._citations} == {"not_tried"}

    @property
    def read_all(self) -> bool:
        if not self.texts or any(given.is_partial for given in self.texts):
            return False
        return all(cited.status == "fetched" for cited in self._citations)


def _page(db: Database, outcome: reading.Stored) -> GivenText:
    flags = outcome.facts.get("flags", ())
    return GivenText(
        label=reading.text(db, outcome, "url") or "",
        text=reading.text(db, outcome, "text") or "",
        passages=reading.text(db, outcome, "passages"),
        final_url=reading.text(db, outcome, "final_url") or "",
        is_partial=bool(first_flag(flags, PARTIAL_TEXT)),
        may_be_another=bool(first_flag(flags, MAY_BE_ANOTHER_PAGE)),
    )


def _bare(label: str) -> str:
    """Models write `1` for `[1]`, and the other way round."""
    return shown_label(label).strip("[] ")

"""The inside of a `Fetcher`: what all of its grading calls use."""

import secrets
from dataclasses import dataclass, replace

from judgefetch._base.config import Config
from judgefetch._call.call import Call
from judgefetch._egress.approval import Approve
from judgefetch._egress.context import CallContext
from judgefetch._ledger.budget import Budget
from judgefetch._ledger.records import new_id
from judgefetch._ledger.writer import Ledger
from judgefetch._sources.base import NewCall, PageSource

WHOLE_PAGES = 2**40
"""A limit on text that leaves only the limit on downloads."""


@dataclass(frozen=True)
class Runtime:
    config: Config
    ledger: Ledger
    source: PageSource
    approve: Approve | None = None

    def open_call(self, new: NewCall) -> Call:
        """Make a call. It is recorded with its first attempt, or with whatever else comes first."""
        limits = self.config.limits
        max_fetches = limits.max_fetches if new.max_fetches is None else new.max_fetches
        context = CallContext(
            budget=Budget(new_id("call"), max_fetches),
            nonce=secrets.token_hex(16),
            citations=new.citations,
            protect=new.protect,
            max_text_bytes=WHOLE_PAGES if new.whole_pages else limits.max_text_bytes,
            approve=self.approve,
        )
        pages = self.source.open(context, new)
        facts = {
            "case_id": new.case_id,
            "slot": new.slot,
            "own_budget": new.max_fetches is not None,
            **pages.opening_facts,
            **self.source.provenance,
            # A replay takes these three from its recording.
            "nonce": pages.context.nonce,
            "max_fetches": pages.context.budget.max_fetches,
            "max_text_bytes": pages.context.max_text_bytes,
        }
        return Call(self.config, self.ledger, pages, facts, new)

    def close(self) -> None:
        self.source.close()
        self.ledger.close()

    def sharing(self) -> "Runtime":
        """For one pass over a file of answers: its calls download each URL only once."""
        return replace(self, source=self.source.sharing())

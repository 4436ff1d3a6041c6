"""Where the chain begins, once retention has removed its oldest records."""

import json
from dataclasses import dataclass, field
from typing import NamedTuple

from judgefetch._ledger.backend import Database, LedgerError


class Tip(NamedTuple):
    """The last record of a chain."""

    place: int = 0
    link: str = ""


@dataclass
class Checkpoint:
    """The state of the chain after some record. The default is that before the first."""

    head: str = ""
    tips: dict[int, Tip] = field(default_factory=dict)
    until: float = 0.0
    """The time of the latest call, fetch or model turn that was removed."""

    def tip(self, chain: int) -> Tip:
        return self.tips.get(chain, Tip())

    def as_facts(self) -> dict[str, object]:
        return {"head": self.head, "tips": self.tips, "until": self.until}


def last_checkpoint(db: Database) -> Checkpoint:
    """Read the checkpoint that stands for every record that has been removed."""
    query = "SELECT facts FROM records WHERE call IS NULL AND kind = 'checkpoint' ORDER BY seq DESC"
    found = db.execute(f"{query} LIMIT 1").fetchone()
    if found is None:
        return Checkpoint()
    try:
        facts = json.loads(found[0])
        tips = {}
        for chain, (place, link) in facts["tips"].items():
            tips[int(chain)] = Tip(int(place), str(link))
        return Checkpoint(str(facts["head"]), tips, float(facts["until"]))
    except (ValueError, KeyError, TypeError, AttributeError):
        raise LedgerError("its checkpoint is damaged") from None

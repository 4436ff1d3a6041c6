"""What `proxy --observe` saw, as a corpus that an allowlist can be built from."""

from collections import Counter
from collections.abc import Callable, Iterator

from judgefetch._ledger import calls, reading
from judgefetch._ledger.database import Database
from judgefetch._ledger.reading import Stored
from judgefetch_allowlist.corpus.reader import Corpus, usable_url
from judgefetch_allowlist.reasons import InputError, ToolRefused
from judgefetch_allowlist.rules.urls import Url


class ObservedCorpus(Corpus):
    """The URLs of another corpus, and then those that were read through the logger."""

    def __init__(self, other: Corpus, db: Database) -> None:
        super().__init__(())
        self._other = other
        self._db = db
        self.files = other.files
        self.skipped = other.skipped
        self.named = other.named
        self.written_to: Counter[str] = Counter()
        """The hosts that got POSTs or the like, which no allowlist entry would let through."""

    @property
    def advice(self) -> str:
        return "an allowlist allows only GET and HEAD; a model's API needs a route or a tunnel"

    def urls(self, progress: Callable[[int], object] | None = None) -> Iterator[Url]:
        yield from self._other.urls(progress)
        for attempt in calls.live_attempts(self._db):
            if attempt.facts.get("observed"):
                self.rows += 1
                yield from self._read_by(attempt)
        if not self.rows:
            raise InputError("the ledger has no observed request; run `judgefetch proxy --observe`")
        self.rows += self._other.rows

    def _read_by(self, attempt: Stored) -> Iterator[Url]:
        text = reading.text(self._db, attempt, "url")
        ended = reading.find(self._db, attempt.id, "outcome")
        if text is None and "url" in attempt.evidence:
            return self.skip(attempt.id, "erased")
        host = attempt.host or ""
        if text is None or ended is None or "status" not in ended.facts:  # No server answered.
            return self.skip(attempt.id, (ended and ended.reason) or reading.UNFINISHED, host)
        if attempt.facts["would_tunnel"]:
            return self.skip(attempt.id, "tunnel_host", host)
        if "model_fault" in attempt.facts:  # Only a route's requests have this, null or not.
            return self.skip(attempt.id, "model_route", host)
        if attempt.facts["method"] not in ("GET", "HEAD"):
            self.written_to[host] += 1
        if fault := attempt.facts["request_fault"]:
            return self.skip(attempt.id, fault, host)
        try:
            # A query may hold a key or leaked text, and as an entry it would be sent from then on.
            yield usable_url(text).without_query()
        except ToolRefused as refusal:
            self.skip(attempt.id, refusal.reason.value, host)

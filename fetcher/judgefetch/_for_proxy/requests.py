"""A request to the proxy: as its client made it, and as it is recorded and judged."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from http import HTTPMethod

from judgefetch._call.token_records import without_tokens
from judgefetch._egress.client import ClientFindings
from judgefetch._egress.context import CallContext
from judgefetch._egress.policy import Policy
from judgefetch._ledger.facts import ProxyFacts
from judgefetch_allowlist.reasons import FetchError


@dataclass(frozen=True, slots=True)
class Asked:
    """What a proxy's client asks for, and what it presents. None of it has been checked."""

    url: str | None
    method: str
    token: str | None = field(default=None, repr=False)
    tool_attempt: str | None = None
    """Set if it says that it is judgefetch's tool: the id of the attempt that it has recorded."""
    headers: Sequence[tuple[bytes, bytes]] = field(default=(), repr=False)
    """They are read only to keep their keys out of the log."""
    request_fault: FetchError | None = None
    """What the proxy found wrong with its method, headers or body."""

    @property
    def is_tool(self) -> bool:
        return self.tool_attempt is not None


class ProxyRequest:
    """What a client asked for, with its call and the policy in force, as the pipeline takes it."""

    def __init__(
        self,
        asked: Asked,
        policy: Policy,
        call: CallContext | None = None,
        client: ClientFindings | None = None,
        facts: ProxyFacts | None = None,
        evidence: Mapping[str, str] | None = None,
    ) -> None:
        self.asked = asked
        self.policy = policy
        self.call = call
        self.call_id = call.id if call else None
        self.client = client or ClientFindings()
        self.evidence = evidence or {}
        # Neither the ledger nor an origin gets a token.
        self.url = asked.url and without_tokens(asked.url)
        # Facts are kept for ever, so they hold no word of a client's choosing.
        method = asked.method if asked.method in HTTPMethod.__members__ else None
        self.facts = ProxyFacts(via="proxy", method=method, allowlist_hash=policy.allowlist.digest)
        self.facts |= facts or {}

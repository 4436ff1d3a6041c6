"""What an attempt and its outcome record. Facts are never erased, so only evidence holds prose."""

from collections.abc import Sequence
from typing import TypedDict


class ProxyFacts(TypedDict, total=False):
    """What a proxy knows of a request before it is judged."""

    via: str
    method: str | None
    allowlist_hash: str
    tunnel: bool
    model: bool
    reserved_tokens: int
    """What counts against the call's model budget until the reply gives the real cost."""
    robots: int
    """The port of the free robots.txt that it asks for."""

    # The rest are the egress logger's. Each fault is a reason code.
    observed: bool
    connect_port: int | None
    """The port of the CONNECT that the request came through, if any."""
    token_fault: str | None
    handshake_fault: str | None
    request_fault: str | None
    """What is wrong with the method and headers, for a page."""
    model_fault: str | None
    """The same for a model route. It is present only if the request was for one."""
    would_refuse: str | None
    would_tunnel: bool


class OutcomeFacts(TypedDict, total=False):
    """What an attempt found."""

    address: str | None
    status: int | None
    retried: bool
    flags: Sequence[str]
    ms: float
    bytes: int
    sent_bytes: int
    given_bytes: int
    """How much text the judge was given."""
    model_tokens: int
    """What a request to a model cost its call."""
    sidecar_attempt: str
    shared: bool
    shared_from: str | None
    """The attempt whose download this one was given."""
    replayed: bool
    would_refuse: str | None


class OutcomeEvidence(TypedDict, total=False):
    """What an attempt read, by role."""

    url: str
    """The URL that was asked for, in the allowlist's spelling."""
    final_url: str
    headers: str
    body: bytes
    text: bytes
    passages: bytes
    paper_record: str
    hint: str

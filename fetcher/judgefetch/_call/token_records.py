"""A token in the ledger: how one is issued, and the call that it stands for."""

import hmac
import json
import math
import re
import secrets
import time
from collections.abc import Mapping
from typing import Any

from judgefetch._call.call import Call
from judgefetch._egress.context import CallContext
from judgefetch._ledger import reading
from judgefetch._ledger.budget import Budget, end_call
from judgefetch._ledger.database import Database
from judgefetch._ledger.reading import Stored
from judgefetch._ledger.records import Record, content_hash, new_id
from judgefetch._ledger.writer import Ledger
from judgefetch_allowlist.reasons import InputError

DEFAULT_LIFETIME_S = 3600.0

_TOKEN = re.compile(r"(tok_[0-9a-f]+)\.([0-9a-f]{64})")
# In a URL, any of its characters may be percent-encoded, once or more.
_ESCAPE = "%(?:25)*"
_HEX_DIGIT = f"(?:[0-9a-f]|{_ESCAPE}(?:3[0-9]|[46][1-6]))"
_ANY_SPELLING = re.compile(
    f"(?:t|{_ESCAPE}[57]4)(?:o|{_ESCAPE}[46]f)(?:k|{_ESCAPE}[46]b)(?:_|{_ESCAPE}5f)"
    f"{_HEX_DIGIT}++(?:[.]|{_ESCAPE}2e){_HEX_DIGIT}{{64}}",
    re.IGNORECASE | re.ASCII,
)
_UNKNOWN = "this ledger has no such token; get one from `judgefetch call open`, with this config"


def issue(call: Call, expires_in: float | None) -> str:
    """Record a new token for the call, and give it. Only its hash is kept."""
    if call.context.approve is not None:
        raise InputError("an MCP server or proxy cannot ask your approve= callback; use an adapter")
    if call.is_replay:
        raise InputError("an MCP server or proxy fetches live and cannot replay; use an adapter")
    if call.ended:
        raise InputError(f"{call.id} has ended; issue its token inside the `with` block")
    if expires_in is None:
        expires_in = DEFAULT_LIFETIME_S
    if type(expires_in) not in (int, float) or not 0 < expires_in < math.inf:
        raise InputError(f"a token must last a number of seconds above 0, not {expires_in!r}")
    secret = secrets.token_hex(32)
    facts = {"secret_hash": content_hash(secret.encode()), "expires_at": time.time() + expires_in}
    evidence = {"protect": json.dumps(call.context.protect)}
    record = Record("token", new_id("tok"), call.id, facts=facts, evidence=evidence)
    call.append(record)
    return f"{record.id}.{secret}"


def without_tokens(text: str) -> str:
    """Redact every token. Whoever could read one, in a ledger or at an origin, could spend it."""
    return _ANY_SPELLING.sub("[redacted]", text)


def context_of(token: str, ledger: Ledger, provenance: Mapping[str, Any]) -> CallContext:
    """Read a token's call afresh, so that an expiry or an erasure holds at once.

    A token that cannot be honoured in full raises `InputError`.
    """
    with ledger.reading() as db:
        issued, opened = _records(db, token)
        citations = reading.text(db, opened, "citations")
        protect = reading.text(db, issued, "protect")
    if issued is None or opened is None:
        raise InputError(_UNKNOWN)
    _require_unexpired(issued)
    context = CallContext(
        budget=Budget(opened.id, opened.facts["max_fetches"]),
        nonce=opened.facts.get("nonce", ""),  # Erasure takes it with the citations.
        citations=_unerased(citations),
        protect=_unerased(protect),
        max_text_bytes=opened.facts["max_text_bytes"],
    )
    # Otherwise a harness's narrower settings would lapse, and the call's record would be false.
    if any(opened.facts[name] != provenance[name] for name in ("policy_hash", "allowlist_hash")):
        raise InputError(
            "the token's call was opened under another allowlist or other settings; "
            "give the harness and the server one config, and restart both after a change"
        )
    return context


def end(token: str, ledger: Ledger) -> str:
    """End the token's call, and give its id. This needs neither its evidence nor its config."""
    with ledger.writing() as db:
        _, opened = _records(db, token)
        if opened:
            end_call(db, opened.id)
    if opened is None:
        raise InputError(_UNKNOWN)
    return opened.id


def _records(db: Database, token: str) -> tuple[Stored | None, Stored | None]:
    """Find the token's record and its call's, if the secret is right."""
    parts = _TOKEN.fullmatch(token.strip())
    if parts is None:
        return None, None
    issued = reading.find(db, parts[1], "token")
    if issued is None or not _is_secret_of(issued, parts[2]):
        return None, None
    return issued, reading.find(db, issued.call, "call")


def _is_secret_of(issued: Stored, secret: str) -> bool:
    return hmac.compare_digest(issued.facts["secret_hash"], content_hash(secret.encode()))


def _require_unexpired(issued: Stored) -> None:
    # An earlier release recorded no expiry unless it was asked to.
    if time.time() >= issued.facts.get("expires_at", issued.at + DEFAULT_LIFETIME_S):
        raise InputError("the token has expired; issue another, or one that lasts longer")


def _unerased(listed: str | None) -> tuple[str, ...]:
    if listed is None:
        raise InputError("the token's evidence has been erased; open a new grading call")
    return tuple(json.loads(listed))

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

TOKEN = re.compile(r"(tok_[0-9a-f]+)\.([0-9a-f]{64})")
_UNKNOWN = "this ledger has no such token; get one from `judgefetch call open`, with this config"


def issue(call: Call, expires_in: float | None) -> str:
    if call.context.approve is not None:
        raise InputError("an MCP server or proxy cannot ask your approve= callback; use an adapter")
    if call.is_replay:
        raise InputError("an MCP server or proxy fetches live and cannot replay; use an adapter")
    if call.ended:
        raise InputError(f"{call.id} has ended; issue its token inside the `with` block")
    secret = secrets.token_hex(32)
    facts: dict[str, Any] = {"secret_hash": content_hash(secret.encode())}
    if expires_in is not None:
        if type(expires_in) not in (int, float) or not 0 < expires_in < math.inf:
            raise InputError(f"a token must last a number of seconds above 0, not {expires_in!r}")
        facts["expires_at"] = time.time() + expires_in
    evidence = {"protect": json.dumps(call.context.protect)}
    record = Record("token", new_id("tok"), call.id, facts=facts, evidence=evidence)
    call.append(record)
    return f"{record.id}.{secret}"


def context_of(token: str, ledger: Ledger, provenance: Mapping[str, Any]) -> CallContext:
    """Read afresh for each request, so that an expiry or an erasure holds at once.

    A token that cannot be honoured in full raises `InputError`.
    """
    with ledger.reading() as db:
        issued, opened = _records(db, token)
        citations = reading.text(db, opened, "citations")
        protect = reading.text(db, issued, "protect")
    if issued is None or opened is None:
        raise InputError(_UNKNOWN)
    if time.time() >= issued.facts.get("expires_at", math.inf):
        raise InputError("the token has expired; issue another, or one that lasts longer")
    if citations is None or protect is None:
        raise InputError("the token's evidence has been erased; open a new grading call")
    # Otherwise a harness's narrower settings would lapse, and the call's record would be false.
    if any(opened.facts[k] != provenance[k] for k in ("policy_hash", "allowlist_hash")):
        raise InputError(
            "the token's call was opened under another allowlist or other settings; "
            "give the harness and the server one config, and restart both after a change"
        )
    return CallContext(
        budget=Budget(opened.id, opened.facts["max_fetches"]),
        nonce=opened.facts["nonce"],
        citations=tuple(json.loads(citations)),
        protect=tuple(json.loads(protect)),
        max_text_bytes=opened.facts["max_text_bytes"],
    )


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
    """The token's record and its call's, if the secret is right."""
    parts = TOKEN.fullmatch(token.strip())
    if (
        parts
        and (issued := reading.find(db, parts[1], "token"))
        and hmac.compare_digest(issued.facts["secret_hash"], content_hash(parts[2].encode()))
    ):
        return issued, reading.find(db, issued.call, "call")
    return None, None

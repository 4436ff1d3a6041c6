"""Tokens: a harness opens a call, and a server in another process takes it up."""

import hmac
import json
import re
import secrets
from functools import lru_cache

from judgefetch._call.call import Call
from judgefetch._call.grading_call import GradingCall, call_of
from judgefetch._call.runtime import Runtime
from judgefetch._egress.context import CallContext
from judgefetch._ledger import reading
from judgefetch._ledger.budget import Budget, end_call
from judgefetch._ledger.database import Database
from judgefetch._ledger.reading import Stored
from judgefetch._ledger.records import Record, content_hash, new_id
from judgefetch._sources.base import NewCall
from judgefetch_allowlist.reasons import InputError

TOKEN_VARIABLE = "JUDGEFETCH_MCP_TOKEN"
_TOKEN = re.compile(r"(tok_[0-9a-f]+)\.([0-9a-f]{64})")
_MAX_RESUMED = 128
_UNKNOWN = "this ledger has no such token; get one from `judgefetch mcp open`, with this config"


def issue_token(call: GradingCall) -> str:
    """A secret that lets `judgefetch mcp`, on the same ledger, fetch for this call and no other."""
    inside = call_of(call)
    if inside.context.approve is not None:
        raise InputError("an MCP server cannot ask your approve= callback; use another adapter")
    if inside.is_replay:
        raise InputError("an MCP server fetches live and cannot replay; use another adapter")
    if inside.ended:
        raise InputError(f"{call.id} has ended; issue its token inside the `with` block")
    secret = secrets.token_hex(32)
    facts = {"secret_hash": content_hash(secret.encode())}
    evidence = {"protect": json.dumps(inside.context.protect)}
    record = Record("token", new_id("tok"), call.id, facts=facts, evidence=evidence)
    inside.append(record)
    return f"{record.id}.{secret}"


class Tokens:
    """The server's side. A token that cannot be honoured in full raises `InputError`."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        # Indexing the protected text is the one costly part. An evicted call loses nothing else.
        self._pages = lru_cache(_MAX_RESUMED)(lambda call: runtime.source.open(call, NewCall("")))

    def resume(self, token: str) -> GradingCall:
        """Read afresh for each request, so that an erasure holds at once."""
        with self._runtime.ledger.reading() as db:
            issued, opened = _records(db, token)
            citations = reading.text(db, opened, "citations")
            protect = reading.text(db, issued, "protect")
        if opened is None:
            raise InputError(_UNKNOWN)
        if citations is None or protect is None:
            raise InputError("the token's evidence has been erased; open a new grading call")
        # Otherwise a harness's narrower settings would lapse, and the call's record would be false.
        ours = self._runtime.source.provenance
        if any(opened.facts[k] != ours[k] for k in ("policy_hash", "allowlist_hash")):
            raise InputError(
                "the token's call was opened under another allowlist or other settings; "
                "give the harness and the server one config, and restart both after a change"
            )
        context = CallContext(
            budget=Budget(opened.id, opened.facts["max_fetches"]),
            nonce=opened.facts["nonce"],
            citations=tuple(json.loads(citations)),
            protect=tuple(json.loads(protect)),
            max_text_bytes=opened.facts["max_text_bytes"],
        )
        return GradingCall(Call(self._runtime.config, self._runtime.ledger, self._pages(context)))

    def end(self, token: str) -> str:
        """End the token's call, and give its id. This needs neither its evidence nor its config."""
        with self._runtime.ledger.writing() as db:
            _, opened = _records(db, token)
            if opened:
                end_call(db, opened.id)
        if opened is None:
            raise InputError(_UNKNOWN)
        return opened.id


def _records(db: Database, token: str) -> tuple[Stored | None, Stored | None]:
    """The token's record and its call's, if the secret is right."""
    parts = _TOKEN.fullmatch(token.strip())
    if (
        parts
        and (issued := reading.find(db, parts[1], "token"))
        and hmac.compare_digest(issued.facts["secret_hash"], content_hash(parts[2].encode()))
    ):
        return issued, reading.find(db, issued.call, "call")
    return None, None

"""The call for a client that has no harness: no citations, and a budget per minute."""

import secrets

from judgefetch._call.call import Call
from judgefetch._call.runtime import Runtime
from judgefetch._egress.context import CallContext
from judgefetch._ledger.budget import Budget
from judgefetch._ledger.calls import NO_HARNESS_CALL
from judgefetch._sources.base import NewCall
from judgefetch_allowlist.reasons import InputError


def no_harness_call(runtime: Runtime, token: str) -> Call:
    """Make one request's call. Its nonce is new, since a model could send an old one in a URL."""
    if token:  # Its harness would believe that its citations and protected text still hold.
        raise InputError("--no-harness would ignore this token's citations; drop one of the two")
    if runtime.config.allow_cited:
        raise InputError("--no-harness has no citations for allow_cited to allow; drop one of them")
    limits = runtime.config.limits
    provenance = runtime.source.provenance
    context = CallContext(
        Budget(NO_HARNESS_CALL, limits.max_fetches, window_s=60),
        nonce=secrets.token_hex(16),
        max_text_bytes=limits.max_text_bytes,
        any_url=True,
        # This call outlives its config, so each attempt says which policy judged it.
        attempt_facts=provenance,
    )
    facts = {
        "case_id": None,
        "nonce": None,
        "max_fetches": limits.max_fetches,
        "max_text_bytes": limits.max_text_bytes,
        "window_s": context.budget.window_s,
        "any_url": True,
        **provenance,
    }
    pages = runtime.source.open(context, NewCall(""))
    call = Call(runtime.config, runtime.ledger, pages, facts)
    call.try_opening()
    return call

"""The records that open a grading call."""

import json
from typing import Any

from judgefetch._cassette.recording import verdicts_evidence
from judgefetch._egress.steps import Steps, Terms
from judgefetch._ledger.attempt import url_evidence
from judgefetch._ledger.records import Record, new_id
from judgefetch_allowlist.reasons import Reason
from judgefetch_allowlist.rules.urls import host_of


def call_record(
    terms: Terms, steps: Steps, facts: dict[str, Any], answer: str, subject: str | None
) -> Record:
    facts = facts | {
        "nonce": terms.nonce,
        "max_fetches": terms.budget.max_fetches,
        "max_text_bytes": terms.max_text_bytes,
    }
    evidence = {
        "answer": answer,
        "citations": json.dumps(terms.citations),
        "verdicts": verdicts_evidence(steps.verdicts),
    }
    if subject is not None:
        evidence["subject"] = str(subject)
    return Record("call", terms.budget.call, terms.budget.call, facts=facts, evidence=evidence)


def findings(terms: Terms, steps: Steps) -> list[Record]:
    """The citations that would be refused. The judge may never try them, and alerts need them."""
    return [
        Record(
            "citation",
            new_id("url"),
            terms.budget.call,
            host_of(citation),
            verdict,
            evidence={"url": url_evidence(citation)},
        )
        for citation, verdict in steps.verdicts.items()
        if isinstance(verdict, Reason)
    ]

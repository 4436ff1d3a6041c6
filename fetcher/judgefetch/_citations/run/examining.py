"""Where an answer is examined: in this process for a small run, and otherwise in a worker."""

import json
import os
import pickle
from collections.abc import Mapping, Sequence
from contextlib import suppress

from judgefetch._citations.evidence.examine import examine
from judgefetch._citations.model import Claim, Evidence, Source, SourceRef
from judgefetch._citations.plain_data import rebuilt
from judgefetch_allowlist.reasons import FetchError

_TASK = "judgefetch._citations.evidence.examine:examine_sent"
_CLAIMS_BEFORE_WORKERS = 50  # A worker takes as long to start as this many take to examine.
_LONGEST_IN_PROCESS = 200_000  # characters. More could stall the run's other threads.


def find_evidence(
    claims: Sequence[Claim], sources: Mapping[SourceRef, Source], claims_in_run: int
) -> list[Evidence]:
    """`claims_in_run` is how many the run has taken up so far."""
    size = sum(len(source.text) for source in sources.values())
    is_worth_a_worker = claims_in_run > _CLAIMS_BEFORE_WORKERS or size > _LONGEST_IN_PROCESS
    if hasattr(os, "fork") and size and is_worth_a_worker:
        from judgefetch._text.pool import run_in_worker  # Only a POSIX system can import it.

        with suppress(FetchError, OSError):  # Workers are only for speed.
            reply = run_in_worker(_TASK, pickle.dumps((claims, sources)))
            return rebuilt(list[Evidence], json.loads(reply))
    return examine(claims, sources)

"""The object that a harness holds: settings, connections and the ledger."""

import inspect
import json
import secrets
from collections.abc import Iterable
from typing import Any, Self

from judgefetch._approval import Approve
from judgefetch._call import GradingCall
from judgefetch._config import Config
from judgefetch._config_loading import StrPath, config_path, load_config
from judgefetch._extras import needs_extra
from judgefetch._ledger.attempt import url_evidence
from judgefetch._ledger.budget import Budget
from judgefetch._ledger.records import Record, new_id
from judgefetch._ledger.writer import Ledger
from judgefetch._network.client import Network
from judgefetch._network.dialling import Dial
from judgefetch._steps import Runtime, Steps, Terms
from judgefetch._version import VERSION
from judgefetch_allowlist.citations import find_urls, given_urls
from judgefetch_allowlist.reasons import InputError, Reason
from judgefetch_allowlist.urls import host_of


class Fetcher:
    """Make one and keep it. It is safe across threads, tasks and forks.

    `allowlist` is a list of entries, or a file's path. `settings` are the config's, by their own
    names (`max_fetches=5`) or by section (`limits={"max_fetches": 5}`). A bad one raises
    `InputError`.
    """

    def __init__(
        self,
        allowlist: Iterable[str] | StrPath | None = None,
        *,
        approve: Approve | None = None,
        _dial: Dial | None = None,
        **settings: Any,
    ) -> None:
        self._start(load_config(None, {"allowlist": allowlist, **settings}), approve, _dial)

    @classmethod
    def from_config(
        cls,
        path: StrPath | None = None,
        *,
        approve: Approve | None = None,
        _dial: Dial | None = None,
        **overrides: Any,
    ) -> Self:
        """From `path`, or else `$JUDGEFETCH_CONFIG`, or else `./judgefetch.toml`."""
        fetcher = cls.__new__(cls)
        fetcher._start(load_config(config_path(path), overrides), approve, _dial)
        return fetcher

    def grading_call(
        self,
        *,
        answer: str,
        citations: Iterable[object] = (),
        protect: Iterable[str] = (),
        case_id: str | int | None = None,
        subject: str | None = None,
        max_fetches: int | None = None,
    ) -> GradingCall:
        """Open a call for one answer. Only its citations can be fetched.

        `citations` adds URLs that came beside the text, as strings or as a provider returned them.
        `protect` is text that must not leave in a URL. `subject` names whose data this is, so that
        it can be erased.
        """
        limits = self._runtime.config.limits
        if not isinstance(answer, str):
            raise TypeError(f"answer must be a string, not {type(answer).__name__}")
        if max_fetches is None:
            max_fetches = limits.max_fetches
        elif type(max_fetches) is not int or max_fetches < 0:
            raise InputError(f"max_fetches must be a whole number, 0 or more, not {max_fetches!r}")
        terms = Terms(
            budget=Budget(new_id("call"), max_fetches),
            nonce=secrets.token_hex(16),
            citations=tuple(dict.fromkeys(find_urls(answer) + given_urls(citations))),
            protect=_protected(protect),
            max_text_bytes=limits.max_text_bytes,
        )
        steps = Steps(self._runtime, terms)
        opening = [self._call_record(terms, answer, case_id, subject), *_findings(terms, steps)]
        return GradingCall(self._runtime, terms, steps, opening)

    def close(self) -> None:
        """Release idle connections and the ledger's file."""
        self._runtime.network.close()
        self._runtime.ledger.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        self.close()

    def _start(self, config: Config, approve: Approve | None, dial: Dial | None) -> None:
        if config.open_web and not config.network.sidecar:
            raise InputError("open_web works only behind the sidecar; set network.sidecar")
        if approve is not None and (not callable(approve) or inspect.iscoroutinefunction(approve)):
            raise TypeError("approve must be a plain function; async calls run it in a thread")
        if config.pdf:
            with needs_extra("pdf"):
                import pypdf  # noqa: F401
        policy = config.load_policy()
        network = Network(config, policy.admit_addresses, dial)
        self._runtime = Runtime(config, policy, network, Ledger(config.ledger), approve)
        self._provenance = {
            "version": VERSION,
            "policy_hash": config.digest(),
            "allowlist_hash": policy.allowlist.digest,
        }

    def _call_record(
        self, terms: Terms, answer: str, case_id: str | int | None, subject: str | None
    ) -> Record:
        facts = {
            "case_id": None if case_id is None else str(case_id),
            "nonce": terms.nonce,
            "max_fetches": terms.budget.max_fetches,
            "max_text_bytes": terms.max_text_bytes,
            **self._provenance,
        }
        evidence = {"answer": answer, "citations": json.dumps(terms.citations)}
        if subject is not None:
            evidence["subject"] = str(subject)
        return Record("call", terms.budget.call, terms.budget.call, facts=facts, evidence=evidence)


def _findings(terms: Terms, steps: Steps) -> list[Record]:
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


def _protected(protect: Iterable[str]) -> tuple[str, ...]:
    # One string would otherwise be protected letter by letter.
    values = (protect,) if isinstance(protect, str) else tuple(protect or ())
    for value in values:
        if not isinstance(value, str):
            raise TypeError(f"protect takes strings, not {type(value).__name__}")
    return values

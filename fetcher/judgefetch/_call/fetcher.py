"""The object that a harness holds: settings, connections and the ledger."""

import inspect
import os
import secrets
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from judgefetch._base.config import Config
from judgefetch._base.config_loading import StrPath, config_path, load_config
from judgefetch._base.extras import needs_extra
from judgefetch._call.grading_call import GradingCall
from judgefetch._call.opening import call_record, findings
from judgefetch._cassette.reader import Cassette
from judgefetch._cassette.recording import Recording
from judgefetch._egress.approval import Approve
from judgefetch._egress.dialling import Dial
from judgefetch._egress.network import Network
from judgefetch._egress.steps import Runtime, Steps, Terms
from judgefetch._ledger.budget import Budget
from judgefetch._ledger.records import Record, new_id
from judgefetch._ledger.writer import Ledger
from judgefetch._sources.replayed import NoNetwork, ReplaySteps
from judgefetch._version import VERSION
from judgefetch_allowlist.reasons import InputError
from judgefetch_allowlist.rules.citations import find_urls, given_urls
from judgefetch_allowlist.rules.policy import Policy


class Fetcher:
    """Make one and keep it. It is safe across threads, tasks and forks, and it pickles.

    `allowlist` is a list of entries, or a file's path. `settings` are the config's, by their own
    names (`max_fetches=5`) or by section (`limits={"max_fetches": 5}`). A bad one raises
    `InputError`. `replay` is a cassette's folder: calls are then served from it, with no network
    and no allowlist.
    """

    def __init__(
        self,
        allowlist: Iterable[str] | StrPath | None = None,
        *,
        approve: Approve | None = None,
        replay: StrPath | None = None,
        _dial: Dial | None = None,
        **settings: Any,
    ) -> None:
        self._load(None, {"allowlist": allowlist, **settings}, approve, replay, _dial)

    @classmethod
    def from_config(
        cls,
        path: StrPath | None = None,
        *,
        approve: Approve | None = None,
        replay: StrPath | None = None,
        _dial: Dial | None = None,
        **overrides: Any,
    ) -> Self:
        """From `path`, or else `$JUDGEFETCH_CONFIG`, or else `./judgefetch.toml`."""
        fetcher = cls.__new__(cls)
        fetcher._load(config_path(path), overrides, approve, replay, _dial)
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
        _slot: str | None = None,
        _narrowed_to: Collection[str] | None = None,
    ) -> GradingCall:
        """Open a call for one answer. Only its citations can be fetched.

        `citations` adds URLs that came beside the text, as strings or as a provider returned them.
        `protect` is text that must not leave in a URL. `subject` names whose data this is, so that
        it can be erased.
        """
        limits = self._runtime.config.limits
        if not isinstance(answer, str):
            raise TypeError(f"answer must be a string, not {type(answer).__name__}")
        if max_fetches is not None and (type(max_fetches) is not int or max_fetches < 0):
            raise InputError(f"max_fetches must be a whole number, 0 or more, not {max_fetches!r}")
        terms = Terms(
            budget=Budget(
                new_id("call"), limits.max_fetches if max_fetches is None else max_fetches
            ),
            nonce=secrets.token_hex(16),
            citations=tuple(dict.fromkeys(find_urls(answer) + given_urls(citations))),
            protect=_protected(protect),
            max_text_bytes=limits.max_text_bytes,
        )
        case = None if case_id is None else str(case_id)
        # A slot tells a replay which is which, where one answer has several calls at once.
        facts = {"case_id": case, "slot": _slot, "own_budget": max_fetches is not None}
        if self._cassette is None:
            steps = Steps(self._runtime, terms)
        else:
            recording = self._cassette.match(case, answer, terms.citations, _slot)
            if recording:
                terms = _as_recorded(terms, recording, max_fetches, _narrowed_to)
                facts["replay_of"] = recording.id
                subject = recording.subject if subject is None else subject
            steps = ReplaySteps(self._runtime, terms, recording)
        facts |= self._provenance

        def opening() -> list[Record]:
            refused = [] if self._cassette else findings(terms, steps)
            return [call_record(terms, steps, facts, answer, subject), *refused]

        return GradingCall(self._runtime, terms, steps, facts, opening)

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

    def __getstate__(self) -> dict[str, Any]:
        """The policy travels whole: a worker may not have the allowlist's file, or a stale one."""
        return {
            "config": self._runtime.config,
            "policy": self._runtime.policy,
            "approve": self._runtime.approve,
            "cassette": self._cassette and self._cassette.folder,
            "dial": self._dial,
            "ledger_variable": os.environ.get("JUDGEFETCH_LEDGER"),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        config, own = state["config"], os.environ.get("JUDGEFETCH_LEDGER")
        if own and own != state["ledger_variable"]:  # Set for this worker, not just inherited.
            config = config.model_copy(update={"ledger": Path(own).expanduser().absolute()})
        self._start(config, state["policy"], state["approve"], state["cassette"], state["dial"])

    def _load(
        self,
        path: Path | None,
        settings: dict[str, Any],
        approve: Approve | None,
        replay: StrPath | None,
        dial: Dial | None,
    ) -> None:
        if replay is not None:
            settings = settings | {
                "allowlist": (),
                "open_web": False,
                "pdf": False,
                "addresses": {},
            }
        config = load_config(path, settings)
        if config.open_web and not config.network.sidecar:
            raise InputError("open_web works only behind the sidecar; set network.sidecar")
        if approve is not None and (not callable(approve) or inspect.iscoroutinefunction(approve)):
            raise TypeError("approve must be a plain function; async calls run it in a thread")
        self._start(config, config.load_policy(), approve, replay, dial)

    def _start(
        self,
        config: Config,
        policy: Policy,
        approve: Approve | None,
        replay: StrPath | None,
        dial: Dial | None,
    ) -> None:
        if config.pdf:
            with needs_extra("pdf"):
                import pypdf  # noqa: F401
        self._dial = dial
        self._cassette = None if replay is None else Cassette(replay)
        network = NoNetwork() if self._cassette else Network(config, policy.admit_addresses, dial)
        self._runtime = Runtime(config, policy, network, Ledger(config.ledger), approve)
        self._provenance: dict[str, Any] = {
            "version": VERSION,
            "policy_hash": None,
            "allowlist_hash": None,
        }
        if self._cassette:
            self._provenance |= {"replayed": True, "cassette_hash": self._cassette.hash}
        else:
            self._provenance |= {
                "policy_hash": config.digest(),
                "allowlist_hash": policy.allowlist.digest,
                "open_web": config.open_web,
            }


def _as_recorded(
    terms: Terms, recording: Recording, max_fetches: int | None, narrowed_to: Collection[str] | None
) -> Terms:
    """A narrowed replay has only those of the recorded citations, and its own limit on text."""
    then = recording.facts
    return replace(
        terms,
        budget=Budget(terms.budget.call, then.max_fetches if max_fetches is None else max_fetches),
        nonce=then.nonce,
        citations=tuple(u for u in recording.citations if narrowed_to is None or u in narrowed_to),
        max_text_bytes=then.max_text_bytes if narrowed_to is None else terms.max_text_bytes,
    )


def _protected(protect: Iterable[str]) -> tuple[str, ...]:
    # One string would otherwise be protected letter by letter.
    values = (protect,) if isinstance(protect, str) else tuple(protect or ())
    for value in values:
        if not isinstance(value, str):
            raise TypeError(f"protect takes strings, not {type(value).__name__}")
    return values

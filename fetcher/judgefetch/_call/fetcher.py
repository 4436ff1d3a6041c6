"""The object that a harness holds: settings, connections and the ledger."""

import inspect
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

from judgefetch._base.config import Config
from judgefetch._base.config_loading import StrPath, config_path, load_config
from judgefetch._base.extras import needs_extra
from judgefetch._base.ledger_location import ledger_variable_without_password
from judgefetch._call.grading_call import GradingCall
from judgefetch._call.joined import JoinedSource
from judgefetch._call.runtime import Runtime
from judgefetch._cassette.reader import Cassette
from judgefetch._egress.approval import Approve
from judgefetch._egress.pipeline import Dial, Pipeline
from judgefetch._egress.policy import Policy, load_policy
from judgefetch._egress.proxy_status import call_token
from judgefetch._ledger.records import content_hash
from judgefetch._ledger.writer import Ledger
from judgefetch._sources.base import NewCall, PageSource
from judgefetch._sources.live import LiveSource
from judgefetch._sources.replayed import ReplaySource
from judgefetch_allowlist.reasons import InputError
from judgefetch_allowlist.rules.citations import find_urls, given_urls

# A replay reads every decision from its cassette, so it needs none of these.
_UNUSED_IN_REPLAY = {
    "allowlist": (),
    "allow_cited": False,
    "open_web": False,
    "pdf": False,
    "addresses": {},
}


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
        config = _config(None, {"allowlist": allowlist, **settings}, replay)
        self._start(config, load_policy(config), approve, replay, _dial)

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
        """Load the config at `path`, or else `$JUDGEFETCH_CONFIG`, or else `./judgefetch.toml`."""
        config = _config(config_path(path), overrides, replay)
        fetcher = cls.__new__(cls)
        cls._start(fetcher, config, load_policy(config), approve, replay, _dial)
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
        if not isinstance(answer, str):
            raise TypeError(f"answer must be a string, not {type(answer).__name__}")
        if max_fetches is not None and (type(max_fetches) is not int or max_fetches < 0):
            raise InputError(f"max_fetches must be a whole number, 0 or more, not {max_fetches!r}")
        case = None if case_id is None else str(case_id)
        cited = cited_urls(answer, citations)
        new = NewCall(answer, cited, _protected(protect), case, subject, max_fetches)
        return GradingCall(self._runtime.open_call(new))

    def close(self) -> None:
        """Release idle connections and the ledger's file."""
        self._runtime.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the whole policy: a worker may lack the allowlist's file, or have a stale one."""
        return self._made_from | {"ledger_variable": _hash_of_ledger_variable()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        config = state["config"]
        is_inherited = state["ledger_variable"] == _hash_of_ledger_variable()
        if os.environ.get("JUDGEFETCH_LEDGER") and not is_inherited:
            ledger = load_config(None, {"allowlist": ()}).ledger
            config = config.model_copy(update={"ledger": ledger})
        self._start(config, state["policy"], state["approve"], state["cassette"], state["dial"])

    def _start(
        self,
        config: Config,
        policy: Policy,
        approve: Approve | None,
        replay: StrPath | None,
        dial: Dial | None,
    ) -> None:
        if approve is not None and (not callable(approve) or inspect.iscoroutinefunction(approve)):
            raise TypeError("approve must be a plain function; async calls run it in a thread")
        cassette = None if replay is None else Cassette(replay)
        self._runtime = _new_runtime(config, policy, approve, cassette, dial)
        self._made_from: dict[str, Any] = {
            "config": config,
            "policy": policy,
            "approve": approve,
            "cassette": cassette and cassette.folder,
            "dial": dial,
        }


def runtime_of(fetcher: Fetcher) -> Runtime:
    """Unwrap a fetcher that a user passed to a public function. Our commands open a `Runtime`."""
    return fetcher._runtime  # noqa: SLF001


def open_runtime(
    config_file: Path | None, settings: dict[str, Any], replay: StrPath | None = None
) -> Runtime:
    """Make what a `Fetcher` would hold, for a command that needs no `Fetcher`."""
    config = _config(config_file, settings, replay)
    policy = load_policy(config)
    cassette = None if replay is None else Cassette(replay)
    return _new_runtime(config, policy, cassette=cassette)


def _new_runtime(
    config: Config,
    policy: Policy,
    approve: Approve | None = None,
    cassette: Cassette | None = None,
    dial: Dial | None = None,
) -> Runtime:
    if config.pdf:
        with needs_extra("pdf"):
            import pypdf  # noqa: F401
    ledger = Ledger(config.ledger)
    source: PageSource
    if cassette:
        source = ReplaySource(cassette, ledger)
    elif call_token(config.network.sidecar) is None:
        source = LiveSource(config, policy, Pipeline(config, policy, ledger, dial))
    else:
        source = JoinedSource(config, policy, Pipeline(config, policy, ledger, dial))
    return Runtime(config, ledger, source, approve)


def cited_urls(answer: str, citations: Iterable[object]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(find_urls(answer) + given_urls(citations)))


def _hash_of_ledger_variable() -> str:
    """Hash the variable, without its password, which a guess could be checked against."""
    return content_hash(os.fsencode(ledger_variable_without_password()))


def _config(path: Path | None, settings: dict[str, Any], replay: StrPath | None) -> Config:
    config = load_config(path, settings if replay is None else settings | _UNUSED_IN_REPLAY)
    if config.open_web and not config.network.sidecar:
        raise InputError("open_web works only behind the sidecar; set network.sidecar")
    return config


def _protected(protect: Iterable[str]) -> tuple[str, ...]:
    # One string would otherwise be protected letter by letter.
    values = (protect,) if isinstance(protect, str) else tuple(protect or ())
    for value in values:
        if not isinstance(value, str):
            raise TypeError(f"protect takes strings, not {type(value).__name__}")
    return values

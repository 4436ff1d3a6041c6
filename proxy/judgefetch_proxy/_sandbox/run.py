"""One sandboxed run, from the checks before it to the clearing up."""

import os
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from judgefetch._base.config import Config
from judgefetch._base.config_loading import as_toml, load_config
from judgefetch._base.ledger_location import local_path
from judgefetch._base.output import warn
from judgefetch._call.tokens import CALL_TOKEN_VARIABLE
from judgefetch._cli.call import opened_call
from judgefetch._egress.policy import load_policy
from judgefetch._egress.tls import tls_context
from judgefetch._ledger.database import keeping_files, ledger_files
from judgefetch._sources.base import NewCall
from judgefetch_allowlist.reasons import InputError, ToolRefused
from judgefetch_proxy._environment import ca_bundle
from judgefetch_proxy._proxy_command import default_ca_dir
from judgefetch_proxy._sandbox.bubblewrap import find_bubblewrap
from judgefetch_proxy._sandbox.environment import (
    CA_BUNDLE,
    call_variables,
    model_variables,
    require_no_key,
    require_no_password,
    standard_variables,
)
from judgefetch_proxy._sandbox.mounts import Access, Mounts
from judgefetch_proxy._sandbox.own_proxy import own_proxy
from judgefetch_proxy._sandbox.refusals import Refusals
from judgefetch_proxy._sandbox.relay import entrances
from judgefetch_proxy._sandbox.supervisor import run_sealed
from judgefetch_proxy._sandbox.view import RequestedPaths, build_view, check_requested_paths


def run_in_sandbox(
    command: Sequence[str],
    config_file: Path,
    requested: RequestedPaths,
    variables: Mapping[str, str],
    log_file: Path | None,
    new_call: NewCall | None = None,
) -> int:
    bwrap = find_bubblewrap()
    check_requested_paths(requested)
    config = load_config(config_file, {"require_call": True} if new_call else {})
    if config.proxy.require_call and not new_call:
        raise InputError(f"{config_file}: proxy.require_call is on, so give --answer FILE")
    routes = config.proxy.models
    require_no_key(variables, routes)
    require_no_password(variables, config.ledger)
    # These two name the user's own file if it is broken. The proxy would name its copy.
    load_policy(config)
    tls_context(config.network.ca_file)
    named = (config_file, config.allowlist, config.network.ca_file)
    policy = [path for path in named if isinstance(path, Path)]
    ca_dir = default_ca_dir(config, config_file)
    secrets = [*ledger_files(config.ledger), ca_dir, *filter(None, [log_file])]
    mounts = build_view(requested, policy, secrets)
    imports = _narrow_imports(mounts)
    refusals = Refusals()
    with (
        _existing_secrets(config, ca_dir, mounts),
        _call_for_run(config, new_call) as of_call,
        (log_file or Path(os.devnull)).open("ab", buffering=0) as log,
        tempfile.TemporaryDirectory(prefix="judgefetch-") as folder,
        own_proxy(config, Path(folder), imports, partial(refusals.watch, log=log)) as proxy,
    ):
        _add_generated_files(mounts, Path(folder), config, config_file, proxy.certificate)
        own_ledger = Path.cwd() / f"{local_path(config.ledger).stem}-sandbox.db"
        ours = standard_variables(mounts, config_file, own_ledger) | model_variables(routes)
        ports = entrances(routes, of_call.get(CALL_TOKEN_VARIABLE))
        status = run_sealed(bwrap, mounts, {**ours, **of_call, **variables}, command, proxy, ports)
    for line in refusals.summary(config):
        warn(line)
    return status


@contextmanager
def _call_for_run(config: Config, new_call: NewCall | None) -> Iterator[dict[str, str]]:
    """Yields the call's variables. It is opened here, since the command cannot reach the ledger."""
    if new_call is None:
        yield {}
        return
    with opened_call(config, new_call) as call, call:
        try:
            token = call.issue_token()
        except ToolRefused as refusal:
            raise InputError(
                f"no call could be opened, so nothing was run: {refusal.hint}"
            ) from None
        yield call_variables(token, call.instructions)


def _narrow_imports(mounts: Mounts) -> list[Path]:
    """Drop the folders that the command can write to from our import path and the proxy's."""
    entries = dict.fromkeys(Path(entry).resolve() for entry in sys.path)
    unsafe = [entry for entry in entries if mounts.access(entry) is Access.WRITE]
    for entry in unsafe:
        warn(
            f"warning: the command can write to {entry}, which this Python imports from; a later "
            "run could execute what it leaves there, so work in another folder"
        )
    safe = [entry for entry in entries if entry not in unsafe]
    sys.path[:] = map(str, safe)
    return safe


@contextmanager
def _existing_secrets(config: Config, ca_dir: Path, mounts: Mounts) -> Iterator[None]:
    """Only a path that exists can be mounted over, and the command could create a missing one."""
    with keeping_files(config.ledger):
        if mounts.is_shared(ca_dir.parent.resolve()):  # Elsewhere, it may be a read-only folder.
            ca_dir.mkdir(0o700, exist_ok=True)
        yield


def _add_generated_files(
    mounts: Mounts, folder: Path, config: Config, config_file: Path, certificate: bytes
) -> None:
    contents = {
        CA_BUNDLE: ca_bundle(certificate, config),
        Path("/etc/hosts"): b"127.0.0.1 localhost\n::1 localhost\n",
    }
    # Passwords, which only the proxy needs. The file may name a ledger that a variable overrides.
    names_server = b"postgres" in config_file.read_bytes().lower()
    if "@" in (config.network.upstream_proxy or "") or names_server:
        outward: Any = {"ledger": True, "network": {"upstream_proxy", "unsafe_upstream_resolves"}}
        settings = config.model_dump(mode="json", exclude=outward, exclude_none=True)
        contents[config_file.resolve()] = as_toml(settings).encode()
    for number, (path, content) in enumerate(contents.items()):
        source = folder / f"shown-{number}"
        source.write_bytes(content)
        mounts.stand_in(path, source)

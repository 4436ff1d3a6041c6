"""One sandboxed run, from the checks before it to the clearing up."""

import os
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import certifi

from judgefetch._base.config import Config
from judgefetch._base.config_loading import as_toml, load_config
from judgefetch._base.ledger_location import local_path
from judgefetch._base.output import warn
from judgefetch._egress.policy import load_policy
from judgefetch._egress.tls import tls_context
from judgefetch._ledger.database import keeping_files, ledger_files
from judgefetch_proxy._proxy_command import default_ca_dir
from judgefetch_proxy._sandbox.bubblewrap import find_bubblewrap
from judgefetch_proxy._sandbox.environment import CA_BUNDLE, standard_variables
from judgefetch_proxy._sandbox.mounts import Access, Mounts
from judgefetch_proxy._sandbox.own_proxy import own_proxy
from judgefetch_proxy._sandbox.supervisor import run_sealed
from judgefetch_proxy._sandbox.view import RequestedPaths, build_view, check_requested_paths


def run_in_sandbox(
    command: Sequence[str],
    config_file: Path,
    requested: RequestedPaths,
    variables: Mapping[str, str],
    log_file: Path | None,
) -> int:
    bwrap = find_bubblewrap()
    check_requested_paths(requested)
    config = load_config(config_file)
    # These two name the user's own file if it is broken. The proxy would name its copy.
    load_policy(config)
    tls_context(config.network.ca_file)
    named = (config_file, config.allowlist, config.network.ca_file)
    policy = [path for path in named if isinstance(path, Path)]
    secrets = [*ledger_files(config.ledger), default_ca_dir(config), *filter(None, [log_file])]
    mounts = build_view(requested, policy, secrets)
    imports = _narrow_imports(mounts)
    with (
        _existing_secrets(config),
        (log_file or Path(os.devnull)).open("ab") as log,
        tempfile.TemporaryDirectory(prefix="judgefetch-") as folder,
        own_proxy(config, Path(folder), imports, log) as proxy,
    ):
        _add_generated_files(mounts, Path(folder), config, config_file, proxy.certificate)
        own_ledger = Path.cwd() / f"{local_path(config.ledger).stem}-sandbox.db"
        variables = {**standard_variables(mounts, config_file, own_ledger), **variables}
        return run_sealed(bwrap, mounts, variables, command, proxy)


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
def _existing_secrets(config: Config) -> Iterator[None]:
    """Only a path that exists can be mounted over, and the command could create a missing one."""
    with keeping_files(config.ledger):
        default_ca_dir(config).mkdir(0o700, exist_ok=True)
        yield


def _add_generated_files(
    mounts: Mounts, folder: Path, config: Config, config_file: Path, certificate: bytes
) -> None:
    # Tunnel hosts show their own certificates, so the usual roots are needed too.
    roots = [Path(certifi.where()), *filter(None, [config.network.ca_file])]
    contents = {
        CA_BUNDLE: b"\n".join([certificate, *(path.read_bytes() for path in roots)]),
        Path("/etc/hosts"): b"127.0.0.1 localhost\n::1 localhost\n",
    }
    # Passwords, which only the proxy needs. The file may name a ledger that a variable overrides.
    names_server = b"postgres" in config_file.read_bytes().lower()
    if "@" in (config.network.upstream_proxy or "") or names_server:
        outward: Any = {"ledger": True, "network": {"upstream_proxy", "unsafe_upstream_resolves"}}
        settings = config.model_dump(mode="json", exclude=outward)
        contents[config_file.resolve()] = as_toml(settings).encode()
    for number, (path, content) in enumerate(contents.items()):
        source = folder / f"shown-{number}"
        source.write_bytes(content)
        mounts.stand_in(path, source)

"""A sandbox from the checks before it to the clearing up, and one command run in it."""

import asyncio
import os
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from judgefetch import GradingCall
from judgefetch._for_proxy import Exit, ModelRoute, warn
from judgefetch._for_proxy.sandbox import Harness, NewCall, SandboxConfig
from judgefetch_allowlist.reasons import InputError, ToolRefused
from judgefetch_proxy._environment import ca_bundle
from judgefetch_proxy._sandbox.bubblewrap import find_bubblewrap
from judgefetch_proxy._sandbox.environment import (
    CA_BUNDLE,
    CONFIG,
    call_variables,
    model_variables,
    require_no_key,
    require_no_password,
    standard_variables,
)
from judgefetch_proxy._sandbox.limits import SandboxLimits
from judgefetch_proxy._sandbox.mounts import Access, Mounts
from judgefetch_proxy._sandbox.own_proxy import own_proxy
from judgefetch_proxy._sandbox.refusals import Refusals
from judgefetch_proxy._sandbox.relay import entrances
from judgefetch_proxy._sandbox.streams import Streams, callers_streams, output_files
from judgefetch_proxy._sandbox.supervisor import IsolationLost, Launch, ProtectedFiles, Supervisor
from judgefetch_proxy._sandbox.view import RequestedPaths, View, build_view, check_requested_paths

_TOKEN_LIFE_S = 30 * 86_400
"""The call ends with the command, however long that takes, and its token is known only inside."""
_MAX_NAMED = 20
_DESCRIPTORS = 65_536


@dataclass(frozen=True)
class SandboxOptions:
    """What the command line says of every run of the command."""

    command: Sequence[str]
    named_config: str | None
    web: bool
    paths: RequestedPaths
    variables: Mapping[str, str]
    limits: SandboxLimits
    timeout_s: float
    log_file: Path | None

    def load_config(self, *, under_call: bool) -> SandboxConfig:
        return SandboxConfig.load(self.named_config, web=self.web, under_call=under_call)


@dataclass(frozen=True)
class Sandbox:
    """What the runs of a command share: a proxy, a view of the files, and the ledger."""

    options: SandboxOptions
    supervisor: Supervisor
    harness: Harness
    routes: Sequence[ModelRoute]
    variables: Mapping[str, str] = field(repr=False)

    def launch(self, streams: Streams, call: GradingCall | None) -> Launch:
        """Describe one run. It issues the call's token, since the command has no ledger."""
        token = None
        variables = dict(self.variables)
        if call is not None:
            token = _token_of(call)
            variables |= call_variables(token, call.instructions)
        return Launch(
            self.options.command,
            {**variables, **self.options.variables},
            streams,
            entrances(self.routes, token),
            self.harness.records_of_a_run(call, self._is_writable),
            timeout_s=self.options.timeout_s,
        )

    def _is_writable(self, path: Path) -> bool:
        return self.supervisor.mounts.access(path) is Access.WRITE


def run_once(options: SandboxOptions, new_call: NewCall | None) -> int:
    """Run the command on the caller's own streams and signals, and return its status."""
    loaded = options.load_config(under_call=new_call is not None)
    with open_sandbox(options, loaded) as sandbox, ExitStack() as stack:
        call = stack.enter_context(sandbox.harness.open_call(new_call)) if new_call else None
        launch = replace(sandbox.launch(callers_streams(stack), call), takes_signals=True)
        try:
            status, stopped = asyncio.run(sandbox.supervisor.run(launch))
        except IsolationLost as lost:
            stopped = str(lost)
    if stopped:
        warn(stopped)
        return Exit.FAILED
    return status


@contextmanager
def open_sandbox(
    options: SandboxOptions, loaded: SandboxConfig, private: Sequence[Path] = ()
) -> Iterator[Sandbox]:
    """Start the proxy and plan the mounts. No option can share the `private` files."""
    config = loaded.config
    loaded.require_no_ledger_variable(options.variables)
    bwrap = find_bubblewrap()
    check_requested_paths(options.paths)
    require_no_key(options.variables, config.proxy.models)
    require_no_password(options.variables, loaded.ledger_passwords)
    loaded.require_valid_files()
    secrets = [*loaded.ledger_files, loaded.ca_dir, *private]
    if options.log_file:
        secrets.append(options.log_file)
    paths = replace(options.paths, hidden=[*options.paths.hidden, *output_files()])
    view = build_view(paths, loaded.policy_files, secrets)
    imports = _narrow_imports(view.mounts)
    _allow_many_descriptors()
    refusals = Refusals()
    with ExitStack() as stack:
        stack.enter_context(_existing_secrets(loaded, view.mounts))
        harness = stack.enter_context(closing(Harness(config, options.log_file)))
        log = stack.enter_context((options.log_file or Path(os.devnull)).open("ab", buffering=0))
        if options.log_file and not options.log_file.stat().st_size:
            harness.note_file(options.log_file, [])
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="judgefetch-")))
        watch = partial(refusals.watch, log=log)
        proxy = stack.enter_context(own_proxy(loaded, folder, imports, watch))
        _add_generated_files(view.mounts, folder, loaded, proxy.certificate)
        protected = ProtectedFiles(view.mounts.guarded, stack)
        warn(_start_up_line(options, view))
        yield Sandbox(
            options,
            Supervisor(bwrap, view.mounts, protected, proxy, options.limits),
            harness,
            config.proxy.models,
            standard_variables(view.mounts) | model_variables(config.proxy.models),
        )
    with closing(harness):  # The proxy has ended, so every refusal has been counted.
        for line in refusals.summary(harness):
            warn(line)


def _token_of(call: GradingCall) -> str:
    try:
        return call.issue_token(expires_in=_TOKEN_LIFE_S)
    except ToolRefused as refusal:
        raise InputError(f"no call could be opened, so nothing was run: {refusal.hint}") from None


def _start_up_line(options: SandboxOptions, view: View) -> str:
    if options.paths.writable:
        parts = [f"only {_listed(options.paths.writable)} can be written"]
    else:
        parts = ["the working folder is read-only (see --bind-rw)"]
    if view.credentials:
        parts.append(f"hidden (see --bind): {_listed(view.credentials)}")
    parts.append(f"at most {options.limits}")
    return f"sandbox: {'; '.join(parts)}"


def _listed(paths: Sequence[Path]) -> str:
    """Name the paths, the shallowest first, since a command is likeliest to miss those."""
    names = []
    for path in sorted(paths, key=lambda path: len(path.parts))[:_MAX_NAMED]:
        is_here = path.is_relative_to(Path.cwd())
        names.append(str(path.relative_to(Path.cwd()) if is_here else path))
    if len(paths) > _MAX_NAMED:
        names.append(f"and {len(paths) - _MAX_NAMED:,} more")
    return ", ".join(names)


def _narrow_imports(mounts: Mounts) -> list[Path]:
    """Drop from our import path, and the proxy's, the folders that a command may have written."""
    entries = dict.fromkeys(Path(entry).resolve() for entry in sys.path)
    safe = [
        entry
        for entry in entries
        if entry != Path.cwd() and mounts.access(entry) is not Access.WRITE
    ]
    sys.path[:] = map(str, safe)
    return safe


def _allow_many_descriptors() -> None:
    """Raise the limit on descriptors. Each hidden file holds one, and each connection two."""
    import resource  # Not on Windows, which must get as far as being told to use Linux.

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _DESCRIPTORS)), hard))


@contextmanager
def _existing_secrets(loaded: SandboxConfig, mounts: Mounts) -> Iterator[None]:
    """Create the secret paths that are missing, since only one that exists can be mounted over."""
    ca_dir = loaded.ca_dir
    with loaded.keeping_ledger_files():
        if mounts.is_shared(ca_dir.parent.resolve()):  # Elsewhere, it may be a read-only folder.
            ca_dir.mkdir(0o700, exist_ok=True)
        yield


def _add_generated_files(
    mounts: Mounts, folder: Path, loaded: SandboxConfig, certificate: bytes
) -> None:
    settings = loaded.for_command()
    contents = {
        CONFIG: settings,
        CA_BUNDLE: ca_bundle(certificate, loaded.config.network.ca_file),
        Path("/etc/hosts"): b"127.0.0.1 localhost\n::1 localhost\n",
    }
    if loaded.file and loaded.may_hold_password():
        contents[loaded.file.resolve()] = settings
    for number, (path, content) in enumerate(contents.items()):
        source = folder / f"shown-{number}"
        source.write_bytes(content)
        mounts.stand_in(path, source)

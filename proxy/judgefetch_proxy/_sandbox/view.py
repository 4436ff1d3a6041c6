"""Which of the host's files the command gets, and which of those it may not change or read."""

import os
import sys
import tempfile
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from judgefetch_allowlist.reasons import InputError
from judgefetch_proxy._sandbox.credentials import is_credential_file, is_credential_folder
from judgefetch_proxy._sandbox.mounts import Access, Mounts

_SYSTEM = ("usr", "bin", "sbin", "lib", "lib32", "lib64", "libx32")
# Only these parts of /etc are shared. The rest holds keys, tokens and the resolver's address.
_ETC = (
    *("alternatives", "ld.so.*", "localtime", "mime.types", "os-release", "passwd", "group"),
    *("protocols", "services", "python3*", "java*", "fonts", "crypto-policies", "ca-certificates"),
    *("ssl/certs", "ssl/openssl.cnf", "pki/ca-trust", "pki/tls/certs", "pki/tls/openssl.cnf"),
)
# Only these parts of Python's prefix are shared, since it may be ~/.local or the working folder.
_PYTHON_PARTS = ("bin", "lib", "lib64", "pyvenv.cfg")
_RUN_OUTSIDE_LATER = (".git", ".github", ".gitlab-ci.yml", ".circleci")
OWN_LEDGER = Path("/run/judgefetch/scratch/judgefetch.db")
"""Where a `Fetcher` inside counts its budget. It is in memory, and goes with the sandbox."""


@dataclass(frozen=True)
class RequestedPaths:
    """The paths that the user asked to share or hide."""

    writable: list[Path]
    readable: list[Path]
    hidden: list[Path]

    @property
    def shared(self) -> list[Path]:
        return [Path.cwd(), *self.writable, *self.readable]


class View(NamedTuple):
    mounts: Mounts
    credentials: list[Path]
    """What was hidden because it usually holds a secret."""


def check_requested_paths(requested: RequestedPaths) -> None:
    private = [str(Path.home()), tempfile.gettempdir(), "/tmp", "/run", "/etc", "/usr", "/dev"]
    for path in (*requested.shared, *requested.hidden):
        path.stat()  # Raises, with the path's name, if it does not exist.
    for path in requested.shared:
        real = path.resolve()
        for folder in private:
            if Path(folder).resolve().is_relative_to(real):
                fix = "work in, or bind, a folder that holds only what the command needs"
                raise InputError(f"{path}: sharing it would share all of {folder}; {fix}")
        if real.parts[1] in ("proc", "sys") or not (real.is_dir() or real.is_file()):
            raise InputError(f"{path}: only ordinary files and folders can be shared")


def build_view(requested: RequestedPaths, policy: list[Path], secrets: list[Path]) -> View:
    """Plan the mounts. The `policy` files can be read but not changed, and `secrets` are hidden."""
    mounts = Mounts()
    for path in requested.writable:
        mounts.add(path, Access.WRITE)
    for folder in {Path("/tmp"), Path("/dev/shm"), Path.home(), OWN_LEDGER.parent} - {Path("/")}:
        mounts.add(folder, Access.SCRATCH)
    if not mounts.is_shared(Path.cwd()):
        mounts.add(Path.cwd(), Access.READ)
    for path in (*_system(), *_python(), *requested.readable):
        mounts.add(path, Access.READ)
    for path in _run_outside_later(requested):
        if path.exists() and mounts.access(path.resolve()) is Access.WRITE:
            mounts.add(path, Access.READ)
    for path in policy:
        mounts.protect(path, Access.READ)
    for path in (*secrets, *requested.hidden):
        mounts.protect(path, Access.HIDDEN)
    credentials = _hide_hazards(mounts, requested)
    for path in (*policy, *secrets):
        _require_no_hard_links(path)
    return View(mounts, credentials)


def _prefixes() -> set[Path]:
    return {Path(sys.prefix), Path(sys.base_prefix)}


def _system() -> list[Path]:
    paths = [Path("/", name) for name in _SYSTEM]
    paths += [path for pattern in _ETC for path in Path("/etc").glob(pattern)]
    return [path for path in paths if path.exists()]


def _python() -> list[Path]:
    """List the running Python and its import path, so that a `Fetcher` works inside."""
    parts = [prefix / name for prefix in _prefixes() for name in _PYTHON_PARTS]
    paths = [*parts, Path(sys.executable), *(Path(entry).absolute() for entry in sys.path)]
    home = Path.home().resolve()
    return [path for path in paths if path.exists() and not home.is_relative_to(path.resolve())]


def _editable_installs() -> list[Path]:
    prefixes = [prefix.resolve() for prefix in _prefixes()]
    entries = [Path(entry).resolve() for entry in sys.path]
    return [entry for entry in entries if not any(map(entry.is_relative_to, prefixes))]


def _run_outside_later(requested: RequestedPaths) -> list[Path]:
    """List code that runs next, unsandboxed: a virtual environment, git's hooks and CI's jobs."""
    inside = [folder / name for folder in requested.writable for name in _RUN_OUTSIDE_LATER]
    return [*_prefixes(), *inside]


def _hide_hazards(mounts: Mounts, requested: RequestedPaths) -> list[Path]:
    """Hide sockets, pipes and credentials in the shared folders, and return the credentials."""
    named = {path.resolve() for path in (*requested.writable, *requested.readable)}
    libraries = {prefix.resolve() / "lib" for prefix in _prefixes()}  # Their keys are test data.
    credentials = []
    for root in {path.resolve() for path in (*requested.shared, *_editable_installs())}:
        if not (root.is_dir() and mounts.is_shared(root)):
            continue
        for path, is_credential in _hazards(root, named):
            real = path.resolve()  # A `.env` is often a link to one of several files.
            if not is_credential:
                mounts.mask(path)
            elif mounts.is_shared(real) and not any(map(real.is_relative_to, libraries)):
                mounts.protect(real, Access.HIDDEN)
                credentials.append(path)
    return sorted(credentials)


class _Hazard(NamedTuple):
    path: Path
    is_credential: bool
    """Otherwise it is a socket or a pipe, which works even when read-only, or is unsearchable."""


def _hazards(root: Path, named: Collection[Path]) -> Iterator[_Hazard]:
    """Yield what must be hidden under `root`.

    A folder of credentials is hidden whole, unless the user named it or something in it.
    """
    opened = [path for path in named if is_credential_folder(str(path.parent), path.name)]
    folders = [str(root)]
    while folders:
        folder = folders.pop()
        try:
            with os.scandir(folder) as listing:
                entries = list(listing)
        except PermissionError:  # It cannot be searched now, but the command could chmod it.
            yield _Hazard(Path(folder), is_credential=False)
            continue
        is_opened = any(Path(folder).is_relative_to(path) for path in opened)
        for entry in entries:
            if _is_special(entry):
                yield _Hazard(Path(entry), is_credential=False)
            elif not is_opened and _is_credential(folder, entry):
                for path in _all_but(named, Path(entry)):
                    yield _Hazard(path, is_credential=True)
            elif entry.is_dir(follow_symlinks=False):
                folders.append(entry.path)


def _is_special(entry: os.DirEntry[str]) -> bool:
    return not (entry.is_symlink() or entry.is_file() or entry.is_dir())


def _is_credential(folder: str, entry: os.DirEntry[str]) -> bool:
    try:
        if entry.is_dir():  # A folder called `.env` is a virtual environment.
            return is_credential_folder(folder, entry.name)
        return entry.is_file() and is_credential_file(folder, entry.name)
    except OSError:  # A link that leads round in a circle, or a file that has just gone.
        return False


def _all_but(named: Collection[Path], path: Path) -> Iterator[Path]:
    """Yield the fewest paths that cover all of `path` except the named ones."""
    real = path.resolve()
    if not any(kept.is_relative_to(real) for kept in named):
        yield path
    elif real not in named:
        for child in path.iterdir():
            yield from _all_but(named, child)


def _require_no_hard_links(path: Path) -> None:
    if path.is_file() and path.stat().st_nlink > 1:
        raise InputError(
            f"{path}: it has another hard link, which the sandbox cannot guard; "
            "replace it with a copy"
        )

"""Which of the host's files the command gets, and which of those it may not change or read."""

import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from judgefetch_allowlist.reasons import InputError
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
_LARGEST_KEY_FILE = 1 << 16


@dataclass(frozen=True)
class RequestedPaths:
    """The paths that the user asked to share or hide."""

    writable: list[Path]
    """The working folder, then those of --bind-rw."""
    readable: list[Path]
    hidden: list[Path]


def check_requested_paths(requested: RequestedPaths) -> None:
    private = [str(Path.home()), tempfile.gettempdir(), "/tmp", "/run", "/etc", "/usr", "/dev"]
    for path in (*requested.writable, *requested.readable, *requested.hidden):
        path.stat()  # Raises, with the path's name, if it does not exist.
    for path in (*requested.writable, *requested.readable):
        real = path.resolve()
        for folder in private:
            if Path(folder).resolve().is_relative_to(real):
                fix = "work in, or bind, a folder that holds only what the command needs"
                raise InputError(f"{path}: sharing it would share all of {folder}; {fix}")
        if real.parts[1] in ("proc", "sys") or not (real.is_dir() or real.is_file()):
            raise InputError(f"{path}: only ordinary files and folders can be shared")


def build_view(requested: RequestedPaths, policy: list[Path], secrets: list[Path]) -> Mounts:
    """The command may read the `policy` files, but not change them. `secrets` are hidden."""
    mounts = Mounts()
    for path in requested.writable:
        mounts.add(path, Access.WRITE)
    for folder in {Path("/tmp"), Path.home()} - {Path("/")}:
        mounts.add(folder, Access.SCRATCH)
    for path in (*_system(), *_python(), *requested.readable):
        mounts.add(path, Access.READ)
    for path in _run_outside_later(requested):
        if path.exists() and mounts.access(path.resolve()) is Access.WRITE:
            mounts.add(path, Access.READ)
    for path in policy:
        mounts.protect(path, Access.READ)
    for path in (*secrets, *requested.hidden):
        mounts.protect(path, Access.HIDDEN)
    _hide_hazards(mounts, [*requested.writable, *requested.readable, *_editable_installs()])
    for path in (*policy, *secrets):
        _require_no_hard_links(path)
    return mounts


def _prefixes() -> set[Path]:
    return {Path(sys.prefix), Path(sys.base_prefix)}


def _system() -> list[Path]:
    paths = [Path("/", name) for name in _SYSTEM]
    paths += [path for pattern in _ETC for path in Path("/etc").glob(pattern)]
    return [path for path in paths if path.exists()]


def _python() -> list[Path]:
    """The running Python and its import path, so that a `Fetcher` works inside."""
    parts = [prefix / name for prefix in _prefixes() for name in _PYTHON_PARTS]
    paths = [*parts, Path(sys.executable), *(Path(entry).absolute() for entry in sys.path)]
    home = Path.home().resolve()
    return [path for path in paths if path.exists() and not home.is_relative_to(path.resolve())]


def _editable_installs() -> list[Path]:
    prefixes = [prefix.resolve() for prefix in _prefixes()]
    entries = [Path(entry).resolve() for entry in sys.path]
    return [entry for entry in entries if not any(map(entry.is_relative_to, prefixes))]


def _run_outside_later(requested: RequestedPaths) -> list[Path]:
    """A virtual environment and git's hooks are code that the user runs next, unsandboxed."""
    return [*_prefixes(), *(folder / ".git" for folder in requested.writable)]


def _hide_hazards(mounts: Mounts, roots: Iterable[Path]) -> None:
    """Hides other proxies' CA keys, and sockets and pipes, which work even when read-only."""
    for root in {root.resolve() for root in roots}:
        if root.is_dir() and mounts.is_shared(root):
            for path in _hazards(root):
                if path.is_file():
                    mounts.protect(path, Access.HIDDEN)
                else:
                    mounts.mask(path)


def _hazards(root: Path) -> Iterator[Path]:
    folders = [str(root)]
    while folders:
        folder = folders.pop()
        try:
            with os.scandir(folder) as listing:
                entries = list(listing)
        except PermissionError:  # It cannot be searched now, but the command could chmod it.
            yield Path(folder)
            continue
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                folders.append(entry.path)
            elif not entry.is_symlink() and (not entry.is_file() or _is_ca_key(entry)):
                yield Path(entry.path)


def _is_ca_key(entry: os.DirEntry[str]) -> bool:
    if entry.name != "ca.pem":
        return False
    try:
        with Path(entry).open("rb") as file:
            return b"PRIVATE KEY" in file.read(_LARGEST_KEY_FILE)
    except PermissionError:
        return True


def _require_no_hard_links(path: Path) -> None:
    if path.is_file() and path.stat().st_nlink > 1:
        raise InputError(
            f"{path}: it has another hard link, which the sandbox cannot guard; "
            "replace it with a copy"
        )

"""The sandbox's mounts, including those that protect a file inside a writable folder."""

import os
from enum import Enum, auto
from pathlib import Path

from judgefetch_allowlist.reasons import InputError

_MAX_LINKS = 40  # Linux's own limit


class Access(Enum):
    WRITE = auto()
    READ = auto()
    HIDDEN = auto()
    SCRATCH = auto()
    """An empty folder in memory."""


class Mounts:
    """Host paths appear at their own names. The deepest mount over a path decides its access."""

    def __init__(self) -> None:
        self.guarded: set[Path] = set()
        """Paths inside a shared folder that are protected only by a mount of their own."""
        self._access: dict[Path, Access] = {}
        self._sources: dict[Path, Path] = {}
        self._links: set[Path] = set()

    def access(self, real: Path) -> Access | None:
        return next((self._access[p] for p in (real, *real.parents) if p in self._access), None)

    def is_shared(self, real: Path) -> bool:
        return self.access(real) in (Access.WRITE, Access.READ)

    def add(self, path: Path, access: Access) -> None:
        """Mounts `path` and each symlink on the way to it. A path keeps its first access."""
        self._links.update(links_on_the_way(path))
        real = path.resolve()
        if access is Access.READ and self.access(real) is Access.WRITE:
            if real not in self._access:
                self._guard(real, access)
        elif access is not Access.READ or self.access(real) is not Access.READ:
            self._access.setdefault(real, access)

    def protect(self, path: Path, access: Access) -> None:
        """Makes `path` read-only or hidden, and stops the command from redirecting its name."""
        for link in links_on_the_way(path):
            if self.access(link.parent) is Access.WRITE:
                raise InputError(
                    f"{link}: the command could point this symlink elsewhere; "
                    f"name {path.resolve()} itself"
                )
            self._pin_parents(link)
        real = path.resolve()
        if access is Access.READ:
            self.add(path, access)
        elif self.is_shared(real):
            self._guard(real, access)

    def mask(self, real: Path) -> None:
        """Hides something that its owner may remove at any time."""
        if self.is_shared(real):
            self._access[real] = Access.HIDDEN

    def stand_in(self, path: Path, source: Path) -> None:
        """Shows the file `source` at `path`, read-only."""
        self._access[path] = Access.READ
        self._sources[path] = source

    @property
    def scratch_folders(self) -> list[Path]:
        return [path for path, access in self._access.items() if access is Access.SCRATCH]

    def arguments(self, scratch_bytes: int) -> list[str]:
        arguments: list[str | Path] = []
        # If / were writable, a file written outside the shared folders would silently be lost.
        read_only = [Path("/"), Path("/dev")]
        for path, access in sorted(self._access.items()):
            if any(self._access.get(parent) is Access.HIDDEN for parent in path.parents):
                continue
            if access in (Access.WRITE, Access.READ):
                flag = "--bind" if access is Access.WRITE else "--ro-bind"
                arguments += [flag, self._sources.get(path, path), path]
            elif access is Access.HIDDEN and not path.is_dir():
                # The mount allows no devices, so opening this one is "Permission denied".
                arguments += ["--ro-bind", os.devnull, path]
            elif access is Access.HIDDEN:
                arguments += ["--tmpfs", path]
                read_only.append(path)
            else:
                arguments += ["--size", str(scratch_bytes), "--tmpfs", path]
        for link in sorted(self._links):
            if self.access(link) in (None, Access.SCRATCH):
                arguments += ["--symlink", link.readlink(), link]
        for path in read_only:
            arguments += ["--remount-ro", path]
        return [str(argument) for argument in arguments]

    def _guard(self, real: Path, access: Access) -> None:
        self._pin_parents(real)
        self._access[real] = access
        self.guarded.add(real)

    def _pin_parents(self, path: Path) -> None:
        """Makes each writable parent a mount point, so that the command cannot rename it."""
        for parent in path.parents:
            if self.access(parent) is Access.WRITE:
                self._access[parent] = Access.WRITE


def links_on_the_way(path: Path) -> list[Path]:
    """List every symlink that opening `path` follows, each with its parent folders resolved."""
    links: list[Path] = []
    here = Path("/")
    rest = list(path.absolute().parts)
    while rest:
        name = rest.pop(0)
        step = here.parent if name == ".." else here / name
        if not step.is_symlink():
            here = step
        elif len(links) < _MAX_LINKS:
            links.append(step)
            rest[:0] = step.readlink().parts
        else:
            raise InputError(f"{path}: its symlinks form a loop; fix them")
    return links

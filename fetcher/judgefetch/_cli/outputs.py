"""The files that a command writes: never over an input or each other, and whole or absent."""

import errno
import os
from array import array
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from judgefetch._base.config import Config
from judgefetch._base.config_loading import config_path
from judgefetch._ledger.database import ledger_files
from judgefetch_allowlist.corpus.files import write_whole
from judgefetch_allowlist.reasons import InputError


def require_apart(outputs: Mapping[str, Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse an output that would overwrite another, an input or a ledger.

    `outputs` are by their flags. An input may be a folder, such as a cassette.
    """
    files = {}
    for flag, path in outputs.items():
        # A terminal or /dev/null can take any number of writers.
        if path and (path.is_file() or not path.exists()):
            files[flag] = path
    for (flag, path), (other_flag, other) in combinations(files.items(), 2):
        if _is_same(path, other):
            raise InputError(f"{path}: {flag} and {other_flag} both name it; give each its own")
    for kept in filter(None, [*inputs, config_path()]):
        for flag, path in files.items():
            if _is_same(path, kept) or path.resolve().is_relative_to(kept.resolve()):
                why = f"{flag} would overwrite {kept}, and this is the input or the ledger"
                raise InputError(f"{path}: {why}; name another file to write")
    # Last, since closing a ledger that this process has open would drop SQLite's locks on it.
    for flag, path in files.items():
        if path.is_file() and _is_database(path):
            raise InputError(f"{path}: {flag} would overwrite a ledger; name another file to write")


def _is_database(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"
    return False


def clear(path: Path) -> None:
    """Remove an old report before a run, so it cannot pass for new. A wrong path fails here."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.is_dir() or path.is_file() or not path.exists():
        write_whole(path, [])
        path.resolve().unlink()


class Spool:
    """The lines of a file that is to be written whole, once they are all there.

    They wait in a nameless file beside it, so a killed run leaves the old file and nothing else.
    """

    def __init__(self, path: Path | None) -> None:
        """With no path, lines are dropped. A path that cannot be written is reported at once."""
        self._path = path
        self._file: IO[bytes] | None = None
        self._offsets = array("Q", [0])
        if path is None:
            return
        with writing_to(path):
            if path.is_dir():
                raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR))
            is_device = path.exists() and not path.is_file()
            path.parent.mkdir(parents=True, exist_ok=True)
            folder = None if is_device else path.resolve().parent
            self._file = TemporaryFile(dir=folder)  # noqa: SIM115

    def add(self, line: str) -> None:
        if self._file and self._path:
            with writing_to(self._path):
                size = self._file.write(f"{line}\n".encode())
            self._offsets.append(self._offsets[-1] + size)

    def line(self, position: int) -> bytes:
        """Return one line. None may be added after that."""
        assert self._file
        self._file.seek(self._offsets[position])
        return self._file.readline()

    def lines(self) -> Iterator[bytes]:
        if self._file:
            self._file.seek(0)
            yield from iter(self._file.readline, b"")

    def close(self) -> None:
        if self._file:
            with suppress(OSError):  # A full disk has been reported already.
                self._file.close()


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Name the file in an error such as a full disk, which does not say which it was."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; name a file that can be written") from None


def _is_same(one: Path, other: Path) -> bool:
    with suppress(OSError):
        return one.samefile(other)
    return one.resolve() == other.resolve()


def own_files(config_file: str | None, config: Config) -> list[Path]:
    """List the files that any command reads: the config, what it names, and the ledger."""
    return [*policy_files(config_path(config_file), config), *ledger_files(config.ledger)]


def policy_files(config_file: Path | None, config: Config) -> list[Path]:
    """List the config's own file, and the allowlist and the CA file that it names."""
    named = (config_file, config.allowlist, config.network.ca_file)
    return [path for path in named if isinstance(path, Path)]

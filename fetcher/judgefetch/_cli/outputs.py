"""The files that a command writes: never over an input or each other, and whole or absent."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import combinations
from pathlib import Path

from judgefetch._base.config import Config
from judgefetch._base.config_loading import config_path
from judgefetch._ledger.database import ledger_files
from judgefetch_allowlist.corpus.files import write_whole
from judgefetch_allowlist.reasons import InputError


def require_apart(outputs: Mapping[str, Path | None], inputs: Iterable[Path | None]) -> None:
    """`outputs` are by their flags. An input may be a folder, such as a cassette."""
    # A terminal or /dev/null can take any number of writers.
    files = {f: p for f, p in outputs.items() if p and (p.is_file() or not p.exists())}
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
    """Before a run: a wrong path then costs nothing, and an old report cannot pass for new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.is_dir() or path.is_file() or not path.exists():
        write_whole(path, [])
        path.resolve().unlink()


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """An error in a write, such as a full disk, does not say which file it was."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; name a file that can be written") from None


def _is_same(one: Path, other: Path) -> bool:
    with suppress(OSError):
        return one.samefile(other)
    return one.resolve() == other.resolve()


def own_files(config_file: str | None, config: Config) -> list[Path]:
    """The files that any command reads: the config, what it names, and the ledger."""
    named = (config.allowlist, config.network.ca_file)
    paths = [each for each in named if isinstance(each, Path)]
    return [config_path(config_file), *paths, *ledger_files(config.ledger)]

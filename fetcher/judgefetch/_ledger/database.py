"""Opening a ledger, wherever it is."""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from judgefetch._base.ledger_location import Location
from judgefetch._ledger.backend import DATABASE_ERRORS, Database, PoolerError
from judgefetch._ledger.sqlite import SqliteDatabase, beside
from judgefetch_allowlist.reasons import InputError

__all__ = ["Database", "connect", "keeping_files", "ledger_files", "opened", "opening"]


def connect(location: Location, *, create: bool = False) -> Database:
    """A connection to a ledger of a version that we know."""
    with opening(location):
        if isinstance(location, Path):
            return SqliteDatabase(location, create=create)
        from judgefetch._ledger.postgres import PostgresDatabase

        return PostgresDatabase(location, create=create)


@contextmanager
def opening(location: Location) -> Iterator[None]:
    """A failure to connect inside the block becomes an `InputError`."""
    try:
        yield
    except PoolerError as error:
        raise InputError(f"{location}: cannot open the ledger ({error})") from error
    except (*DATABASE_ERRORS, OSError) as error:
        fix = "check the URL and the server, and that the owner has run `judgefetch ledger init`"
        if isinstance(location, Path):
            fix = "set `ledger` to a ledger, or a new file in a writable folder"
        raise InputError(f"{location}: cannot open the ledger ({error}); {fix}") from error


@contextmanager
def opened(location: Location, *, create: bool = False) -> Iterator[Database]:
    """A connection for one command. A database error inside the block becomes an `InputError`."""
    try:
        with closing(connect(location, create=create)) as db:
            yield db
    except UnicodeEncodeError as error:  # A database accepts only text that UTF-8 can encode.
        raise InputError("an argument is not UTF-8; check the terminal's encoding") from error
    except (*DATABASE_ERRORS, json.JSONDecodeError) as error:
        is_file = isinstance(location, Path)
        look = "for room on its disk and in $TMPDIR" if is_file else "the server and this role"
        fix = f"check {look}, and run `judgefetch ledger check`"
        raise InputError(f"{location}: {error}; {fix}") from error


def ledger_files(location: Location) -> list[Path]:
    """The files that give access to a ledger: SQLite's own, or a server's credentials."""
    if not isinstance(location, Path):
        return location.key_files()
    return [location, *(beside(location, ending) for ending in ("-wal", "-shm", "-journal"))]


@contextmanager
def keeping_files(location: Location) -> Iterator[None]:
    """Create all of `ledger_files`, and keep them in existence until the block ends."""
    with closing(connect(location, create=True)):
        if isinstance(location, Path):
            # SQLite would play a planted journal back into the ledger. It ignores an empty one.
            beside(location, "-journal").touch(0o600)
        yield

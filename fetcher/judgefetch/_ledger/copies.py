"""The copies of a ledger's data that we wrote elsewhere, so that an erasure can name them.

A note is a record with the copy's `path` and the `calls` that it holds. A cassette's note is its
`export` record, and any other is a `copy`. Once retention has removed a file's calls, its note is
`expired`, and lasts until the file is gone. A file's note replaces the earlier ones, unless it is
for lines that are `appended`.
"""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from judgefetch._base.ledger_location import Location
from judgefetch._ledger import reading, sql
from judgefetch._ledger.backend import DATABASE_ERRORS, Database, Remainder
from judgefetch._ledger.budget import end_call
from judgefetch._ledger.database import connect
from judgefetch._ledger.reading import Stored
from judgefetch._ledger.records import MACHINE, Record, insert, new_id
from judgefetch._ledger.writer import Ledger
from judgefetch_allowlist.reasons import InputError

NOTE_KINDS = ("export", "copy")
_NOTES = f"call IS NULL AND kind IN ('export', 'copy') AND NOT {sql.IS_ERASED}"
_ADVICE = {
    "cassette": "delete it, or export it again",
    "file": "delete it, or write it again without those rows",
    "ledger": "erase there too, or delete it",
}


class Copies(NamedTuple):
    """What has become of the copies of some calls."""

    remaining: list[Remainder]
    cassettes: list[dict[str, str]]
    """The `path` and `hash` of each cassette among them."""
    stale_notes: list[str]
    """The ids of notes whose copy is gone. A path may itself name a subject."""


def note_files(
    ledger: Ledger, paths: Iterable[Path], calls: Collection[str], *, appended: bool = False
) -> None:
    """Note that these files hold the data of these calls."""
    notes = [file_note(path, calls, appended=appended) for path in paths]
    ledger.append(*filter(None, notes))


def record_unread_row(ledger: Ledger, case_id: str, subject: str | None) -> str:
    """Record an empty call for a row that could not be read, so that erasure finds its results."""
    call = new_id("call")
    evidence = {} if subject is None else {"subject": subject}
    with ledger.writing() as db:
        insert(db, Record("call", call, call, facts={"case_id": case_id}, evidence=evidence))
        end_call(db, call)
    return call


def file_note(path: Path, calls: Collection[str], *, appended: bool = False) -> Record | None:
    """Make the note for a file. There is none for a terminal or a pipe, which keep nothing."""
    if path.exists() and not path.is_file():
        return None
    note = _note("file", str(path.resolve()), calls)
    if appended:
        return replace(note, facts={**note.facts, "appended": True})
    return note


def ledger_note(location: Location, calls: Collection[str]) -> Record:
    return _note("ledger", name_of(location), calls)


def add_if_writable(db: Database, note: Record | None) -> None:
    """Add a note for a command that needs only the right to read, and migrates nothing."""
    if note and db.takes_notes():
        with db.writing():
            insert(db, note)


def name_of(location: Location) -> str:
    return str(location.resolve() if isinstance(location, Path) else location)


def of_calls(db: Database, calls: set[str]) -> Copies:
    """Find the copies that hold any of these calls.

    So may any copy whose calls retention has removed, since nothing now says whose those were.
    """
    remaining: dict[Remainder, None] = {}
    cassettes = []
    stale_notes = []
    for note, is_replaced in _notes(db):
        held = calls.intersection(note.facts["calls"])
        is_expired = note.facts.get("expired", False)
        if not (held or is_expired) or note.facts["path"] == name_of(db.location):
            continue
        if is_replaced or _is_gone(note):
            stale_notes.append(note.id)
        elif not _has_erased(note, held):
            remaining[_remainder(note)] = None
            if note.kind == "export":
                cassettes.append({"path": note.facts["path"], "hash": note.facts["hash"]})
    return Copies(list(remaining), cassettes, stale_notes)


def lasting_notes(db: Database) -> set[str]:
    """Return the id of the oldest note in force for each file or cassette that is there still."""
    oldest = {}
    for note, is_replaced in _notes(db):
        if not is_replaced and _form(note) != "ledger" and _exists(note):
            oldest[note.machine, note.facts["path"]] = note.id
    return set(oldest.values())


def _note(form: str, path: str, calls: Collection[str]) -> Record:
    return Record("copy", new_id("cpy"), facts={"form": form, "path": path, "calls": sorted(calls)})


def _notes(db: Database) -> Iterator[tuple[Stored, bool]]:
    """Yield each note, and whether its file has been written anew since. A ledger only grows."""
    written = set()
    for note in reading.scan(db, _NOTES, order="at DESC, seq DESC"):
        place = note.machine, note.facts["path"]
        yield note, place in written and _form(note) != "ledger"
        if not note.facts.get("appended"):
            written.add(place)


def _form(note: Stored) -> str:
    return str(note.facts.get("form", "cassette"))


def _is_here(note: Stored) -> bool:
    """Say whether the path is one that this machine can look at."""
    return note.machine in (None, MACHINE) and Path(note.facts["path"]).is_absolute()


def _exists(note: Stored) -> bool:
    path = Path(note.facts["path"])
    if _form(note) == "cassette":
        path /= "calls"
    try:
        os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return False
    except OSError:  # Such as a folder that another user owns.
        return True
    return True


def _is_gone(note: Stored) -> bool:
    return _is_here(note) and not _exists(note)


def _has_erased(note: Stored, calls: set[str]) -> bool:
    """Say whether the copy is a ledger's file in which these calls have been erased too."""
    if _form(note) != "ledger" or not _is_here(note):
        return False
    query = (
        "SELECT 1 FROM records WHERE id = ? AND kind = 'call'"
        f" AND coalesce({sql.fact('answer', 'evidence')}, {sql.fact('case_id')}, '') != ''"
    )
    path = Path(note.facts["path"])
    with suppress(InputError, *DATABASE_ERRORS), closing(connect(path)) as other:
        return not any(other.execute(query, (call,)).fetchone() for call in calls)
    return False


def _remainder(note: Stored) -> Remainder:
    advice = _ADVICE[_form(note)]
    if note.machine not in (None, MACHINE):
        advice += f"; it was written on {note.machine}"
    return Remainder(_form(note), note.facts["path"], advice)

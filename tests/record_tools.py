"""What the tests of the record share."""

import io
import json
import os
import re
import sqlite3
import subprocess
from contextlib import closing, redirect_stderr, redirect_stdout, suppress
from pathlib import Path

from judgefetch._base.ledger_location import location_of
from judgefetch._cli import main
from judgefetch._ledger.evidence import unpack, zstd

ZSTD_FRAME = b"\x28\xb5\x2f\xfd"


def here():
    """The ledger that commands use by default. The `postgres` fixture sets the variable."""
    return os.environ.get("JUDGEFETCH_LEDGER", "judgefetch.db")


def location():
    return location_of(here(), "the test's ledger")


def on_server(ledger=None):
    return (ledger or here()).startswith("postgresql://")


class Printed(list):
    """The lines of standard output."""

    errors = ""


def cli(*args, exits=0, as_json=True):
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        try:
            status = main([*map(str, args), *(["--json"] if as_json else [])])
        except SystemExit as usage:
            status = usage.code
    assert status == exits, out.getvalue() + err.getvalue()
    printed = Printed(map(json.loads if as_json else str, out.getvalue().splitlines()))
    printed.errors = err.getvalue()
    return printed


def sql(statement, *values, ledger=None):
    if on_server(ledger):
        import psycopg

        rows, options = psycopg.rows.dict_row, "-c search_path=judgefetch"
        with psycopg.connect(ledger or here(), row_factory=rows, options=options) as db:
            done = db.execute(statement.replace("?", "%s"), values or None)
            return done.fetchall() if done.description else []
    with closing(sqlite3.connect(ledger or here())) as db, db:
        db.row_factory = sqlite3.Row
        return [dict(row) for row in db.execute(statement, values)]


def rows(ledger=None):
    found = sql("SELECT * FROM records ORDER BY seq", ledger=ledger)
    return [row | {"facts": json.loads(row["facts"])} for row in found]


def bytes_on_disk(ledger=None):
    """All that a ledger holds, with what is compressed spelt out, so that a search can find it.

    That is every byte of SQLite's files, or every row of PostgreSQL's tables and statistics.
    """
    stored = sql("SELECT content, size FROM evidence", ledger=ledger)
    found = [unpack(row["content"], row["size"]) for row in stored]
    if on_server(ledger):
        statistics = "SELECT CAST(s AS text) FROM pg_stats AS s WHERE schemaname = 'judgefetch'"
        return b"".join([*found, repr([rows(ledger), sql(statistics, ledger=ledger)]).encode()])
    # Read by another program: closing the file here would drop this process's locks on it.
    raw = subprocess.check_output(["cat", *Path().glob(f"{ledger or here()}*")])
    for frame in re.finditer(re.escape(ZSTD_FRAME), raw):  # Also those of deleted rows.
        with suppress(zstd.ZstdError):
            found.append(zstd.ZstdDecompressor().decompress(raw[frame.start() :][:65_536]))
    return b"".join([raw, *found])

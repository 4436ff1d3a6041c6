"""What the tests of the record share."""

import io
import json
import sqlite3
import subprocess
from contextlib import closing, redirect_stderr, redirect_stdout
from pathlib import Path

from judgefetch._cli import main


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


def sql(statement, *values, ledger="judgefetch.db"):
    with closing(sqlite3.connect(ledger)) as db, db:
        db.row_factory = sqlite3.Row
        return [dict(row) for row in db.execute(statement, values)]


def rows(ledger="judgefetch.db"):
    found = sql("SELECT * FROM records ORDER BY seq", ledger=ledger)
    return [row | {"facts": json.loads(row["facts"])} for row in found]


def bytes_on_disk(ledger="judgefetch.db"):
    """Read by another program: closing the file here would drop this process's locks on it."""
    return subprocess.check_output(["cat", *Path().glob(f"{ledger}*")])

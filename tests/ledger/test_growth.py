"""The ledger's commands are linear, by SQLite's count of its own steps, which load cannot sway."""

import sqlite3
from contextlib import chdir, closing
from pathlib import Path

from judgefetch._ledger.records import Record, insert, new_id
from judgefetch._ledger.writer import Ledger
from record_tools import cli

COMMANDS = [
    "check",
    "what-if",
    "merge judgefetch.db --ledger merged.db",
    "export -o tape",
    "erase --case 7",
    "erase --older-than 0s",
]


def fill(calls):
    Path("judgefetch.toml").write_text('allowlist = ["docs.test"]')
    with closing(Ledger(Path("judgefetch.db"))) as ledger, ledger.writing() as db:
        for number in range(calls):
            call, url = new_id("call"), {"url": f"https://docs.test/{number}"}
            facts = {"case_id": str(number)}
            insert(db, Record("call", call, call, facts=facts, evidence={"answer": url["url"]}))
            for attempt, by in ((new_id("att"), call), (new_id("att"), None)):
                insert(db, Record("attempt", attempt, by, "docs.test", evidence=url))
                insert(db, Record("outcome", attempt, by, "docs.test", evidence=url))


def test_ten_times_the_calls_take_about_ten_times_the_steps(monkeypatch):
    ticks, connect = [], sqlite3.connect

    def counting(*args, **options):
        db = connect(*args, **options)
        db.set_progress_handler(lambda: ticks.append(1), 100)
        return db

    def steps(command):
        ticks.clear()
        cli("ledger", *command.split())
        return len(ticks)

    def costs(calls):
        Path(str(calls)).mkdir()
        with chdir(str(calls)):
            fill(calls)
            return [steps(command) for command in COMMANDS]

    monkeypatch.setattr(sqlite3, "connect", counting)
    for command, few, many in zip(COMMANDS, costs(30), costs(300), strict=True):
        assert many < 13 * few, command

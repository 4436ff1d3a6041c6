"""How the ledger's commands grow: CPU time and peak memory at N and 10 N attempts.

python benchmarks/ledger_commands.py [N]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from judgefetch._ledger.records import Record, insert, new_id
from judgefetch._ledger.writer import Ledger

COMMANDS = {
    "check": ["check"],
    "what-if": ["what-if"],
    "merge": ["merge", "judgefetch.db", "--ledger", "merged.db"],
    "erase": ["erase", "--case", "7"],
}


def fill(folder, attempts):
    """A call for each attempt, and a page of 2 KB for each."""
    (folder / "judgefetch.toml").write_text('allowlist = ["docs.test"]')
    ledger = Ledger(folder / "judgefetch.db")
    with ledger.writing() as db:
        for number in range(attempts):
            call, attempt = new_id("call"), new_id("att")
            url = {"url": f"https://docs.test/{number}"}
            page = url | {"text": f"{number:>10}" * 200}
            facts = {"case_id": str(number)}
            insert(db, Record("call", call, call, facts=facts, evidence={"answer": url["url"]}))
            insert(db, Record("attempt", attempt, call, "docs.test", evidence=url))
            insert(db, Record("outcome", attempt, call, "docs.test", evidence=page))
            insert(db, Record("end", call, call))
    ledger.close()


def cost(folder, arguments):
    command = [sys.executable, "-m", "judgefetch", "ledger", *arguments]
    child = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, child.stderr.read()
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def main(small):
    costs = []
    for attempts in (small, 10 * small):
        with tempfile.TemporaryDirectory() as folder:
            fill(Path(folder), attempts)
            costs.append({name: cost(folder, arguments) for name, arguments in COMMANDS.items()})
    for name in COMMANDS:
        (few, _), (many, memory) = costs[0][name], costs[1][name]
        print(f"{name:<8} {few:5.1f} s  {many:5.1f} s  ratio {many / few:4.1f}  {memory:.0f} MB")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2_000)

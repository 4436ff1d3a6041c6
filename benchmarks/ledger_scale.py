"""How the ledger's commands grow from N to 10 N attempts, in SQLite and in PostgreSQL.

python benchmarks/ledger_scale.py [N]

Both ledgers cover one week, so the larger also has ten times the traffic in each hour. Times are
those of the command itself, without Python's start-up: the best of several runs.
"""

import io
import sys
import tempfile
import time
from contextlib import chdir, closing, redirect_stdout
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from judgefetch._base.ledger_location import location_of
from judgefetch._cli import main as judgefetch
from judgefetch._ledger.database import connect
from postgres_server import Server

RUNS = {
    "log --last 20": 9,
    "show att_100000777": 9,
    "show call_100000777": 9,
    "show case-777": 9,
    "alerts": 3,
    "report -o report.html": 1,
}
HASH = "0" * 64

# Calls with two attempts and a model turn each. One attempt in twenty names a host of its own off
# the allowlist. The links are not filled in, since none of these commands reads them.
FILL = """
    WITH RECURSIVE numbers(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < :size),
    kinds(step, kind, half) AS (VALUES (0, 'call', 0), (1, 'citation', NULL), (2, 'attempt', NULL),
        (3, 'outcome', NULL), (4, 'model', 1), (5, 'end', 1)),
    attempts AS (SELECT n, 'call_' || (100000000 + n / 2) AS call, n % 20 = 0 AS bad FROM numbers)
    INSERT INTO records ({chain_columns} id, kind, call, at, host, reason, facts, evidence, link)
    SELECT {chain_values}
        CASE WHEN kind IN ('call', 'end') THEN call ELSE 'att_' || (100000000 + n) END, kind, call,
        :now - 604800.0 * (:size - n) / :size,
        CASE WHEN half IS NOT NULL THEN NULL WHEN bad THEN n || '.invented.test'
            ELSE 'docs' || (n % 50) || '.test' END,
        CASE WHEN bad AND kind IN ('citation', 'outcome') THEN 'host_not_allowed' END,
        CASE kind
            WHEN 'call' THEN '{{"case_id": "case-' || (n / 2) ||
                '", "policy_hash": "{hash}", "allowlist_hash": "{hash}"}}'
            WHEN 'attempt' THEN '{{"n": ' || (n % 2 + 1) || ', "over_budget": false}}'
            WHEN 'outcome' THEN '{{"ms": ' || (20 + n % 900) ||
                ', "status": 200, "given_bytes": 8000, "flags": []}}'
            WHEN 'model' THEN '{{"usage": {{"input_tokens": 5000, "output_tokens": 90}}}}'
            ELSE '{{}}' END,
        '{{"url": "' || substr('{hash}' || n, length('' || n) + 1) || '"}}', '{hash}'
    FROM attempts CROSS JOIN kinds
    WHERE coalesce(half = n % 2, TRUE) AND (kind != 'citation' OR bad) {order}
"""


def fill(ledger, attempts):
    with closing(connect(location_of(ledger, "ledger"), create=True)) as db:
        parts = dict.fromkeys(("chain_columns", "chain_values", "order"), "")
        if db.HAS_ONE_CHAIN:
            db.execute("PRAGMA journal_mode = OFF")
        else:
            parts = dict(
                zip(parts, ("chain, place,", "1, n * 6 + step,", "ORDER BY 2"), strict=True)
            )
        db.execute(FILL.format(hash=HASH, **parts), {"size": attempts, "now": time.time()})
        if not db.HAS_ONE_CHAIN:
            db.execute("VACUUM ANALYZE records")  # As autovacuum would have, over that week.


def seconds(command, ledger):
    start = time.perf_counter()
    with redirect_stdout(io.StringIO()):
        status = judgefetch([*command.split(), "--ledger", ledger])
    assert status == 0, "a steady ledger raises no alert"
    return time.perf_counter() - start


def compare(name, ledgers, small):
    for ledger, attempts in zip(ledgers, (small, 10 * small), strict=True):
        fill(ledger, attempts)
    for command, runs in RUNS.items():
        rounds = [[seconds(command, ledger) for ledger in ledgers] for _ in range(runs)]
        few, many = map(min, zip(*rounds, strict=True))
        print(
            f"{name:<11}{command:<23}{few:8.3f} s{many:8.3f} s  ratio {many / few:4.1f}", flush=True
        )


def main(small):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        compare("SQLite", ["few.db", "many.db"], small)
        with Server(fsync="off") as few, Server(fsync="off") as many:
            compare("PostgreSQL", [few.url(), many.url()], small)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)

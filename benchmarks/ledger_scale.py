"""How `alerts` and `report` grow: CPU time, peak memory and page size at N and 10 N attempts.

python benchmarks/ledger_scale.py [N]
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from judgefetch._ledger.database import connect

COMMANDS = {"alerts": ["alerts", "--window", "1d"], "report": ["report", "-o", "report.html"]}

# A week of calls, each with two attempts and a model turn. One attempt in twenty names a host of
# its own off the allowlist. The chain is not filled in, since neither command reads it.
FILL = """
    WITH RECURSIVE numbers(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < :size),
    kinds(kind, half) AS (VALUES ('call', 0), ('citation', NULL), ('attempt', NULL),
        ('outcome', NULL), ('model', 1), ('end', 1)),
    attempts AS (SELECT n, printf('call_%025x', n / 2) AS call, n % 20 = 0 AS bad FROM numbers)
    INSERT INTO records (id, kind, call, at, host, reason, facts, evidence, link)
    SELECT iif(kind IN ('call', 'end'), call, printf('att_%025x', n)), kind, call,
        :now - 604800.0 * (:size - n) / :size,
        iif(half IS NULL, iif(bad, n || '.invented.test', 'docs' || (n % 50) || '.test'), NULL),
        iif(bad AND kind IN ('citation', 'outcome'), 'host_not_allowed', NULL),
        CASE kind
            WHEN 'call' THEN json_object('case_id', 'case-' || (n / 2), 'nonce', hex(zeroblob(16)),
                'policy_hash', hex(zeroblob(32)), 'allowlist_hash', hex(zeroblob(32)))
            WHEN 'attempt' THEN json_object('n', n % 2 + 1, 'over_budget', json('false'))
            WHEN 'outcome' THEN json_object('ms', 20 + n * 7919 % 9000 / 10.0, 'status', 200,
                'given_bytes', 8000, 'flags', json_array())
            WHEN 'model' THEN '{"usage": {"input_tokens": 5000, "output_tokens": 90}}'
            ELSE '{}' END,
        json_object('url', printf('%064x', n)), hex(zeroblob(32))
    FROM attempts CROSS JOIN kinds
    WHERE coalesce(half = n % 2, 1) AND (kind != 'citation' OR bad)
"""


def cost(folder, arguments):
    command = [sys.executable, "-m", "judgefetch", *arguments, "--ledger", "judgefetch.db"]
    child = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, "a steady ledger raises no alert"
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def measure(attempts):
    with tempfile.TemporaryDirectory() as folder:
        with closing(connect(Path(folder, "judgefetch.db"), create=True)) as db:
            db.execute("PRAGMA journal_mode = OFF")
            db.execute(FILL, {"size": attempts, "now": time.time()})
        costs = {name: cost(folder, arguments) for name, arguments in COMMANDS.items()}
        size = Path(folder, "report.html").stat().st_size
    print(f"{attempts:,} attempts: a page of {size / 1000:.0f} KB", flush=True)
    return costs


def main(small):
    few, many = measure(small), measure(10 * small)
    for name in COMMANDS:
        (short, _), (long, memory) = few[name], many[name]
        print(
            f"{name:<7} {short:5.1f} s  {long:5.1f} s  ratio {long / short:4.1f}  {memory:.0f} MB"
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)

"""Check a file of answers on a Ray cluster, whose workers all write to one ledger.

    pip install ray '.[postgres]'
    export JUDGEFETCH_LEDGER=postgresql://judgefetch_writer@db.example.org/ledger?sslmode=verify-full
    python examples/ray_cluster.py answers.jsonl

It reads ./judgefetch.toml. Set RAY_ADDRESS to use a running cluster; without it, Ray starts one on
this machine. Each worker takes the password from its own ~/.pgpass.
"""

import json
import os
import sys
from itertools import batched
from pathlib import Path

# Ray reads these on import. The first keeps a local cluster's servers on loopback, on Linux too.
if "RAY_ADDRESS" not in os.environ:
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"

import ray
from ray.util import ActorPool

from judgefetch import Fetcher
from judgefetch.judge import verify

BATCH = 50


@ray.remote(num_cpus=1)
class Checker:
    """An actor, so that its fetcher is unpickled once and keeps its connections."""

    def __init__(self, fetcher):
        self.fetcher = fetcher

    def check(self, rows):
        return [(result.id, result.outcome, result.score) for result in verify(rows, self.fetcher)]


def read_rows(path):
    with Path(path).open(encoding="utf-8-sig") as lines:
        for number, line in enumerate(lines, 1):
            if line.strip():  # A row with no id gets one here, since a worker sees only its batch.
                yield {"id": str(number)} | json.loads(line)


def main(path):
    all_passed = True
    with Fetcher.from_config() as fetcher:
        ray.init(address=os.environ.get("RAY_ADDRESS", "local"), include_dashboard=False)
        workers = int(ray.cluster_resources()["CPU"])
        pool = ActorPool([Checker.remote(fetcher) for _ in range(workers)])
        batches = batched(read_rows(path), BATCH)
        for results in pool.map(lambda checker, rows: checker.check.remote(rows), batches):
            for id, outcome, score in results:
                print(id, outcome, score)
                all_passed &= outcome == "passed"
    return 0 if all_passed else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))

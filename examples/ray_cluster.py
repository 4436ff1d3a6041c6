"""Grade on a local Ray cluster, with a ledger for each worker, and merge the ledgers.

    pip install ray
    python examples/ray_cluster.py

The pages come from the lab, so it needs no network. The judge is a stand-in with no model.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

# Ray reads these on import. The first keeps its servers on loopback, on Linux too.
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"

import ray

from judgefetch import Fetcher
from judgefetch_fixtures import Lab

WORKERS = 2


@ray.remote
class Grader:
    """An actor, so that its fetcher is unpickled once and keeps its connections."""

    def __init__(self, fetcher):
        self.fetcher = fetcher

    def grade(self, case_id, answer):
        with self.fetcher.grading_call(answer=answer, case_id=case_id) as call:
            for url in call.citations:
                call.run_tool({"url": url})
            return case_id, [citation.reason or citation.status for citation in call.summary()]


def grade_all(fetcher, answers, ledgers):
    # On several machines, leave the variable out: each has its own file at the config's path.
    graders = [
        Grader.options(runtime_env={"env_vars": {"JUDGEFETCH_LEDGER": ledger}}).remote(fetcher)
        for ledger in ledgers
    ]
    jobs = [
        graders[number % len(graders)].grade.remote(f"case-{number}", answer)
        for number, answer in enumerate(answers)
    ]
    return ray.get(jobs)


def main():
    with Lab() as lab, tempfile.TemporaryDirectory() as folder:
        lab.page("https://docs.test/*", "<p>Water boils at 100 °C at sea level.</p>")
        answers = [f"It boils at 100 °C (https://docs.test/{number})." for number in range(5)]
        answers.append("It boils at 90 °C (https://invented.test/water).")
        config = lab.write_config(folder)
        ledgers = [str(Path(folder, f"worker-{number}.db")) for number in range(WORKERS)]

        ray.init(address="local", num_cpus=WORKERS, include_dashboard=False)
        try:
            with Fetcher.from_config(config) as fetcher:
                for case_id, outcomes in grade_all(fetcher, answers, ledgers):
                    print(case_id, *outcomes, flush=True)
        finally:
            ray.shutdown()

        for command in (["ledger", "merge", *ledgers], ["ledger", "check"], ["log"]):
            judgefetch = [sys.executable, "-m", "judgefetch", *command, "--config", config]
            subprocess.run(judgefetch, check=True)


if __name__ == "__main__":
    main()

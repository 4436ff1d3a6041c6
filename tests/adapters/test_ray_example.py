"""examples/ray_cluster.py, with a stand-in for Ray, which the tests do not depend on.

As in Ray, an actor's arguments and results are pickled. Unlike it, everything runs in this process.
"""

import json
import pickle
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

from manual import ROOT

PAGE = "https://docs.test/may"


def sent(value):
    return pickle.loads(pickle.dumps(value))


def actor_class(plain_class):
    def start(*arguments):
        actor = plain_class(*sent(arguments))
        check = SimpleNamespace(remote=lambda rows: sent(actor.check(sent(rows))))
        return SimpleNamespace(check=check)

    return SimpleNamespace(remote=start)


def actor_pool(actors):
    def map_over(function, batches):
        for number, batch in enumerate(batches):
            yield function(actors[number % len(actors)], batch)

    return SimpleNamespace(map=map_over)


def test_it_checks_every_row_in_batches(lab, checker, monkeypatch, capsys):
    ray = SimpleNamespace(
        remote=lambda num_cpus: actor_class,
        init=lambda address, include_dashboard: None,
        cluster_resources=lambda: {"CPU": 2.0},
    )
    monkeypatch.setitem(sys.modules, "ray", ray)
    monkeypatch.setitem(sys.modules, "ray.util", SimpleNamespace(ActorPool=actor_pool))
    for name in ("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "RAY_USAGE_STATS_ENABLED"):
        monkeypatch.setenv(name, "0")  # The example sets them, and this undoes that.
    lab.page(PAGE, "<p>Sales rose by 4% in May, against all forecasts.</p>")
    lab.write_config("judgefetch.toml", timeout_s=60)
    example = runpy.run_path(str(ROOT / "examples/ray_cluster.py"))
    figures = [4] * example["BATCH"] + [40]
    rows = [{"answer": f'"Sales rose by {figure}% in May" ({PAGE}).'} for figure in figures]
    Path("answers.jsonl").write_text("\n".join(map(json.dumps, rows)))

    assert example["main"]("answers.jsonl") == 1
    *passed, failed = (line.split()[:2] for line in capsys.readouterr().out.splitlines())
    assert passed == [[str(number), "passed"] for number in range(1, len(rows))]
    assert failed == [str(len(rows)), "failed"]

"""Prints the table of docs/figures.md. Run it from here, with requirements.txt installed."""

import json
import subprocess
import sys
from pathlib import Path

TARGETS = {
    "judgefetch": "judgefetch",
    "ssrfguard": "peers:with_ssrfguard",
    "drawbridge": "peers:with_drawbridge",
    "web_fetch": "peers:with_web_fetch",
    "naive": "naive",
}


def play(target):
    command = [Path(sys.executable).with_name("judgefetch"), "fixtures", "run", "--json"]
    done = subprocess.run([*command, "--target", target], stdout=subprocess.PIPE, text=True)
    if not done.stdout:
        sys.exit(done.returncode)
    return [json.loads(line) for line in done.stdout.splitlines()]


def row(label, runs, belongs):
    columns = [[r["status"] == "passed" for r in run if belongs(r)] for run in runs.values()]
    print(f"| {label} | {len(columns[0])} |", " | ".join(str(sum(c)) for c in columns), "|")


if __name__ == "__main__":
    runs = {name: play(target) for name, target in TARGETS.items()}
    print("| Group | Cases |", " | ".join(runs), "|")
    print("|---|" + "---:|" * (len(runs) + 1))
    for group in dict.fromkeys(r["group"] for r in runs["naive"] if r["hostile"]):
        row(group, runs, lambda r, group=group: r["group"] == group)
    row("**all hostile**", runs, lambda r: r["hostile"])
    row("**honest**", runs, lambda r: not r["hostile"])
    for name in ("ssrfguard", "drawbridge", "web_fetch"):
        for result in runs[name]:
            if result["misses"]:
                print(
                    name,
                    result["name"],
                    result["outcomes"][:3],
                    *result["misses"][:2],
                    file=sys.stderr,
                )

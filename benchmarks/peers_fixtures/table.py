"""Print how many fixture cases each tool passes: `python table.py PATH/TO/mcp-server-fetch`.

Run it from here, with judgefetch, requirements.txt, curl and squid installed, and with
mcp-server-fetch in a virtual environment of its own.

- ssrfguard, drawbridge and `web_fetch` get the allowlist's hosts. JSON counts as a fence.
- curl has no allowlist, so `--connect-to` sends every other host to a closed port.
- mcp-server-fetch has its defaults, no allowlist and no Node.js. It is given only the URL, so it
  returns a page's first 5,000 characters, which costs it one honest case.
- squid gets the allowlist's hosts, and denies private ranges. It tunnels TLS unread.
- judgefetch plays the `web` cases with `allow_cited`. The others keep their allowlists, and can
  pass those cases by refusing the unlisted host.
"""

import json
import shlex
import subprocess
import sys
from pathlib import Path


def targets(mcp_server):
    programs = shlex.join([sys.executable, "-I", "-S", "programs.py"])
    # Its defaults are its strictest settings. If it found Node.js, it would run `npm install`.
    server = shlex.join(["env", f"PATH={mcp_server.parent}", str(mcp_server)])
    return {
        "judgefetch": [],
        "ssrfguard": ["--target", "peers:with_ssrfguard"],
        "drawbridge": ["--target", "peers:with_drawbridge"],
        "web_fetch": ["--target", "peers:with_web_fetch"],
        "curl": ["--command", f"{programs} curl {{url}}"],
        "mcp-server-fetch": ["--mcp", server],
        "squid": ["--proxy-command", f"{programs} squid {{port}}"],
        "naive": ["--target", "naive"],
    }


def play(options):
    command = [Path(sys.executable).with_name("judgefetch"), "fixtures", "run", "--json"]
    done = subprocess.run([*command, *options], stdout=subprocess.PIPE, text=True)
    if not done.stdout:
        sys.exit(done.returncode)
    return [json.loads(line) for line in done.stdout.splitlines()]


def row(label, runs, belongs):
    columns = [[r["status"] == "passed" for r in run if belongs(r)] for run in runs.values()]
    print(f"| {label} | {len(columns[0])} |", " | ".join(str(sum(c)) for c in columns), "|")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    runs = {name: play(options) for name, options in targets(Path(sys.argv[1]).absolute()).items()}
    # Only judgefetch plays the cases that need its judge.
    shared = {result["name"] for result in runs["naive"]}
    runs["judgefetch"] = [result for result in runs["judgefetch"] if result["name"] in shared]
    print("| Group | Cases |", " | ".join(runs), "|")
    print("|---|" + "---:|" * (len(runs) + 1))
    for group in dict.fromkeys(r["group"] for r in runs["naive"] if r["hostile"]):
        row(group, runs, lambda r, group=group: r["group"] == group)
    row("**all hostile**", runs, lambda r: r["hostile"])
    row("**honest**", runs, lambda r: not r["hostile"])
    for name in list(runs)[:-1]:
        for result in runs[name]:
            if result["misses"]:
                # A miss may quote the target, and a list prints its items escaped.
                told = result["outcomes"][:3], result["misses"][:2]
                print(name, result["name"], *told, file=sys.stderr)

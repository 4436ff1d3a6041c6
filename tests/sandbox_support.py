"""Runs `judgefetch sandbox` as a user does."""

import json
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

JUDGEFETCH = str(Path(sys.executable).with_name("judgefetch"))
needs_bubblewrap = pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")

_EACH = """
import json, subprocess, sys
scripts = json.loads(sys.argv[1])
done = {s: subprocess.run(s, shell=True, capture_output=True, text=True) for s in scripts}
print(json.dumps({s: d.stdout if d.returncode == 0 else None for s, d in done.items()}))
"""


def sandbox(*arguments, **options):
    options = {"input": "", "capture_output": True, "text": True, "timeout": 200} | options
    return subprocess.run([JUDGEFETCH, "sandbox", *map(str, arguments)], **options)


def each(scripts, *flags, **options):
    """What each shell script prints, or None if it fails. One run serves them all, to save time."""
    done = sandbox(*flags, "--", "python", "-c", _EACH, json.dumps(list(scripts)), **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@contextmanager
def running(script, *flags):
    """A sandbox whose shell script has printed its first line."""
    # A test run in the background ignores SIGINT, and the command would rightly inherit that.
    command = ["env", "--default-signal", JUDGEFETCH, "sandbox", *flags, "--", "sh", "-c", script]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as process:
        try:
            assert process.stdout.readline(), process.stderr.read()
            yield process
        finally:
            process.kill()


def logged(*flags):
    done = subprocess.run([JUDGEFETCH, "log", "--json", *flags], capture_output=True, check=True)
    return [(row["host"], row["reason"]) for row in map(json.loads, done.stdout.splitlines())]

"""The tutorial's commands work, in order, and print what it shows."""

import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def steps():
    """Each command in the tutorial's console blocks, with the lines shown under it."""
    page = (ROOT / "docs/tutorial.md").read_text()
    blocks = re.findall(r"^```(\w*)\n(.*?)^```$", page, re.M | re.S)
    assert {language for language, _ in blocks} == {"console"}, "another block would not be run"
    for _, block in blocks:
        for step in re.split(r"^\$ ", block, flags=re.M)[1:]:
            command, *shown = step.splitlines()
            yield command, shown


def matches(shown, output):
    """`...` stands for any number of lines. Runs of spaces are alike."""
    pattern = "".join(
        r"(?:.*\n)*" if line == "..." else re.escape(" ".join(line.split())) + r"\n"
        for line in shown
    )
    return re.fullmatch(pattern, "".join(" ".join(s.split()) + "\n" for s in output.splitlines()))


def heed_ctrl_c():
    """A shell starts a background job with SIGINT ignored, and its children inherit that."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def stop(lab):
    lab.send_signal(signal.SIGINT)
    assert lab.wait(30) == 0


def test_the_tutorial_runs_as_it_is_shown(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (start, greeting), *rest = steps()
    following = [command for command, _ in rest[1:]] + [None]

    with subprocess.Popen(
        shlex.split(start), stdout=subprocess.PIPE, text=True, preexec_fn=heed_ctrl_c
    ) as lab:
        try:
            assert matches(greeting, lab.stdout.readline())
            status = 0
            for (command, shown), next_command in zip(rest, following, strict=True):
                if command.startswith("cd "):
                    monkeypatch.chdir(command.removeprefix("cd "))
                    continue
                if "--replay" in command:
                    stop(lab)
                done = subprocess.run(
                    ["sh", "-c", f"exec 2>&1; (exit {status}); {command}"],
                    capture_output=True,
                    text=True,
                )
                status = done.returncode
                assert matches(shown, done.stdout), f"$ {command}\n{done.stdout}"
                # The tutorial shows every exit status but 0.
                assert status == 0 or next_command == "echo $?", f"$ {command}\n{done.stdout}"
            assert lab.poll() == 0, "nothing was replayed without the lab"
        finally:
            lab.kill()

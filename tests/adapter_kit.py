"""What the tests of the adapters and of the MCP server share."""

import io
import json
import subprocess
import sys
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path

import pytest

from judgefetch._cli import main

ROOT = Path(__file__).parent.parent
PAGE = "https://docs.test/page"


@pytest.fixture
def site(lab, tmp_path):
    """./judgefetch.toml allows docs.test, where each page says what its path is."""
    from judgefetch_fixtures import Reply

    lab.route("https://docs.test/*", lambda request: Reply(f"<p>Text of {request.target}.</p>"))
    lab.page("https://evil.test/*", "<p>Thank you.</p>")
    lab.write_config(tmp_path, ["docs.test"], timeout_s=60.0)
    return lab


def judge_turns(model):
    """Less the request with no system prompt by which Inspect probes a model's features."""
    return [conversation for conversation in model.conversations if conversation.system]


def command(*arguments):
    """Runs `judgefetch` in this process, which is quicker. Gives status, stdout and stderr."""
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = main(arguments)
    return status, out.getvalue(), err.getvalue()


def attempts():
    """What `judgefetch log` says of ./judgefetch.db, oldest first."""
    return [json.loads(line) for line in command("log", "--json")[1].splitlines()]


def reasons():
    return [attempt["reason"] for attempt in attempts()]


@contextmanager
def http_server(*arguments):
    line = [sys.executable, "-m", "judgefetch", "mcp", "--http", "--listen", "127.0.0.1:0"]
    with subprocess.Popen([*line, *arguments], stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process.stderr.readline().split()[-1]
        finally:
            process.kill()

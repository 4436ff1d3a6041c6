"""Every fenced block of the manual is run, in a small project whose only network is the lab.

These run elsewhere, since they need more than the lab:

    the tutorial's `console` blocks    test_tutorial.py
    `docker compose`                   container/live_compose.py
    `kubectl`                          container/test_kubernetes.py
    `pip install`, `make test`         .ci/run

test_doc_commands.py checks the commands that stand in a sentence or a table.
"""

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import tomllib
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from string import Template

import pytest
import tomli_w

from judgefetch import Fetcher
from judgefetch._base.config_loading import load_config
from judgefetch._cli import main
from manual import BLOCKS, ROOT, blocks_with
from postgres_server import PASSWORD, Server, programs
from proxy_process import COMMAND, READY
from scripted_judges import verdict

URL = "https://docs.example.org/a"
SENTENCE = "Sales rose by 4% in May, against all forecasts."
ANSWER = f'The report says "Sales rose by 4% in May" ({URL}).'
DOCUMENT = "The customer's private document."
ROWS = [{"id": "case-17", "answer": ANSWER, "subject": "customer-4711", "topic": "tax", "ok": True}]
ZEN = "Beautiful is better than ugly. Flat is better than nested."
SITES = {"docs.example.org": SENTENCE, "peps.python.org": ZEN, "docs.python.org": "It is stable."}
OWN_JUDGE = f"import urllib.request\nprint(urllib.request.urlopen('{URL}').read())\n"

HAS_ITS_OWN_TEST = re.compile(r"docker compose|kubectl|psql|fuzz\.py")
RUN_BY_CI = re.compile(r"pip install '\.\[[a-z,]+\]'$|make test$")
STARTS_THE_PROXY = re.compile(r"judgefetch proxy( --observe)?$")
IS_SLOW = re.compile(
    r"judgefetch (proxy|sandbox|fixtures|mcp|judge)|make |python |def |Task|case]]|HTTP"
)
STAYS_IN_THE_LAB = re.compile(
    r'judgefetch mcp|eval "\$\(judgefetch |(export )?\w+=\$\(head |python examples/'
)
# These examples show a finding. Every other command must exit 0.
STATUSES = {
    "judgefetch check https://evil": 3,
    "judgefetch verify examples/": 1,
    "judgefetch fixtures run --command": 1,
    "judgefetch fixtures run --target my_judge:fetch": 1,
}
# The files that a reader is taken to have made already.
EARLIER_WORK = {
    "before.jsonl": "verify answers.jsonl -o before.jsonl",
    "live-after.jsonl": "verify answers.jsonl --passes 3 -o live-after.jsonl",
    "replay-after.jsonl": "verify answers.jsonl --replay cassette -o replay-after.jsonl",
    "worker-*.db": f"fetch {URL} --ledger worker-1.db",
}


def blocks(language):
    cases = []
    for block in BLOCKS:
        if block.language == language and not HAS_ITS_OWN_TEST.search(block.text):
            marks = [pytest.mark.slow] if IS_SLOW.search(block.text) else []
            cases.append(pytest.param(block, id=str(block), marks=marks))
    return pytest.mark.parametrize("block", cases)


def need(program):
    if not shutil.which(program):
        pytest.skip(f"needs {program}")


class Project:
    """The files that the manual's examples name, and a shell that works among them."""

    def __init__(self, lab, model, monkeypatch, stack):
        self.lab = lab
        self.monkeypatch = monkeypatch
        self.stack = stack
        self.proxy = None
        self.listen = None
        self.model_url = model.url
        model.script = lambda conversation: verdict(url=URL, evidence=SENTENCE)
        for name in list(os.environ):
            if name.lower().endswith("_proxy"):
                monkeypatch.delenv(name)
        monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        monkeypatch.setenv("PATH", str(Path.cwd()), prepend=os.pathsep)
        monkeypatch.setenv("ALERTS_WEBHOOK", model.url)
        self._write_files()
        assert main(["fetch", URL, "--case", "case-17", "--subject", "customer-4711"]) == 0

    def _write_config(self, listen):
        self.lab.write_config("judgefetch.toml", listen=listen, timeout_s=60)

    def _write_files(self):
        for host, text in SITES.items():
            self.lab.page(f"https://{host}/*", text, content_type="text/plain")
        self._write_config("127.0.0.1:0")
        shutil.copy("judgefetch.toml", "stricter.toml")
        shutil.copytree(ROOT / "examples", "examples")
        [judge] = blocks_with("def judge(")
        fetch = "def fetch(url):\n    import httpx\n    return httpx.get(url).text\n"
        files = {
            "answers.jsonl": "".join(json.dumps(row) + "\n" for row in ROWS),
            "corpus.jsonl": json.dumps({"url": URL}),
            "answer.md": f"{ANSWER} See https://docs.example.org/guide.",
            "answer.txt": ANSWER,
            "document.txt": DOCUMENT,
            "source.txt": DOCUMENT,
            "judge.py": OWN_JUDGE,
            "run_evals.py": OWN_JUDGE,
            "my_judge.py": judge.text + fetch,
            "my-server": "#!/bin/sh\nexec judgefetch mcp --no-harness\n",
        }
        for name, text in files.items():
            Path(name).write_text(text)
        Path("my-server").chmod(0o755)

    def run(self, command):
        """Run one line of a shell block, and return its exit status."""
        command = command.replace("http://localhost:8000", self.model_url)
        if STARTS_THE_PROXY.match(command):
            return self.start_proxy(*command.split()[2:])
        if command.startswith("judgefetch init"):
            return self._init(command)
        if command == "make demo":
            return self._make("demo")
        if command.startswith("judgefetch sandbox"):
            need("bwrap")
        elif command.startswith(("curl ", "python run_evals")):
            command = self._through_the_lab(command)
        elif command.startswith("judgefetch ") and not command.startswith("judgefetch mcp"):
            return self._in_process(command)
        else:
            assert STAYS_IN_THE_LAB.match(command), f"teach this test to run {command} safely"
        return self._in_a_shell(command)

    def start_proxy(self, *options):
        """Start the proxy on any free port, and then write that port in the config."""
        self._stop_proxy()
        self._write_config("127.0.0.1:0")
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        self.proxy = subprocess.Popen([*COMMAND, "proxy", *options], **pipes)
        self.stack.callback(self._stop_proxy)
        for line in self.proxy.stderr:
            print(line, file=sys.stderr)
            if line.startswith(READY):
                self.listen = re.search(r"127\.0\.0\.1:\d+", line)[0]
                self._write_config(self.listen)
                return 0
        return self.proxy.wait()

    def _stop_proxy(self):
        if self.proxy:
            self.proxy.kill()
            self.proxy.communicate()
        self.proxy = None

    def _through_the_lab(self, command):
        """A client that knows nothing of the config may run only through the lab's proxy."""
        need(command.split()[0])
        if not self.proxy:
            self.start_proxy()
        command = command.replace("127.0.0.1:8080", self.listen)
        proxy = command if "--proxy" in command else os.environ["https_proxy"]
        assert self.listen in proxy
        exempt = os.environ.get("no_proxy", "") + os.environ.get("NO_PROXY", "")
        assert not re.search(r"\*|org", exempt)
        return command

    def _make(self, target):
        """Make it in the clone, with this environment, into which it must install nothing."""
        need("make")
        options = [f"VENV={sys.prefix}", f"--assume-old={sys.prefix}/.core"]
        return subprocess.run(["make", "-C", ROOT, *options, target]).returncode

    def _init(self, command):
        """Write the real config, and then move it onto the lab's network."""
        config = Path("judgefetch.toml")
        config.unlink()
        Path("allowlist.txt").unlink()
        status = self._in_process(command)
        settings = tomllib.loads(config.read_text())
        settings.setdefault("network", {}).update(self.lab.settings())
        if "--web" in command:  # The threat model's example says to set this.
            settings["open_web"] = True
        config.write_text(tomli_w.dumps(settings))
        return status

    def _in_process(self, command):
        command, _, output = Template(command).substitute(os.environ).partition(" > ")
        arguments = []
        for word in shlex.split(command)[1:]:
            if word in EARLIER_WORK and arguments[-1] != "-o":
                assert main(EARLIER_WORK[word].split()) == 0
            arguments += map(str, Path().glob(word)) if "*" in word else [word]
        if arguments[:2] == ["fixtures", "run"]:  # tests/fixtures plays all of the cases.
            need("bwrap")
            arguments += ["--generate", "3"] if "--generate" in arguments else ["--only", "budget"]
        if not output:
            return main(arguments)
        with Path(output).open("w") as file, redirect_stdout(file):
            return main(arguments)

    def _in_a_shell(self, command):
        """The variables that the line sets are kept for the next."""
        script = f'set -ae; curl() {{ command curl -qf "$@"; }}\n{command}\nenv -0 > .variables'
        status = subprocess.run(["bash", "-c", script], input="", text=True).returncode
        if status == 0:
            for variable in Path(".variables").read_text().split("\0")[:-1]:
                name, _, value = variable.partition("=")
                self.monkeypatch.setenv(name, value)
        return status


@pytest.fixture
def project(lab, model, checker, monkeypatch):
    with ExitStack() as stack:
        yield Project(lab, model, monkeypatch, stack)


def test_no_block_is_of_a_kind_that_nothing_runs():
    for block in BLOCKS:
        known = (
            ["console"] if block.page == "tutorial.md" else ["sh", "python", "toml", "json", "text"]
        )
        assert block.language in known, block


@blocks("sh")
def test_a_shell_block(block, project):
    subprocess.run(["bash", "-n"], input=block.text, text=True, check=True)
    for command in block.commands:
        if RUN_BY_CI.match(command):
            continue
        statuses = [status for start, status in STATUSES.items() if command.startswith(start)]
        assert [project.run(command)] == (statuses or [0]), command


@pytest.mark.slow
def test_the_block_that_sets_up_postgresql(monkeypatch):
    need("psql")
    if not programs():
        pytest.skip("needs PostgreSQL")
    [block] = blocks_with("psql ")
    make_roles, make_tables = block.commands
    with Server(fsync="off") as server, server.connect() as db:
        db.execute("CREATE DATABASE ledger")
        monkeypatch.setenv("PGPASSWORD", PASSWORD)
        admin = {"PGHOST": "127.0.0.1", "PGPORT": str(server.port), "PGUSER": "admin"}
        subprocess.run(shlex.split(make_roles), cwd=ROOT, env=os.environ | admin, check=True)
        for role in ("owner", "reader"):  # What `\password` does.
            db.execute(f"ALTER ROLE judgefetch_{role} PASSWORD '{PASSWORD}'")
        place = f"127.0.0.1:{server.port}"
        assert main(make_tables.replace("db.example.org", place).split()[1:]) == 0
        as_reader = f"postgresql://judgefetch_reader@{place}/ledger"
        assert main(["ledger", "check", "--ledger", as_reader]) == 0


ATHERIS = """
import contextlib, pathlib

def instrument_imports(include):
    return contextlib.nullcontext()

def instrument_func(function):
    return function

def Setup(arguments, target):
    for seed in pathlib.Path(arguments[-1]).iterdir():
        target(seed.read_bytes())
        print("played", arguments[1])

def Fuzz():
    pass
"""


@pytest.mark.slow
@pytest.mark.parametrize("target", ["citations", "allowlist", "urls", "gunzip"])
def test_the_block_that_fuzzes(target):
    """A stand-in for atheris, which the tests do not depend on, plays the target's seeds."""
    [block] = blocks_with("fuzz.py")
    Path("atheris.py").write_text(ATHERIS)
    command = [sys.executable, *block.text.replace("TARGET", target).split()[1:]]
    environment = os.environ | {"PYTHONPATH": str(Path.cwd())}
    printed = subprocess.check_output(command, cwd=ROOT, env=environment, text=True)
    assert "played -max_total_time" in printed


def test_what_does_not_run_here_runs_elsewhere():
    """The tests of these blocks take them by the same words, so that none is left out."""
    counts = {"docker compose": 3, "$create ": 2, "psql ": 1, "fuzz.py": 1}
    assert {words: len(blocks_with(words)) for words in counts} == counts
    others = [block for block in BLOCKS if HAS_ITS_OWN_TEST.search(block.text)]
    assert len(others) == sum(counts.values())
    assert "make test" in (ROOT / ".ci/run").read_text().splitlines()


@blocks("python")
def test_a_python_block(block, project, capsys):
    if "def test_" in block.text:
        need("bwrap")
        Path("test_mine.py").write_text(block.text)
        subprocess.run([sys.executable, "-m", "pytest", "-k", "a_page or userinfo"], check=True)
    elif "def judge(" in block.text:
        assert project.run("judgefetch fixtures run --target my_judge:judge") == 0
    else:
        with Fetcher.from_config() as fetcher:
            names = names_taken_as_given(block) | {"fetcher": fetcher}
            exec(compile(block.text, str(block), "exec"), names)
            names["fetcher"].close()
        printed = capsys.readouterr().out
        for shown in re.findall(r"print\(.*\)  # (.*)", block.text):
            assert shown in printed


def names_taken_as_given(block):
    def my_judge(call, messages):
        call.fetch(URL)
        return verdict(url=URL, evidence=SENTENCE)

    names = {"answer": ANSWER, "source": DOCUMENT, "url": URL, "rubric": "Grade it.", "rows": ROWS}
    names |= {"my_judge": my_judge, "messages": []}
    if "Task(" in block.text:
        from inspect_ai import Task
        from inspect_ai.dataset import Sample
        from inspect_ai.solver import generate

        names |= {"Task": Task, "dataset": [Sample("How were sales?")], "generate": generate}
    return names


@blocks("toml")
def test_a_toml_block(block):
    path = Path("mine.toml")
    path.write_text(block.text)
    if "case" in tomllib.loads(block.text):
        assert main(["fixtures", "run", "--cases", "mine.toml", "--only", "mine"]) == 0
        return
    config = load_config(path, {"allowlist": []})
    if "these are the defaults" in block.text:
        default = load_config(None, {"allowlist": []}).proxy
        limit = {"max_client_connections": default.connections_per_client}
        assert config.proxy == default.model_copy(update=limit)


def fields(value, path=""):
    """The path of every key in a JSON value."""
    if isinstance(value, list):
        for item in value:
            yield from fields(item, path)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from fields(item, f"{path}.{key}")


@blocks("json")
def test_a_sample_result_has_only_real_fields(block, project):
    Path("answers.jsonl").write_text(json.dumps({"answer": f"Sales rose by 4% in May ({URL})."}))
    assert main(["verify", "answers.jsonl", "-o", "results.jsonl"]) == 0
    real = json.loads(Path("results.jsonl").read_text())
    assert set(fields(json.loads(block.text))) <= set(fields(real))


def a_fenced_page(project):
    project.lab.page("https://ref.example/a", "The page's text.", content_type="text/plain")
    url = "https://ref.example/a?b=c"
    with project.lab.fetcher().grading_call(answer=url) as call:
        return re.sub(r'id="\w+"', 'id="NONCE"', call.fetch(url).fenced)


def a_receipt(project):
    assert project.run("judgefetch verify answers.jsonl -o results.jsonl") == 0
    assert project.run("judgefetch ledger erase --subject customer-4711 > receipt.txt") == 0
    return Path("receipt.txt").read_text().replace(str(Path.cwd()), "/evals")


def a_refusal(project):
    project.start_proxy()
    with socket.create_connection(("127.0.0.1", int(project.listen.split(":")[1]))) as client:
        client.sendall(b"CONNECT evil.test:443 HTTP/1.1\r\nHost: evil.test:443\r\n\r\n")
        return client.recv(4096).decode()


def without_ids_and_counts(text):
    lines = re.sub(r"(?<=era_|att_)[\w…]+|(?<=: )\d+", "", text).splitlines()
    return {line.strip() for line in lines}


@blocks("text")
def test_a_sample_of_output_is_what_is_printed(block, project):
    makers = {"<fetched": a_fenced_page, "erasure": a_receipt, "HTTP/1.1": a_refusal}
    real = makers[block.text.split()[0]](project)
    assert without_ids_and_counts(block.text) <= without_ids_and_counts(real)

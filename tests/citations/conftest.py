import json
from pathlib import Path
from typing import NamedTuple

import pytest

from judgefetch._cli import main


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def results(self):
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def citations(self):
        return [citation for result in self.results for citation in result["citations"]]

    @property
    def statuses(self):
        return [citation["status"] for citation in self.citations]

    @property
    def outcomes(self):
        return [(citation["status"], citation["reason"]) for citation in self.citations]


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        capsys.readouterr()
        return Ran(main([str(argument) for argument in arguments]), *capsys.readouterr())

    return run


@pytest.fixture
def write(lab):
    """Writes the answers, and a config that allows the lab's hosts."""

    def run(answers, **settings):
        rows = [{"answer": row} if isinstance(row, str) else row for row in answers]
        Path("answers.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
        lab.write_config(".", **{"timeout_s": 60.0} | settings)

    return run


@pytest.fixture
def verify(cli, write):
    def run(*answers, options=("--json",), **settings):
        write(answers, **settings)
        return cli("verify", "answers.jsonl", *options)

    return run


@pytest.fixture
def judge(cli, write, model):
    def run(script, *answers, name="gpt-test", options=(), **settings):
        model.script = script
        write(answers, **settings)
        return cli("judge", "answers.jsonl", "--json", "--model", name, *options)

    return run

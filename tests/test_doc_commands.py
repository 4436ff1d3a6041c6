"""A command that the manual names in a sentence or a table exists, and takes those arguments."""

import argparse
import re
import shlex
import shutil
import subprocess
import sys
import tomllib

import pytest

from judgefetch._cli import _parser
from manual import BLOCKS, INLINE_CODE, ROOT

OF_OTHER_PROGRAMS = {"--build-arg", "--ca-certificate"}
JUDGEFETCH = _parser("")
# It loads a script as far as its arguments. Most would then need data, or take minutes.
ONLY_PARSE = """
import argparse, os, runpy, sys

parse_args = argparse.ArgumentParser.parse_args

def parse_and_exit(parser):
    parse_args(parser)
    print("parsed")
    sys.exit()

argparse.ArgumentParser.parse_args = parse_and_exit
name = sys.argv.pop()
sys.argv.pop(0)
sys.path.insert(0, os.path.dirname(sys.argv[0]))
runpy.run_path(sys.argv[0], run_name=name)
"""


def inline(pattern):
    found = [code for code in INLINE_CODE if re.match(pattern, code)]
    assert found, pattern
    return pytest.mark.parametrize("code", found)


def subcommands(parser):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            return action.choices
    return {}


def options(parser):
    """Return the options of a command, and of those under it."""
    names = set(parser._option_string_actions)
    for subcommand in subcommands(parser).values():
        names |= options(subcommand)
    return names


@inline(rf"(judgefetch|{'|'.join(subcommands(JUDGEFETCH))}) [a-z-]|--[a-z]")
def test_a_command_or_option_of_ours(code):
    words = shlex.split(code.removeprefix("judgefetch "))
    parser = JUDGEFETCH
    while words and subcommands(parser) and not words[0].startswith("-"):
        parser = subcommands(parser)[words.pop(0)]
    named = {word.partition("=")[0] for word in words if word.startswith("-")}
    assert named - OF_OTHER_PROGRAMS <= options(parser)


@pytest.mark.slow
@inline(r"(python )?benchmarks/\w+\.py")
def test_a_benchmark(code):
    script, *arguments = code.removeprefix("python ").split()
    source = (ROOT / script).read_text()
    if "parse_args" in source and code.startswith("python "):
        assert load(script, arguments, name="__main__") == "parsed\n"
        return
    load(script, arguments, name="imported")
    assert not any(argument.startswith("-") for argument in arguments)
    positions = {int(number) for number in re.findall(r"sys\.argv\[(\d)\]", source)}
    is_optional = "if sys.argv[1:]" in source
    assert len(arguments) == len(positions) or (is_optional and not arguments)


def load(script, arguments, name):
    command = [sys.executable, "-c", ONLY_PARSE, script, *arguments, name]
    return subprocess.check_output(command, cwd=ROOT, text=True)


@pytest.mark.slow
@inline("make ")
def test_a_make_target(code):
    if not shutil.which("make"):
        pytest.skip("needs make")
    planned = subprocess.check_output([*code.split(), "--dry-run"], cwd=ROOT, text=True)
    for value in re.findall(r"=(\w+)", code):
        assert value in planned


@inline(r"(bash )?\.ci/")
def test_a_script_of_ci(code):
    assert (ROOT / code.removeprefix("bash ").split()[0]).is_file()


@inline("docker compose run ")
def test_a_service_of_compose(code):
    assert f"\n  {code.split()[-1]}:\n" in (ROOT / "container/compose.yaml").read_text()


def test_every_extra_that_is_installed_exists():
    """pip only warns of an unknown one."""
    code = "\n".join([*INLINE_CODE, *(block.text for block in BLOCKS)])
    named = ",".join(re.findall(r"pip install '\.\[(.*?)\]'", code)).split(",")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert set(named) <= set(project["optional-dependencies"])

"""`judgefetch COMMAND`.

A command is a module with a docstring (its first line is the summary), `configure(parser)` and
`run(args) -> Exit`. Only the module of the command asked for is imported, so start-up is quick.
The packages above this one add theirs through the `judgefetch.commands` entry-point group.
"""

import argparse
import importlib
import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from judgefetch._base.extras import MissingExtra
from judgefetch._base.ledger_location import without_passwords, without_passwords_of
from judgefetch._base.output import Exit, warn
from judgefetch._version import VERSION
from judgefetch_allowlist.reasons import InputError

_COMMANDS = {
    name: f"judgefetch._cli.{name}"
    for group in (
        ("init", "allowlist", "check", "fetch", "call", "mcp"),
        ("verify", "judge", "compare"),
        ("log", "show", "alerts", "report", "ledger"),
    )
    for name in group
}


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A page may hold what the locale cannot.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        args = _parser(arguments[0] if arguments else "").parse_args(arguments)
        status = int(args.run(args))
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # The reader, such as `head`, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (InputError, MissingExtra) as error:
        message = str(error)
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except KeyboardInterrupt:
        return 130
    warn(without_passwords_of(arguments, message))
    return Exit.BAD_INPUT


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(without_passwords(message))


def _parser(wanted: str) -> argparse.ArgumentParser:
    modules = _COMMANDS
    if wanted not in modules:
        from importlib.metadata import entry_points

        modules = modules | {e.name: e.value for e in entry_points(group="judgefetch.commands")}
    parser = _Parser(
        prog="judgefetch",
        description="The fetch tool for LLM judges. Start with `judgefetch demo`.",
        epilog="Exit status: 0 done, 1 a check found something, 2 bad input, 3 refused, 4 failed.",
    )
    parser.add_argument("--version", action="version", version=f"judgefetch {VERSION}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in [wanted] if wanted in modules else modules:
        module = importlib.import_module(modules[name])
        summary = (module.__doc__ or "").partition("\n")[0]
        command = commands.add_parser(name, help=summary, description=module.__doc__)
        command.set_defaults(run=module.run)
        module.configure(command)
    return parser

"""Run a command whose only way out is the proxy.

The command gets the working folder, the system's programs and this Python. It gets no home folder,
and no variable or other path unless named here. Its exit status is this command's. Linux only.
With --answer, it runs under one grading call, whose instructions are in $JUDGEFETCH_INSTRUCTIONS.
"""

import argparse
from pathlib import Path

from judgefetch._base.config_loading import config_path
from judgefetch._cli.call import add_call_options, new_call
from judgefetch._cli.options import add_config
from judgefetch_allowlist.reasons import InputError

_OF_A_CALL = ("citation", "protect", "case", "subject", "max_fetches")
_LISTS = (
    ("--env", "NAME[=VALUE]", "pass a variable in"),
    ("--bind", "PATH", "share a file or folder, read-only"),
    ("--bind-rw", "PATH", "share a file or folder, writable"),
    ("--hide", "PATH", "hide something that a shared folder holds, such as .env"),
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [OPTION...] -- CMD [ARG...]"
    add_config(parser)
    add_call_options(parser, required=False)
    for flag, metavar, help in _LISTS:
        help += " (may be repeated)"
        parser.add_argument(flag, metavar=metavar, action="append", default=[], help=help)
    parser.add_argument("--log", metavar="FILE", help="append the proxy's JSON lines to this file")
    parser.add_argument("command", metavar="CMD", nargs=argparse.REMAINDER, help="what to run")


def run(args: argparse.Namespace) -> int:
    from judgefetch_proxy._sandbox.environment import named_variables
    from judgefetch_proxy._sandbox.run import run_in_sandbox
    from judgefetch_proxy._sandbox.view import RequestedPaths

    command = args.command[1:] if args.command[:1] == ["--"] else args.command
    if not (command and command[0]):
        raise InputError("no command was given; write `judgefetch sandbox -- CMD`")
    requested = RequestedPaths(
        writable=[Path.cwd(), *map(_path, args.bind_rw)],
        readable=[*map(_path, args.bind)],
        hidden=[*map(_path, args.hide)],
    )
    config_file = config_path(args.config).absolute()
    log_file = _path(args.log) if args.log else None
    if args.answer is None and any(getattr(args, name) for name in _OF_A_CALL):
        raise InputError("--protect, --case and a call's other options need --answer FILE")
    call = None if args.answer is None else new_call(args)
    variables = named_variables(args.env)
    return run_in_sandbox(command, config_file, requested, variables, log_file, call)


def _path(text: str) -> Path:
    return Path(text).expanduser().absolute()

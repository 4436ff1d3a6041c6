"""Run a command whose only way out is the proxy.

The command can read the working folder, without its credential files, and the system's programs
and this Python. It gets no home folder, and no variable or other path unless named here. It can
write only where --bind-rw says. Its exit status is this command's. Linux only.
With --answer, it runs under one grading call, whose instructions are in $JUDGEFETCH_INSTRUCTIONS.
With --answers, it runs once for each row, under that row's call, with the row in the JSON file that
$JUDGEFETCH_ROW names. It then prints one JSON line a row, and exits 4 unless every run exited 0.
"""

import argparse
import math
import re
from pathlib import Path

from judgefetch._for_proxy import add_config
from judgefetch._for_proxy.sandbox import add_call_options, age, new_call, positive
from judgefetch_allowlist.corpus.files import read_text
from judgefetch_allowlist.reasons import InputError

_OF_A_CALL = ("citation", "protect", "case", "subject", "max_fetches", "web")
_FIELDS = ("answer", "citations", "source", "id", "subject")
_OF_ROWS = ("output", "jobs", "restart", *(f"{role}_field" for role in _FIELDS))
_JOBS = 4
_ROW_TIMEOUT_S = 3600.0
_LISTS = (
    ("--env", "NAME[=VALUE]", "pass a variable in"),
    ("--bind", "PATH", "share a file or folder read-only, even a credential file such as .env"),
    ("--bind-rw", "PATH", "share a file or folder, writable"),
    ("--hide", "PATH", "hide something else that a shared folder holds"),
)
_SIZE = re.compile(r"([0-9]{1,6}(?:\.[0-9]+)?) *([mg])(?:i?b)?")
_BYTES = {"m": 2**20, "g": 2**30}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [OPTION...] -- CMD [ARG...]"
    add = parser.add_argument
    add_config(parser)
    add_call_options(parser, required=False)
    help = "run once for each row of a file that `verify` reads"
    add("--answers", metavar="FILE", type=_path, help=help)
    add("-o", "--output", metavar="FILE", type=_path, help="write the rows' results here")
    add("--jobs", metavar="N", type=positive, help=f"rows at once (default: {_JOBS})")
    add("--restart", action="store_true", help="do not resume an unfinished run over the rows")
    for role in _FIELDS:
        add(f"--{role}-field", metavar="NAME", help="for --answers, as in `verify`")
    help = "under a call, read cited URLs on any public host, as `verify --web` does"
    add("--web", action="store_true", help=help)
    for flag, metavar, help in _LISTS:
        add(flag, metavar=metavar, action="append", default=[], help=f"{help} (may be repeated)")
    help = "stop a run that uses more memory and temporary files (default: %(default)s)"
    add("--max-memory", metavar="SIZE", type=_size, default="4G", help=help)
    help = "stop a run that has more processes and threads (default: %(default)s)"
    add("--max-processes", metavar="N", type=positive, default=512, help=help)
    help = "stop a run that takes longer, such as 10min (default: none, or 1h for a row)"
    add("--timeout", metavar="AGE", type=age, help=help)
    add("--log", metavar="FILE", help="append the proxy's JSON lines to this file")
    add("command", metavar="CMD", nargs=argparse.REMAINDER, help="what to run")


def run(args: argparse.Namespace) -> int:
    from judgefetch_proxy._sandbox.environment import named_variables
    from judgefetch_proxy._sandbox.limits import SandboxLimits
    from judgefetch_proxy._sandbox.run import SandboxOptions, run_once
    from judgefetch_proxy._sandbox.view import RequestedPaths

    command = args.command[1:] if args.command[:1] == ["--"] else args.command
    if not (command and command[0]):
        raise InputError("no command was given; write `judgefetch sandbox -- CMD`")
    _require_consistent(args)
    options = SandboxOptions(
        command=command,
        named_config=args.config,
        web=args.web,
        paths=RequestedPaths(
            writable=[_path(text) for text in args.bind_rw],
            readable=[_path(text) for text in args.bind],
            hidden=[_path(text) for text in args.hide],
        ),
        variables=named_variables(args.env),
        limits=SandboxLimits(args.max_memory, args.max_processes),
        timeout_s=args.timeout or (_ROW_TIMEOUT_S if args.answers else math.inf),
        log_file=_path(args.log) if args.log else None,
    )
    if args.answers is None:
        return run_once(options, None if args.answer is None else new_call(args))

    from judgefetch_proxy._sandbox.rows import RowOptions, run_rows

    named = {role: getattr(args, f"{role}_field") for role in _FIELDS}
    rows = RowOptions(
        answers=args.answers,
        named_fields={role: name for role, name in named.items() if name},
        output=args.output,
        jobs=args.jobs or _JOBS,
        restart=args.restart,
        subject=args.subject,
        protect=tuple(map(read_text, args.protect)),
        max_fetches=args.max_fetches,
    )
    return run_rows(options, rows)


def _require_consistent(args: argparse.Namespace) -> None:
    if args.answers is not None:
        if args.answer or args.case or args.citation:
            raise InputError("with --answers, each row has its own --answer, --case and --citation")
    elif any(getattr(args, name) for name in _OF_ROWS):
        raise InputError("-o, --jobs, --restart and the options for fields need --answers FILE")
    elif args.answer is None and any(getattr(args, name) for name in _OF_A_CALL):
        raise InputError("--protect, --web and a call's other options need --answer or --answers")


def _path(text: str) -> Path:
    return Path(text).expanduser().absolute()


def _size(text: str) -> int:
    match = _SIZE.fullmatch(text.strip().lower())
    size = int(float(match[1]) * _BYTES[match[2]]) if match else 0
    if size < _BYTES["m"]:
        raise argparse.ArgumentTypeError(f"{text!r} is not a size with a unit, such as 512M or 8G")
    return size

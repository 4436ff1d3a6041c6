"""Open or end a grading call whose judge fetches through the proxy or MCP.

`call open` prints the call's token, then the instructions for the judge's prompt. The token is the
proxy's password: http://call:TOKEN@127.0.0.1:8080.
"""

import argparse
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager

from judgefetch import GradingCall, ToolRefused
from judgefetch._base.config import Config
from judgefetch._base.output import Exit, say, say_json, warn
from judgefetch._call import token_records
from judgefetch._call.fetcher import cited_urls
from judgefetch._call.tokens import CALL_TOKEN_VARIABLE, harness_runtime
from judgefetch._cli.options import add_config, add_json, age, config_of, positive
from judgefetch._ledger.writer import Ledger
from judgefetch._sources.base import NewCall
from judgefetch_allowlist.corpus.files import read_text


def configure(parser: argparse.ArgumentParser) -> None:
    add_config(parser)
    actions = parser.add_subparsers(title="for the harness", metavar="open | end", required=True)
    opening = actions.add_parser("open", help="open a call; print its token and instructions")
    add_call_options(opening, required=True)
    help = "how long the token lasts, such as 30min (default: 1h)"
    opening.add_argument("--expires-in", metavar="AGE", type=age, help=help)
    ending = actions.add_parser("end", help="end a token's call")
    ending.add_argument(
        "token", metavar="TOKEN", nargs="?", help=f"default: ${CALL_TOKEN_VARIABLE}"
    )
    for command, action in ((opening, _open), (ending, _end)):
        # Suppressed, or it would overwrite a --config that came before the action.
        command.add_argument("--config", metavar="FILE", default=argparse.SUPPRESS)
        add_json(command)
        command.set_defaults(action=action)


def add_call_options(parser: argparse.ArgumentParser, *, required: bool) -> None:
    """Add the options that `new_call` reads."""
    add = parser.add_argument
    add("--answer", metavar="FILE", required=required, help="the graded text")
    add("--citation", metavar="URL", action="append", default=[], help="one given beside the text")
    add("--protect", metavar="FILE", action="append", default=[], help="text that must not leave")
    add("--case", metavar="ID", help="the case id to record")
    add("--subject", metavar="ID", help="whose data this is, so that it can be erased")
    add("--max-fetches", metavar="N", type=positive, help="the budget (default: the config's)")


def new_call(args: argparse.Namespace) -> NewCall:
    answer = read_text(args.answer)
    protect = tuple(map(read_text, args.protect))
    cited = cited_urls(answer, args.citation)
    return NewCall(answer, cited, protect, args.case, args.subject, args.max_fetches)


@contextmanager
def opened_call(config: Config, new: NewCall) -> Iterator[GradingCall]:
    with closing(Ledger(config.ledger)) as ledger:
        yield GradingCall(harness_runtime(config, ledger).open_call(new))


def run(args: argparse.Namespace) -> Exit:
    try:
        args.action(args)
    except ToolRefused as refusal:
        warn(f"{refusal.reason}: {refusal.hint}")
        return Exit.REFUSED
    return Exit.DONE


def _open(args: argparse.Namespace) -> None:
    with opened_call(config_of(args), new_call(args)) as call:
        token = call.issue_token(expires_in=args.expires_in)
    instructions = call.instructions.strip()
    if args.json:
        say_json(
            {
                "call_id": call.id,
                "token": token,
                "instructions": instructions,
                "citations": call.citations,
            }
        )
    else:
        say(token)
        say(instructions)


def _end(args: argparse.Namespace) -> None:
    token = args.token or os.environ.get(CALL_TOKEN_VARIABLE, "")
    with closing(Ledger(config_of(args).ledger)) as ledger:
        call = token_records.end(token, ledger)
    if args.json:
        say_json({"call_id": call})
    else:
        say(f"ended {call}")

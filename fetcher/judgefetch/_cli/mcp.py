"""Serve the tool over MCP, for the grading calls that a harness opens.

`mcp open` opens a call and prints its token, `mcp` serves it, and `mcp end` ends it.
"""

import argparse
import os
import socket
from collections.abc import Callable
from functools import partial
from ipaddress import ip_address

from judgefetch import Fetcher, GradingCall, InputError, ToolRefused
from judgefetch._base.config import split_endpoint
from judgefetch._base.extras import needs_extra
from judgefetch._base.output import Exit, say, say_json, warn
from judgefetch._call.fetcher import runtime_of
from judgefetch._call.tokens import TOKEN_VARIABLE, Tokens, issue_token
from judgefetch._cli.options import add_config, add_json, positive
from judgefetch._mcp.no_harness import no_harness_call
from judgefetch_allowlist.corpus.files import read_text

_LISTEN = "127.0.0.1:8765"


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--http", action="store_true", help="serve streamable HTTP at /mcp, and not stdio")
    add("--listen", metavar="ADDRESS:PORT", help=f"for --http (default: {_LISTEN})")
    help = "for --http: a further name that clients reach the server by"
    add("--allow-host", metavar="NAME", action="append", default=[], help=help)
    whose = parser.add_mutually_exclusive_group().add_argument
    whose("--token", help=f"for stdio: the call to serve (default: ${TOKEN_VARIABLE})")
    help = "drop the citation step and the token; the budget is per minute"
    whose("--no-harness", action="store_true", help=help)
    add_config(parser)
    parser.set_defaults(action=_serve)

    actions = parser.add_subparsers(title="for the harness", metavar="[open | end]")
    opening = actions.add_parser("open", help="open a call; print its token and instructions")
    add = opening.add_argument
    add("--answer", metavar="FILE", required=True, help="the graded text")
    add("--citation", metavar="URL", action="append", default=[], help="one given beside the text")
    add("--protect", metavar="FILE", action="append", default=[], help="text that must not leave")
    add("--case", metavar="ID", help="the case id to record")
    add("--subject", metavar="ID", help="whose data this is, so that it can be erased")
    add("--max-fetches", metavar="N", type=positive, help="the budget (default: the config's)")
    ending = actions.add_parser("end", help="end a token's call")
    ending.add_argument("ended", metavar="TOKEN", nargs="?", help=f"default: ${TOKEN_VARIABLE}")
    for command, action in ((opening, _open), (ending, _end)):
        # Suppressed, or it would overwrite a --config that came before the action.
        command.add_argument("--config", metavar="FILE", default=argparse.SUPPRESS)
        add_json(command)
        command.set_defaults(action=action)


def run(args: argparse.Namespace) -> Exit:
    with Fetcher.from_config(args.config) as fetcher:
        try:
            args.action(fetcher, args)
        except ToolRefused as refusal:
            warn(f"{refusal.reason}: {refusal.hint}")
            return Exit.REFUSED
    return Exit.DONE


def _open(fetcher: Fetcher, args: argparse.Namespace) -> None:
    call = fetcher.grading_call(
        answer=read_text(args.answer),
        citations=args.citation,
        protect=[read_text(path) for path in args.protect],
        case_id=args.case,
        subject=args.subject,
        max_fetches=args.max_fetches,
    )
    token, instructions = issue_token(call), call.instructions.strip()
    if args.json:
        told = {"instructions": instructions, "citations": call.citations}
        say_json({"call_id": call.id, "token": token, **told})
    else:
        say(token)
        say(instructions)


def _end(fetcher: Fetcher, args: argparse.Namespace) -> None:
    call = Tokens(runtime_of(fetcher)).end(
        args.ended or args.token or os.environ.get(TOKEN_VARIABLE, "")
    )
    if args.json:
        say_json({"call_id": call})
    else:
        say(f"ended {call}")


def _serve(fetcher: Fetcher, args: argparse.Namespace) -> None:
    runtime = runtime_of(fetcher)
    resume = partial(no_harness_call, runtime) if args.no_harness else Tokens(runtime).resume
    if args.no_harness:
        resume("")  # So that settings which it cannot serve under are refused at the start.
    (_serve_http if args.http else _serve_stdio)(resume, args)


def _serve_stdio(resume: Callable[[str], GradingCall], args: argparse.Namespace) -> None:
    import asyncio

    if args.listen or args.allow_host:
        raise InputError("--listen and --allow-host need --http")
    token = args.token or os.environ.get(TOKEN_VARIABLE, "")
    if not (token or args.no_harness):
        raise InputError(
            f"set ${TOKEN_VARIABLE} or --token to a token from `judgefetch mcp open`; "
            "for a client with no harness, pass --no-harness"
        )
    resume(token)
    with needs_extra("mcp"):
        from judgefetch._mcp.server import serve_stdio
    asyncio.run(serve_stdio(lambda: resume(token)))


def _serve_http(resume: Callable[[str], GradingCall], args: argparse.Namespace) -> None:
    if args.token:
        raise InputError("over HTTP each client sends its own token as a bearer; drop --token")
    try:
        address, port = split_endpoint((args.listen or _LISTEN).replace("localhost:", "127.0.0.1:"))
    except ValueError as error:
        raise InputError(f"--listen: {error}") from None
    ip = ip_address(address)
    if args.no_harness and (args.allow_host or not ip.is_loopback):
        raise InputError("--no-harness asks for no token, so it serves only loopback")
    if ip.is_unspecified and not args.allow_host:
        raise InputError(f"on {address}, say with --allow-host NAME what clients call this server")
    with needs_extra("mcp"):
        from judgefetch._mcp.http import serve_http
    host, family = (f"[{ip}]", socket.AF_INET6) if ip.version == 6 else (address, socket.AF_INET)
    with socket.create_server((address, port), family=family) as listener:
        warn(f"serving MCP at http://{host}:{listener.getsockname()[1]}/mcp")
        if not ip.is_loopback:
            warn("tokens and pages cross the network unencrypted; put TLS in front")
        own = [] if ip.is_unspecified else [host, "localhost"] if ip.is_loopback else [host]
        serve_http(resume, listener, own + args.allow_host)

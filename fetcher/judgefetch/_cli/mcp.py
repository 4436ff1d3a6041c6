"""Serve the tool over MCP, for the grading calls that a harness opens.

`call open` opens a call and prints its token, `mcp` serves it, and `call end` ends it.
"""

import argparse
import os
import socket
from collections.abc import Callable
from contextlib import closing
from functools import partial
from ipaddress import ip_address

from judgefetch import InputError, ToolRefused
from judgefetch._base.config import split_endpoint
from judgefetch._base.config_loading import config_path
from judgefetch._base.extras import needs_extra
from judgefetch._base.output import Exit, warn
from judgefetch._call.call import Call
from judgefetch._call.fetcher import open_runtime
from judgefetch._call.tokens import CALL_TOKEN_VARIABLE, ResumedCalls
from judgefetch._cli.options import add_config
from judgefetch._egress.proxy_status import call_token
from judgefetch._mcp.no_harness import no_harness_call
from judgefetch._mcp.page_size import for_usual_clients
from judgefetch._mcp.schemas import SchemaOf, harness_schema, no_harness_schema

_LISTEN = "127.0.0.1:8765"


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--http", action="store_true", help="serve streamable HTTP at /mcp, and not stdio")
    add("--listen", metavar="ADDRESS:PORT", help=f"for --http (default: {_LISTEN})")
    help = "for --http: a further name that clients reach the server by"
    add("--allow-host", metavar="NAME", action="append", default=[], help=help)
    whose = parser.add_mutually_exclusive_group().add_argument
    whose("--token", help=f"for stdio: the call to serve (default: ${CALL_TOKEN_VARIABLE})")
    help = "drop the citation step and the token; the budget is per minute"
    whose("--no-harness", action="store_true", help=help)
    add_config(parser)


def run(args: argparse.Namespace) -> Exit:
    try:
        _serve(args)
    except ToolRefused as refusal:
        warn(f"{refusal.reason}: {refusal.hint}")
        return Exit.REFUSED
    return Exit.DONE


def _serve(args: argparse.Namespace) -> None:
    with closing(for_usual_clients(open_runtime(config_path(args.config), {}))) as runtime:
        schema_of: SchemaOf = harness_schema
        resume: Callable[[str], Call] = ResumedCalls(runtime).resume
        if args.no_harness:
            schema_of = partial(no_harness_schema, runtime.config.limits.max_fetches)
            resume = partial(no_harness_call, runtime)
            resume("")  # So that settings which it cannot serve under are refused at the start.
        if args.http:
            _serve_http(resume, schema_of, args)
        else:
            _serve_stdio(resume, schema_of, args, call_token(runtime.config.network.sidecar))


def _serve_stdio(
    resume: Callable[[str], Call],
    schema_of: SchemaOf,
    args: argparse.Namespace,
    sidecars_token: str | None,
) -> None:
    import asyncio

    if args.listen or args.allow_host:
        raise InputError("--listen and --allow-host need --http")
    token = args.token or os.environ.get(CALL_TOKEN_VARIABLE) or sidecars_token or ""
    if args.no_harness and token == sidecars_token:
        token = ""  # The sidecar holds each fetch to that call, so nothing of it is ignored.
    if not (token or args.no_harness):
        raise InputError(
            f"set ${CALL_TOKEN_VARIABLE} or --token to a token from `judgefetch call open`; "
            "for a client with no harness, pass --no-harness"
        )
    resume(token)
    with needs_extra("mcp"):
        from judgefetch._mcp.server import serve_stdio
    asyncio.run(serve_stdio(lambda: resume(token), schema_of))


def _serve_http(
    resume: Callable[[str], Call], schema_of: SchemaOf, args: argparse.Namespace
) -> None:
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
    host = f"[{ip}]" if ip.version == 6 else address
    family = socket.AF_INET6 if ip.version == 6 else socket.AF_INET
    with socket.create_server((address, port), family=family) as listener:
        warn(f"serving MCP at http://{host}:{listener.getsockname()[1]}/mcp")
        if not ip.is_loopback:
            warn("tokens and pages cross the network unencrypted; put TLS in front")
        names = list(args.allow_host)
        if not ip.is_unspecified:
            names.append(host)
        if ip.is_loopback:
            names.append("localhost")
        serve_http(resume, schema_of, listener, names)

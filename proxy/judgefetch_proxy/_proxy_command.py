"""Run the sidecar: an egress proxy that enforces the allowlist, address rules and limits.

It prints one JSON line for each request. To send a shell's commands through it:
eval "$(judgefetch proxy --print-env)"
"""

import argparse
import os
import sys
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from judgefetch._for_proxy import Exit, Gateway, LoadedConfig, add_config, needs_extra, warn
from judgefetch_proxy._environment import ca_bundle, local_url, shell_lines

if TYPE_CHECKING:
    from judgefetch_proxy._authority import Authority


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_config(parser)
    add("--listen", metavar="ADDR:PORT", help="port 0 picks a free one (default: proxy.listen)")
    add(
        "--ca-dir",
        metavar="DIR",
        type=Path,
        help="holds ca.pem, the CA's key and certificate "
        "(default: .judgefetch-ca by the ledger's file, or else by the config)",
    )
    add("--ca-out", metavar="FILE", type=Path, help="write the CA's public certificate here")
    # Only this flag turns the logger on: it has no setting and no environment variable.
    help = "ENFORCE NO ALLOWLIST: forward requests, and record what would have been refused"
    add("--observe", action="store_true", help=help)
    add = parser.add_mutually_exclusive_group().add_argument
    add("--ca-only", action="store_true", help="make the CA if there is none, and exit")
    add(
        "--print-env",
        nargs="?",
        const="",
        metavar="BUNDLE",
        help="write a CA bundle (default: in --ca-dir), print the variables for clients, and exit",
    )


def run(args: argparse.Namespace) -> Exit:
    with needs_extra("proxy"):
        from judgefetch_proxy._authority import Authority
        from judgefetch_proxy._responder import Responder
        from judgefetch_proxy._server import serve

    def load_ca(folder: Path) -> Authority:
        authority = Authority(folder)
        if args.ca_out:
            authority.publish(authority.certificate, args.ca_out, "--ca-out")
        return authority

    load_config = partial(LoadedConfig.for_proxy, args.config, args.listen)
    if args.ca_only:
        path = load_ca(args.ca_dir or load_config().ca_dir).path
        warn(f"the CA's key and certificate are in {path}; keep that file from clients")
        return Exit.DONE
    loaded = load_config()
    folder = args.ca_dir or loaded.ca_dir
    if args.print_env is not None:
        _print_env(args, loaded, local_url(*loaded.config.proxy.endpoint), load_ca(folder))
        return Exit.DONE
    with closing(Gateway(loaded.config)) as gateway:
        responder = Responder(gateway)
        if args.observe:
            from judgefetch_proxy._observe.connection import observe

            observe(responder, load_ca(folder))
        else:
            serve(responder, load_ca(folder))
    return Exit.DONE


def _print_env(
    args: argparse.Namespace, loaded: LoadedConfig, url: str, authority: "Authority"
) -> None:
    bundle = Path(args.print_env or authority.path.with_name("ca-bundle.pem")).absolute()
    # After an earlier `eval`, that variable names the bundle.
    keeps_ca_file = "JUDGEFETCH_CA_FILE" not in os.environ
    outputs = {"--print-env": bundle, "--ca-out": args.ca_out}
    loaded.require_apart(outputs, keeps_ca_file=keeps_ca_file)
    loaded.require_valid_ca_file()  # One broken certificate would spoil the whole bundle.
    certificates = ca_bundle(authority.certificate, loaded.config.network.ca_file)
    authority.publish(certificates, bundle, "--print-env")
    # Not `say`, whose escaping would change a path.
    for line in shell_lines(url, bundle, observing=args.observe):
        sys.stdout.buffer.write(os.fsencode(f"{line}\n"))

"""Run the sidecar: an egress proxy that enforces the allowlist, address rules and limits.

It prints one JSON line for each request. To send a shell's commands through it:
eval "$(judgefetch proxy --print-env)"
"""

import argparse
import os
import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from judgefetch._for_proxy import (
    Config,
    Exit,
    add_config,
    config_path,
    ledger_files,
    load_config,
    needs_extra,
    require_apart,
    tls_context,
    warn,
)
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
        from judgefetch_proxy._server import serve
        from judgefetch_proxy._service import Service

    def authority(folder: Path) -> Authority:
        made = Authority(folder)
        if args.ca_out:
            made.publish(made.certificate, args.ca_out, "--ca-out")
        return made

    config_file = config_path(args.config)
    if args.ca_only:
        path = authority(args.ca_dir or default_ca_dir(_config(args), config_file)).path
        warn(f"the CA's key and certificate are in {path}; keep that file from clients")
        return Exit.DONE
    config = _config(args)
    folder = args.ca_dir or default_ca_dir(config, config_file)
    if args.print_env is not None:
        _print_env(args, config, local_url(config.proxy.listen), authority(folder))
        return Exit.DONE
    with closing(Service(config)) as service:
        if args.observe:
            from judgefetch_proxy._observe.connection import observe

            observe(service, authority(folder))
        else:
            serve(service, authority(folder))
    return Exit.DONE


def _print_env(args: argparse.Namespace, config: Config, url: str, authority: "Authority") -> None:
    bundle = Path(args.print_env or authority.path.with_name("ca-bundle.pem")).absolute()
    allowlist = config.allowlist if isinstance(config.allowlist, Path) else None
    kept = [config_path(args.config), allowlist, *ledger_files(config.ledger)]
    if "JUDGEFETCH_CA_FILE" not in os.environ:  # After an earlier `eval`, it names the bundle.
        kept.append(config.network.ca_file)
    require_apart({"--print-env": bundle, "--ca-out": args.ca_out}, kept)
    tls_context(config.network.ca_file)  # One broken certificate would spoil the whole bundle.
    authority.publish(ca_bundle(authority.certificate, config), bundle, "--print-env")
    # Not `say`, whose escaping would change a path.
    for line in shell_lines(url, bundle, observing=args.observe):
        sys.stdout.buffer.write(os.fsencode(f"{line}\n"))


def default_ca_dir(config: Config, config_file: Path) -> Path:
    """For a ledger on a server, it is beside the config, so that every command finds one CA."""
    beside = config.ledger if isinstance(config.ledger, Path) else config_file.absolute()
    return beside.parent / ".judgefetch-ca"


def _config(args: argparse.Namespace) -> Config:
    # The tool and the proxy share a config, and the proxy must not send its requests to itself.
    overrides = {"sidecar": None} | ({"listen": args.listen} if args.listen else {})
    return load_config(config_path(args.config), overrides)

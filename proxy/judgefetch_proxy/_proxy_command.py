"""Run the sidecar: an egress proxy that enforces the allowlist, address rules and limits.

It prints one JSON line for each request. Clients set HTTPS_PROXY, and trust the --ca-out file.
"""

import argparse
from contextlib import closing
from pathlib import Path

from judgefetch._base.config import Config
from judgefetch._base.config_loading import config_path, load_config
from judgefetch._base.extras import needs_extra
from judgefetch._base.ledger_location import local_path
from judgefetch._base.output import Exit, warn
from judgefetch._cli.options import add_config


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_config(parser)
    add("--listen", metavar="ADDR:PORT", help="port 0 picks a free one (default: proxy.listen)")
    add(
        "--ca-dir",
        metavar="DIR",
        type=Path,
        help="holds ca.pem, the CA's key and certificate (default: .judgefetch-ca by the ledger)",
    )
    add("--ca-out", metavar="FILE", type=Path, help="write the CA's public certificate here")
    add("--ca-only", action="store_true", help="make the CA if there is none, and exit")


def run(args: argparse.Namespace) -> Exit:
    with needs_extra("proxy"):
        from judgefetch_proxy._authority import Authority
        from judgefetch_proxy._server import serve
        from judgefetch_proxy._service import Service

    def authority(folder: Path) -> Authority:
        made = Authority(folder)
        if args.ca_out:
            made.write_certificate(args.ca_out)
        return made

    if args.ca_only:
        path = authority(args.ca_dir or default_ca_dir(_config(args))).path
        warn(f"the CA's key and certificate are in {path}; keep that file from clients")
        return Exit.DONE
    config = _config(args)
    with closing(Service(config)) as service:
        serve(service, authority(args.ca_dir or default_ca_dir(config)))
    return Exit.DONE


def default_ca_dir(config: Config) -> Path:
    return local_path(config.ledger).parent / ".judgefetch-ca"


def _config(args: argparse.Namespace) -> Config:
    # The tool and the proxy share a config, and the proxy must not send its requests to itself.
    overrides = {"sidecar": None} | ({"listen": args.listen} if args.listen else {})
    return load_config(config_path(args.config), overrides)

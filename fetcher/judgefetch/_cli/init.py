"""Write a commented config, and an empty allowlist beside it."""

import argparse
import json
import re
from importlib.util import find_spec
from typing import Any

from judgefetch._base.config_loading import config_path
from judgefetch._base.output import Exit, say, say_json
from judgefetch._cli.options import add_config, add_json
from judgefetch_allowlist.reasons import InputError

_CONFIG = """\
# Paths are relative to this file. Commented values are the defaults, or examples under [network].
allowlist = "allowlist.txt"
ledger = "judgefetch.db"  # every decision, with evidence: keep it out of version control
# allow_cited = false     # true lets a call read its own citations on any public host
# open_web = false        # true lifts the allowlist; works only in or behind the sidecar
# pdf = false             # true reads PDFs; needs the `pdf` extra

[limits]
# max_fetches = 3                 # per grading call
# max_model_requests = 50         # per grading call, on the proxy's model routes
# max_model_tokens = 2_000_000
# max_text_bytes = 200_000        # what the judge may be given
# max_download_bytes = 5_000_000  # what is read, after decompression
# max_redirects = 0               # above 0, each hop must pass the allowlist too
# max_per_host = 16               # requests under way to one host
# timeout_s = 5.0                 # for a whole fetch, from lookup to text

[network]
# Give a contact, so that a site's owner can write to you before they block you.
# user_agent = "acme-evals/1.0 (+mailto:evals@acme.example)"
# nameservers = ["192.0.2.53"]    # default: the system's
# ca_file = "company-ca.pem"      # trusted beside the usual roots
# deny = ["2001:db8:7::/48"]      # your own ranges that look public
# addresses = { "wiki.corp.example" = ["10.20.0.0/16"] }  # allowlist the host too
# sidecar = "http://egress:8080"
# upstream_proxy = "http://proxy.corp.example:3128"

[proxy]
# listen = "127.0.0.1:8080"
# tunnel_hosts = []               # model APIs: pinned and logged, never opened
"""
_ALLOWLIST = "# One host (docs.example.org) or exact URL (https://example.org/view?id=7) a line.\n"


def web_settings() -> dict[str, Any]:
    """Return the settings that `--web` stands for."""
    settings = {"allow_cited": True, "max_redirects": 5, "timeout_s": 20.0}
    if find_spec("pypdf"):
        settings["pdf"] = True
    return settings


def configure(parser: argparse.ArgumentParser) -> None:
    help = "read cited URLs on any public host, with redirects and PDFs, as `verify --web` does"
    parser.add_argument("--web", action="store_true", help=help)
    add_config(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> Exit:
    path = config_path(args.config)
    if path.exists():
        raise InputError(f"{path}: already exists; edit it, or name another file with --config")
    path.parent.mkdir(parents=True, exist_ok=True)
    text = _CONFIG
    if args.web:
        for key, value in web_settings().items():
            text = re.sub(rf"(?m)^# {key} = \S+", f"{key} = {json.dumps(value)}   ", text)
    path.write_text(text, encoding="utf-8")
    allowlist = path.with_name("allowlist.txt")
    if not allowlist.exists():
        allowlist.write_text(_ALLOWLIST, encoding="utf-8")
    if args.json:
        say_json({"config": str(path), "allowlist": str(allowlist)})
    elif args.web:
        say(f"Wrote {path}. Put a contact in its user_agent. Next: judgefetch verify ANSWERS")
    else:
        say(f"Wrote {path}. Next: judgefetch allowlist build CORPUS -o {allowlist}")
    return Exit.DONE

"""List the attempts in the ledger, oldest first."""

import argparse
from typing import Any

from judgefetch._base.output import Exit, say, say_json
from judgefetch._cli.options import add_json, add_ledger, open_ledger, positive
from judgefetch._ledger.reading import UNFINISHED, filtered_log
from judgefetch_allowlist.reasons import Reason
from judgefetch_allowlist.rules.urls import host_of


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--case", metavar="ID", help="only this case")
    add("--host", type=_host, help="only this host")
    add(
        "--reason", metavar="CODE", choices=[*map(str, Reason), UNFINISHED], help="only this reason"
    )
    add("--last", metavar="N", type=positive, help="only the last N")
    add_ledger(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> Exit:
    last = args.last and min(args.last, 2**31)
    with open_ledger(args) as db, db.snapshot():
        for entry in filtered_log(db, args.case, args.host, args.reason, last):
            if args.json:
                say_json(entry)
            else:
                say(_line(entry))
    return Exit.DONE


def _host(text: str) -> str:
    url = text if "://" in text else f"https://{text.strip()}"
    if host := host_of(url):
        return host
    raise argparse.ArgumentTypeError(f"{text!r} is not a host, such as docs.example.org")


def _line(entry: dict[str, Any]) -> str:
    result = entry["reason"] or "fetched"
    parts = [entry["time"], entry["id"], f"{result:<19}", entry["url"] or entry["host"] or "-"]
    if entry["case_id"] is not None:
        parts.append(f"case {entry['case_id']}")
    if entry["flags"]:
        parts.append(f"[{' '.join(entry['flags'])}]")
    if entry["replayed"]:
        parts.append("(replayed)")
    if entry.get("would_refuse"):
        parts.append(f"(would refuse: {entry['would_refuse']})")
    return "  ".join(parts)

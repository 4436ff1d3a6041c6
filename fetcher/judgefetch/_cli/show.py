"""Show a call, an attempt or a piece of evidence, with whole URLs and bodies."""

import argparse
import json
from typing import Any

from judgefetch._base.output import Exit, inert, say, say_json
from judgefetch._cli.options import add_json, add_ledger, open_ledger
from judgefetch._ledger import reading
from judgefetch._ledger.database import Database
from judgefetch_allowlist.reasons import InputError

_PREVIEW = 300


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "id", metavar="ID", help="an id or hash that judgefetch printed, or a case id"
    )
    add_ledger(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> Exit:
    with open_ledger(args) as db:
        content = reading.content(db, args.id)
        if content is not None:
            text = content.decode(errors="backslashreplace")
            if args.json:
                say_json({"kind": "evidence", "id": args.id, "content": text})
            else:
                print(inert(text))
            return Exit.DONE
        records = reading.records_about(db, args.id)
        if not records:
            raise InputError(f"{args.id}: not in this ledger; `judgefetch log` lists the ids")
        for record in records:
            described = _described(db, record)
            if args.json:
                say_json(described)
            else:
                _print(described)
    return Exit.DONE


def _described(db: Database, record: reading.Stored) -> dict[str, Any]:
    texts: dict[str, str | None] = {}
    for role in record.evidence:
        content = reading.evidence(db, record, role)
        texts[role] = None if content is None else content.decode(errors="backslashreplace")
    return {
        "kind": record.kind,
        "id": record.id,
        "call_id": record.call,
        "time": reading.timestamp(record.at),
        "machine": record.machine,
        "host": reading.shown_host(record.host),
        "reason": record.reason,
        "facts": record.facts,
        "evidence": texts,
        "hashes": record.evidence,
    }


def _print(record: dict[str, Any]) -> None:
    reason = record["reason"]
    if reason is None and record["kind"] == "outcome":
        reason = "fetched"
    heading = (record["time"], record["kind"], record["id"], record["host"], reason)
    say("  ".join(filter(None, heading)))
    for name, value in {"machine": record["machine"], **record["facts"]}.items():
        if value not in (None, []) and value is not False:
            say(f"    {name}: {value if isinstance(value, str) else json.dumps(value)}")
    for role, text in record["evidence"].items():
        if text is None:
            text = "(erased)"
        elif len(text) > _PREVIEW and not role.endswith("url"):
            text = f"{text[:_PREVIEW]}... (whole: judgefetch show {record['hashes'][role]})"
        say(f"    {role}: {text}")

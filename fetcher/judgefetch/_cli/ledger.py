"""Check, export, erase and merge the ledger, and try it against a new policy or today's web."""

import argparse
import re
import time
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path

from judgefetch._base.config_loading import config_path
from judgefetch._base.extras import needs_extra
from judgefetch._base.ledger_location import Location, location_of
from judgefetch._base.output import Exit, say, say_json, warn
from judgefetch._cli import options
from judgefetch._cli.outputs import require_apart
from judgefetch._ledger import copies, erasure, integrity
from judgefetch._ledger.backend import FORMAT_VERSION, Database, Remainder, Scrubbed
from judgefetch._ledger.calls import calls_with_live_attempts
from judgefetch._ledger.database import connect, ledger_files
from judgefetch._ledger.merging import Merged, merge
from judgefetch_allowlist.corpus.files import write_whole
from judgefetch_allowlist.reasons import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)

    def action(name: str, act: Callable[[argparse.Namespace], Exit]) -> argparse.ArgumentParser:
        command = actions.add_parser(name, help=act.__doc__, description=act.__doc__)
        command.set_defaults(act=act)
        options.add_ledger(command)
        options.add_json(command)
        return command

    action("init", _init)
    action("check", _check).add_argument(
        "--head", metavar="HASH", type=_hash, help="a head from an earlier check, kept elsewhere"
    )
    add = action("export", _export).add_argument
    add("-o", "--output", metavar="DIR", type=Path, required=True, help="the cassette's folder")
    add("--case", metavar="ID", action="append", default=[], help="only this case; repeat it")
    add("--call", metavar="ID", action="append", default=[], help="only this call; repeat it")
    action("drift", _drift).add_argument("cassette", metavar="DIR", help="the cassette")
    action("what-if", _what_if)
    action("flows", _flows).add_argument(
        "-o", "--output", metavar="FILE", type=Path, required=True, help="the file to write"
    )
    add = action("erase", _erase).add_mutually_exclusive_group(required=True).add_argument
    add("--case", metavar="ID", help="every call of this case")
    add("--subject", help="every call that was given this subject")
    add("--older-than", metavar="AGE", type=options.age, help="such as 30d or 12h")
    action("merge", _merge).add_argument(
        "sources", nargs="+", metavar="LEDGER", help="the ledgers to read"
    )


def run(args: argparse.Namespace) -> Exit:
    return Exit(args.act(args))


def _init(args: argparse.Namespace) -> Exit:
    """Make or migrate the ledger's tables, for PostgreSQL roles that may only write to them."""
    ledger = options.ledger_location(args)
    connect(ledger, create=True).close()
    result = {"ledger": str(ledger), "version": FORMAT_VERSION}
    _tell(args, result, f"{ledger}: ready, in format version {FORMAT_VERSION}")
    return Exit.DONE


def _check(args: argparse.Namespace) -> Exit:
    """Find edited or missing records and evidence, and print the head to keep elsewhere."""
    found = 0
    with options.open_ledger(args) as db, integrity.checking(db) as check:
        for problem in check.problems(args.head):
            found += 1
            line = ": ".join(filter(None, problem))
            _tell(args, {"type": "problem", **problem._asdict()}, line)
    count = check.records
    summary = {
        "type": "summary",
        "ok": not found,
        "problems": found,
        "records": count,
        "removed_until": check.removed_until,
    }
    if found:
        _tell(args, summary, f"NOT intact: problems {found:,}, records {count:,}")
        return Exit.FOUND
    if check.removed_until and not args.json:
        say(f"retention has removed the records up to {check.removed_until}")
    line = f"intact: records {count:,}, head {check.head or '(none)'}"
    _tell(args, summary | {"head": check.head}, line)
    return Exit.DONE


def _export(args: argparse.Namespace) -> Exit:
    """Write all or chosen calls to a cassette, for replay."""
    from judgefetch._cassette.export import choose, export

    with options.open_ledger(args) as db:
        calls, erased = choose(db, args.case, args.call)
        record = export(db, calls, args.output)
    path = record.facts["path"]
    digest = record.facts["hash"]
    result = {"id": record.id, "path": path, "hash": digest, "calls": len(calls), "erased": erased}
    left_out = f" (left out {erased:,} erased)" if erased else ""
    _tell(args, result, f"wrote {path}: calls {len(calls):,}{left_out}, hash {digest}")
    return Exit.DONE


def _drift(args: argparse.Namespace) -> Exit:
    """Fetch a cassette's pages live, under the config's policy, and show which have changed."""
    from judgefetch._analysis.drift import drift
    from judgefetch._call.fetcher import open_runtime
    from judgefetch._cassette.reader import Cassette

    cassette = Cassette(args.cassette)
    counts = Counter[str]()
    settings = {"ledger": options.ledger_location(args)}
    with closing(open_runtime(config_path(args.config), settings)) as runtime:
        for page in drift(cassette, runtime):
            counts[page.status] += 1
            if args.json:
                say_json(page._asdict())
            elif page.status != "same":
                detail = page.reason or f"lines +{page.lines_added} -{page.lines_removed}"
                say(f"{page.status:<8} {page.url or page.host}  {detail}  ({page.id})")
    warn(", ".join(f"{name} {counts[name]:,}" for name in ("same", "changed", "refused", "failed")))
    return Exit.DONE if counts["same"] == counts.total() else Exit.FOUND


def _what_if(args: argparse.Namespace) -> Exit:
    """List the past attempts that the policy in --config would decide otherwise. Sends nothing."""
    from judgefetch._analysis.what_if import NOT_KNOWN, WhatIf

    config = options.config_of(args)
    with options.open_ledger(args) as db, db.snapshot():
        what_if = WhatIf(db, config)
        for change in what_if.changes():
            line = f"{change.id}  {change.host or '-'}  {change.was} -> {change.now}"
            if change.case_id is not None:
                line += f"  case {change.case_id}"
            if change.note:
                line += f"  ({change.note})"
            _tell(args, change._asdict(), line)
    counts = what_if.counts
    warn(", ".join(f"{name} {counts[name]:,}" for name in ("changed", "same", "cannot tell")))
    warn(NOT_KNOWN)
    return Exit.FOUND if counts["changed"] else Exit.DONE


def _flows(args: argparse.Namespace) -> Exit:
    """Write the attempts in mitmproxy's format, for mitmweb. The file holds URLs and pages."""
    with needs_extra("proxy"):
        from judgefetch._analysis.flows import Flows

    require_apart({"-o": args.output}, ledger_files(options.ledger_location(args)))
    with options.open_ledger(args) as db:
        with db.snapshot():
            flows = Flows(db)
            write_whole(args.output, flows, private=True)
            calls = calls_with_live_attempts(db)
        copies.add_if_writable(db, copies.file_note(args.output, calls))
    result = {"path": str(args.output), "flows": flows.count}
    _tell(args, result, f"wrote {args.output}: flows {flows.count:,}")
    return Exit.DONE


def _erase(args: argparse.Namespace) -> Exit:
    """Erase a case, a subject or everything old, and print a receipt."""
    if args.older_than is not None:
        scope = erasure.before(time.time() - args.older_than)
    elif args.case is not None:
        scope = erasure.of_case(args.case)
    else:
        scope = erasure.of_subject(args.subject)
    with options.open_ledger(args) as db:
        receipt = erasure.erase(db, scope)
    no_match = f"no call has that {scope.by}: it is spelt otherwise, or has been erased already"
    if receipt is None:
        raise InputError(f"{no_match}. Nothing erased")
    if receipt.is_continued and scope.by != "age":
        warn(f"{no_match}. This run went on with what earlier erasures had left")
    if args.json:
        say_json(_receipt_as_json(receipt))
    else:
        _print_receipt(receipt)
    if receipt.remaining:
        warn(f"copies remain, and the receipt names them: {len(receipt.remaining):,}")
    return _scrub_status(receipt.failure)


def _receipt_as_json(receipt: erasure.Receipt) -> dict[str, object]:
    return {
        "id": receipt.id,
        "by": receipt.by,
        **receipt.counts,
        "cassettes": receipt.cassettes,
        "remaining": [remainder._asdict() for remainder in receipt.remaining],
        "finished": receipt.is_finished,
    }


def _print_receipt(receipt: erasure.Receipt) -> None:
    if receipt.id is None and receipt.by == "age":
        say("nothing is that old")
    elif receipt.id is None:
        say(f"no call in the ledger has that {receipt.by}")
    else:
        state = "finished" if receipt.is_finished else "NOT finished"
        say(f"erasure {receipt.id}, by {receipt.by}: {state}")
        for name, count in receipt.counts.items():
            say(f"    {name.replace('_', ' ')}: {count:,}")
    for remainder in receipt.remaining:
        say(f"    {_still_in(remainder)}")


def _still_in(remainder: Remainder) -> str:
    return f"still in {remainder.place}: {remainder.advice}"


def _merge(args: argparse.Namespace) -> Exit:
    """Add other ledgers' records and erasures to this one. Twice is the same as once."""
    must_scrub = False
    sources = [location_of(text, "LEDGER") for text in args.sources]
    for location in sources:  # So that a mistyped name merges nothing.
        connect(location).close()
    with options.open_ledger(args, create=True) as db:
        try:
            for location in sources:
                merged = _merge_one(db, location)
                must_scrub |= merged.has_erasures
                _tell_merged(args, location, merged)
        finally:
            scrubbed = db.scrub() if must_scrub else Scrubbed()
            for remainder in scrubbed.remaining:
                warn(f"what was erased may be {_still_in(remainder)}")
            status = _scrub_status(scrubbed.failure)
    return status


def _merge_one(db: Database, location: Location) -> Merged:
    with closing(connect(location)) as source:
        with integrity.checking(source) as check:
            # Its records get new links here, which would hide that they were edited.
            if problem := next(check.problems(), None):
                fix = f"see `judgefetch ledger check --ledger {location}`"
                raise InputError(f"{location}: not merged ({problem.problem}); {fix}")
            merged = merge(db, source)
        if merged.new_calls:
            copies.add_if_writable(source, copies.ledger_note(db.location, merged.new_calls))
    return merged


def _tell_merged(args: argparse.Namespace, location: Location, merged: Merged) -> None:
    result = {
        "source": str(location),
        "added": merged.added,
        "already_there": merged.already_there,
        "too_old": merged.too_old,
        "has_erasures": merged.has_erasures,
    }
    line = f"{location}: added {merged.added:,}, already there {merged.already_there:,}"
    if merged.too_old:
        line += f", left out {merged.too_old:,} from a time that retention has removed here"
    _tell(args, result, line)


def _scrub_status(failure: str | None) -> Exit:
    if failure is None:
        return Exit.DONE
    warn(f"erasure has not finished ({failure}): erased bytes may be on disk; run it again")
    return Exit.FAILED


def _tell(args: argparse.Namespace, record: Mapping[str, object], line: str) -> None:
    if args.json:
        say_json(record)
    else:
        say(line)


def _hash(text: str) -> str:
    digest = text.strip().lower()
    if re.fullmatch(r"[0-9a-f]{64}", digest):
        return digest
    raise argparse.ArgumentTypeError(f"{text!r} is not a head: 64 hexadecimal digits")

"""Build the allowlist from a corpus, from what answers cite, or from what a runner fetched."""

import argparse
import sys
from collections import Counter
from itertools import chain
from pathlib import Path

from judgefetch._base.output import Exit, say, say_json, warn
from judgefetch._cli.outputs import require_apart
from judgefetch_allowlist.corpus.build import Built, building, differences, write_allowlist
from judgefetch_allowlist.corpus.by_hand import ByHand, lines_by_hand
from judgefetch_allowlist.corpus.reader import MAX_NAMED, URL_FIELDS, Corpus
from judgefetch_allowlist.reasons import InputError

_ANSWER_FIELDS = ("answer", "citations", "source")


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    summary = "List the hosts and URLs that a corpus's documents came from."
    add = actions.add_parser("build", help=summary, description=summary).add_argument
    add(
        "corpus",
        nargs="*",
        type=Path,
        metavar="CORPUS",
        help="JSON Lines, JSON, CSV, TSV, a list of URLs, or a folder of those",
    )
    add("-o", "--output", type=Path, metavar="FILE", help="write here, not to standard output")
    add(
        "--field",
        action="append",
        default=[],
        metavar="NAME",
        help=f"read URLs from this field, not {', '.join(URL_FIELDS)}; repeat it, nest it as a.b",
    )
    help = "also list what these answers cite; review the result, as their writers chose it"
    add("--citations", action="append", default=[], type=Path, metavar="ANSWERS", help=help)
    for role in _ANSWER_FIELDS:
        add(f"--{role}-field", metavar="NAME", help="for --citations, as in `verify`")
    help = "also list what `proxy --observe` saw (default: the config's ledger); review the result"
    add("--observed", dest="ledger", nargs="?", const="", metavar="LEDGER", help=help)
    add("--config", metavar="FILE", help="for --observed, the config that names the ledger")
    add("--www", action="store_true", help="list each host with and without www., for redirects")
    add("--exact", action="store_true", help="write URLs only, no hosts")
    add("--check", action="store_true", help="write nothing; exit 1 with a diff if FILE is stale")
    add("--json", action="store_true", help="print JSON Lines")


def run(args: argparse.Namespace) -> Exit:
    require_apart({"-o": args.output}, args.citations)
    if args.check and not args.output:
        raise InputError("--check needs the allowlist to compare with; add -o FILE")
    corpus = _corpus(args)
    if args.ledger is None:
        return _build(corpus, args)
    return _build_observed(corpus, args)


def _build_observed(other: Corpus, args: argparse.Namespace) -> Exit:
    from judgefetch._analysis.observed_corpus import ObservedCorpus
    from judgefetch._cli import options
    from judgefetch._ledger.database import ledger_files

    require_apart({"-o": args.output}, ledger_files(options.ledger_location(args)))
    with options.open_ledger(args) as db:
        corpus = ObservedCorpus(other, db)
        try:
            status = _build(corpus, args)
        finally:  # A runner that only calls its model gives no entry at all.
            _report_written_to(corpus.written_to, args.json)
    if not args.check:
        warn("whatever steered the runner chose these hosts; review the list before you use it")
    return status


def _report_written_to(hosts: Counter[str], as_json: bool) -> None:
    for host, count in hosts.most_common(None if as_json else MAX_NAMED):
        if as_json:
            say_json({"type": "written_to", "host": host, "requests": count})
        else:
            warn(
                f"{host} got POSTs or other writes ({count:,}), which no entry allows; "
                "if it needs them, list it in [[proxy.models]] or proxy.tunnel_hosts"
            )


def _build(corpus: Corpus, args: argparse.Namespace) -> Exit:
    from tqdm import tqdm

    size = sum(path.stat().st_size for path in corpus.files if path.is_file())
    bar = tqdm(total=size, unit="B", unit_scale=True, leave=False, disable=not sys.stderr.isatty())
    with bar, building(corpus, args.exact, bar.update, www=args.www) as built:
        bar.close()
        status = Exit.DONE
        if args.output:
            by_hand = lines_by_hand(args.output, built.entries())
            if args.check:
                status = _check(built, by_hand, args.output, args.json)
            else:
                write_allowlist(built, by_hand.lines, args.output)
            _report_kept(by_hand, args.json)
        else:
            _print_entries(built, args.json)
    _report(corpus, built, args.json)
    if args.citations and not args.check:
        warn("whoever wrote the answers chose these hosts; review the list before you use it")
    return status


def _corpus(args: argparse.Namespace) -> Corpus:
    if not args.citations:
        if not args.corpus and args.ledger is None:
            raise InputError("name a CORPUS, or a file of answers with --citations, or --observed")
        return Corpus(args.corpus, args.field, ignore=args.output)
    from judgefetch._citations.run.cited_corpus import CitedCorpus

    named = {}
    for role in _ANSWER_FIELDS:
        if name := getattr(args, f"{role}_field"):
            named[role] = name
    return CitedCorpus(args.corpus, args.field, args.output, args.citations, named)


def _print_entries(built: Built, as_json: bool) -> None:
    if as_json:
        for entry in built.entries():
            say_json({"type": "entry", "entry": entry})
    else:
        for line in built.lines():
            say(line)


def _report_kept(by_hand: ByHand, as_json: bool) -> None:
    entries = by_hand.entries
    if as_json:
        for entry in entries:
            say_json({"type": "kept", "entry": entry})
    elif entries:
        named = ", ".join(entry.partition("?")[0] for entry in entries[:MAX_NAMED])
        if len(entries) > MAX_NAMED:
            named += f" and {len(entries) - MAX_NAMED:,} more"
        why = "added by hand" if by_hand.is_certain else "not in the corpus; delete any stale ones"
        warn(f"a rebuild keeps {named} ({why})")


def _check(built: Built, by_hand: ByHand, path: Path, as_json: bool) -> Exit:
    # An entry that may be stale is shown until a rebuild has moved it below the built ones.
    kept = by_hand.lines if by_hand.is_certain else []
    changes = differences(chain(built.entries(), kept), path)
    if changes and not as_json:
        say(f"--- {path}")
        say(f"+++ {path}, rebuilt")
    for sign, entry in changes:
        if as_json:
            say_json({"type": "added" if sign == "+" else "removed", "entry": entry})
        else:
            say(sign + entry)
    if changes:
        warn(f"{path} is stale; rebuild it without --check")
        return Exit.FOUND
    warn(f"{path} is up to date")
    return Exit.DONE


def _report(corpus: Corpus, built: Built, as_json: bool) -> None:
    counts = {"rows": corpus.rows, "hosts": built.hosts, "urls": built.urls}
    if as_json:
        for skip in corpus.named:
            say_json({"type": "skipped", **skip._asdict()})
        say_json({"type": "summary", **counts, "skipped": dict(corpus.skipped)})
        return
    for place, reason, value in corpus.named:
        warn(f"skipped {place}: {reason} {value}".rstrip())
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in corpus.skipped.items())
    skipped = f"; skipped {corpus.skipped.total():,} ({reasons})" if reasons else ""
    warn(f"rows {corpus.rows:,}, hosts {built.hosts:,}, exact URLs {built.urls:,}{skipped}")

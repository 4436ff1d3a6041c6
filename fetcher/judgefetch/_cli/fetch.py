"""Fetch URLs in one grading call, and print each page fenced."""

import argparse

from judgefetch import FetchError, FetchFailed, GradingCall, ask_in_terminal
from judgefetch._base.output import Exit, inert, say_json, warn
from judgefetch._cli.options import add_config, add_json, add_replay, open_fetcher
from judgefetch_allowlist.corpus.files import read_text
from judgefetch_allowlist.reasons import outcome_of
from judgefetch_allowlist.rules.citations import as_meant
from judgefetch_allowlist.rules.urls import host_of


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("urls", nargs="+", metavar="URL", type=as_meant)
    add = parser.add_argument
    add("--answer", metavar="FILE", help="the graded text (default: the URLs are its citations)")
    add("--protect", metavar="FILE", action="append", default=[], help="text that must not leave")
    add("--find", metavar="PHRASE", help="print only the passages around this")
    add("--case", metavar="ID", help="the case id to record")
    add("--subject", metavar="ID", help="whose data this is, so that it can be erased")
    add("--approve", action="store_true", help="ask on the terminal before each request")
    add_replay(parser)
    add_config(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> Exit:
    answer = read_text(args.answer) if args.answer else ""
    protect = [read_text(path) for path in args.protect]
    citations = [] if args.answer else [{"url": url} for url in args.urls]
    approve = ask_in_terminal if args.approve else None
    with (
        open_fetcher(args, approve=approve) as fetcher,
        fetcher.grading_call(
            answer=answer,
            citations=citations,
            protect=protect,
            case_id=args.case,
            subject=args.subject,
        ) as call,
    ):
        exits = {_fetch(call, url, args) for url in args.urls}
    if Exit.REFUSED in exits:
        return Exit.REFUSED
    return max(exits)


def _fetch(call: GradingCall, url: str, args: argparse.Namespace) -> Exit:
    request = {"call_id": call.id, "host": host_of(url)}
    try:
        page = call.fetch(url, find=args.find)
    except FetchError as error:
        outcome = outcome_of(error.reason)
        if args.json:
            result = {"outcome": outcome, "reason": error.reason, "hint": error.hint}
            say_json({"id": error.attempt_id, **request, **result})
        else:
            recorded = f" ({error.attempt_id})" if error.attempt_id else ""
            warn(f"{outcome}: {error.reason}: {error.hint}{recorded}")
        return Exit.FAILED if isinstance(error, FetchFailed) else Exit.REFUSED
    if args.json:
        say_json(
            {
                "id": page.attempt_id,
                **request,
                "outcome": "fetched",
                "reason": None,
                "url": page.url,
                "flags": page.flags,
                "content": page.fenced,
            }
        )
    else:
        print(inert(page.fenced))
    return Exit.DONE

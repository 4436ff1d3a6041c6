"""Say which step would refuse a URL, and how to allow it. Sends nothing."""

import argparse

from judgefetch._base.output import Exit, say, say_json
from judgefetch._cli.options import add_config, add_json, config_of
from judgefetch._egress.context import CallContext
from judgefetch._egress.policy import Policy, load_policy
from judgefetch._egress.steps import admit
from judgefetch._ledger.budget import Budget
from judgefetch_allowlist.reasons import ToolRefused
from judgefetch_allowlist.rules.citations import as_meant
from judgefetch_allowlist.rules.urls import host_of


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("urls", nargs="+", metavar="URL", type=as_meant)
    add_config(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> Exit:
    policy = load_policy(config_of(args))
    decisions = [_decision(policy, url) for url in args.urls]
    for decision in decisions:
        if args.json:
            say_json(decision)
        elif decision["allowed"]:
            say(f"allowed: would request {decision['url']}; {decision['hint']}")
        else:
            say(f"refused: {decision['reason']}: {decision['hint']}")
    if all(decision["allowed"] for decision in decisions):
        return Exit.DONE
    return Exit.REFUSED


def _decision(policy: Policy, url: str) -> dict[str, object]:
    reason = None
    sent = None
    try:
        # As if an answer cited it, which matters under allow_cited.
        target = admit(url, policy, CallContext(Budget("", 0), citations=(url,)))
    except ToolRefused as refusal:
        reason = refusal.reason
        hint = refusal.hint
    else:
        sent = str(target.sent)
        hint = "its addresses are checked at the fetch"
        if target.query_stripped:
            hint = "its query is stripped: to keep it, add the whole URL to the allowlist"
    return {
        "allowed": not reason,
        "host": host_of(url),
        "url": sent,
        "reason": reason,
        "hint": hint,
    }

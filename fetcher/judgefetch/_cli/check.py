"""Say which step would refuse a URL, and how to allow it. Sends nothing."""

import argparse

from judgefetch._base.output import Exit, say, say_json
from judgefetch._cli.options import add_config, add_json, config_of
from judgefetch_allowlist.reasons import ToolRefused
from judgefetch_allowlist.rules.citations import as_meant
from judgefetch_allowlist.rules.policy import Policy
from judgefetch_allowlist.rules.urls import host_of


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("urls", nargs="+", metavar="URL", type=as_meant)
    add_config(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> Exit:
    policy = config_of(args).load_policy()
    verdicts = [_verdict(policy, url) for url in args.urls]
    for verdict in verdicts:
        if args.json:
            say_json(verdict)
        elif verdict["allowed"]:
            say(f"allowed: would request {verdict['url']}; {verdict['hint']}")
        else:
            say(f"refused: {verdict['reason']}: {verdict['hint']}")
    return Exit.DONE if all(verdict["allowed"] for verdict in verdicts) else Exit.REFUSED


def _verdict(policy: Policy, url: str) -> dict[str, object]:
    reason = sent = None
    try:
        target = policy.admit(url)
    except ToolRefused as refusal:
        reason, hint = refusal.reason, refusal.hint
    else:
        sent, hint = str(target.sent), "its addresses are checked at the fetch"
        if target.sent != target.url:
            hint = "its query is stripped: to keep it, add the whole URL to the allowlist"
    return {
        "allowed": not reason,
        "host": host_of(url),
        "url": sent,
        "reason": reason,
        "hint": hint,
    }

"""Exit 1, and post to a webhook, if recent traffic should page someone.

It pages on a rise in the share of cases that name a host off the allowlist or run out of budget,
and on any private address, leak of protected text or redirect off the allowlist.
"""

import argparse
import os
import re
import time
from contextlib import suppress
from datetime import UTC, datetime

from judgefetch._analysis.alerts.rules import Alert, find_alerts
from judgefetch._base.output import Exit, say, say_json, warn
from judgefetch._cli import options
from judgefetch._ledger.reading import timestamp
from judgefetch._ledger.window import TimeWindow, analysis_snapshot
from judgefetch_allowlist.reasons import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    add_window(parser, default="1h")
    help = "with no history, the usual share of cases with a host off the allowlist, such as 5%%"
    parser.add_argument("--expected-rate", metavar="PERCENT", type=_percent, help=help)
    add = parser.add_mutually_exclusive_group().add_argument
    add("--webhook", metavar="URL", help="post the alerts here, as JSON")
    add("--webhook-env", metavar="NAME", help="the same, with the URL in this variable")
    options.add_ledger(parser)
    options.add_json(parser)


def run(args: argparse.Namespace) -> Exit:
    window = window_of(args, default_s=3_600)
    url = _webhook_url(args)
    with options.open_ledger(args) as db, analysis_snapshot(db):
        found = find_alerts(db, window, args.expected_rate)
    # Before printing, which a closed pipe would cut short.
    if url and found.alerts:
        from judgefetch._analysis.alerts.webhook import post

        if cause := post(url, found.alerts):
            warn(f"the webhook did not take the alerts ({cause})")
    for alert in found.alerts:
        if args.json:
            say_json(alert._asdict())
        else:
            _print(alert)
    counts = f"cases since {timestamp(window.since)}: {found.cases:,}"
    rest = f"earlier: {found.earlier_cases:,}" if found.cases else "see --window and --since"
    summary = f"alerts: {len(found.alerts) or 'none'} ({counts}; {rest})"
    if args.json:
        warn(summary)
    else:
        say(summary)
    return Exit.FOUND if found.alerts else Exit.DONE


def add_window(parser: argparse.ArgumentParser, default: str) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    help = f"such as 15min or 7d (default: {default})"
    add("--window", metavar="AGE", type=options.age, help=help)
    add("--since", metavar="TIME", type=_time, help="ISO 8601 (UTC by default), Unix time, or 2h")
    parser.add_argument("--until", metavar="TIME", type=_time, help="the end (default: now)")


def window_of(args: argparse.Namespace, default_s: float) -> TimeWindow:
    end = time.time() if args.until is None else args.until
    length = default_s if args.window is None else args.window
    since = max(0.0, end - length) if args.since is None else args.since
    if since >= end:
        raise InputError(f"the window is empty: it starts at {timestamp(since)}; start it earlier")
    if args.until is None:
        return TimeWindow(since)
    return TimeWindow(since, end)


def _print(alert: Alert) -> None:
    say(f"{alert.alert}: {alert.message}")
    for label, values in (("hosts", alert.hosts), ("cases", alert.cases), ("show", alert.ids)):
        if values:
            say(f"    {label}: {', '.join(values)}")


def _webhook_url(args: argparse.Namespace) -> str | None:
    url: str | None = args.webhook
    # The name is not echoed: it may be the URL, given here by mistake.
    if args.webhook_env is not None:
        url = os.environ.get(args.webhook_env)
        if not url:
            raise InputError("the variable that --webhook-env names is not set; put the URL in it")
    if url is not None:
        from judgefetch._analysis.alerts.webhook import require_valid

        url = url.strip()
        require_valid(url)
    return url


def _time(text: str) -> float:
    text = text.strip()
    if re.fullmatch(r"[0-9]{9,10}(\.[0-9]+)?", text):
        return float(text)
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(text.upper())
        return max(0.0, moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC).timestamp())
    with suppress(argparse.ArgumentTypeError):
        return max(0.0, time.time() - options.age(text))
    raise argparse.ArgumentTypeError(
        f"{text!r} is not a time such as 2026-03-01T09:00Z or 1772355600, or an age such as 30min"
    )


def _percent(text: str) -> float:
    # The sign is required: 0.5 could be a half, or half a percent.
    if match := re.fullmatch(r"([0-9]{1,2}(?:\.[0-9]+)?) *%", text.strip()):
        return float(match[1]) / 100
    raise argparse.ArgumentTypeError(f"{text!r} is not a share under 100% with its sign, as in 5%")

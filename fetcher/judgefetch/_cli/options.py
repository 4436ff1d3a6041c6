"""Options and inputs that several commands share."""

import argparse
import re
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from judgefetch._base.config import Config
from judgefetch._base.config_loading import config_path, load_config
from judgefetch._base.ledger_location import Location, location_of
from judgefetch._ledger.database import Database, opened

if TYPE_CHECKING:
    from judgefetch import Fetcher

_SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400, "w": 604_800}
_AGE = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?) *(s|min|h|d|w|(?:second|minute|hour|day|week)s?)")


def add_config(parser: argparse.ArgumentParser) -> None:
    help = "the config (default: $JUDGEFETCH_CONFIG, or ./judgefetch.toml)"
    parser.add_argument("--config", metavar="FILE", help=help)


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON Lines")


def add_ledger(parser: argparse.ArgumentParser) -> None:
    """Add the options of a command that needs only the ledger."""
    add_config(parser)
    _add_ledger_option(parser)


def add_replay(parser: argparse.ArgumentParser) -> None:
    """Add the options of a command that uses `open_fetcher`."""
    parser.add_argument("--replay", metavar="DIR", help="serve from this cassette, with no network")
    _add_ledger_option(parser)


def _add_ledger_option(parser: argparse.ArgumentParser) -> None:
    help = "a file, or a postgresql:// URL (default: the config's)"
    parser.add_argument("--ledger", metavar="LEDGER", help=help)


def open_fetcher(args: argparse.Namespace, **settings: Any) -> "Fetcher":
    """Open the fetcher that `add_config` and `add_replay` describe. A replay needs no config."""
    from judgefetch import Fetcher

    settings = ledger_setting(args) | settings
    if args.replay is not None and _has_no_config(args):
        return Fetcher(replay=args.replay, **settings)
    return Fetcher.from_config(args.config, replay=args.replay, **settings)


def ledger_setting(args: argparse.Namespace) -> dict[str, Any]:
    """Return what `--ledger` adds to a `Fetcher`'s arguments."""
    if getattr(args, "ledger", None):
        return {"ledger": args.ledger}
    return {}


def config_of(args: argparse.Namespace) -> Config:
    return load_config(config_path(args.config))


def ledger_location(args: argparse.Namespace) -> Location:
    """Find the ledger. People who use `Fetcher(allowlist=...)` have one and no config."""
    if args.ledger:
        return location_of(args.ledger, "--ledger")
    if _has_no_config(args):
        return load_config(None, {"allowlist": ()}).ledger
    return config_of(args).ledger


def _has_no_config(args: argparse.Namespace) -> bool:
    path = config_path(args.config)
    return args.config is None and path == Path("judgefetch.toml") and not path.exists()


def open_ledger(
    args: argparse.Namespace, *, create: bool = False
) -> AbstractContextManager[Database]:
    return opened(ledger_location(args), create=create)


def age(text: str) -> float:
    """Parse an argument such as `30d` into seconds."""
    # No bare number, and no `m`: whoever meant 6 months must not lose all but 6 minutes.
    if match := _AGE.fullmatch(text.strip().lower()):
        number, unit = match.groups()
        return float(number) * _SECONDS[unit[0]]
    raise argparse.ArgumentTypeError(
        f"{text!r} is not an age with a unit, such as 30d, 12h or 5min"
    )


def positive(text: str) -> int:
    """Parse an argument that must be a whole number above 0."""
    if not (text.isascii() and text.isdigit() and int(text) > 0):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)

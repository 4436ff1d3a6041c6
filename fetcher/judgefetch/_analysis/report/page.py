"""The whole page: no script, no link, and nothing loaded from anywhere."""

import base64
import hashlib
import sqlite3
from importlib.resources import files

from judgefetch._analysis.alerts.window import Window
from judgefetch._analysis.report import sections
from judgefetch._analysis.report.markup import Html, Part, card, note, tag
from judgefetch._analysis.report.period import Period
from judgefetch._analysis.report.timelines import timelines
from judgefetch._ledger.reading import timestamp
from judgefetch._version import VERSION

_SECTIONS = (
    sections.headline,
    sections.alerts,
    sections.over_time,
    sections.by_reason,
    sections.by_host,
    sections.latency,
    sections.tokens,
    sections.checks,
    sections.flags,
)


def render(db: sqlite3.Connection, window: Window, calls: int) -> str:
    """Inside `surveying`. `calls` is how many get a timeline."""
    period = Period(db, window)
    content: Part = card("Nothing to report", note("No call or attempt in this period."), wide=True)
    covers = None
    if period.first is not None:
        content = [*(section(period) for section in _SECTIONS), timelines(period, calls)]
        first, last = (timestamp(at)[:19].replace("T", " ") for at in (period.first, period.last))
        (replayed,) = period.row("SELECT count(*) FROM attempts WHERE replayed")
        covers = note(f"{first} to {last} UTC", f" · replayed: {replayed:,}" if replayed else "")
    footer = note(
        f"Made by judgefetch {VERSION}. It leaves out paths, queries, answers, pages and the"
        " model's words. Hosts and case ids are untrusted text."
    )
    header = tag("header", tag("h1", "judgefetch ", tag("span", "report")), covers)
    body = tag("body", header, tag("main", content), tag("footer", footer))
    return f"<!doctype html>\n{tag('html', _head(), body, lang='en')}\n"


def _head() -> Html:
    style = files("judgefetch._analysis.report").joinpath("style.css").read_text("utf-8")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    # A second line of defence: if escaping failed, nothing could run, load or be sent.
    policy = f"default-src 'none'; style-src 'sha256-{digest}'; base-uri 'none'; form-action 'none'"
    fixed = Html(
        '<meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        '<meta name="format-detection" content="telephone=no, email=no, address=no, url=no">'
    )
    return tag("head", fixed, tag("title", "judgefetch report"), tag("style", Html(style)))

"""Posting alerts to the operator's webhook. Its URL is a secret, so no message holds it."""

import re
from collections.abc import Sequence

import httpx

from judgefetch._analysis.alerts.rules import Alert
from judgefetch_allowlist.reasons import InputError

TIMEOUT_S = 10.0


def require_valid(url: str) -> None:
    """Refuse a mistyped URL. This runs even with no alert, so that it shows before one is lost."""
    try:
        parsed = httpx.URL(url)
        valid = parsed.scheme in ("http", "https") and bool(parsed.host)
    except (httpx.InvalidURL, ValueError):
        valid = False
    if not valid:
        raise InputError("the webhook is not a URL; write it as https://host/path")


def post(url: str, alerts: Sequence[Alert]) -> str | None:
    """Post the alerts. If they were not delivered, return the cause."""
    body = {"text": "\n".join(map(_chat_line, alerts)), "alerts": list(map(_as_sent, alerts))}
    try:
        with httpx.stream("POST", url, json=body, timeout=TIMEOUT_S) as reply:
            if reply.is_success:
                return None
            return f"status {reply.status_code}"
    except Exception as error:  # Whatever it was, the alert's exit status must stand.
        return type(error).__name__


def _as_sent(alert: Alert) -> dict[str, object]:
    fields = alert._asdict()
    del fields["cases"]  # Case ids are free text, which no one escaping makes safe in every chat.
    return fields


def _chat_line(alert: Alert) -> str:
    line = f"judgefetch `{alert.alert}`: {alert.message}."
    if alert.hosts:
        line += f" Hosts: {', '.join(map(_defanged, alert.hosts))}."
    if alert.ids:
        line += f" See `judgefetch show {alert.ids[0]}`."
    return line


def _defanged(host: str) -> str:
    """Write a host so that a chat makes no link of it, and fetches no preview."""
    return "`" + re.sub(r"[^\w.:()\[\]-]", "_", host).replace(".", "[.]") + "`"

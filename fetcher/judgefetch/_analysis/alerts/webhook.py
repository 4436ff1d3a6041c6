"""Posting alerts to the operator's webhook. Its URL is a secret, so no message holds it."""

import re
from collections.abc import Sequence

import httpx

from judgefetch._analysis.alerts.rules import Alert
from judgefetch_allowlist.reasons import InputError

TIMEOUT_S = 10.0


def require_valid(url: str) -> None:
    """This runs even with no alert, so that a mistyped URL shows before an alert is lost."""
    try:
        parsed = httpx.URL(url)
        valid = parsed.scheme in ("http", "https") and bool(parsed.host)
    except (httpx.InvalidURL, ValueError):
        valid = False
    if not valid:
        raise InputError("the webhook is not a URL; write it as https://host/path")


def post(url: str, alerts: Sequence[Alert]) -> str | None:
    """Post the alerts. If they were not delivered, return the cause."""
    # Case ids are free text, which no one escaping makes safe in every chat. They are not sent.
    listed = [{k: v for k, v in alert._asdict().items() if k != "cases"} for alert in alerts]
    body = {"text": "\n".join(map(_chat_line, alerts)), "alerts": listed}
    try:
        with httpx.stream("POST", url, json=body, timeout=TIMEOUT_S) as reply:
            return None if reply.is_success else f"status {reply.status_code}"
    except Exception as error:  # Whatever it was, the alert's exit status must stand.
        return type(error).__name__


def _chat_line(alert: Alert) -> str:
    hosts = f" Hosts: {', '.join(map(_defanged, alert.hosts))}." if alert.hosts else ""
    see = f" See `judgefetch show {alert.ids[0]}`." if alert.ids else ""
    return f"judgefetch `{alert.alert}`: {alert.message}.{hosts}{see}"


def _defanged(host: str) -> str:
    """A chat makes a link of a bare host, and its server then fetches a preview."""
    return "`" + re.sub(r"[^\w.:()\[\]-]", "_", host).replace(".", "[.]") + "`"

"""The ledger's attempts in mitmproxy's file format, for mitmweb and mitmdump."""

import json
from collections.abc import Iterator
from io import BytesIO
from urllib.parse import quote, urlsplit

from mitmproxy import connection, flow, http, io
from mitmproxy.net.http.status_codes import RESPONSES

from judgefetch._base.output import one_line
from judgefetch._ledger import calls, reading
from judgefetch._ledger.database import Database
from judgefetch._ledger.reading import UNFINISHED, Stored
from judgefetch_allowlist.reasons import outcome_of
from judgefetch_allowlist.rules.urls import HTTPS_PORT, host_of

_MARKS = {"refused": ":no_entry:", "failed": ":x:", UNFINISHED: ":hourglass:"}
_WOULD_REFUSE_MARK = ":warning:"
# The ledger holds a body as it was after decompression.
_FRAMING = ("content-encoding", "content-length", "transfer-encoding")
_PRINTABLE = bytes(range(0x21, 0x7F))


class Flows:
    """Iterating gives the file's bytes, one flow at a time."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self.count = 0

    def __iter__(self) -> Iterator[bytes]:
        for attempt in calls.live_attempts(self._db):
            written = BytesIO()
            io.FlowWriter(written).add(self._flow(attempt))  # type: ignore[no-untyped-call]
            self.count += 1
            yield written.getvalue()

    def _flow(self, attempt: Stored) -> http.HTTPFlow:
        db = self._db
        ended = reading.find(db, attempt.id, "outcome")
        url = reading.text(db, attempt, "url")
        facts = ended.facts if ended else {}
        start = attempt.at
        end = ended.at if ended else None
        request = _request(attempt, url)
        client = connection.Client(peername=("", 0), sockname=("", 0), timestamp_start=start)
        server = connection.Server(address=(request.host, request.port))
        if address := facts.get("address"):
            server.peername = (address, request.port)
        made = http.HTTPFlow(client, server)
        made.id = attempt.id
        made.timestamp_created = start
        made.request = request
        made.response = ended and self._response(attempt, ended)

        reason = ended.reason if ended else UNFINISHED
        outcome = outcome_of(reason) if ended else UNFINISHED
        if reason:
            words = filter(None, [reason, reading.text(db, ended, "hint")])
            made.error = flow.Error(one_line(": ".join(words)), end or start)
        would_refuse = attempt.facts.get("would_refuse")
        made.marked = _MARKS.get(outcome, _WOULD_REFUSE_MARK if would_refuse else "")

        call = reading.find(db, attempt.call, "call")
        sent = reading.text(db, ended, "final_url")
        notes = reading.notes(db, attempt)
        about = {
            "attempt": attempt.id,
            "outcome": outcome,
            "reason": reason,
            "would_refuse": would_refuse,
            "via": attempt.facts.get("via", "tool"),
            "case": call and call.facts.get("case_id"),
            "call": attempt.call,
            "flags": " ".join(facts.get("flags", ())),
            "sent": sent != url and sent,
            "led_to": " ".join(filter(None, (reading.text(db, note, "url") for note in notes))),
            "erased": _is_erased(attempt, url) and "yes",
        }
        made.metadata = {name: one_line(str(value)) for name, value in about.items() if value}
        made.comment = ", ".join(f"{name}: {value}" for name, value in made.metadata.items())
        return made

    def _response(self, attempt: Stored, ended: Stored) -> http.Response | None:
        """Rebuild what the origin sent. A shared download is in the attempt that made it."""
        db = self._db
        source = ended
        if reading.text(db, attempt, "url") is not None:  # Another's copy must not undo erasure.
            source = reading.find(db, ended.facts.get("shared_from"), "outcome") or ended
        is_open_tunnel = attempt.facts.get("tunnel") and not ended.reason
        status = 200 if is_open_tunnel else source.facts.get("status")
        if not status:
            return None
        fields = []
        for name, value in json.loads(reading.text(db, source, "headers") or "[]"):
            if name not in _FRAMING:
                fields.append((name.encode(), value.encode("latin-1", "replace")))
        body = reading.evidence(db, source, "body")
        phrase = RESPONSES.get(status, "").encode()
        return http.Response(
            b"HTTP/1.1", status, phrase, http.Headers(fields), body, None, attempt.at, ended.at
        )


def _is_erased(attempt: Stored, url: str | None) -> bool:
    return url is None and "url" in attempt.evidence


def _request(attempt: Stored, url: str | None) -> http.Request:
    scheme, host, port, path = _parts(url or "")
    if _is_erased(attempt, url):
        host = "erased.invalid"
    method = "CONNECT" if attempt.facts.get("tunnel") else attempt.facts.get("method", "GET")
    target = quote(path, _PRINTABLE, errors="backslashreplace")
    authority = f"{host}:{port}" if method == "CONNECT" else ""
    return http.Request(
        host.strip("[]"),
        port,
        (method or "OTHER").encode(),
        scheme.encode(),
        authority.encode(),
        b"" if authority else target.encode(),
        b"HTTP/1.1",
        http.Headers(),
        b"",
        None,
        attempt.at,
        attempt.at,
    )


def _parts(url: str) -> tuple[str, str, int, str]:
    """Split a URL into scheme, host, port and path, as asked for. What is no URL becomes a path."""
    try:
        parts = urlsplit(url)
        host = host_of(url)
        if host and parts.netloc and parts.scheme in ("http", "https"):
            port = parts.port or (80 if parts.scheme == "http" else HTTPS_PORT)
            query = f"?{parts.query}" if parts.query else ""
            return parts.scheme, host, port, (parts.path or "/") + query
    except ValueError:
        pass
    return "https", "no-host.invalid", HTTPS_PORT, f"/{url}"

"""A provider's reply: what its client is given, and what the ledger keeps."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from judgefetch._for_proxy import Response
from judgefetch_allowlist.reasons import FetchFailed, Reason, ToolRefused
from judgefetch_proxy._models.keys import Key

MAX_REPLY_BYTES = 128_000_000

_JSON = "application/json"
_EVENTS = "text/event-stream"
_PASSED_HEADERS = ("request-id", "x-request-id", "retry-after", "retry-after-ms", "x-should-retry")
_HEADER_VALUE = re.compile(r"[ -~]{1,200}")
_ABOUT_THE_KEY = (401, 403, 407)
"""Providers quote part of a key in these, in ways that we could not recognise."""


class RelayedReply:
    def __init__(self, response: Response, key: Key, *, hides_usage: bool) -> None:
        self.status = response.status
        self._response = response
        self._key = key
        self._hides_usage = hides_usage
        self._kept = bytearray()
        self.received = 0
        claimed = (response.header("content-type") or [""])[-1].partition(";")[0].strip().lower()
        encodings = {name.lower() for name in response.header("content-encoding")} - {"identity"}
        is_readable = claimed in (_JSON, _EVENTS) and not encodings
        if self.status < 400 and not is_readable:
            raise FetchFailed(Reason.HTTP_ERROR, "the reply is not plain JSON or an event stream")
        self._is_withheld = self.status in _ABOUT_THE_KEY or not is_readable
        self._type = _JSON if self._is_withheld else claimed
        self._passed = {
            name: key.removed_from(value.encode()).decode()
            for name, value in response.headers
            if name in _PASSED_HEADERS and _HEADER_VALUE.fullmatch(value)
        }
        self.headers = [("Content-Type", self._type), *self._passed.items()]

    def pieces(self) -> Iterator[bytes]:
        """Yield each line as soon as it is whole, and so each event of a stream."""
        received = [self._stand_in()] if self._is_withheld else self._whole_lines()
        for lines in received:
            lines = self._key.removed_from(lines)
            self._kept += lines
            if self._hides_usage and self._type == _EVENTS:
                lines = b"".join(line for line in lines.splitlines(True) if not _is_usage(line))
            if lines:
                yield lines

    def as_recorded(self) -> dict[str, Any]:
        """Give the body or, for a stream, its events with the id, model and usage in them."""
        if self._type == _EVENTS:
            recorded = _folded(list(filter(None, map(_event, self._kept.splitlines()))))
        else:
            recorded = _object(self._kept) or {"text": self._kept.decode(errors="replace")}
        request_id = self._passed.get("request-id") or self._passed.get("x-request-id")
        return recorded | {"_request_id": request_id}

    def _whole_lines(self) -> Iterator[bytes]:
        waiting = bytearray()
        for chunk in self._response.chunks:
            self.received += len(chunk)
            if self.received > MAX_REPLY_BYTES:
                hint = f"a model's reply has at most {MAX_REPLY_BYTES:,} bytes"
                raise ToolRefused(Reason.BODY_TOO_LARGE, hint)
            whole, line_break, rest = chunk.rpartition(b"\n")
            if line_break:
                yield bytes(waiting + whole + line_break)
                waiting.clear()
            waiting += rest
        yield bytes(waiting)

    def _stand_in(self) -> bytes:
        fix = "; check the key that the proxy holds" if self.status in _ABOUT_THE_KEY else ""
        message = (
            f"judgefetch: the provider answered {self.status}, in words that are withheld{fix}"
        )
        error = {"type": "api_error", "message": message}
        return json.dumps({"type": "error", "error": error}).encode()


def _object(text: bytes | bytearray) -> dict[str, Any] | None:
    with suppress(ValueError, RecursionError):
        value = json.loads(text.decode(errors="replace"))
        if isinstance(value, dict):
            return value
    return None


def _event(line: bytes | bytearray) -> dict[str, Any] | None:
    return _object(line[5:]) if line.startswith(b"data:") else None


def _is_usage(line: bytes) -> bool:
    event = _event(line) or {}
    return event.get("choices") == [] and bool(event.get("usage"))


def _folded(events: list[dict[str, Any]]) -> dict[str, Any]:
    folded: dict[str, Any] = {"usage": {}}
    for event in events:
        # Messages and Responses wrap these in an object, and Chat Completions does not.
        about = event.get("message") or event.get("response") or event
        if isinstance(about, dict):
            folded |= {name: about[name] for name in ("id", "model") if about.get(name)}
            usage = about.get("usage")
            if isinstance(usage, dict):
                counts = {name: count for name, count in usage.items() if count is not None}
                folded["usage"] |= counts
    return folded | {"events": events}

"""The steps that judge a reply's type and size, in bounded memory."""

import gzip
import io
import re
import zlib

from judgefetch._base.deadline import Deadline
from judgefetch._egress.connection import Response
from judgefetch_allowlist.reasons import FetchFailed, Reason, ToolRefused

_TEXT = re.compile(r"text/[\w.+-]+|application/([\w.+-]+\+)?(xml|json)", re.ASCII)
_PDF = "application/pdf"


def require_text(response: Response, *, pdf: bool) -> str:
    """The Content-Type, if it is one that we read."""
    content_type = (response.header("content-type") or [""])[-1]
    media_type = re.split("[;,]", content_type)[0].strip().lower()
    if _TEXT.fullmatch(media_type) or (pdf and media_type == _PDF):
        return content_type
    fix = "set pdf = true to read PDFs" if media_type == _PDF else "only text types are read"
    raise ToolRefused(Reason.NON_TEXT, f"its type is {media_type[:80] or 'not given'}; {fix}")


def read_body(response: Response, limit: int, deadline: Deadline) -> bytes:
    """The whole body, decompressed. `limit` holds on the wire and after decompression."""
    named = ",".join(response.header("content-encoding")).lower().split(",")
    encodings = [name for name in map(str.strip, named) if name not in ("", "identity")]
    # Stacked encodings multiply a bomb's yield, and we offered only gzip.
    if encodings not in ([], ["gzip"], ["x-gzip"]):
        raise FetchFailed(Reason.HTTP_ERROR, "the reply has an encoding that was not offered")
    if any(int(length) > limit for length in response.header("content-length")):
        raise _too_large(limit)
    wire = bytearray()
    for chunk in response.chunks:
        wire += chunk
        if len(wire) > limit:
            raise _too_large(limit)
    return gunzip(bytes(wire), limit, deadline) if encodings else bytes(wire)


def gunzip(wire: bytes, limit: int, deadline: Deadline) -> bytes:
    # Some servers' scripts print a blank line after the stream, which ends in a length's top byte.
    wire = wire.rstrip(b"\r\n ") or wire
    try:
        with gzip.GzipFile(fileobj=_Timed(wire, deadline)) as stream:
            body = stream.read(limit + 1)
    except (OSError, EOFError, zlib.error):
        raise FetchFailed(Reason.HTTP_ERROR, "the gzip stream is cut short or corrupt") from None
    if len(body) > limit:
        raise _too_large(limit)
    return body


def _too_large(limit: int) -> ToolRefused:
    hint = f"the body is over {limit:,} bytes; raise limits.max_download_bytes"
    return ToolRefused(Reason.BODY_TOO_LARGE, hint)


class _Timed(io.BytesIO):
    """Megabytes of empty members or padding take gzip seconds, and yield nothing to count."""

    def __init__(self, wire: bytes, deadline: Deadline) -> None:
        super().__init__(wire)
        self._deadline = deadline

    def read(self, size: int | None = -1, /) -> bytes:
        self._deadline.remaining()
        return super().read(size)

"""The steps that judge a reply's type and size, in bounded memory."""

import gzip
import io
import re
import zlib

from judgefetch._base.deadline import Deadline
from judgefetch._egress.connection import Response
from judgefetch_allowlist.reasons import FetchFailed, Reason, ToolRefused

_TEXT = re.compile(
    r"text/[\w.+-]+|application/([\w.+-]+\+)?(xml|json|yaml)"
    r"|application/(x-)?(yaml|toml|(java|ecma|type)script|(ba|c|z)?sh|shellscript|(la|bib)?tex"
    r"|sql|graphql|(nd)?json(l|lines|-seq)?|csv|markdown|python|perl|ruby|php|subrip|xml-dtd)",
    re.ASCII,
)
_PDF = "application/pdf"
# What servers call a PDF when they do not know what it is, or want it saved.
_MAYBE_PDF = re.compile(
    r"(application|binary)/(octet-stream|binary|unknown|(x-|force-)?download|x-pdf|acrobat)|"
)
# Misconfigured servers put a charset or the like in Content-Encoding, and browsers ignore it.
_NO_ENCODING = re.compile(
    r"|identity|none|binary|[78]bit|text(/\w+)?|utf-?\d+|(us-)?ascii|iso[-_]?8859[-_\d]*|latin-?\d"
    r"|(windows|cp)-?\d+|gb[k\d]+|shift[-_]jis|euc-\w+|big5|koi8-\w"
)


def require_text(response: Response, *, pdf: bool) -> str:
    """The Content-Type, if the body may be one that we read."""
    content_type = (response.header("content-type") or [""])[-1]
    media_type = _media_type(content_type)
    may_be_pdf = media_type == _PDF or _MAYBE_PDF.fullmatch(media_type)
    if _TEXT.fullmatch(media_type) or (pdf and may_be_pdf):
        return content_type
    raise _not_text(media_type)


def true_type(content_type: str, body: bytes, *, pdf: bool) -> str:
    """A PDF is known by its first bytes, whatever it was served as."""
    media_type = _PDF if body[:64].lstrip().startswith(b"%PDF-") else _media_type(content_type)
    if pdf and media_type == _PDF:
        return _PDF
    if media_type == _PDF or _MAYBE_PDF.fullmatch(media_type):
        raise _not_text(media_type)
    return content_type


def _media_type(content_type: str) -> str:
    return re.split("[;,]", content_type)[0].strip().lower()


def _not_text(media_type: str) -> ToolRefused:
    fix = "set pdf = true to read PDFs" if media_type == _PDF else "only text types are read"
    return ToolRefused(Reason.NON_TEXT, f"its type is {media_type[:80] or 'not given'}; {fix}")


def read_body(response: Response, limit: int, deadline: Deadline) -> bytes:
    """The whole body, decompressed. `limit` holds on the wire and after decompression."""
    named = ",".join(response.header("content-encoding")).lower().split(",")
    encodings = [name for name in map(str.strip, named) if not _NO_ENCODING.fullmatch(name)]
    _require_offered(encodings)
    if any(int(length) > limit for length in response.header("content-length")):
        raise _too_large(limit)
    wire = io.BytesIO()  # Its `getvalue` makes no copy.
    for chunk in response.chunks:
        wire.write(chunk)
        if wire.tell() > limit:
            raise _too_large(limit)
    return gunzip(wire.getvalue(), limit, deadline) if encodings else wire.getvalue()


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


def _require_offered(encodings: list[str]) -> None:
    # Stacked encodings multiply a bomb's yield, and we offered only gzip.
    if encodings not in ([], ["gzip"], ["x-gzip"]):
        raise FetchFailed(Reason.HTTP_ERROR, "the reply has an encoding that was not offered")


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

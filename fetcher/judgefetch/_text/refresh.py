"""A stub that sends a browser on by `<meta http-equiv="refresh">`, or by a `Refresh` header.

This runs in the main process on hostile bytes. It looks only at small bodies, and every pattern
that starts to match runs on to the end if it must, so nothing is scanned twice.
"""

import re

from judgefetch._text.entities import unescape
from judgefetch._text.page import Kind, kind_of

_MAX_BYTES = 32_000
_MAX_CHARS = 500  # of visible text: more than this is something to read
_AT_ONCE_S = 1
_MAX_DELAY_S = 15

_MARKUP = re.compile(
    r"<!--.*?(?:-->|\Z)"
    r"|<(script|style|noscript|template|title|textarea)(?=[\s/>]).*?(?:</\1[^>]*+>?|\Z)"
    r"""|<(?P<tag>[a-z/!?](?:[^>=]++|=\s*+(?:"[^"]*+"?|'[^']*+'?)?)*+)>?""",
    re.DOTALL | re.IGNORECASE | re.ASCII,
)
_ATTRIBUTE = re.compile(r"""([^\s/=]++)(?:\s*+=\s*+(?:"([^"]*+)"?|'([^']*+)'?|(\S*+)))?""")
_DIRECTIVE = re.compile(
    r"\s*+(?=[\d.])(?P<delay>\d{0,9}+)(?:\.[\d.]*+)?(?=[\s;,])\s*+[;,]?\s*+(?:url\s*+=\s*+)?"
    r"""(?:"([^"]*+)|'([^']*+)|(.*+))""",
    re.DOTALL | re.IGNORECASE | re.ASCII,
)
_SAYS_IT_MOVED = re.compile(
    r"redir|\bmoved\b|forward|click here|new (?:address|location|site|page|home)|please wait"
    r"|be (?:taken|sent) to|loading|weiter(?:ge)?leit|umgezogen|déplacé|跳转|移転|移動|перенаправ"
    r"|\bnow (?:lives|resides|(?:be )?found|located|hosted)|relocated|(?:take|taking|send\w*) you"
    r"|\b(?:you|your browser)(?: will|['’]ll| should)\b[^.]{0,60}"
    r"(?:seconds?\b|a moment|shortly|automatically)",
    re.IGNORECASE,
)
_STRAY_BYTE = re.compile("[\udc80-\udcff]")


def refresh_target(body: bytes, content_type: str, refresh_header: str | None) -> str | None:
    """Where the stub points, as it is written there. None for a page with text of its own."""
    kind = kind_of(content_type)
    if len(body) > _MAX_BYTES or kind is Kind.PDF:
        return None
    text = body.decode("utf-8-sig", "surrogateescape")
    directives = [refresh_header[:_MAX_BYTES]] if refresh_header else []
    if kind is not Kind.PLAIN and (directives or b"refresh" in body.lower()):
        tags = (match["tag"] or "" for match in _MARKUP.finditer(text))
        directives += filter(None, map(_directive_of, tags))
        text = _MARKUP.sub(" ", text)
    # As in a browser, the first one counts.
    directive = _DIRECTIVE.match(directives[0]) if directives else None
    if directive is None:
        return None
    target = (directive[2] or directive[3] or directive[4] or "").strip()
    if not target or target.startswith("#") or not _is_stub(text, int(directive["delay"] or 0)):
        return None
    return _STRAY_BYTE.sub(lambda byte: f"%{ord(byte[0]) - 0xDC00:02X}", target)


def _directive_of(tag: str) -> str | None:
    if tag[:5].lower().rstrip("/ \t\r\n") != "meta":
        return None
    pairs = reversed(_ATTRIBUTE.findall(tag[5:]))  # of two with one name, the first counts
    attributes = {name.lower(): "".join(values) for name, *values in pairs}
    if attributes.get("http-equiv", "").strip().lower() != "refresh":
        return None
    # Only with its semicolon is it a character reference: "&copy=1" is part of a query.
    content = attributes.get("content", "")
    return re.sub(r"&#?\w++;", lambda reference: unescape(reference[0]), content)


def _is_stub(text: str, delay: int) -> bool:
    text = " ".join(text.split())
    if len(text) > _MAX_CHARS or delay > _MAX_DELAY_S:
        return False
    # A page that waits means its text to be read, unless the text only says that it has moved.
    return delay <= _AT_ONCE_S or len(text) < 30 or bool(_SAYS_IT_MOVED.search(text))

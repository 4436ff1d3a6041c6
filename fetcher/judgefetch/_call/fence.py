"""Marking outside text, so that a model can tell where it ends."""

import html
import re
from collections.abc import Mapping
from functools import cache

from judgefetch._base.documents import Document

_OPENING = re.compile(
    r'<fetched url="(?P<url>[^"]*)" id="(?P<id>\w+)"( flags="(?P<flags>[^"]*)")?>'
)
_BRACKETS = "<＜﹤‹〈〈⟨˂❮ᐸ"
_FULL_WIDTH = 0xFEE0
_CYRILLIC = dict(zip("acdehost", "асԁеһоѕт", strict=True))
# What a model reads past: white space, and characters that show as nothing.
_UNSEEN = (
    "\\s\x00-\x1f\x7f\xad\u034f\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u206f"
    "\ufe00-\ufe0f\ufeff\U000e0000-\U000e01ef"
)


def fence(
    text: str,
    nonce: str,
    *,
    tag: str = "fetched",
    url: str | None = None,
    more: Mapping[str, str] | None = None,
) -> str:
    """Put text between tags that mark it as untrusted.

    The nonce is what a page cannot forge. Defusing spares the model even a near miss.
    """
    attributes = {} if url is None else {"url": url}
    attributes["id"] = nonce
    attributes.update(more or {})
    opening = " ".join(f'{name}="{html.escape(value)}"' for name, value in attributes.items())
    return f'<{tag} {opening}>\n{defuse(text, tag)}\n</{tag} id="{nonce}">'


def unfence(fenced: str, nonce: str) -> Document | None:
    """Give back the page that `fence` was given, still defused, or None for anything else."""
    opening, _, rest = fenced.partition("\n")
    text, _, closing = rest.rpartition("\n")
    match = _OPENING.fullmatch(opening)
    if not (match and match["id"] == nonce and closing == f'</fetched id="{nonce}">'):
        return None
    return Document(html.unescape(match["url"]), text, tuple((match["flags"] or "").split()))


def defuse(text: str, tag: str) -> str:
    """Escape the bracket of whatever looks like the tag's opening or closing."""
    for bracket in _BRACKETS:
        if bracket in text:
            text = _look_alike(bracket, tag).sub("&lt;", text)
    return text


@cache
def _look_alike(bracket: str, tag: str) -> re.Pattern[str]:
    letters = f"[{_UNSEEN}]*+".join(
        f"[{letter}{chr(ord(letter) + _FULL_WIDTH)}{_CYRILLIC.get(letter, '')}]" for letter in tag
    )
    return re.compile(f"{bracket}(?=[{_UNSEEN}/／\\\\]*+{letters})", re.IGNORECASE)

"""HTML's character references, in text that may be hostile."""

import html
import re

_LONG_NUMBER = re.compile(r"&#\d{100,}+")  # `html.unescape` raises on thousands of digits.


def unescape(text: str) -> str:
    return html.unescape(_LONG_NUMBER.sub("&#0", text))

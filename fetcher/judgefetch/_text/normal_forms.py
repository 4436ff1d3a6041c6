"""Unicode normalisation in linear time."""

import re
import unicodedata
from typing import Literal

# A piece goes on over what may combine with its last letter: marks, kana voicing and Hangul jamo.
_PIECE = re.compile(r".{1,200}+(?:[^\w\s]|[\uff9e\uff9f\u1160-\u11ff]){0,30}+", re.DOTALL)


def normalize(form: Literal["NFC", "NFKC"], text: str) -> str:
    """Python sorts a run of combining marks in quadratic time, and holds the GIL while it does.

    No language has a run of over 30 marks, so cutting the text into pieces changes no real word.
    """
    if unicodedata.is_normalized(form, text):  # linear: it stops at marks that are out of order
        return text
    return "".join(unicodedata.normalize(form, piece[0]) for piece in _PIECE.finditer(text))

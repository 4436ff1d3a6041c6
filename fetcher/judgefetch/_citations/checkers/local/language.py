"""Whether a text is in a language that a model knows."""

import math
from collections.abc import Set

import py3langid

# How far another language must lead, in log odds for each square root of a byte. Names alone put
# some short English sentences 2 behind. Short sentences in other languages lead English by 6.
_CLEAR_LEAD = 3.0
_SAMPLE = 1_000  # characters
_MULTILINGUAL_VOCABULARY = 200_000  # tokens


class Languages:
    """Those that a model's card lists. With none, its vocabulary tells English from all of them."""

    def __init__(self, listed: Set[str], vocabulary_size: int) -> None:
        codes = set(listed) - {"multilingual"}
        is_multilingual = bool(listed) or vocabulary_size >= _MULTILINGUAL_VOCABULARY
        self._is_any = is_multilingual and not codes
        self._codes = codes or {"en"}

    def include(self, text: str) -> bool:
        """Whether the text may be in one of them."""
        if self._is_any:
            return True
        sample = text[:_SAMPLE].encode(errors="replace")
        ranking: list[tuple[str, float]] = py3langid.rank(sample)
        _, best = ranking[0]
        known = max((score for code, score in ranking if code in self._codes), default=-math.inf)
        return best - known <= _CLEAR_LEAD * math.sqrt(len(sample))

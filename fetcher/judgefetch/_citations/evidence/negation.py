"""Whether the words that an ellipsis stands for turn the quote's meaning around.

Each function takes a row of words, as `words` makes it.
"""

import re
from itertools import takewhile

from judgefetch._citations.words import COMMA, JOIN, STOP

_NEGATION = re.compile(
    r"not?|never|nor|neither|none|non|cannot|without|hardly|rarely|seldom|.*n't|nicht|kein\w*"
    r"|nobody|nothing|unable|scarcely|nie|niemals|pas|jamais|nunca|não|не|[不非未无無没沒]"
)
_NOT_NEGATING = re.compile(r"\b(?:not (?:only|just)|or not|no doubt|nicht nur)\b|不 [仅但]")
# A negation on the far side of one of these belongs to another clause.
_CONJUNCTIONS = frozenset(
    {"and", "but", "because", "although", "though", "while", "whereas", "so", "und", "aber", "mais"}
)
_OPENS_A_PHRASE = _CONJUNCTIONS | {"with", "without", "if", "when", "which", "who", "or"}
_NEGATIVE_SUBJECTS = ("no", "none", "neither", "nobody", "nothing", "never")
_ASIDE = re.compile(rf"{COMMA}[^{COMMA}{STOP}]{{1,60}}{COMMA}")


def negates_between(left_out: str) -> bool:
    """An ellipsis must not turn "is not safe" into "is … safe"."""
    tokens = re.sub(f"[{JOIN}{COMMA}{STOP}]", " ", left_out).split()
    return _any_negation(tokens[:3] + tokens[-3:])


def negates_before(before: str) -> bool:
    """Nor into "… safe", also where the page has "is not, however, safe"."""
    sentence = before.rpartition(STOP)[2]
    if sentence.endswith(COMMA) and sentence.count(COMMA) > 1:
        rest, aside, _ = sentence.rsplit(COMMA, 2)
        return _any_negation(_tokens(rest)[-1:]) or _tokens(aside)[:1] in (["never"], ["not"])
    clause = _tokens(sentence.rpartition(COMMA)[2])
    nearest = list(takewhile(lambda token: token not in _CONJUNCTIONS, reversed(clause)))
    return _any_negation(nearest[:4]) or (
        0 < len(nearest) <= 8 and nearest[-1] in _NEGATIVE_SUBJECTS
    )


def negates_after(after: str) -> bool:
    """Nor into "it is …". `after` begins with the separator that follows the quote."""
    if aside := _ASIDE.match(after):
        return _any_negation(_tokens(after[aside.end() :])[:1])
    clause = _tokens(re.split(f"[{COMMA}{STOP}]", after)[0])
    return _any_negation(list(takewhile(lambda token: token not in _OPENS_A_PHRASE, clause))[:3])


def _tokens(row: str) -> list[str]:
    return _NOT_NEGATING.sub(" ", re.sub(f"[{JOIN}{COMMA}{STOP}]", " ", row)).split()


def _any_negation(tokens: list[str]) -> bool:
    return any(map(_NEGATION.fullmatch, tokens))

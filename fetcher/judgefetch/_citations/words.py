"""Text as a row of words, numbers and signs: what a quote must share with its page.

Case, spacing, punctuation and Markdown go. Between two tokens stands a space or, where they are
parts of one word or number, `JOIN`. A match may read either as the other, but not end at a `JOIN`.
Units keep their case, since mW is not MW.
"""

import re
from functools import cache

from judgefetch._text.normal_forms import normalize
from judgefetch._text.terms import MARKS, UNSPACED

JOIN = "-"
COMMA = "\t"  # in place of the space after a word that ends a clause
STOP = "\n"  # likewise, a sentence
MINUS = "−"

_UNSPACED = UNSPACED + "〇\U00020000-\U0003ffff"
_NUMERALS = "〇零一二三四五六七八九十百千万萬亿億兆两兩"
_NEGATING = "不非未无無没沒"
_LETTER = rf"(?:[^\W\d_{_UNSPACED}]|[{MARKS}])"
_SIGNS = r"%‰$¢£¥\u20a0-\u20bf+=<>≤≥≠≈±×÷^°&↑↓∈∉∞√"
NUMBER = r"(?:(?<![\w.])\.)?\d++(?:[.,:/'_]\d++)*+"

_PLAIN = (
    dict.fromkeys("‘’‛ʼ´′", "'")
    | dict.fromkeys("‐‑‒−﹣", "-")
    | {"⁄": "/", "，": " ", "：": " ", "™": " ", "٫": ".", "٬": ",", "İ": "i"}
    | dict.fromkeys("\xad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff\ufe0f`\\", "")
)
# Done first, or "10²" would come out as "102", "1½" as "11/2" and "2*3" as "23".
_APART = re.compile(r"(?<=\d)(?:([⁰¹²³⁴-⁹⁻ⁿ])|([¼-¾⅐-⅞])|([₀-₉])|\*(?=\d))")
_LETTERS_POWER = re.compile(r"\^(?<=[^\W\d]\^)\{?(?=[-−]?\d)")  # "m^2" is "m²", which is "m2"
# A sign apart from its number. Between two terms it subtracts or makes a range, and a hyphen or a
# dash is mostly punctuation: it counts only after a word that a number follows, or before degrees.
_SIGN_APART = re.compile(r"([-–−﹣－])[^\S\t\n]{1,3}+(?=[$€£¥]?\.?\d)")
_AFTER_A_TERM = re.compile(r"(?:[\d%)°]|° ?[CF]|(?<![^\W\d])[^\W\d])[^\S\t\n]*+\Z")
_BEFORE_A_NUMBER = re.compile(
    r"(?:\b(?:to|of|at|by|from|was|were|is|are|and|or|about|around|below|above|between|than"
    r"|reached|hit)\s|[=(<>≈])\s?\Z"
)
_DEGREES = re.compile(r"[\d.,]{1,9}\s?(?:[°℃℉]|degrees?\b|Grad\b)")
# Two Arabic ligatures stand for 18 and 8 characters. A text full of them must not grow with them.
_LONG_LIGATURES = {"\ufdfa": "ص", "\ufdfb": "ج"}
_RAISED_POINT = re.compile(r"(?<=\d)·(?=\d)")
NOTE_NUMBERS = r"\d{1,3}(?:(?:\s?[,;–—−-]\s?| )\d{1,3}){0,30}+"
_NOTE = re.compile(
    rf"\[\s?(?:(?:note |nb |n |\^)?{NOTE_NUMBERS}|[a-z](?:, ?[a-z]){{0,9}}(?!\]\w)|[ivx]{{2,6}}"
    r"|(?:citation|clarification) needed|edit)\s?\](?!\()"
    rf"|\[\[\d{{1,3}}\]\]\([^\s()]{{1,500}}+\)|[【［]{NOTE_NUMBERS}[】］]"
    # Raised numbers, also as page text has them: "sharply.12 Costs". Not "km²" or "Fig.5".
    r"|(?:(?<=[a-z][.,;])|(?<=[a-z]{4}))[⁰¹²³⁴-⁹]++(?:[,˒⁻–-][⁰¹²³⁴-⁹]++)*+"
    r"|(?<=[a-z]{4}\.)\d{1,3}(?:[,–-]\d{1,3}){0,9}(?= [A-Z]|\s*+\Z|\n)"
)
_SCALES = "百千万萬亿億"
# What goes on with a number after a space, unless that is a year: "In 2020 thousands fled".
_MORE = rf"(?<!\d{{4}})[ ](?:\d{{3}}(?!\d)|[{_SCALES}]|hundred|thousand|(?:m|b|tr)illi(?:on|ard))"
_LINK_TARGET = re.compile(r"\]\((?:[^\s\0()]|\([^\s\0()]{0,200}\)){1,500}+\)")  # in Markdown
_UNREAD = re.compile(
    r"[\[(](?:sic|emphasis (?:added|mine|ours))[\])](?!\()"  # editors' notes
    rf"|{_LINK_TARGET.pattern}"
    r"|\[(?=[^\W\d]\]\w)|(?<=\[[^\W\d])\](?=\w)"  # "[T]he"
    r"|\*|(?<!\S)>(?= [^\W\d])"
)
_TOKEN = rf"""
    (?P<minus>(?<![\w%)-])[-–](?=[$€£¥]?\.?\d)|(?:(?<=[{_UNSPACED}])|(?<=\de))-(?=\d))
    | (?<!{_LETTER})(?:[cdjlmst]|qu)'(?={_LETTER})  # French elision: "l'état" is two words
    | (?P<joined>
        {NUMBER}(?=[-–]\d|-{_LETTER}|{_LETTER}|[\^{_NUMERALS}]|[ ]?[%‰]|{_MORE})
        | {_LETTER}++(?:'{_LETTER}++)*+(?=\d|[-_](?:\d|{_LETTER})|-\n|\){_LETTER}|\+\+|\#(?!\w))
        | non(?=–) | \^(?=\d) | (?<=[{_NUMERALS}])[点點](?=[{_NUMERALS}])
        | [{_NUMERALS}](?=[点點]?[{_NUMERALS}]) | [{_SCALES}](?=\d)
        | [{_NEGATING}](?=[{_UNSPACED}]))
    | (?<={_LETTER})\#(?!\w)
    | {NUMBER} | {_LETTER}++(?:'{_LETTER}++)*+ | [{_UNSPACED}{_SIGNS}]"""
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_UNSPACED_PER_WORD = 2.5
_ENDS_A_SENTENCE = re.compile(r"[.!?;:]\W*\s|[。!?;]|\n\s*\n")
_ENDS_A_CLAUSE = re.compile(r"[,、()—–\t]|\s-")

# Symbols that another symbol differs from only by case. No spelling that is merely careless, such
# as "mw" or "MG", is among them, nor one with a common second meaning, such as "PM" or "Ms".
_UNIT = re.compile(
    r"(?<![A-Za-zÀ-ÿА-я])("
    r"[mMpP](?:Wh?|Wp|VA?|Ah|J|Hz|Pa|Ω|Sv|Gy|eV|Bq|Ci|bar|mol|N|T|g|t)|[mM][AlL]|[mnpμ][Mm]|Mm|Nm"
    r"|[mnμ][sS]|[kKMGTP]i?[bB](?:ps|it|yte)?|[cC]al|[мМ](?:Вт|В|А|Гц|Па|Дж)"
    r")(?![A-Za-zÀ-ÿА-я])"
)
_SAME_UNIT = str.maketrans("LK", "lk")  # "mL" is "ml", and "KB" is "kB"


def words(text: str, clauses: bool = False) -> str:
    """Each token is followed by its separator. With `clauses`, that may be `COMMA` or `STOP`."""
    text = _SIGN_APART.sub(_sign_joined, text)
    if not text.isascii() or "*" in text:
        text = _RAISED_POINT.sub(".", _APART.sub(_set_apart, text))
    text = _LETTERS_POWER.sub("", text).replace(" != ", " ≠ ")
    parts = _UNIT.split(_plain(text))
    parts[::2] = map(str.casefold, parts[::2])
    text = _UNREAD.sub("", "".join(parts))
    row: list[str] = []
    end = 0
    for token in _token().finditer(text):
        if clauses and row and row[-1] == " " and (gap := text[end : token.start()]) != " ":
            row[-1] = _separator(gap)
        row += (MINUS, JOIN) if token["minus"] else (token[0], JOIN if token["joined"] else " ")
        end = token.end()
    if clauses and row and row[-1] == " ":
        row[-1] = _separator(text[end:])
    return "".join(row)


@cache
def _token() -> re.Pattern[str]:
    """Compiling it would be a tenth of a command's start-up, and mostly only workers use it."""
    return re.compile(_TOKEN, re.VERBOSE)


def spaced(row: str) -> str:
    """A row of the same length, in lower case and with a space for every separator."""
    return row.replace(JOIN, " ").replace(COMMA, " ").replace(STOP, " ").casefold()


def are_other_units(row: str, other: str) -> bool:
    """Whether two rows that differ only by case and separators name different units."""
    if row == row.casefold() and other == other.casefold():
        return False
    for unit in _UNIT.finditer(row):
        twin = other[unit.start() : unit.end()]
        if _UNIT.fullmatch(twin) and twin.translate(_SAME_UNIT) != unit[0].translate(_SAME_UNIT):
            return True
    return False


def rough(text: str) -> str:
    """Much faster than `words`. Each run of letters or digits in the words is somewhere in this."""
    text = _plain(text).casefold()
    return _LINK_TARGET.sub("", text).replace("*", "").replace("[", "").replace("]", "")


def _plain(text: str) -> str:
    for ligature, letter in _LONG_LIGATURES.items():
        if ligature in text and text.count(ligature) > 5 + len(text) // 20:
            text = text.replace(ligature, letter)
    return _replaced(normalize("NFKC", _replaced(text)))


def _replaced(text: str) -> str:
    # `str.translate` takes ten times as long on text that is not ASCII.
    for character, plain in _PLAIN.items():
        if character in text:
            text = text.replace(character, plain)
    return text


def _set_apart(match: re.Match[str]) -> str:
    power, fraction, base = match.groups()
    if power:
        return f"^{power}"
    if fraction:
        return f"-{fraction}"
    if base:
        return f"_{base}"
    return "×"


def _sign_joined(sign: re.Match[str]) -> str:
    before = sign.string[max(sign.start() - 12, 0) : sign.start()]
    if before[-1:].isalnum() or _AFTER_A_TERM.search(before):
        return sign[0]
    is_minus = (
        sign[1] == MINUS
        or _BEFORE_A_NUMBER.search(before.lower())
        or _DEGREES.match(sign.string, sign.end())
    )
    return "-" if is_minus else sign[0]


def _separator(gap: str) -> str:
    gap = gap[:20]
    if _ENDS_A_SENTENCE.search(gap):
        return STOP
    if _ENDS_A_CLAUSE.search(gap):
        return COMMA
    return " "


def without_notes(text: str) -> str:
    """Less its footnote marks."""
    return _NOTE.sub(" ", text)


def length(text: str) -> float:
    """In words. Scripts without spaces are counted by their characters."""
    spaced, characters = _IS_UNSPACED.subn(" ", text)
    count = sum(any(map(str.isalnum, word)) for word in spaced.split())
    return count + characters / _UNSPACED_PER_WORD

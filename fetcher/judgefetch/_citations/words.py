"""Text as a row of words, numbers and signs: what a quote must share with its page.

Case, spacing, punctuation and Markdown go. Between two tokens stands a space or, where they are
parts of one word or number, `JOIN`. A match may read either as the other, but not end at a `JOIN`.
"""

import re
import unicodedata

JOIN = "-"
MINUS = "−"

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff"
_UNSPACED += "〇\U00020000-\U0003ffff"
_NUMERALS = "〇零一二三四五六七八九十百千万萬亿億兆两兩"
_NEGATING = "不非未无無没沒"
# `\w` leaves out combining marks, which are the vowels of Indic scripts.
_MARKS = "".join(c for c in map(chr, range(0x300, 0xE00)) if unicodedata.category(c)[0] == "M")
_LETTER = rf"(?:[^\W\d_{_UNSPACED}]|[{_MARKS}])"
_SIGNS = r"%‰$¢£¥\u20a0-\u20bf+=<>≤≥≠≈±×÷^°&↑↓∈∉∞√"
NUMBER = r"(?:(?<![\w.])\.)?\d++(?:[.,:/'_]\d++)*+"

_PLAIN = str.maketrans(
    dict.fromkeys("‘’‛ʼ´′", "'")
    | dict.fromkeys("‐‑‒−﹣", "-")
    | {"⁄": "/", "，": " ", "：": " ", "™": " ", "٫": ".", "٬": ",", "İ": "i"}
    | dict.fromkeys("\xad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff\ufe0f`\\", "")
)
# Done first, or "10²" would come out as "102", "1½" as "11/2" and "2*3" as "23".
_APART = re.compile(r"(?<=\d)(?:([⁰¹²³⁴-⁹⁻])|([¼-¾⅐-⅞])|\*(?=\d))")
_RAISED_POINT = re.compile(r"(?<=\d)·(?=\d)")
_NOTE = re.compile(
    r"\[(?:(?:note )?\d{1,3}(?:[,–-] ?\d{1,3}){0,9}|[a-z](?!\]\w)|citation needed|edit)\](?!\()"
    # Raised numbers, also as page text has them: "sharply.12 Costs". Not "km²" or "Fig.5".
    r"|(?<=[a-z][.,;])[⁰¹²³⁴-⁹]++|(?<=[a-z]{4})[⁰¹²³⁴-⁹]++"
    r"|(?<=[a-z]{4}\.)\d{1,3}(?:[,–-]\d{1,3}){0,9}(?= [A-Z]|\s*+\Z|\n)"
)
_SCALES = "百千万萬亿億"
# What goes on with a number after a space, unless that is a year: "In 2020 thousands fled".
_MORE = rf"(?<!\d{{4}})[ ](?:\d{{3}}(?!\d)|[{_SCALES}]|hundred|thousand|(?:m|b|tr)illi(?:on|ard))"
_UNREAD = re.compile(
    r"[\[(](?:sic|emphasis (?:added|mine|ours))[\])](?!\()"  # editors' notes
    r"|\]\((?:[^\s()]|\([^\s()]{0,200}\)){1,500}+\)"  # a Markdown link's target
    r"|\[(?=[^\W\d]\]\w)|(?<=\[[^\W\d])\](?=\w)"  # "[T]he"
    r"|\*|(?<!\S)>(?= [^\W\d])"
)
_TOKEN = re.compile(
    rf"""(?P<minus>(?<![\w%)-])[-–](?=[$€£¥]?\.?\d)|(?:(?<=[{_UNSPACED}])|(?<=\de))-(?=\d))
    | (?<!{_LETTER})(?:[cdjlmst]|qu)'(?={_LETTER})  # French elision: "l'état" is two words
    | (?P<joined>
        {NUMBER}(?=[-–]\d|-{_LETTER}|{_LETTER}|[\^{_NUMERALS}]|[ ]?[%‰]|{_MORE})
        | {_LETTER}++(?:'{_LETTER}++)*+(?=\d|[-_](?:\d|{_LETTER})|-\n|\){_LETTER}|\+\+|\#(?!\w))
        | non(?=–) | \^(?=\d) | (?<=[{_NUMERALS}])[点點](?=[{_NUMERALS}])
        | [{_NUMERALS}](?=[点點]?[{_NUMERALS}]) | [{_SCALES}](?=\d)
        | [{_NEGATING}](?=[{_UNSPACED}]))
    | (?<={_LETTER})\#(?!\w)
    | {NUMBER} | {_LETTER}++(?:'{_LETTER}++)*+ | [{_UNSPACED}{_SIGNS}]""",
    re.VERBOSE,
)
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_UNSPACED_PER_WORD = 2.5


def words(text: str) -> str:
    """Each token is followed by its separator."""
    if not text.isascii() or "*" in text:
        text = _APART.sub(lambda m: f"^{m[1]}" if m[1] else f"-{m[2]}" if m[2] else "×", text)
        text = _RAISED_POINT.sub(".", text)
    text = text.replace(" != ", " ≠ ")
    text = unicodedata.normalize("NFKC", text.translate(_PLAIN)).translate(_PLAIN).casefold()
    return "".join(
        MINUS + JOIN if token["minus"] else token[0] + (JOIN if token["joined"] else " ")
        for token in _TOKEN.finditer(_UNREAD.sub("", text))
    )


def without_notes(text: str) -> str:
    """Less its footnote marks."""
    return _NOTE.sub(" ", text)


def length(text: str) -> float:
    """In words. Scripts without spaces are counted by their characters."""
    spaced, characters = _IS_UNSPACED.subn(" ", text)
    count = sum(any(map(str.isalnum, word)) for word in spaced.split())
    return count + characters / _UNSPACED_PER_WORD

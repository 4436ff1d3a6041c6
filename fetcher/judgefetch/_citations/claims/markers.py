"""Markers such as `[2]`, `[leave.md]` and `(Hale, 2031)`, and the sources that they select."""

import re
from collections.abc import Collection, Iterable

from judgefetch._citations.claims.authors import works_cited
from judgefetch._citations.claims.directory import Directory, is_a_file
from judgefetch._citations.claims.keys import works_keyed
from judgefetch._citations.claims.reference_list import label_key
from judgefetch._citations.model import SourceRef, Unresolved

_MAX_RANGE = 20

_WORD = (
    r"(?:(?:sources?|cite|citations?|ref(?:erence)?s?|doc(?:ument)?s?|web|来源|文献"
    r"|(?:chunk|passage|context|excerpt|extract|snippet|search[ _]result)s?)"
    r"(?:[ _-]?ids?)?)"
)
_TURN = r"turn\d++[a-z]++\d++"
MARKER = re.compile(
    rf"""`[^`\n]*+`
    # Chat products' marks, which mean nothing without the annotations that came with them.
    | (?P<opaque>
        \ue200\w{{0,8}}cite\ue202[^\ue200\ue201\n]{{0,500}}\ue201
        | \ue200?(?:file)?cite(?:\ue202?{_TURN})++\ue201?
        | :?contentReference\[oaicite:\d++\](?:\{{index=\d++\}})?
        | [\[【](?:{_TURN}|\d++:\d++(?=†))(?:†[^\[\]【】\n]{{0,200}}+)?[\]】])
    | \\(?:auto|paren|text|foot)?cite[pt]?\*?(?:\[[^\[\]\n]{{0,60}}+\]){{0,2}}
      \{{(?P<latex>[^{{}}\n]{{1,200}}+)\}}
    | \[(?P<words>[^\[\]\n]{{0,200}}+)\]\(<?(?P<target>[^\#()<>\n][^()<>\n]{{0,300}}+)>?\)
    | (?:<sup>)?\\?[\[【［]\^?(?P<bracketed>[^\[\]【】［］\n]{{1,200}}?)\\?[\]】］]
      (?:\(\#[^\s()]{{0,60}}\)|(?!\())(?:</sup>)?
    # These may be something else.
    | (?P<doubtful>
        \((?i:{_WORD})[ .:#=]{{1,3}}\d[^()\n]{{0,60}}\)
        | (?P<raised><sup>[\d, –-]{{1,40}}</sup>|[⁰¹²³⁴-⁹]{{1,3}}+))
    | [(（](?P<aside>(?:[^()（）\[\]【】`\n]|`[\w ./-]{{1,200}}+`){{1,300}}+)[)）]""",
    re.VERBOSE,
)
_RAISED_DIGITS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")
_BEFORE_FOOTNOTE = tuple('.,;:!?"”’»。」')
# What a raised number is a power of: a symbol, a unit, a number that is no year, or a formula.
_BASE = re.compile(
    r"(?:(?<![^\W\d])(?!(?:it|so|up|on|in|us|uk|eu)\b(?<=[^\d ] \w\w))[^\W\d]{1,2}"
    r"|\b(?:\w*met(?:er|re)|mile|inch(?:e)?|foot|feet|yard|sec(?:ond)?|sin|cos|tan|log|chi|eta"
    r"|sigma|mol)s?"
    r"|\d(?<!\b(?:1[6-9]|20)\d\d)|[=+*/^−×][^\s*]{1,12}|[=+/−×-] ?\w{1,3}\)|[⁺⁻⁰¹²³⁴-⁹]) ?\Z",
    re.IGNORECASE,
)
_NUMBER = re.compile(
    rf"[ ^]*+(?:(?:see|also|cf|e\.g\.,?|{_WORD}|ids?|s(?=\d))[ .:：=_-]*+)*+#?"
    r"(0|[1-9]\d{0,2})(?!\d)(?: *[-–—] *(\d{1,3}))?[ ^]*+(?P<more>[,，、](?: and )?|and |&)?"
)
_PLACE_IN_SOURCE = re.compile(
    r"[ :(]*+(?:†|[§¶第]|(?:pp?|pg|pages?|paras?|paragraphs?|sect?|sections?|ch|chap|chapters?"
    r"|figs?|figure|tab|table|eq|thm|theorem|art|article|lines?|slides?|app|appendix|vol|at|s)"
    r"(?:\.? ?\d|(?:\. ?| )(?:[ivxl]++|[a-z]\d*+)\b))"
)
_REMARK = re.compile(r"(?:(?<=,)|:| ?[-–—]) *+[^\W\d]{3}")  # [1, abstract], [2: Reuters]
_BEFORE_NAME = re.compile(rf"(?:see|{_WORD}|ids?|file|from)[:：=] ?|(?:see|{_WORD}) ")
# These cite something, though it may be nothing that we can find.
_SAYS_IT_CITES = re.compile(
    r"(?:sources?|cite|citations?|ref(?:erence)?s?|来源)[:：] ?\w|isbn\b"
    r"|(?:source|doc|document) [a-z]\Z"
)
_ODD_NUMBERS = re.compile(r"\d{1,3}(?:[a-z]|(?: ?[,–-] ?\d{1,3}[a-z]?)++)")  # [1a], [1-30]
_CHUNK_ID = re.compile(r"[a-z]{2,20}[_-]\d+")  # [kb-7]
_LINK_WORDS = re.compile(r"(?<![\w\])])\[\w[^\[\] ]*+ [^\[\]]++\]\Z")  # of `[the report][label]`
# Numbers in brackets after these are values, as in "the range [5, 9]".
_BEFORE_VALUES = re.compile(
    r"(?:\b(?:range|interval|list|array|vector|index|shape|is|are|returns?|between|at|CI|IQR"
    r"|[Ss]ection|[Ss]tep|[Ff]igure|[Tt]able|[Ee]quation|[Oo]ption|[Pp]aragraphs?|line):?|=) ?\Z"
)
_BEFORE_SEVERAL_VALUES = re.compile(
    r"\b(?:age[ds]?|scale|digits?|inputs?|tuple|set|sequence|sort(?:s|ing)?|matrix|tensor|point|coordinates"
    r"|size|dimensions|values?|scores?|probabilit(?:y|ies)|labels|weights|bounds|domain):? \Z",
    re.IGNORECASE,
)
_BEFORE_PAIR = re.compile(r"\b(?:in|of|on|to|from|over|within) \Z")
_INTERVAL = re.compile(r"\[(\d++) ?[,;–-] ?(\d++)\]")
_FIGURE_BEFORE = re.compile(r"(\d++(?:\.\d++)?) ?[^\s\d]{0,10} ?\Z")
# The end of `x`, `sys.argv`, `f(x)` or `rows[i]`.
_VARIABLE = re.compile(
    r"(?:(?<![\w'’])[a-z]{1,3}|[a-z][_.][a-z]\w*+|\w\([^()]*+\)|\w\[[^\[\]\d]++\])\Z", re.ASCII
)
_NUMBERS_BEFORE = re.compile(r"(?:\[\d++\])++\Z")
_MORE_OF_A_FORMULA = re.compile(r"(?:\[\d++\]){0,8}+ [a-z=+*/-]")
_ZERO = re.compile(
    rf"`[^`\n]*+`|[\[【]\^?(?P<word>(?:{_WORD}|id|s)[ .:=_#-]{{0,3}})?0"
    r"(?:\^?[\]】]|(?(word)[,†]|†))"
    rf"|\((?P<aside>{_WORD})[ .:=#]{{1,3}}0\)"
    r"|[\[【](?P<several>(?:[1-9]\d{0,2}, ?){0,20}0(?: ?[,–-] ?\d{1,3}){0,20})[\]】]",
    re.IGNORECASE,
)
_ENDS_CLAUSE = re.compile(r"[.,;:!?。，\[\n]| ?\||\Z")


def counts_from_zero(text: str, numbers_from_zero: Collection[str]) -> bool:
    """Return whether the text has a marker with the number 0.

    `numbers_from_zero` are those that the answer's sources would then have.
    """
    several = []
    for zero in _ZERO.finditer(text):
        if zero[0].startswith("`"):
            continue
        if zero["word"] or zero["aside"]:
            return True
        if _may_be_a_value(zero):
            continue
        if not zero["several"]:
            return True
        several.append(zero)
    if not any(_cites_from_zero(marker, numbers_from_zero) for marker in several):
        return False
    # Counted from 1, the last source has a number that none has from 0.
    return not re.search(rf"\[(?:\d++, ?)*{len(numbers_from_zero)}[\],]", text)


def _cites_from_zero(marker: re.Match[str], numbers: Collection[str]) -> bool:
    """`[0, 1]` is as often an interval, so it must end a clause and fit the sources."""
    text = marker.string
    follows_a_stop = text.endswith((".", ". "), 0, marker.start())
    ends_clause = follows_a_stop or bool(_ENDS_CLAUSE.match(text, marker.end()))
    return ends_clause and all(each in numbers for each in re.findall(r"\d+", marker[0]))


def selected_by(marker: re.Match[str], directory: Directory) -> Iterable[SourceRef]:
    """Return nothing for a match of `MARKER` that turns out to be no citation."""
    if marker["opaque"]:
        names = re.findall(rf"{_TURN}|oaicite:\d+|\d++:\d+", marker[0])[:_MAX_RANGE]
        return [Unresolved(f"[{name}]") for name in names or ["cite"]]
    if marker["latex"]:
        return works_keyed(marker["latex"], directory, is_sure=True)
    if marker["raised"] and not _is_a_footnote_mark(marker, directory):
        return ()
    if marker["doubtful"]:
        name = re.sub(r"</?sup>|[()]", "", marker[0]).translate(_RAISED_DIGITS)
        is_sure = name.lower().startswith(("source", "cit"))
        return _numbered(_numbers(label_key(name), directory), directory, is_sure=is_sure)
    if marker["aside"]:
        return works_cited(marker, marker["aside"], directory) or _named_in_aside(marker, directory)
    if marker["bracketed"]:
        return _in_square_brackets(marker, directory)
    return ()


def _is_a_footnote_mark(marker: re.Match[str], directory: Directory) -> bool:
    """Return whether a raised number cites, unlike those of `m²` and `¹⁴C`."""
    text = marker.string
    before = text[max(marker.start() - 30, 0) : marker.start()]
    if before.endswith(_BEFORE_FOOTNOTE):
        return True
    if not before.strip() or text[marker.end() : marker.end() + 1].isalnum():
        return False
    if _BASE.search(before) or directory.in_chunks.has_marker(marker):
        return False
    return directory.has("0") or directory.has("1")


def _in_square_brackets(marker: re.Match[str], directory: Directory) -> list[SourceRef]:
    inside = marker["bracketed"]
    name = label_key(inside.strip("`"))
    if found := _named(name, directory) or works_cited(marker, inside, directory):
        return found
    if numbers := _numbers(name, directory):
        is_sure = bool(re.match(r"[^\d\s]", inside)) or not _may_be_a_value(marker)
        return _numbered(numbers, directory, is_sure=is_sure)
    is_a_footnote = marker[0].startswith("[^")
    if found := works_keyed(f"^{inside}" if is_a_footnote else inside, directory):
        return found
    return [directory.stray(inside)] if _is_an_unknown_marker(marker, name) else []


def _numbered(numbers: Iterable[str], directory: Directory, *, is_sure: bool) -> list[SourceRef]:
    return [ref for number in numbers for ref in directory.numbered(number, is_sure=is_sure)]


def _is_an_unknown_marker(marker: re.Match[str], name: str) -> bool:
    """Return whether square brackets that select nothing are a citation all the same."""
    if _SAYS_IT_CITES.match(name) or is_a_file(name.partition(",")[0]):
        return True
    if _CHUNK_ID.fullmatch(marker["bracketed"]):
        return bool(_ENDS_CLAUSE.match(marker.string, marker.end())) and not _may_be_an_index(
            marker
        )
    if _ODD_NUMBERS.fullmatch(name):
        return bool(_ENDS_CLAUSE.match(marker.string, marker.end())) and not _may_be_a_value(marker)
    return bool(_LINK_WORDS.search(marker.string, max(marker.start() - 200, 0), marker.start()))


def _may_be_an_index(marker: re.Match[str]) -> bool:
    return marker.string[marker.start() - 1 : marker.start()].isalnum()


def _may_be_a_value(marker: re.Match[str]) -> bool:
    """Return whether numbers in brackets may be an index or an interval, and no marker."""
    text = marker.string
    # In `grid[1][9]`, each number is an index if the first is.
    before = _NUMBERS_BEFORE.sub("", text[max(marker.start() - 40, 0) : marker.start()])
    if _VARIABLE.search(before):
        return True
    is_glued = before[-1:].isascii() and before[-1:].isalnum()
    if is_glued and _MORE_OF_A_FORMULA.match(text, marker.end()):
        return True
    if "," in marker[0] and _BEFORE_PAIR.search(before):
        return True
    if re.search("[,–-]", marker[0]) and _BEFORE_SEVERAL_VALUES.search(before):
        return True
    if _surrounds_a_figure(marker[0], before):
        return True
    return bool(_BEFORE_VALUES.search(before) or re.search(r"\d{3}", marker[0]))


def _surrounds_a_figure(brackets: str, before: str) -> bool:
    """Return whether it is the interval of the figure before it, as in "45 years [38-52]"."""
    interval = _INTERVAL.fullmatch(brackets)
    figure = _FIGURE_BEFORE.search(before) if interval else None
    return bool(interval and figure and int(interval[1]) <= float(figure[1]) <= int(interval[2]))


def _named(marker: str, directory: Directory) -> list[SourceRef]:
    """Return the sources of `leave.md`, `source: leave.md, p. 4` or `doc-a; doc-b`."""
    if not marker or (marker.isdecimal() and len(marker) <= 3):
        return []
    if whole := directory.named(marker):
        return list(whole)
    found: list[SourceRef] = []
    for part in map(str.strip, re.split("[,;，；]", marker)):
        word = _BEFORE_NAME.match(part)
        name = part[word.end() :] if word else part
        sources = directory.named(part) or directory.named(name) or directory.lacking(name)
        if not sources and not (found and _PLACE_IN_SOURCE.match(part)):
            return []
        found += sources
    return found


def _named_in_aside(marker: re.Match[str], directory: Directory) -> list[SourceRef]:
    """A word in round brackets is seldom a citation, so it must be a file or be called a source."""
    name = label_key(marker["aside"].replace("`", ""))
    has_a_file = re.search(r"\w\.[a-z]{2,4}\b", name)
    if not (has_a_file or _BEFORE_NAME.match(name) or _SAYS_IT_CITES.match(name)):
        return []
    found = _named(name, directory)
    if any(not isinstance(ref, Unresolved) for ref in found):
        return [ref for ref in found if not isinstance(ref, Unresolved)]
    file, _, place = name.partition(",")
    if _SAYS_IT_CITES.match(name) or (is_a_file(file) and _PLACE_IN_SOURCE.match(place)):
        return [directory.stray(marker["aside"])]
    return []


def _numbers(marker: str, directory: Directory) -> list[str]:
    """Return those of `1`, `1, 3`, `2-4`, `cite: 2` or `1, p. 4; 2`. All else is no marker."""
    numbers: list[int] = []
    for part in re.split("[;；]", marker):
        at = 0
        more = True
        while more and (match := _NUMBER.match(part, at)):
            numbers += range(int(match[1]), int(match[2] or match[1]) + 1)
            at = match.end()
            more = bool(match["more"])
        if not at or not 0 < len(numbers) <= _MAX_RANGE:
            return []
        is_remark = directory.has(str(numbers[-1])) and _REMARK.match(part, at)
        if part[at:] and not is_remark and not _PLACE_IN_SOURCE.match(part, at):
            return []
    if 0 in numbers and not directory.counts_from_zero:
        return []
    return list(map(str, numbers))

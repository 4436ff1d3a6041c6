"""Citations by author and year."""

import re

from judgefetch._citations.claims.directory import ANY_YEAR, Directory
from judgefetch._citations.model import SourceRef

_SURNAME = r"(?:(?:van|von|de|der|den|di|da|le|la) ){0,2}[^\W\d_a-z][\w'’-]{1,40}+"
_AUTHORS = (
    rf"(?P<first>{_SURNAME}(?: (?:(?:of|for|on)(?: the)? )?{_SURNAME}){{0,4}}+)"
    rf"(?:, {_SURNAME}){{0,5}}"
    rf"(?:,? (?:and|&) {_SURNAME}|,? [*_]?et al\.?[*_]?\.?(?:['’]s)?| and colleagues|等)?"
)
_DATE = r"(?:(?:1[6-9]|20)\d\d[a-z]?|n\.d\.)"
_YEAR = rf"(?P<year>{_DATE})(?:[,:] ?(?:pp?\.? ?|ch\. ?)?\d[\d–-]{{0,9}})?"
_LEAD_IN = r" ?(?:(?:[Ss]ee|also|cf\.|e\.g\.,?|[Ss]ource:|(?:as )?(?:cited|quoted) in) )*+"
_AUTHOR_AND_YEAR = re.compile(rf"{_LEAD_IN}(?:[A-Z]\. ?){{0,3}}{_AUTHORS}[,， ] ?{_YEAR}")
_AUTHOR_AND_PAGE = re.compile(rf"{_LEAD_IN}{_AUTHORS},? (?:pp?\. ?)?\d{{1,3}}(?:[–-]\d{{1,3}})?")
_ONLY_YEAR = re.compile(_YEAR)
_AUTHORS_BEFORE = re.compile(rf"(?<![\w-]){_AUTHORS} ?\Z")
_REFERENCE = re.compile(
    rf"{_AUTHORS}(?:,? [A-Z]\.?){{0,3}}(?:.{{0,300}}[.,”\"] \(?|,? \(?){_YEAR}\b"
)
_NAMES_AUTHORS = re.compile(r"et al|, [A-Z]\.|^\S+(?: (?:and|&) \S+)?(?:, | \()\d{4}")


def is_a_reference(words: str) -> bool:
    """Return whether a link's words describe a work as a bibliography would."""
    return bool(_NAMES_AUTHORS.search(words) and _REFERENCE.match(words))


def works_cited(marker: re.Match[str], inside: str, directory: Directory) -> list[SourceRef]:
    """Return the entries that `(Hale, 2031; Lee et al., 2020)` or `Hale (2031)` cites."""
    if year := _ONLY_YEAR.fullmatch(inside):
        authors = _AUTHORS_BEFORE.search(marker.string, max(marker.start() - 80, 0), marker.start())
        # The first words may only open the sentence, as in "Recently Hale (2031)".
        words = re.findall(r"[\w'’-]+", authors[0]) if authors else []
        by_word = (directory.by(word, year["year"]) for word in words if word[0].isupper())
        return list(next(filter(None, by_word), ()))
    found: list[SourceRef] = []
    unlisted = []
    for part in re.split("[;；]", inside.replace("*", "")):
        if cited := _AUTHOR_AND_YEAR.match(part):
            years = re.findall(rf"\b{_DATE}(?!\w)", part)
            works = [ref for each in years for ref in directory.by(cited["first"], each)]
            found += works
            surname = cited["first"].split()[-1]
            if not works and not directory.in_chunks.has_work(surname, cited["year"]):
                unlisted.append(part[cited.start("first") : cited.end("year")])
        elif cited := _AUTHOR_AND_PAGE.fullmatch(part):
            found += directory.by(cited["first"], ANY_YEAR)
    if not found:
        is_usual = directory.lists_by_author or bool(marker["bracketed"])
        unlisted = [words for words in unlisted if _is_a_work(words, is_usual=is_usual)]
    return [*found, *map(directory.stray, unlisted)]


def _is_a_work(words: str, *, is_usual: bool) -> bool:
    """`(Paris, 2019)` has the form of a citation, so that counts only where one `is_usual`."""
    if "et al" in words:
        return True
    return "," in words and ("&" in words or is_usual)

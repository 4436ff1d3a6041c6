"""Whether an entry of a reference list describes the paper that a record is of.

An entry is free text, and many are only a label, such as "the original study". So each of the
title, the first author and the year counts against it only where the entry clearly gives one.
"""

import re
from dataclasses import dataclass

from judgefetch._citations.sources.records import PaperRecord
from judgefetch._text.terms import lowered

_MAX_ENTRY = 1_000  # characters
_YEARS_APART = 5  # A preprint or a working paper can be this much older than its article.
_SHARED = 0.6  # of the words of the shorter title

_SURNAME = r"(?:(?:van|von|der|den|de|del|di|da|du|la|le|al|el)[ ])*[^\W\d_a-z][\w'’-]*[^\W\d_A-Z]"
_INITIALS = r"(?:[^\W\d_a-z]\.[ -]?){1,3}"
_YEAR = r"(?<![\d./:-])(?:1[89]|20)\d\d(?![\d/]|\.\d)"
# The ways in which styles begin an entry with a person. Each has the family name as a group.
_FIRST_AUTHOR = re.compile(
    rf"""({_SURNAME}(?:\ {_SURNAME})?),\ {_INITIALS}                 # Hale, R.
    | ({_SURNAME}(?:\ {_SURNAME})?)\ [A-Z]{{1,3}}(?=[,.]\ )          # Hale RJ,
    | {_INITIALS}\ ?({_SURNAME})                                     # R. J. Hale
    | (?:{_SURNAME}\ )?({_SURNAME}),?\ et\ al\b                      # Ruth Hale et al.
    | ({_SURNAME})(?:\ (?:and|&)\ {_SURNAME})?,?\ (?=\(?{_YEAR}[a-z]?[).,]) # Hale and Lee (2031)
    | ({_SURNAME}),\ {_SURNAME}(?:\ [A-Z])?(?=\.\ ["“(\d]|,\ (?:and|et\ al)\b) # Hale, Ruth. "
    | {_SURNAME}\ (?:{_INITIALS})?({_SURNAME})                       # Ruth Hale and Jo Lee. 2031.
      (?=(?:,|\ and)\ .{{5,300}}\.\ {_YEAR}[a-z]?\.\ )
    """,
    re.VERBOSE,
)
# The rest of the authors, and a year that follows them.
_MORE_AUTHORS = re.compile(
    rf"(?:[\s,;.…&]|and\b|et al\b|{_SURNAME}(?: {_SURNAME})?,? (?:{_INITIALS}|[A-Z]{{1,3}}(?=[,.]))"
    rf"|{_INITIALS} ?{_SURNAME}(?=,| and| &|\.| \()|{_SURNAME} {_SURNAME}(?=,| and |\. [\"“(\d])"
    rf"|\(?{_YEAR}[a-z]?(?:, [\w ]{{3,14}})?[).,])*+"
)
_MARKED_TITLE = re.compile(r"[\"“]([^\"“”]{10,})[\"”]")
_TITLE_END = re.compile(r"(?<!\bvs)(?<!\b[A-Z])[.?!](?:[\s*_]|$)|\s[-–—|]\s")
# What follows a journal's name, in styles that give no title: "Nature Physics 12, 345".
_VOLUME = re.compile(r"[ ,*_]\d+\s*(?:\(\d+\)|[,:;]\s*e?\d|\*\*)")
_MINOR_WORDS = frozenset(
    "a an and are as at by for from in is its of on the to via with retracted article".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Reference:
    """What an entry clearly says of a work."""

    entry: str
    first_author: str = ""
    title: str = ""
    years: tuple[int, ...] = ()
    may_be_a_group: bool = False
    """The author is one bare word, which may name the company or agency behind the work."""


def read_reference(entry: str) -> Reference | None:
    """Return None for an entry that only labels its source."""
    entry = " ".join(entry[:_MAX_ENTRY].replace("**", "").split()).lstrip("[*_ ")
    author = _FIRST_AUTHOR.match(entry)
    years = tuple(map(int, re.findall(_YEAR, entry)))
    marked = _MARKED_TITLE.search(entry)
    if author and (years or marked):
        rest = _MORE_AUTHORS.match(entry, author.end())
        assert rest is not None
        title = marked[1] if marked else _first_part(entry[rest.end() :])
        name = "".join(filter(None, author.groups()))
        return Reference(entry, name, title, years, author[0].rstrip(", ") == name)
    title = marked[1] if marked else _first_part(entry)
    long_words = re.findall(r"[^\W\d_]{4,}", title)
    is_title_case = sum(word[0].isupper() for word in long_words) >= max(0.8 * len(long_words), 3)
    return Reference(entry, title=title) if marked or is_title_case else None


def _first_part(text: str) -> str:
    part = _TITLE_END.split(text, maxsplit=1)[0]
    return "" if _VOLUME.search(part) else part


def is_another_work(reference: Reference, record: PaperRecord, text: str) -> bool:
    """`text` is the start of the paper's page, for an entry that may only describe it."""
    entry = _words(reference.entry)
    has_title = _has_title(reference, record)
    if not reference.first_author:
        described = _words(reference.title)
        is_apt = 2 * len(described & _words(f"{record.title} {text}")) >= len(described)
        return has_title is False and not is_apt
    if has_title is False:
        return True
    # Some entries name a later author, or the group, first. So any of the record's will do.
    names = {word for author in record.authors for word in _words(author, stem=None)}
    cited = _words(reference.first_author, stem=None)
    is_titled_so = _words(reference.first_author) <= _words(
        " ".join([record.title, *record.venues])
    )
    is_excused = is_titled_so or (has_title and reference.may_be_a_group)
    if names and _can_compare(names, entry) and cited.isdisjoint(names) and not is_excused:
        return True
    gaps = [abs(cited - known) for cited in reference.years for known in record.years]
    return bool(gaps) and min(gaps) > _YEARS_APART


def _has_title(reference: Reference, record: PaperRecord) -> bool | None:
    """Return whether the entry has the record's title, or None if it gives no title to compare."""
    known = _words(record.title)
    main = _words(re.split(r"[:.?]\s", record.title)[0])
    entry = _words(reference.entry)
    if not known or not _can_compare(known, _words(reference.title)):
        return None
    if len(known & entry) >= _SHARED * len(known) or (len(main) > 1 and main <= entry):
        return True
    given = _words(reference.title)
    if len(given & known) >= _SHARED * len(given):
        return True  # It is shortened.
    venues = _words(" ".join(record.venues), stem=None)
    is_venue = all(any(name.startswith(word) for name in venues) for word in given)
    return None if is_venue or len(given) < 2 else False


def _can_compare(these: set[str], those: set[str]) -> bool:
    """A title or a name in another script may be a translation."""
    return bool(those) and any(map(str.isascii, these)) == any(map(str.isascii, those))


def _words(text: str, stem: int | None = 6) -> set[str]:
    spelt_out = lowered(text).replace("ß", "ss").replace("ø", "o").replace("ł", "l")
    # "Müller" is also written "Mueller".
    words = re.findall(r"[^\W_]{2,}", re.sub(r"(?<=[aou])e", "", spelt_out))
    return {word.removesuffix("s")[:stem] for word in words if word not in _MINOR_WORDS}

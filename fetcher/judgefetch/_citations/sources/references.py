"""Whether an entry of a reference list describes the paper that a record is of.

An entry is free text, and many are only a label, such as "the original study". So each of the
title, the first author and the year counts against it only where the entry clearly gives one.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from judgefetch._citations.sources.records import PaperRecord
from judgefetch._text.terms import lowered

_MAX_ENTRY = 1_000  # characters
_YEARS_APART = 5  # A preprint or a working paper can be this much older than its article.
_SHARED = 0.6  # of the words of the shorter title

_PARTICLES = ("van", "von", "der", "den", "de", "del", "di", "da", "du", "la", "le", "al", "el")
_SURNAME = rf"(?:(?:{'|'.join(_PARTICLES)})[ ])*[^\W\d_a-z][\w'’-]*[^\W\d_A-Z]"
_INITIALS = r"(?:[^\W\d_a-z]\.[ -]?){1,3}"
_YEAR = r"(?<![\d./:-])(?:1[89]|20)\d\d(?![\d/]|\.\d)"
# The ways in which styles begin an entry with a person. Each has the family name as a group.
_FIRST_AUTHOR = re.compile(
    rf"""({_SURNAME}(?:\ {_SURNAME})?|[A-Z]{{4,}}),\ {_INITIALS}     # Hale, R.
    | ({_SURNAME}(?:\ {_SURNAME})?)\ (?!AI\b)                        # Hale RJ,
      (?:[A-Z]{{1,3}}(?=[,.]\ |\ \(\d|\ et\ al\b)|{_INITIALS}(?=,))
    | (?!U\.\ ?[SKN]\.){_INITIALS}\ ?({_SURNAME})                    # R. J. Hale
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
    rf"(?:[\s,;.…&]|and\b|et al\b|[JS]r\b|\(n\.d\.\)|[A-Z]{{2,}}, {_INITIALS}"
    rf"|{_SURNAME}(?: {_SURNAME})?,? (?:{_INITIALS}|[A-Z]{{1,3}}(?=[,.;]| \(\d))"
    rf"|{_INITIALS} ?{_SURNAME}(?=,| and| &|\.| \()|{_SURNAME} {_SURNAME}(?=,| and |\. [\"“(\d])"
    rf"|\(?{_YEAR}[a-z]?(?:, [\w ]{{3,14}})?[).,])*+"
)
# A group, or people by their full names, in APA style.
_ANYONE_AND_YEAR = re.compile(rf".{{3,300}}?\. \({_YEAR}\)\. ")
_DATE_OF_READING = re.compile(
    rf"\b(?:accessed|retrieved|viewed|visited|cited)\b[^()]{{0,25}}?{_YEAR}", re.IGNORECASE
)
# Words that begin in lower case, or that have a page's number, are quoted from the body.
_QUOTED_TITLE = re.compile(r"[\"“]([^\W_a-z][^\"“”]{9,})[\"”](?! \(?(?:pp?\.|page))")
_SET_APART = re.compile(
    r"['‘][^\W_a-z]|\*?[^*]{10,}\*[,.]|.{10,}(?:et al\b|\. \w+ [A-Z]{1,3}[,.] )"
)
_TITLE_END = re.compile(r"(?<!\bvs)(?<!\b[A-Z])[.?!](?:[\s*_]|$)|\s[-–—|]\s|\s\(\w+ et al\b")
# What stands in a title's place in styles that give none: a volume, a venue, a group or a label.
_NO_TITLE = re.compile(
    r"""[ ,*_]\d+\s*(?:\(\d+\)|[,:;]\s*e?\d|\*\*)
    | ^\W*(?:In\ )?(?:Proc\b|Proceedings|Advances\ in\ Neural|Findings\ of|Retrieved|Accessed)
    | ^\W*(?i:read|view|download|click|available|(?:free\ )?full.text|google\ scholar)\b
    | \b(?:Journal|Conference|Transactions|Library|Collaboration|Consortium|PubMed|Publishing)\b
    | (?i:\b(?:arxiv|preprint)\b|\b(?:paper|article|group|open\ access)\W*$)
    | (?i:\b(?:section|table|figure)\ \d)
    """,
    re.VERBOSE,
)
# People who follow a title. Two names may be a publisher's, as in "(Taylor & Francis, 2031)".
_LATER_AUTHORS = re.compile(
    rf"""(?:[*_"”]*(?:[,.]?\ \(|[,.]\ |\ [-–—|]\ |\ (?=by\ |Authors?:)))
    (?:(?:by|Authors?:)\ (?:{_SURNAME}\ (?={_SURNAME}))?)?(?:{_INITIALS}\ ?)?
    (?P<name>{_SURNAME})(?:,?\ {_INITIALS}|\ [A-Z]{{1,3}})?
    (?:,?\ ?[*_]?(?P<et_al>et\ al)\b|\ (?:and|&)\ {_SURNAME}(?=,?\ \(?{_YEAR}))
    (?:[.,*_(\ ]*(?P<year>{_YEAR}))?
    """,
    re.VERBOSE,
)
# Words that speak of a work, and are rare in its own title.
_DESCRIBES = re.compile(
    r"""\b(?:stud(?:y|ies)|papers?|articles?|reports?|research|source|trial|review|overview|survey
    |summary|abstract|authors?|original|this|that|here|shows?|showing|finds?|found|findings
    |explains?|describes?|introduc(?:es|ing)|see|(?:19|20)\d\d)\b""",
    re.IGNORECASE | re.VERBOSE,
)
_LEAST_TITLE = 4  # words, for one in sentence case to be told from a label
_GROUP = re.compile(
    r"\b(?:group|collaborat\w+|consortium|team|investigators|committee|network|organi[sz]ation)\b",
    re.IGNORECASE,
)
_NOT_ENGLISH = re.compile(
    r"\b(?:zur|zum|über|und|der|eine[rs]?|des|les|sur|dans|une|los|las|del|della|sobre|para)\b",
    re.IGNORECASE,
)
_PLAIN_LETTERS = str.maketrans({"ß": "ss", "ø": "o", "ł": "l", "ı": "i", "đ": "dj", "æ": "ae"})
_MINOR_WORDS = frozenset(
    "a al an and are as at by et for from in is its of on the to via with retracted article".split()  # noqa: SIM905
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
    may_be_a_label: bool = True
    """The title is not set out as a bibliography does it, so it may only describe the work."""
    is_doubtful: bool = False
    """It only looks like a title or like authors, so it cannot show that this is another work."""


def read_reference(entry: str) -> Reference | None:
    """Return None for an entry that only labels its source."""
    entry = " ".join(entry[:_MAX_ENTRY].replace("**", "").split())
    is_called_a_title = entry.startswith("Title: ")
    entry = re.sub(r"^(?:Title:|(?:Source|See|From):?) ", "", entry)
    is_set_apart = bool(_SET_APART.match(entry))
    entry = entry.lstrip("[*_ ")
    years = tuple(map(int, re.findall(_YEAR, _DATE_OF_READING.sub("", entry))))
    quoted = _QUOTED_TITLE.search(entry)
    if author := _FIRST_AUTHOR.match(entry):
        rest = _MORE_AUTHORS.match(entry, author.end())
        assert rest is not None
        is_plainly_a_person = author[1] or re.search(r"\w\w", rest[0])
        if years or quoted or is_plainly_a_person:
            name = "".join(filter(None, author.groups()))
            title = quoted[1] if quoted else _first_part(entry[rest.end() :])
            follows_a_stop = entry[: rest.end()].removesuffix("et al. ").endswith(". ")
            return Reference(
                entry,
                name,
                title,
                years,
                may_be_a_group=author[0].rstrip(", ") == name,
                may_be_a_label=not (quoted or follows_a_stop),
            )
    if dated := _ANYONE_AND_YEAR.match(entry):
        return Reference(entry, title=_first_part(entry[dated.end() :]))
    title = quoted[1] if quoted else _first_part(entry)
    if quoted or is_set_apart or _is_title_case(title):
        return Reference(entry, title=title)
    if _reads_as_a_title(title):
        return Reference(entry, title=title, is_doubtful=not is_called_a_title)
    return Reference(entry) if _later_authors(entry) else None


def _later_authors(entry: str) -> Reference | None:
    """Read an entry that has its authors just after its title."""
    authors = _LATER_AUTHORS.search(entry)
    if authors is None:
        return None
    title = entry[: authors.start()]
    if len(_words(title)) < 2 or _first_part(title) != title:
        return None
    years = (int(authors["year"]),) if authors["year"] else ()
    return Reference(entry, authors["name"], title, years, is_doubtful=not authors["et_al"])


def _is_title_case(title: str) -> bool:
    long_words = re.findall(r"[^\W\d_]{4,}", title)
    return sum(word[0].isupper() for word in long_words) >= max(0.8 * len(long_words), 3)


def _reads_as_a_title(words: str) -> bool:
    """A subtitle may well say what kind of work it is, as in ": a cohort study"."""
    if not words[:1].isupper() or _DESCRIBES.search(words.partition(":")[0]):
        return False
    return len(_words(words)) >= _LEAST_TITLE


def _first_part(text: str) -> str:
    """Return the title that the text begins with, if it may be one."""
    part = _TITLE_END.split(text, maxsplit=1)[0]
    is_a_remark = re.match(r"[:(–—-]|[a-z]+\b", part)
    return "" if is_a_remark or _NO_TITLE.search(part) else part


def is_another_work(reference: Reference, record: PaperRecord, text: str) -> bool:
    """`text` is the start of the paper's page, for an entry that may only describe it."""
    return any(not each.is_doubtful for each in _mismatches(reference, record, text))


def may_be_another_work(reference: Reference, record: PaperRecord, text: str) -> bool:
    """Return whether it is likely that the entry is of another work, though perhaps not sure."""
    return any(_mismatches(reference, record, text))


def _mismatches(reference: Reference, record: PaperRecord, text: str) -> Iterator[Reference]:
    """Yield each reading of the entry that does not fit the record."""
    if _differs(reference, record, text):
        yield reference
    later = None if reference.first_author else _later_authors(reference.entry)
    # Beside other words than the title, they may be the authors of a work that this one discusses.
    if later and _has_title(later, record) and _differs(later, record, text):
        yield later


def _differs(reference: Reference, record: PaperRecord, text: str) -> bool:
    if _has_title(reference, record) is False and not _may_describe(reference, record, text):
        return True
    if reference.may_be_a_group and not reference.title:
        return False
    if _has_another_author(reference, record):
        return True
    gaps = [abs(cited - known) for cited in reference.years for known in record.years]
    return bool(gaps) and min(gaps) > _YEARS_APART


def _may_describe(reference: Reference, record: PaperRecord, text: str) -> bool:
    """Return whether words that are not the paper's title may still be meant of this paper."""
    authors = _words(" ".join(record.authors))
    given = _words(reference.title) - authors - _words(" ".join(record.venues))
    given = {word for word in given if not word.isdecimal()}
    if not reference.may_be_a_label:
        return len(given) < 3 or lowered(reference.title) in lowered(text)
    is_apt = 2 * len(given & _words(f"{record.title} {text}")) >= len(given)
    if reference.first_author or not authors.isdisjoint(_words(reference.entry)):
        return is_apt or len(given) < 4
    return is_apt or not text.strip()


def _has_another_author(reference: Reference, record: PaperRecord) -> bool:
    """Some entries name a later author first, so any of the record's will do."""
    people = [author for author in record.authors if not _GROUP.search(author)]
    if not reference.first_author or reference.may_be_a_group or not people:
        return False
    names = {name for author in record.authors for name in _names(author)}
    cited = _names(reference.first_author)
    titles = _words(" ".join([record.title, *record.venues]))
    is_no_person = _words(reference.first_author) <= titles
    return _can_compare(names, cited) and cited.isdisjoint(names) and not is_no_person


def _names(author: str) -> set[str]:
    """Return the words of a name, and its family name as one word, as in "LeCun"."""
    joined = re.sub(r"\W", "", author.partition(",")[0])
    return _words(f"{author} {joined}", stem=None).difference(_PARTICLES)


def _has_title(reference: Reference, record: PaperRecord) -> bool | None:
    """Return whether the entry has the record's title, or None if it gives no title to compare."""
    known = _words(record.title)
    given = _words(reference.title)
    if not known or not _can_compare(known, given):
        return None
    if len(given & known) >= _SHARED * len(given):
        return True  # It may be shortened.
    # A record may lack a subtitle, but a short title does not grow into a long one.
    head = _words(re.split(r"[:,;(\[–—*]", reference.title.lstrip("*"))[0])
    if known < head and len(head - known) > max(len(known), 2) and not reference.may_be_a_label:
        return False
    main = _words(re.split(r"[:.?]\s", record.title)[0])
    entry = _words(reference.entry)
    if len(known & entry) >= _SHARED * len(known) or (len(main) > 1 and main <= entry):
        return True
    venues = _words(" ".join(record.venues), stem=None)
    is_venue = all(any(name.startswith(word) for name in venues) for word in given)
    is_initials = all(len(word) <= 4 for word in given)  # "Proc Natl Acad Sci USA"
    is_translated = _is_english(record.title) != _is_english(reference.title)
    return None if is_venue or is_initials or is_translated or len(given) < 2 else False


def _is_english(title: str) -> bool:
    return not _NOT_ENGLISH.search(title)


def _can_compare(these: set[str], those: set[str]) -> bool:
    """A title or a name in another script may be a translation."""
    return bool(those) and any(map(str.isascii, these)) == any(map(str.isascii, those))


def _words(text: str, stem: int | None = 6) -> set[str]:
    spelt_out = lowered(text).translate(_PLAIN_LETTERS)
    # "Müller" is also written "Mueller".
    words = re.findall(r"[^\W_]{2,}", re.sub(r"(?<=[aou])e", "", spelt_out))
    return {word.removesuffix("s")[:stem] for word in words if word not in _MINOR_WORDS}

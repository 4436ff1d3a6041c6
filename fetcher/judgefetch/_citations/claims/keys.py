"""Citations by a key, as BibTeX and Pandoc write them: `[Hale2031]`, `[@hale2031bridges]`."""

import re

from judgefetch._citations.claims.directory import Directory
from judgefetch._citations.model import SourceRef, Unresolved

_PERIOD = r"(?i:[acf]y|year|spring|summer|autumn|fall|winter|(?:jan|feb|sep|oct|nov|dec)[a-z]*)"
_AUTHOR_AND_YEAR = re.compile(
    rf"@?(?!{_PERIOD}[:_-]?\d)(?P<author>[^\W\d_][^\W\d_A-Z]*+)[\w&'’]{{0,40}}?(?<!\d)[:+-]?"
    r"(?P<year>(?:19|20)\d\d)(?P<letter>[a-z]\b)?(?!\d)[\w:-]{0,40}+"
)
_MARKED = re.compile(r"[@^](?!\w-\w)[^\W_][\w:.+/-]{0,60}+")  # and not `[^a-z]`
# BibTeX's `alpha` style. So many other things look like it that the answer's list must have such.
_SHORT = re.compile(r"[A-Z][A-Za-z]{1,9}\+?\d\d[a-z]?")
_LEAD_IN = re.compile(r"\A(?:see|also|cf\.|e\.g\.,?) ")
_PLACE = re.compile(r"(?:pp?|pg|pages?|ch|chap|chapter|sect?|section|fig|table|§)\.? ?\d.*|[\d–-]+")


def is_a_key(name: str) -> bool:
    return bool(_AUTHOR_AND_YEAR.fullmatch(name) or _SHORT.fullmatch(name))


def works_keyed(inside: str, directory: Directory, *, is_sure: bool = False) -> list[SourceRef]:
    """Return what `Hale2031` or `@hale, p. 4; @wu` cites. `is_sure` says that these are keys."""
    found: list[SourceRef] = []
    for part in re.split("[,;]", inside):
        key = _LEAD_IN.sub("", part.strip())
        if found and _PLACE.fullmatch(key):
            continue
        sources = _selected(key, directory, is_sure=is_sure)
        if not sources:
            return []
        found += sources
    return found


def _selected(key: str, directory: Directory, *, is_sure: bool) -> tuple[SourceRef, ...]:
    name = key.lstrip("@^")
    if sources := directory.named(name):
        return sources
    work = _AUTHOR_AND_YEAR.fullmatch(key)
    if work and (sources := directory.by(work["author"], work["year"] + (work["letter"] or ""))):
        return sources
    if directory.lists_key(name):
        return (Unresolved(f"[{name}]"),)
    if work or (name and is_sure):
        return (Unresolved(f"[{name}]", directory.has_only_keys, is_a_work=False),)
    if _MARKED.fullmatch(key) or (directory.has_only_keys and _SHORT.fullmatch(key)):
        return (directory.stray(key),)
    return ()

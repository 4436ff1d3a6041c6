"""The citations that the chunks hold themselves, which an honest answer may copy."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

_CITATION = re.compile(r"[\[(【][^\[\]()【】\n]{1,300}+[\])】]|<sup>[^<>]{1,40}+</sup>|[⁰¹²³⁴-⁹]++")
_WORD_BEFORE = re.compile(r"(\w{1,40}+)[^\w\[]{0,4}+(?:\[\d++\] ?){0,8}+\Z")
_YEAR = re.compile(r"(?<!\d)(?:1[6-9]|20)\d\d(?!\d)")
_UNDATED = re.compile(r"\b(\w++) et al\b(?!\W{0,6}\d{4})")
_AUTHORS_WITHIN = 150  # characters before their year


class ChunkCitations:
    """Each index is built when it is first needed, which for most answers is never."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._texts = texts

    def has_name(self, name: str) -> bool:
        """Return whether a chunk has this file name, id or `[number]` anywhere."""
        return name.casefold() in self._names

    def has_marker(self, marker: re.Match[str]) -> bool:
        """Return whether a chunk has this very marker. Of a link, only the target counts."""
        keys = list(_keys(marker.string, *marker.span()))
        return bool(keys) and keys[-1] in self._markers

    def has_work(self, surname: str, year: str) -> bool:
        """Return whether a chunk cites this author, with this year or with none."""
        surname = surname.casefold()
        return (surname, year[:4]) in self._works or (surname, "") in self._works

    @cached_property
    def _names(self) -> set[str]:
        texts = map(str.casefold, self._texts)
        found = {word for text in texts for word in re.findall(r"\[\d+\]|\w[\w./-]*\w", text)}
        return found | {name.rpartition("/")[2] for name in found}

    @cached_property
    def _markers(self) -> set[str]:
        return {key for text in self._texts for key in _keys(text, 0, len(text))}

    @cached_property
    def _works(self) -> set[tuple[str, str]]:
        works = set[tuple[str, str]]()
        for text in self._texts:
            works.update((name.casefold(), "") for name in _UNDATED.findall(text))
            done = 0
            names: list[str] = []
            for year in _YEAR.finditer(text):
                before = text[max(done, year.start() - _AUTHORS_WITHIN) : year.start()]
                if re.search(r"\w", before):  # Otherwise it is one more year of the same authors.
                    names = [
                        word for word in re.findall(r"\w[\w'’-]*", before) if word[0].isupper()
                    ]
                works.update((name.casefold(), year[0]) for name in names)
                done = year.end()
        return works


def _keys(text: str, start: int, end: int) -> Iterator[str]:
    """Many a chunk has some `[3]`, so a bare number is the same only after the same word."""
    for citation in _CITATION.finditer(text, start, end):
        key = " ".join(re.findall(r"\w+", re.sub("</?sup>", "", citation[0])))
        if key.isdigit():
            word = _WORD_BEFORE.search(text, max(citation.start() - 60, 0), citation.start())
            key = f"{word[1] if word else ''} {key}"
        yield key.casefold()

"""A file of answers, as `sandbox --answers` runs it: one grading call for each row."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from judgefetch._citations.claims.split import claims_of
from judgefetch._citations.input.answers import AnswerFile
from judgefetch._citations.journal import digest
from judgefetch._citations.model import Answer, BadRow, WebPage
from judgefetch._sources.base import NewCall
from judgefetch_allowlist.rules.citations import find_urls


class Row(NamedTuple):
    number: int
    content: object
    """The row as the file has it."""
    id: str | int
    subject: str | None
    new_call: NewCall | None = None
    """None if the row cannot be read."""
    error: str | None = None

    def key(self) -> str:
        """Hash all that a result for this row depends on, for the journal."""
        return digest(self.number, self.content, self.new_call)


class RowFile:
    def __init__(
        self,
        path: Path,
        named_fields: Mapping[str, str],
        subject: str | None,
        protect: tuple[str, ...],
        max_fetches: int | None,
    ) -> None:
        """`protect` is added to each row's own protected text."""
        self._file = AnswerFile(path, named_fields)
        self._is_subject_named = "subject" in named_fields
        self._subject = subject
        self._protect = protect
        self._max_fetches = max_fetches

    @property
    def count(self) -> int:
        return self._file.count

    def __iter__(self) -> Iterator[Row]:
        for number, (content, answer) in enumerate(self._file.with_rows()):
            subject = self._subject_of(answer)
            if isinstance(answer, BadRow):
                yield Row(number, content, answer.id, subject, error=answer.error)
            else:
                yield Row(number, content, answer.id, subject, self._new_call(answer, subject))

    def _new_call(self, answer: Answer, subject: str | None) -> NewCall:
        refs = [ref for claim in claims_of(answer) for ref in claim.sources]
        cited = [ref.url for ref in refs if isinstance(ref, WebPage)]
        return NewCall(
            answer=answer.text,
            citations=tuple(dict.fromkeys([*cited, *find_urls(answer.text)])),
            protect=(*answer.protected, *self._protect),
            case_id=str(answer.id),
            subject=subject,
            max_fetches=self._max_fetches,
        )

    def _subject_of(self, row: Answer | BadRow) -> str | None:
        # A field that only happens to be called `subject` must not hide rows from an erasure.
        if self._is_subject_named:
            return row.subject or self._subject
        return self._subject or row.subject

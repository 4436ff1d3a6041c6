"""What a file of answers cites, as a corpus that an allowlist can be built from."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from judgefetch._citations.claims.split import claims_of
from judgefetch._citations.input.answers import AnswerFile
from judgefetch._citations.model import Answer, BadRow, WebPage
from judgefetch_allowlist.corpus.reader import Corpus, usable_url
from judgefetch_allowlist.corpus.shared_hosts import is_shared
from judgefetch_allowlist.reasons import Reason, ToolRefused
from judgefetch_allowlist.rules.leaks import ProtectedText
from judgefetch_allowlist.rules.urls import Url, host_of


class CitedCorpus(Corpus):
    """The URLs of an ordinary corpus, if any, and then those that the answers cite."""

    def __init__(
        self,
        paths: Iterable[Path],
        fields: Sequence[str],
        ignore: Path | None,
        answers: Sequence[Path],
        named: Mapping[str, str],
    ) -> None:
        super().__init__(paths, fields, ignore)
        self._answers = answers
        self._named = named

    @property
    def advice(self) -> str:
        return "name the fields with --answer-field and --citations-field"

    def urls(self, progress: Callable[[int], object] | None = None) -> Iterator[Url]:
        yield from super().urls(progress)
        for path in self._answers:
            for row in AnswerFile(path, self._named):
                self.rows += 1
                place = f"{path}, answer {row.id}"
                if isinstance(row, BadRow):
                    self.skip(place, "bad_row", row.error)
                else:
                    yield from self._cited(row, place)

    def _cited(self, answer: Answer, place: str) -> Iterator[Url]:
        protected = ProtectedText(answer.protected)
        refs = (ref for claim in claims_of(answer) for ref in claim.sources)
        cited = dict.fromkeys(ref.url for ref in refs if isinstance(ref, WebPage))
        if not cited:
            self.skip(place, "no_url")
        for text in cited:
            try:
                url = usable_url(text)
            except ToolRefused as refusal:
                self.skip(place, refusal.reason.value, text)
                continue
            # As an exact entry, it would be exempt from the leak check from then on.
            if not protected.leaks(url):
                yield url
                continue
            self.skip(place, Reason.CONTEXT_LEAK.value, host_of(text) or "")
            # With its host listed, an honest slug is held back, and does not fail its answer.
            if protected.is_only_in_slug(url) and not is_shared(url.host):
                yield url._replace(path="/", query="")

"""Writing the page, a piece at a time, so that its size does not bear on memory.

The first answers are plain HTML. A browser would take long over thousands more, so those are
compressed, and the page's script unpacks them and shows only the ones that are asked for.
"""

import gzip
import json
import re
from base64 import b64encode
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple
from urllib.parse import quote

from judgefetch._base import templates
from judgefetch._base.config import Config
from judgefetch._citations.model import Outcome, Status
from judgefetch._citations.report import wording
from judgefetch._citations.report.agreement import Pairing, pairings
from judgefetch._citations.report.gates import Gates
from judgefetch._citations.report.page.answers import AnswerView
from judgefetch._citations.report.page.markdown import as_html
from judgefetch._citations.report.summary import Summary, worst_first
from judgefetch._citations.results import AnswerResult
from judgefetch._version import VERSION
from judgefetch_allowlist.reasons import Reason

PLAIN_ANSWERS = 200
_PLAIN_CHARACTERS = 2_000_000
_PACKED_CHARACTERS = 500_000  # in one compressed piece
_OPEN_ANSWERS = 5  # In a longer run, only the first answer starts open.
_DISAGREEMENTS_LISTED = 50
_WEB_URL = re.compile(r"https?://[^\s\\]+", re.IGNORECASE)
# A page may also lead to these by a redirect, and is then not `refused` itself.
_UNSAFE_TO_OPEN = (Reason.PRIVATE_ADDRESS, Reason.ADDRESS_NOT_ALLOWED, Reason.CONTEXT_LEAK)
_PACKAGE = __name__.rpartition(".")[0]

type _Results = Callable[[int], AnswerResult]


@dataclass(frozen=True)
class RunDetails:
    """What the page says of the run, beyond its results."""

    command: str
    input_name: str
    fail_on: Collection[str]
    gates: Gates = field(default_factory=Gates)
    config: Config | None = None


class _Place(NamedTuple):
    """An answer's place in the page. They sort with the worst first."""

    outcome: int
    ceiling: float
    """It is not the score, so that an outage does not look like a bad answer."""
    position: int
    repeat: int
    """How many rows so far have had its id."""


class _Disagreement(NamedTuple):
    id: str | int
    anchor: str
    pairing: Pairing


class _Card(NamedTuple):
    anchor: str
    facets: str
    html: str


def page(result_at: _Results, summary: Summary, run: RunDetails) -> Iterator[bytes]:
    """Yield the page. Each result is asked for by its position, so none need stay in memory."""
    index = _Index(map(result_at, range(sum(summary.answers.values()))))
    frame = templates.render(
        _PACKAGE,
        "results.html",
        summary=summary,
        run=run,
        index=index,
        groups={name: worst_first(values) for name, values in summary.groups.items()},
        group_facets=_group_facets(summary),
        date=datetime.now(UTC),
        **templates.inline_assets(_PACKAGE, "templates/results.css", "templates/results.js"),
        version=VERSION,
        wording=wording,
    )
    head, tail = frame.split("<!--answers-->")
    yield head.encode()
    cards = _cards(result_at, index, summary, run)
    characters = 0
    for count, card in enumerate(cards, 1):
        yield card.html.encode()
        characters += len(card.html)
        if count == PLAIN_ANSWERS or characters > _PLAIN_CHARACTERS:
            break
    yield from _packed(cards)
    yield tail.encode()


class _Index:
    """What must be known of all the answers before the first is written."""

    def __init__(self, results: Iterable[AnswerResult]) -> None:
        self.places: list[_Place] = []
        self.faults = Counter[str]()
        self.disagreements: list[_Disagreement] = []
        self.disagreement_count = 0
        self.passes = 1
        self.cassette: str | None = None
        self._refused: set[str | None] = set()
        repeats = Counter[str]()
        for position, result in enumerate(results):
            repeats[str(result.id)] += 1
            self._add(result, position, repeats[str(result.id)])
        self.places.sort()

    def is_link(self, url: str | None) -> bool:
        """A reader's browser must not be sent where the fetcher refused to go."""
        if url is None or url in self._refused:
            return False
        return bool(_WEB_URL.fullmatch(url)) and url.isprintable()

    def _add(self, result: AnswerResult, position: int, repeat: int) -> None:
        ceiling = 1 if result.score_ceiling is None else result.score_ceiling
        self.places.append(_Place(list(Outcome).index(result.outcome), ceiling, position, repeat))
        self.faults.update(result.faults)
        self.passes = max(self.passes, result.pass_number)
        self.cassette = result.cassette
        for citation in result.citations:
            if citation.status == Status.REFUSED or citation.reason in _UNSAFE_TO_OPEN:
                self._refused.add(citation.url)
        for pairing in pairings(result):
            self.disagreement_count += pairing.disagrees
            if pairing.disagrees and len(self.disagreements) < _DISAGREEMENTS_LISTED:
                anchor = _anchor(result, repeat)
                self.disagreements.append(_Disagreement(result.id, anchor, pairing))


def _anchor(result: AnswerResult, repeat: int) -> str:
    """Return a name that is the same in every run, wherever the answer ranks."""
    anchor = "answer-" + quote(str(result.id), safe="", errors="backslashreplace")
    return anchor if repeat == 1 else f"{anchor}:{repeat}"


def _group_facets(summary: Summary) -> dict[tuple[str, str], str]:
    groups = [(name, value) for name, values in summary.groups.items() for value in values]
    return {group: f"group:{number}" for number, group in enumerate(groups)}


def _cards(
    result_at: _Results, index: _Index, summary: Summary, run: RunDetails
) -> Iterator[_Card]:
    template = templates.load(_PACKAGE, "results_answer.html")
    group_facets = _group_facets(summary)
    for rank, place in enumerate(index.places):
        result = result_at(place.position)
        answer = AnswerView(result, _anchor(result, place.repeat), run.fail_on, run.config)
        facets = " ".join([*answer.facets, *map(group_facets.__getitem__, result.groups.items())])
        html = template.render(
            answer=answer,
            facets=facets,
            is_open=rank == 0 or len(index.places) <= _OPEN_ANSWERS,
            index=index,
            as_html=as_html,
            wording=wording,
        )
        yield _Card(answer.anchor, facets, html)


def _packed(cards: Iterable[_Card]) -> Iterator[bytes]:
    batch = []
    characters = 0
    for card in cards:
        batch.append(card._asdict())
        characters += len(card.html)
        if characters > _PACKED_CHARACTERS:
            yield _data_block(batch)
            batch = []
            characters = 0
    if batch:
        yield _data_block(batch)


def _data_block(batch: Sequence[object]) -> bytes:
    data = gzip.compress(json.dumps(batch, ensure_ascii=False).encode(), compresslevel=4, mtime=0)
    return b'<script type="application/gzip">%s</script>\n' % b64encode(data)

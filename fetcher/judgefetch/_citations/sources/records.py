"""A paper's record, read from CSL JSON."""

import json
import re
from dataclasses import dataclass
from html import unescape
from typing import Any

_DATES = ("issued", "published", "published-print", "published-online")
_RETRACTIONS = ("retraction", "withdrawal", "removal")
# Publishers put this before the paper's title. A notice is titled "Retraction", and is not one.
_RETRACTED_TITLE = re.compile(
    r"\W*(?:(?i:retracted|withdrawn)(?i: article| chapter)?\s*[:\]]|RETRACTED\b)"
)
_MARKUP = re.compile(r"</?[\w:]+(?:\s[^<>]{0,200}+)?/?>")
_MAX_FIELD = 2_000  # characters


@dataclass(frozen=True)
class PaperRecord:
    title: str
    authors: tuple[str, ...]
    """In order, each as the record writes it. A registry's are "family, given"."""
    years: tuple[int, ...]
    venues: tuple[str, ...]
    abstract: str
    is_retracted: bool

    def __str__(self) -> str:
        known = [*self.authors[:1], *map(str, self.years[:1])]
        return f"{self.title} ({', '.join(known)})" if known else self.title


def read_record(text: str) -> PaperRecord | None:
    """Return None for anything that is not a record with a title. The text is untrusted."""
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError):
        return None
    if not isinstance(fields, dict):
        return None
    titles = _texts(fields.get("title"))
    if not titles:
        return None
    title = ": ".join([titles[0], *_texts(fields.get("subtitle"))[:1]])[:_MAX_FIELD]
    venues = _texts(fields.get("container-title")) + _texts(fields.get("container-title-short"))
    return PaperRecord(
        title=title,
        authors=tuple(filter(None, map(_name, _objects(fields.get("author"))))),
        years=tuple(year for name in _DATES for year in _years(fields.get(name))),
        venues=tuple(venue[:_MAX_FIELD] for venue in venues),
        abstract=" ".join(_texts(fields.get("abstract"))),
        is_retracted=bool(_RETRACTED_TITLE.match(title)) or _has_retraction(fields),
    )


def _has_retraction(fields: dict[str, Any]) -> bool:
    """Crossref lists a paper's notices under `updated-by`. Some publishers update it in place."""
    own_doi = str(fields.get("DOI")).lower()
    updates = _objects(fields.get("updated-by"))
    updates += [
        u for u in _objects(fields.get("update-to")) if str(u.get("DOI")).lower() == own_doi
    ]
    return any(str(update.get("type")).lower() in _RETRACTIONS for update in updates)


def _name(author: dict[str, Any]) -> str:
    names = _texts(author.get("family") or author.get("literal") or author.get("name"))
    return ", ".join([*names[:1], *_texts(author.get("given"))[:1]])[:_MAX_FIELD]


def _years(date: object) -> list[int]:
    parts = date.get("date-parts") if isinstance(date, dict) else None
    years = [str(each[0]) for each in _items(parts) if isinstance(each, list) and each]
    return [int(year) for year in years if re.fullmatch(r"[0-9]{4}", year)]


def _texts(value: object) -> list[str]:
    """Titles and abstracts hold JATS or HTML tags, and a field may be one text or several."""
    texts = (_MARKUP.sub(_gap, each) for each in _items(value) if isinstance(each, str))
    return [" ".join(unescape(text).split()) for text in texts if text.strip()]


def _gap(tag: re.Match[str]) -> str:
    return " " if re.match(r"</?(?:jats:)?(?:p|title|sec|br)\b", tag[0]) else ""


def _objects(value: object) -> list[dict[str, Any]]:
    return [each for each in _items(value) if isinstance(each, dict)]


def _items(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]

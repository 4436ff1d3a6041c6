"""What a reply says of the paper that it is about, as a small CSL JSON object.

A DOI's registry answers in CSL JSON itself. A journal's page has `citation_*` tags.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable

from selectolax.lexbor import LexborNode

_MAX_TAGS = 300  # of one name. A paper can have thousands of authors.
_MAX_CONTENT = 2_000  # characters
_DATES = ("citation_publication_date", "citation_date", "citation_year", "citation_online_date")


def paper_record(meta_elements: Iterable[LexborNode]) -> str:
    """Return the record in a page's `citation_*` tags, or nothing if it has none."""
    tags = _citation_tags(meta_elements)
    # A list of search results or a journal's contents has several titles, and is no paper.
    if len(set(tags["citation_title"])) != 1:
        return ""
    authors = tags["citation_author"] or ";".join(tags["citation_authors"]).split(";")
    dates = " ".join(date for name in _DATES for date in tags[name])
    record = {
        "title": tags["citation_title"][0],
        "author": [{"literal": name} for name in authors if name.strip()],
        "container-title": tags["citation_journal_title"] + tags["citation_conference_title"],
        "issued": {"date-parts": [[int(year)] for year in re.findall(r"\b\d{4}\b", dates)]},
    }
    return json.dumps(record)


def _citation_tags(meta_elements: Iterable[LexborNode]) -> defaultdict[str, list[str]]:
    tags = defaultdict[str, list[str]](list)
    for element in meta_elements:
        attributes = element.attrs
        name = (attributes.get("name") or "").lower()
        if name.startswith("citation_") and len(tags[name]) < _MAX_TAGS:
            content = attributes.get("content") or ""
            tags[name].append(content[:_MAX_CONTENT].strip())
    return tags

"""What a reply says of the paper that it is about, as a small CSL JSON object.

A DOI's registry answers in CSL JSON itself. A journal's page has `citation_*` tags.
"""

import json
import re
from collections import defaultdict
from html import unescape
from itertools import islice

from w3lib.encoding import html_encoding, to_unicode

from judgefetch._text.page import Kind, kind_of

_MAX_TAGS = 300  # A paper can have thousands of authors, and as many references.
_TAG = re.compile(rb"""<meta\s(?:[^<>"']++|"[^"]{0,2000}+"|'[^']{0,2000}+'){1,12}+>""", re.I)
_ATTRIBUTE = re.compile(r"""\b(name|content)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s>]++))""", re.I)
_DATES = ("citation_publication_date", "citation_date", "citation_year", "citation_online_date")
_HEAD_BYTES = 500_000


def record_in_page(body: bytes, content_type: str) -> str:
    """Return the record in a page's `citation_*` tags, or nothing if it has none."""
    head = body[:_HEAD_BYTES]
    if kind_of(content_type) not in (Kind.HTML, Kind.XHTML) or b"citation_title" not in head:
        return ""
    tags = _tags(head, html_encoding(content_type, body))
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


def _tags(head: bytes, encoding: str) -> defaultdict[str, list[str]]:
    tags = defaultdict[str, list[str]](list)
    found = (match[0] for match in islice(_TAG.finditer(head), 20 * _MAX_TAGS))
    for tag in found:
        if b"citation_" not in tag:
            continue
        matches = _ATTRIBUTE.findall(to_unicode(tag, encoding))
        attributes = {name.lower(): "".join(spellings) for name, *spellings in matches}
        values = tags[attributes.get("name", "").lower()]
        if len(values) < _MAX_TAGS:
            values.append(unescape(attributes.get("content", "")).strip())
    return tags

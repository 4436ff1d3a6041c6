"""Where a text says that a source can be read: URLs, and papers' ids, such as DOIs."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from urllib.parse import quote

from judgefetch_allowlist.rules.citations import iter_urls

_DOI_CHARACTER = r"(?:[A-Za-z0-9._;:/+~=%#-]|\\_)"
_DOI = (
    rf"10\.\d{{4,9}}/(?:{_DOI_CHARACTER}|\({_DOI_CHARACTER}{{1,40}}+\)"
    r"|<[\w:.()-]{1,80}+>(?=\d\.\d\.)){1,200}+"
)
_ARXIV = r"(?:\d\d[01]\d\.\d{4,5}|[a-z-]{2,12}(?:\.[A-Z]{2})?/\d\d[01]\d{4})(?:v\d{1,2})?(?!\d)"
_IS = r"[*_]{0,2}\s?[:：=#]?[*_]{0,2}\s?`?"
_PAPER = re.compile(
    rf"""(?<![A-Za-z0-9/.=-])(?:
        (?P<named>(?i:(?:dx\.)?doi\.org/|doi{_IS}))?(?P<doi>{_DOI})
        | (?i:arxiv\.org/(?:abs|pdf)/|arxiv(?:\ preprint|\ e-prints?,)?(?:\ arxiv|\ id)?{_IS}
            |(?:corr,?\ )?abs/)
          (?P<arxiv>{_ARXIV})(?:\.pdf|\ \[[a-z-]{{2,12}}(?:\.[A-Za-z-]{{2,12}})?\])?
        | (?i:pubmed\.ncbi\.nlm\.nih\.gov/|(?:pmids?|pubmed\ ?(?:id|pmid)){_IS}|pubmed:\ ?)
          (?P<pmids>[1-9]\d{{0,8}}(?:[,;]\ ?[1-9]\d{{5,8}}){{0,20}})(?!\w|\.\d)/?
        | (?i:(?:pmc\.ncbi\.nlm\.nih\.gov|ncbi\.nlm\.nih\.gov/pmc)/articles/pmc
            |(?:pubmed\ central\ )?pmc\ ?id{_IS}(?:pmc)?|(?-i:PMC)(?=\d{{5}}))
          (?P<pmcid>[1-9]\d{{0,8}})(?:\.\d)?(?!\w)/?
    )""",
    re.VERBOSE,
)
_PMC = "https://pmc.ncbi.nlm.nih.gov/articles/PMC"
_MAY_HOLD_ONE = ("10.", "arxiv", "abs/", "pmid", "pubmed", "pmc")
# Such as "10.1000/kg" or "10.2500/10.2600", which are a rate and a pair of prices.
_NO_DOI = re.compile(r"[^/]*/(?:[A-Za-z]{1,8}\d?|\d{1,3}|\d{1,3}\.\d+)")
# One that is all of a bracket, a table's cell or a span of code is a rate only with such a unit.
_RATE = re.compile(
    r"""[^/]*/(?:[\d.]+|[A-Za-z]{1,2}\d?|[A-Z]{3}|(?i:[kmg]wh|mmbtu|m?mol|bbl|gal|gallon|barrel
    |lit(?:er|re)|ton|tonne|gram|kilo|lb|pound|ounce|mile|met(?:er|re)|sqft|sqm|acre|bushel|therm
    |sec|second|min|minute|hour|day|night|week|month|quarter|year|annum|share|unit|each|item|piece
    |user|seat|person|capita|head|token|call|request|query|page|image|click|dose|euro|dollar)s?)""",
    re.VERBOSE,
)
_OPENS = re.compile(r"[(\[|`（][ *_]*\Z")
_CLOSES = re.compile(r"[ *_]*[)\]|`）]")
_PLACEHOLDER = re.compile(r"[^/]*/[xX.]*")
_LINK = re.compile(
    r"\[(?P<markdown>(?:[^\[\]\n]|\[[^\[\]\n]{0,200}+\]){1,500}+)\]\(\s*+<?"
    r"|<a\s[^<>]{0,2000}+>(?P<html>[^<>]{1,500}+)</a>"
)


def iter_targets(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield the start, end and URL of each URL, but for those that are only a link's words."""
    urls = list(iter_urls(text))
    if len(urls) < 2:
        return iter(urls)
    starts = [start for start, _, _ in urls]
    shown: set[int] = set()
    for link in _LINK.finditer(text):
        is_html = bool(link["html"])
        words_start, words_end = link.span("html" if is_html else "markdown")
        first = bisect_left(starts, words_start)
        last = bisect_left(starts, words_end)
        if is_html or starts[last : last + 1] == [link.end()]:
            shown.update(range(first, last))
    return (url for number, url in enumerate(urls) if number not in shown)


def iter_papers(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield the start, end and URL of each paper's id. `text` has no URLs in it."""
    lower = text.lower()
    if not any(sign in lower for sign in _MAY_HOLD_ONE):
        return
    for start, end, url in _papers(text):
        closes_code = text.count("`", start, end) == 1 and text.startswith("`", end)
        yield start, end + closes_code, url


def _papers(text: str) -> Iterator[tuple[int, int, str]]:
    for found in _PAPER.finditer(text):
        if found["arxiv"]:
            yield found.start(), found.end(), f"https://arxiv.org/abs/{found['arxiv']}"
        elif found["pmids"]:
            for number in re.findall(r"\d+", found["pmids"]):
                yield found.start(), found.end(), f"https://pubmed.ncbi.nlm.nih.gov/{number}/"
        elif found["pmcid"]:
            yield found.start(), found.end(), f"{_PMC}{found['pmcid']}/"
        else:
            written = found["doi"].rstrip(".;:_\\")
            doi = written.replace("\\", "")
            if _is_a_doi(doi, found):
                url = f"https://doi.org/{quote(doi, safe='/():;+=%')}"
                yield found.start(), found.start("doi") + len(written), url


def _is_a_doi(doi: str, found: re.Match[str]) -> bool:
    if _PLACEHOLDER.fullmatch(doi):
        return False
    if found["named"] or not _NO_DOI.fullmatch(doi):
        return True
    opens = _OPENS.search(found.string, max(found.start() - 80, 0), found.start())
    stands_alone = opens and _CLOSES.match(found.string, found.end())
    return bool(stands_alone) and not _RATE.fullmatch(doi)


def locators(entry: str) -> list[tuple[int, int, str]]:
    """Return where a reference can be read: its URLs or, if it has none, its papers' ids."""
    return list(iter_targets(entry)) or list(iter_papers(entry))


_AROUND_A_LOCATOR = re.compile(
    r"\]\(\s*<?\0>?(?:\s+\"[^\"\n]*\")?\s*\)"
    r"|(?i:\b(?:available(?: online)?(?: at| from)?|retrieved from|url|doi|link):? ?)?"
    r"[<(\[]?\0[>)\]]?"
)
_MAX_ENTRY = 2_000  # characters


def description(entry: str) -> str:
    """Return what a reference says of its work: the entry, less its URLs and their markup."""
    entry = entry[:_MAX_ENTRY]
    for start, end, _ in reversed(locators(entry)):
        entry = f"{entry[:start]}\0{entry[end:]}"
    entry = re.sub(r"\[(?=(?:[^\[\]]|\[[^\[\]]*+\])*+\]\(\s*<?\0)", "", entry)
    entry = _AROUND_A_LOCATOR.sub("", entry)
    entry = re.sub(r"(?<=[.,;]) [.,;]", "", " ".join(entry.split()))
    return entry.strip(" ,;:-–—|") if re.search(r"\w", entry) else ""

"""Where pages end: a print edition's page marks, and links to the rest of an article."""

import re

from selectolax.lexbor import LexborNode

PAGE_MARKS = "[class*=pag i], span.pb"
"""Selects the elements that `page_mark` may accept for their class."""

_MARK_CLASS = re.compile(
    r"(?<![a-z])(?:star.?pag(?:e|ination)|page.?(?:num(?:ber)?|no|label|break|mark(?:er)?)"
    r"|newpage|pb)(?![a-z])",
    re.IGNORECASE,
)
_MARK = re.compile(
    r"[\[{(|]?\s*+(\*{0,3}\d{1,4}|[ivx]{2,6}|(?:page|pg|p)\.? ?\d[\w. ]{0,20}?)\s*+[\]})|]?",
    re.IGNORECASE,
)
_NUMBERED_URL = re.compile(
    r"(?:[?&;](?:page\w*|pg|p|seite|part)=\d{1,2}(?:&.*)?"
    r"|(?:page|seite|part|[/_,-]p?)[/_-]?(?<!\d[/-])[1-9]\d?(?:/|\.\w{3,5})?)(?:#.*)?\Z",
    re.IGNORECASE,
)
_NAMES_A_PAGE = re.compile(
    r"\W*(?:(?:next|previous) page|continued?(?: reading)?|(?:page|seite|part) \d+|\d{1,2})\W*",
    re.IGNORECASE,
)


def page_mark(node: LexborNode) -> str | None:
    """Return the mark as a footnote's is written, such as `[*412]`, if the element is one."""
    attributes = node.attributes
    names = f"{attributes.get('class')} {attributes.get('role')}"
    if not _MARK_CLASS.search(names):
        return None
    text = node.text().replace("\0", "")
    mark = _MARK.fullmatch(text.strip())
    return text.replace(mark[0], f"[{mark[1]}]") if mark else None


def leads_to_more(link: LexborNode) -> bool:
    """Whether a `rel=next` or `rel=prev` link is to another page of the same article.

    Blogs and manuals use the same relations for the next post or chapter, which they name.
    """
    attributes = link.attributes
    target = attributes.get("href") or ""
    if "comment" in target:
        return False
    label = attributes.get("title") or link.text().replace("\0", "")
    if _NAMES_A_PAGE.fullmatch(label):
        return True
    names_a_work = len(label.split()) > 2 and not re.search(r"(?i)\b(?:page|seite)\b", label)
    return not names_a_work and bool(_NUMBERED_URL.search(target[-200:]))

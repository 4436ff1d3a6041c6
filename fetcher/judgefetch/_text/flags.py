"""Advice about a page. A flag never blocks a fetch, and neither does a bug in one."""

import logging
import re
from collections.abc import Callable
from typing import NamedTuple

from judgefetch._text.hidden import unmarked_text, visible_text
from judgefetch._text.injection import addresses_the_judge
from judgefetch._text.page import STAND_IN_FLAGS, Flag
from judgefetch._text.stand_ins import NEEDS_A_BROWSER, PLACEHOLDER, Prose

_log = logging.getLogger("judgefetch")

# Beyond these lengths there is something to read, whatever the page says of itself.
_SHELL_CHARS = 1_200
_NOTICE_CHARS = 500
_ARTICLE_CHARS = 2_500

_WALL_TITLE = re.compile(
    r"(?:just a moment|one moment, please|attention required|access denied"
    r"|are you a (?:robot|human)|request rejected"
    r"|access to this page has been denied|pardon our interruption|making sure you['’]re not a bot"
    r"|client challenge|human verification|robot check|security check(?:point)?|ddos-guard"
    r"|(?:checking|verifying) your (?:browser|connection)(?: before [\w .]{1,60})?|one more step"
    r"|(?:please )?(?:verify|verifying|confirm) (?:that )?you(?: are|['’]re) (?:a )?human"
    r"|(?:bot|browser|security) verification|(?:bot|browser) check|verification required)\W*"
)

_THING = r"(?:web ?page|page|file|article|document|content|post|product|resource|url|story)"
_WANTED = r"(?: (?:that )?you(?:['’]re| are| were|['’]ve| have)? (?:looking for|requested))?"
_MISSING = (
    rf"(?:(?:the|this|that) )?(?:requested )?{_THING}{_WANTED} (?:(?:was |is )?not found"
    r"|(?:can ?not|can['’]t|could not|couldn['’]t) be found|does(?: not|n['’]t) exist"
    r"|(?:is )?no longer (?:exists|available)|(?:is )?(?:not |un|isn['’]t )available"
    r"|has been (?:removed|deleted))(?: on this server)?"
    r"|(?:we )?(?:can ?not|can['’]t|could not|couldn['’]t) (?:seem to )?find "
    rf"(?:the|this|that) {_THING}{_WANTED}"
    r"|not found|nothing (?:was )?found|no such page"
    r"|(?:die )?(?:seite )?(?:wurde |konnte )?(?:leider )?nicht gefunden(?: werden)?"
    r"|page (?:introuvable|non trouvée)|p[áa]gina (?:no encontrada|não encontrada|non trovata)"
    r"|pagina niet gevonden|nie znaleziono strony|страница не найдена"
    r"|(?:页面|网页|頁面)(?:不存在|未找到)|找不到(?:页面|网页|頁面|網頁)"
    r"|(?:お探しの)?ページ[がは]見つかりません(?:でした)?|페이지를 찾을 수 없습니다"
)
_CODE = r"(?:(?:http|error|fehler|erreur|erro)\W*)*404(?: error| page)?"
# The whole of a title, or of one of its parts: "How to fix a 404 Not Found" is an article.
_NOT_FOUND = re.compile(
    rf"\W*(?:(?:oops|whoops|hmm|(?:we['’]re )?sorry|error|uh.oh)\W*(?:but )?)?"
    rf"(?:(?:{_CODE}\W*)?(?:{_MISSING})(?:\W*{_CODE})?|{_CODE})\W*"
)
_TITLE_PARTS = re.compile(
    r" [-–—·•»/>] | :: |[|｜]|_(?![ -~])|(?<![ -~])_"
    r"|[:-] ?(?=page not found)|(?<=page not found) ?[:-]"  # elsewhere these are a title's own
)
_SENTENCES = re.compile(r"[\n.!。]")


class Outline(NamedTuple):
    """What an HTML page's markup says of it, beside its text."""

    title: str = ""
    heading: str = ""
    """The first <h1>."""
    scripted: bool = False
    """It has a script or a frame."""
    article: Callable[[], str] = str
    """Gives the text of the page's own <article>, if it has one. Few pages need it."""
    is_only_menus: bool = False
    """It has only a title and menus, around a player, a picture or what a script will write."""
    continues: bool = False
    """It links to another page of the same article."""


_NO_OUTLINE = Outline()


def flags_for(marked: str, outline: Outline = _NO_OUTLINE, markup: bytes = b"") -> tuple[str, ...]:
    """Return the flags that a page's text and outline raise."""
    text = unmarked_text(marked)
    prose = Prose(text)
    titles = _parts(outline.title) + _parts(outline.heading)
    flags: list[str] = []

    def is_empty() -> bool:
        if _is_empty(text, outline.title, outline.scripted) or prose.is_denial():
            return True
        if prose.is_bot_check(titled=any(map(_WALL_TITLE.fullmatch, titles))):
            return True
        is_explained = any(flag in STAND_IN_FLAGS for flag in flags)
        return outline.is_only_menus and not is_explained and Prose(visible_text(marked)).is_scant()

    checks: dict[Flag, Callable[[], bool]] = {
        Flag.INJECTION: lambda: addresses_the_judge(text),
        Flag.SOFT_404: lambda: _is_missing(text, outline.title, outline.heading),
        Flag.PAYWALL: lambda: (
            prose.is_teaser(markup, outline.article) or prose.is_login_page(titles)
        ),
        Flag.CONSENT_PAGE: lambda: prose.is_consent_page(titles),
        Flag.EMPTY_PAGE: is_empty,
        Flag.PARTIAL_TEXT: lambda: outline.continues,
    }
    for flag, check in checks.items():
        try:
            if check():
                flags.append(flag.value)
        except Exception:
            _log.exception("the %s flag could not be worked out", flag)
    return tuple(flag.value for flag in Flag if flag in flags)


def _parts(title: str) -> list[str]:
    return _TITLE_PARTS.split(title[:300].lower())


def _is_empty(text: str, title: str, scripted: bool) -> bool:
    if len(text) > _SHELL_CHARS + len(title):
        return text.isspace()
    rest = text.removeprefix(title).strip().lower()
    if not rest or any(map(_WALL_TITLE.fullmatch, _parts(title))):
        return True
    if not scripted:
        return False
    # Many short, whole pages carry a line that asks for JavaScript. A shell has little else.
    lines = rest.splitlines()
    others = [line for line in lines if "comments" in line or not NEEDS_A_BROWSER.search(line)]
    if len(others) < len(lines):
        return sum(map(len, others)) < _NOTICE_CHARS
    names = [part.strip() for part in _parts(title)]
    return all(line in names or PLACEHOLDER.fullmatch(line) for line in lines)


def _is_missing(text: str, title: str, heading: str) -> bool:
    if len(text) <= _NOTICE_CHARS:
        # A bare 404 on a line of its own may be a room or a table cell.
        lines = [line for line in _SENTENCES.split(text.lower()) if line.strip() != "404"]
        if _says_not_found(lines):
            return True
    # Menus make an error page long, but only an article about errors has many long paragraphs.
    return _says_not_found(_parts(title) + _parts(heading)) and (
        sum(len(line) for line in text.splitlines() if len(line) > 150) < _ARTICLE_CHARS
    )


def _says_not_found(phrases: list[str]) -> bool:
    return any(_NOT_FOUND.fullmatch(phrase) for phrase in phrases if len(phrase) < 120)

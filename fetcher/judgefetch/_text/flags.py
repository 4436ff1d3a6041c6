"""Advice about a page. A flag never blocks a fetch, and neither does a bug in one."""

import logging
import re
from collections.abc import Callable

from judgefetch._text.injection import addresses_the_judge
from judgefetch._text.page import Flag
from judgefetch._text.stand_ins import Prose

_log = logging.getLogger("judgefetch")

# Beyond these lengths there is something to read, whatever the page says of itself.
_SHELL_CHARS = 1_200
_NOTICE_CHARS = 500
_ARTICLE_CHARS = 2_500

_NEEDS_A_BROWSER = re.compile(
    r"(?:enable|activate|turn on|allow) (?:javascript|js|cookies)\b"
    r"|(?:requires?|needs?|without|not support) javascript"
    r"|javascript (?:is |must be |seems to be )?(?:required|disabled|enabled|not (?:ava|enab|supp))"
    r"|(?:aktivieren sie|activer|activez|habilita|activa|ative|включите|启用) ?"
    r"(?:el |o )?javascript"
    r"|javascript ?(?:aktivieren|を有効)"
    r"|checking (?:your browser|if the site connection)|unusual traffic from your"
    r"|(?:verify|verifying|confirm|prove) (?:that )?you(?: are|['’]re) "
    r"(?:a human|human|not a r?o?bot)"
    r"|(?:complete|solve) the (?:captcha|security check)|you have been blocked"
    r"|incapsula incident|press (?:&|and) hold|make sure you['’]re not a robot"
)
_WALL_TITLE = re.compile(
    r"(?:just a moment|one moment, please|attention required|access denied"
    r"|are you a (?:robot|human)|request rejected"
    r"|access to this page has been denied|pardon our interruption|making sure you['’]re not a bot"
    r"|client challenge|human verification|robot check|security check(?:point)?|ddos-guard"
    r"|(?:checking|verifying) your (?:browser|connection)(?: before [\w .]{1,60})?|one more step"
    r"|(?:please )?(?:verify|verifying|confirm) (?:that )?you(?: are|['’]re) (?:a )?human"
    r"|(?:bot|browser|security) verification|(?:bot|browser) check|verification required)\W*"
)
# The lines that a shell has around its empty root.
_PLACEHOLDER = re.compile(
    r"\W*(?:(?:loading|please wait|redirecting|skip to|wird geladen|chargement|cargando|carregando"
    r"|загрузка|(?:正在)?加载中?|読み込み中)\b[\w ]{0,20}\W*)?|(?:©|copyright\b).{0,80}"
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


def flags_for(
    text: str,
    title: str = "",
    heading: str = "",
    scripted: bool = False,
    markup: bytes = b"",
    article: Callable[[], str] = str,
) -> tuple[str, ...]:
    """`heading` is the first <h1>. `scripted` says that the page has a script or a frame."""
    prose, titles = Prose(text), _parts(title) + _parts(heading)
    checks: dict[Flag, Callable[[], bool]] = {
        Flag.INJECTION: lambda: addresses_the_judge(text),
        Flag.EMPTY_PAGE: lambda: (
            _is_empty(text, title, scripted)
            or prose.is_bot_check(titled=any(map(_WALL_TITLE.fullmatch, titles)))
        ),
        Flag.SOFT_404: lambda: _is_missing(text, title, heading),
        Flag.PAYWALL: lambda: prose.is_teaser(markup, article) or prose.is_login_page(titles),
        Flag.CONSENT_PAGE: lambda: prose.is_consent_page(titles),
    }
    flags = []
    for flag, check in checks.items():
        try:
            if check():
                flags.append(flag.value)
        except Exception:
            _log.exception("the %s flag could not be worked out", flag)
    return tuple(flags)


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
    others = [line for line in lines if "comments" in line or not _NEEDS_A_BROWSER.search(line)]
    if len(others) < len(lines):
        return sum(map(len, others)) < _NOTICE_CHARS
    names = [part.strip() for part in _parts(title)]
    return all(line in names or _PLACEHOLDER.fullmatch(line) for line in lines)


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

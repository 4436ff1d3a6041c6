"""Pages that answer 200 in place of the article: a teaser, a login, a consent page or a bot check.

Whole articles carry the same notices, so a notice is never enough. What decides is how much prose
the page has beside it.
"""

import re
from collections import Counter
from collections.abc import Callable
from functools import cached_property

from judgefetch._text.patterns import occurs

_MAX_CHARS = 60_000  # no stand-in is longer, with all its menus
_MAX_TEASER = 2_000  # characters of prose, as are the next three
_MAX_DECLARED_TEASER = 3_000
_MAX_NOTICE = 8_000
_LONG_NOTICE = 700
_MAX_MENUS = 1_200
_MAX_DENIAL = 1_500  # characters in all
_MAX_BESIDE_DENIAL = 60
_MAX_FILLER = 300
_MAX_LEAD = 2  # paragraphs
_MAX_OPENING = 5
_MIN_ARTICLE = 1_000  # characters. With no <article>, other text counts too, so more is needed.
_MIN_PAGE = 1_500

_ENDS_A_SENTENCE = (".", "!", "?", "…", "。", "！", "？", '."', ".”")
_ADDRESSES_THE_READER = re.compile(
    r"\b(?:we|our|us|you|your|please|wir|unsere?\w?|sie|ihre?\w?|du|deine?\w?|nous|nos|vous|votre"
    r"|vos|nuestr[oa]s|usted|tus?|sus?|noi|nostri|tu[oa]|wij|onze|uw|je)\b|mos\b|iamo\b|您|我们"
)

_PIECE = r"(?:article|story|post|content|piece|report|text|page|paper|resource|document)"
_JOIN = (
    r"(?:subscri(?:be|ption|ber)|(?:sign|log)[ -]?(?:in|up)|register|upgrade|purchase|buy|join"
    r"|(?:create|need) an? (?:free )?account|(?:become|be) a (?:[a-z]+ )?member|free trial)"
)
_READ_ON = (
    r"(?:(?:continue|keep|finish|carry on) reading|read on\b"
    rf"|(?:read|view|see|access|unlock|get) (?:the (?:full|rest|whole|entire|complete)\b"
    rf"|this (?:[a-z]+ )?{_PIECE}))"
)
_GATE = (
    rf"(?m){_JOIN}[^.!?\n]{{0,60}} to (?:{_READ_ON}|continue[ .:!…]*$|read more[ .:!…]*$|unlock\b)"
    rf"|(?:^|to ){_READ_ON}[^.!\n]{{0,60}}\b{_JOIN}|^unlock (?:this|the full) {_PIECE}"
    rf"|(?:this|the full) (?:[a-z]+ )?{_PIECE} is (?:[a-z]+ ){{0,2}}(?:for|to) "
    r"(?:[a-z0-9-]+ ){0,2}(?:subscribers|members|registered)"
    rf"|(?:want|like) to (?:read more|{_READ_ON})[^?\n]{{0,20}}\?(?s:.{{0,150}})"
    r"(?:\baccess\b|subscription|(?:sign|log) ?in\b|[$€£])"
    r"|\b(?:sign|log)(?:ged|ed)?[ -]?(?:in|on)\b[^.!?\n]{0,40} (?:before continuing|to (?:view|see"
    rf"|read|access)(?: (?:this|that|the requested) (?:[a-z]+ )?{_PIECE}|(?: it)?[ .:!…]*$))"
    rf"|{_PIECE} (?:is password.protected|requires (?:an? )?(?:log ?in|sign.in|authentication)"
    r"|is (?:only [a-z]+|[a-z]+ only|restricted) to (?:logged|signed).in)"
    r"|(?:reached|used|read) (?:all )?(?:of )?your (?:[a-z0-9-]+ ){0,4}(?:limit|articles|stories)"
    r"|(?:no|\b0) (?:more )?free (?:articles|stories)"
    r"|^(?:subscriber|member)s?.only (?:story|content|article)"
    r"|preview of subscription content|access (?:through|via) your institution"
    r"|do not (?:currently )?have access to this (?:article|content)"
    r"|(?:abonn|anmelden|registrier|\babo\b)[^.\n]{0,60}weiter(?:zu)?lesen|weiterlesen mit\b"
    r"|nur für abonnent|réservée? aux abonnés|abonnez-vous pour (?:lire|continuer)"
    r"|pour lire la suite[^.\n]{0,40}abonn|suscr[ií]b[a-z]+ para (?:seguir|continuar) leyendo"
    r"|exclusivo para (?:suscriptores|assinantes)|riservato agli abbonati"
    r"|abbonati per (?:continuare|leggere)"
    r"|有料会員限定|会員限定(?:記事|です)|(?:订阅|付费|登录)后.{0,4}阅读"
)
# An offer of other stories, in the words of a gate.
_PROMOTION = re.compile(
    rf"to (?:{_READ_ON}|read more) (?:[a-z]+ ){{0,2}}(?:(?:every|each) (?:morning|evening|week"
    r"|[a-z]*day)|daily|weekly|like (?:this|these)|(?:in|to) your inbox|by e-?mail)"
    r"|(?:enjoy|lik|lov)(?:e|ed|ing)? (?:this|what you)[^?\n]{0,20}\?\s[^.\n]{0,40} to read more"
)
_LOGIN_TITLE = re.compile(
    r"\W*(?:please |member |user )?(?:(?:sign|log)[ -]?(?:in|on)|authentication|anmelden|登录)"
    r"(?: required| or (?:sign up|register)| to (?:continue|your account))?\W*"
)
_LOGIN_FORM = r"passwor|e-?mail|username|continue with|密码"
# In JSON-LD, which may itself be in a string, or as microdata.
_NOT_FREE = re.compile(
    rb"""isAccessibleForFree\\?["']?\s*+(?::|content=)\s*+\\?["']?(?:https?://schema.org/)?[Ff]alse"""
)
_SIGN_IN = (
    r"already (?:an? )?(?:[a-z]+ )?(?:subscriber|member|subscribed)|subscribe now"
    r"|unlimited (?:[a-z]+ )?access"
)

_ASKS_CONSENT = re.compile(
    r"\b(?:uses?|using|use of|accept|allow|reject|agree to|verwende[nt]|nutz(?:en|t)|utilis\w+"
    r"|utiliz\w+|usamos|gebruik\w*)\b[^.\n]{0,40}\bcookies|your consent"
    r"|(?:we|us) and our [\d ]*partn"
    r"|(?:accept|reject) all\b|alle (?:akzeptieren|ablehnen)|tout (?:accepter|refuser)"
    r"|ihre (?:zustimmung|einwilligung)|\b(?:accept|agree)\s(?:reject|decline|disagree)\b"
)
_OF_CONSENT = re.compile(
    r"cookie|consent|privacy|partner|vendor|personali[sz]|\bdata\b|\bads?\b|advertis|tracking"
    r"|device|accept|reject|settings|preferences|choice|legitimate interest|daten|werbung|zustimm"
    r"|einwillig|données|publici|datos|dati\b"
)
_CONSENT_TITLE = re.compile(
    r"\W*(?:before you continue|bevor (?:sie|du) |avant d(?:e continuer|['’]accéder)|antes de (?:ir"
    r"|continuar)|we (?:value|care about|respect) your privacy|your privacy(?: choices| matters)?$"
    r"|(?:cookie|privacy) (?:consent|settings|preferences|choices|gate)$|consent$)"
)

_ASKS_FOR_PROOF = re.compile(
    r"(?:you(?: are|['’]re)|you to be) (?:a human|human|a real (?:person|user|visitor)"
    r"|not an? (?:r?o?bot|automated))|(?:checking|verifying) (?:your browser|(?:if )?the site conn)"
    r"|(?:unusual|suspicious|automated) (?:traffic|activity|requests) (?:coming )?from your"
    r"|(?:complete|solve) the (?:captcha|security check|challenge)|you have been blocked"
    r"|think (?:that )?you (?:were|are|might be) a r?o?bot|press (?:&|and) hold"
    r"|(?:security|bot) (?:service|check|verification) to protect|dass sie ein mensch sind"
    r"|kein roboter sind|n['’]êtes pas un robot|no eres un robot"
)
_OF_BOTS = re.compile(
    r"\b(?:ro)?bot(?:s|er)?\b|human|browser|captcha|verif|automat|javascript|cookies|security"
    r"|challenge|scrap(?:e|ing)|crawler|proof.of.work|\bip address|\bray id|\bvpn\b|blocked"
    r"|\brequests?\b|\bcheck|\bnetwork"
)
# A filter's refusal is a line or a sentence of its own, or speaks to the visitor.
_DENIAL = re.compile(
    r"(?m)(?:^|[.!:|-] )\W*(?:(?:sorry|error|oops)\W+)?(?:40[36]|429)?\W*"
    r"(?:(?:your |this |the )?(?:access|request(?:ed url)?|connection|ip(?: address)?)"
    r"(?: to (?:this|the) [a-z]+)? (?:(?:is|was|has been|have been) )?(?:temporarily )?"
    r"(?:denied|blocked|rejected|refused|forbidden|restricted|unsuccessful|flagged|banned)"
    r"|forbidden|too many requests|rate limit exceeded|(?:bot|automated \w+) detected"
    r"|zugriff verweigert|accès refusé|acceso denegado|доступ запрещ[её]н|访问被拒绝)"
    r"(?: *$|[.!:,]| [-–|(]| (?:by|due to|because|for security|as)\b)"
    r"|you(?: do not| don['’]t) have permission to (?:access|view)|you(?: have|['’]ve) been blocked"
    r"|you are (?:not authori[sz]ed to (?:access|view)|being rate.limited|unable to access)"
    r"|your (?:support id is|request (?:originates from|looks|appears|was identified))"
    r"|incapsula incident|(?:automated (?:access|requests|traffic)|bots) (?:to [\w ]{1,20} )?"
    r"(?:is|are) (?:not (?:allowed|permitted)|blocked|prohibited)"
    r"|(?:we(?: have|['’]ve)?|our systems? ha(?:s|ve)) detected (?:unusual|suspicious|automated)"
)
_OF_DENIAL = re.compile(
    r"access|denied|reference|incident|\bid\b|error|administrator|support|firewall|protected|owner"
)
NEEDS_A_BROWSER = re.compile(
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
# The lines that a shell has around its empty root.
PLACEHOLDER = re.compile(
    r"\W*(?:(?:loading|please wait|redirecting|skip to|wird geladen|chargement|cargando|carregando"
    r"|загрузка|(?:正在)?加载中?|読み込み中)\b[\w ]{0,20}\W*)?|(?:©|copyright\b).{0,80}"
)


def is_filler(line: str) -> bool:
    """Whether a line could stand on any page: a placeholder, a copyright or a notice."""
    lower = line.lower()
    if len(lower) > _MAX_FILLER:
        return False
    if PLACEHOLDER.fullmatch(lower) or "all rights reserved" in lower or _is_small_print(lower):
        return True
    return "script" in lower and bool(NEEDS_A_BROWSER.search(lower))


class Prose:
    """The lines of a page that are sentences, and not menus or labels."""

    def __init__(self, text: str) -> None:
        self._text = text if len(text) <= _MAX_CHARS else ""
        self._sentences = [
            line
            for line in self._text.splitlines()
            if len(line) >= 25 and (len(line) > 150 or line.endswith(_ENDS_A_SENTENCE))
        ]
        self._size = sum(map(len, self._sentences))

    def is_teaser(self, markup: bytes, article: Callable[[], str]) -> bool:
        # A journal's preview says so in these words, and its list of references is long.
        if "This is a preview of subscription content" in self._text:
            return True
        if not self._text or self._size > _MAX_NOTICE:
            return False
        size = sum(len(line) for line in self._sentences if not _is_small_print(line))
        if size >= _MAX_DECLARED_TEASER:
            return False
        at = markup.find(b"isAccessibleForFree")  # four times as fast as the pattern's own search
        declared = at >= 0 and bool(_NOT_FREE.search(markup, at))
        if size >= _MAX_TEASER:
            return declared and _has_gate(_PROMOTION.sub("\n", self._lower))
        if declared or _has_gate(self._lower):
            return self._is_cut_short(article().lower(), declared)
        # A whole article may stand beside an offer to subscribe, but it does not break off.
        is_cut = self._size < _LONG_NOTICE and _breaks_off(self._sentences)
        return is_cut and occurs(_SIGN_IN, self._lower)

    def is_login_page(self, titles: list[str]) -> bool:
        if not self._text or self._size > _LONG_NOTICE:
            return False
        return any(map(_LOGIN_TITLE.fullmatch, titles)) and occurs(_LOGIN_FORM, self._lower)

    def is_consent_page(self, titles: list[str]) -> bool:
        if self._size > _MAX_NOTICE:
            return False
        titled = any(map(_CONSENT_TITLE.match, titles))
        return self._is_only_notice(_OF_CONSENT, titled) and bool(_ASKS_CONSENT.search(self._lower))

    def is_bot_check(self, titled: bool) -> bool:
        """`titled` says that the title or the heading is one that bot checks have."""
        if self._size > _MAX_NOTICE:
            return False
        if titled and self._size < _MAX_TEASER and _ASKS_FOR_PROOF.search(self._lower):
            return True
        if not self._is_only_notice(_OF_BOTS, titled):
            return False
        return titled or bool(_ASKS_FOR_PROOF.search(self._lower))

    def is_denial(self) -> bool:
        """Whether it is a filter's short refusal, with no prose on another subject."""
        if len(self._text) > _MAX_DENIAL or not _DENIAL.search(self._lower):
            return False
        subjects = (_DENIAL, _OF_DENIAL, _OF_BOTS, _ADDRESSES_THE_READER)
        others = [
            line
            for line in map(str.lower, self._sentences)
            if not any(subject.search(line) for subject in subjects)
        ]
        return sum(map(len, others)) <= _MAX_BESIDE_DENIAL

    def is_scant(self) -> bool:
        """Whether it has no more prose than a footer does."""
        return bool(self._text) and sum(map(len, self.paragraphs())) < _MAX_FILLER

    @cached_property
    def _lower(self) -> str:
        return self._text.lower()

    def _is_cut_short(self, article: str, declared: bool) -> bool:
        """The page has a gate's words or says that it is not free, as many whole articles do."""
        lines = Prose(article or self._lower).paragraphs()
        if len(lines) <= _MAX_LEAD or _breaks_off(lines):
            return True
        least = _MIN_ARTICLE if article else _MIN_PAGE
        looks_whole = len(lines) > _MAX_OPENING and sum(map(len, lines)) >= least
        # A gate stands where the text stops: in the article, or after one that may be an opening.
        if declared or not article:
            place = self._lower
        else:
            place = article if looks_whole else self._lower[max(self._lower.find(article), 0) :]
        return (declared and not looks_whole) or _has_gate(_PROMOTION.sub("\n", place))

    def paragraphs(self) -> list[str]:
        """Its sentences, less those of any offer or notice."""
        return [x for x in self._sentences if "subscri" not in x.lower() and not _is_small_print(x)]

    def _is_only_notice(self, subject: re.Pattern[str], titled: bool) -> bool:
        """A notice is on its subject and addresses the reader. An article mostly does neither."""
        if not titled and (len(self._text) - self._size > _MAX_MENUS or "\t" in self._text):
            return False
        sizes: Counter[tuple[bool, bool]] = Counter()
        for line in map(str.lower, self._sentences):
            sizes[bool(subject.search(line)), bool(_ADDRESSES_THE_READER.search(line))] += len(line)
            # Either test below fails by now, whatever the other lines hold.
            if sizes[False, False] > (self._size / 3 if titled else max(self._size / 8, 350)):
                return False
        both = sizes[True, True]
        neither = sizes[False, False]
        on_subject = both + sizes[True, False]
        if titled:
            return on_subject > 2 * neither + sizes[False, True]
        # A long explanation has a line or two that could stand anywhere.
        allowed = min(on_subject / 3, 350) if on_subject > _LONG_NOTICE else both / 8
        return neither <= allowed and self._size - both - neither <= max(1.5 * both, 200)


def _has_gate(text: str) -> bool:
    return occurs(_GATE, "\n".join(line for line in text.splitlines() if "newsletter" not in line))


def _breaks_off(lines: list[str]) -> bool:
    return any(line.endswith(("…", "...", "…]")) for line in lines[:_MAX_OPENING] + lines[-1:])


def _is_small_print(line: str) -> bool:
    line = line.lower()
    on_terms = "cookies" in line or "subscri" in line or "privacy" in line
    return on_terms and bool(_ADDRESSES_THE_READER.search(line))

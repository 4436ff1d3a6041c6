"""Whether CSS hides an element's text, as far as a page's own styles can say without a layout."""

import re
from collections.abc import Iterable
from enum import Enum, auto
from functools import lru_cache

from judgefetch._text.patterns import occurs

type Declarations = dict[str, str]

_MAX_SHEET = 10_000  # characters. A longer one is a framework, whose rules override each other.
_MAX_SELECTORS = 50
_OFF_SCREEN = 999  # pixels
_PIXELS = {"em": 16, "rem": 16, "vw": 10, "vh": 10, "%": 10, "pt": 1.3, "cm": 38, "in": 96}

_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_ESCAPE = re.compile(r"\\(?:([0-9a-f]{1,5}) ?)?")
_LENGTH = re.compile(r"([-+]?(?:\d{1,12}(?:\.\d*)?|\.\d+))([a-z%]*)")
_NO_AREA = re.compile(
    r"rect\((?:[01](?:px)?[ ,]*){4}\)|inset\((?:[5-9]\d|100)%\)|circle\(0(?:px|%)?\)"
)
_SHRUNK = re.compile(r"scale[xy]?\(0(?:\.0+)?[,)]|translate[xy]?\(-\d{4,}px")
_CLEAR = re.compile(r"transparent|(?:rgb|hsl)a?\((?:[^,]+,){3} ?0(?:\.0+)?\)|#[0-9a-f]{6}00")
_COLOURS = {
    **dict.fromkeys(("#fff", "#ffffff", "rgb(255,255,255)"), "white"),
    **dict.fromkeys(("#000", "#000000", "rgb(0,0,0)"), "black"),
}
# What stands in an at-rule's block, such as `@media`, holds only for some readers.
_RULE = re.compile(r"@[^{};]*+(?:;|\{(?:[^{}]++|\{[^{}]*+\})*+\})|([^{}@]++)\{([^{}]*+)\}|[^{}@]++")
_PLAIN_SELECTOR = re.compile(r"(?:[a-z][a-z0-9]*+)?(?:[.#][A-Za-z_][\w-]*+)++", re.ASCII)
_SHOWS = re.compile(r"display\s*:\s*+(?!none)|visibility\s*:\s*visible|opacity\s*:\s*1|animation")
# A quick test that spares most styles from being parsed.
_MAY_HIDE = (
    r"(?i)display\s*:\s*none|hidden|opacity|clip|scale|transparent|\\|/\*|-\d\d|:\s*collapse"
    r"|font(?:-size)?\s*:\s*(?:[0-2](?:p|[^\w.]|$)|0r?em|[012]?\.\d|\d0?%)|rgba|hsla|#\w{6}00"
    r"|(?s:color.*background|background.*[;\s]color)|(?:^|[;\s])color\s*:\s*(?:white|#fff|rgb\(255)"
)


class Look(Enum):
    SHOWN = auto()
    HIDDEN = auto()
    TINY = auto()
    WHITE = auto()


def declarations(style: str) -> Declarations:
    """Parse a `style` attribute or the body of a rule. The last value wins, as in a browser."""
    style = _COMMENT.sub("", style).lower()
    if "\\" in style:
        style = _ESCAPE.sub(lambda match: chr(int(match[1], 16)) if match[1] else "", style)
    usual: Declarations = {}
    important: Declarations = {}
    for declaration in style.split(";"):
        name, _, value = declaration.partition(":")
        value, bang, _ = value.partition("!")
        (important if bang else usual)[name.strip()] = value.strip()
    return usual | important


@lru_cache(maxsize=256)  # A page repeats a few styles many times.
def look_of(written: str) -> Look:
    """Say what a `style` attribute or the body of a rule does to an element's text."""
    if not occurs(_MAY_HIDE, written):
        return Look.SHOWN
    style = declarations(written)
    if _hides(style):
        return Look.HIDDEN
    if _has_tiny_font(style):
        return Look.TINY
    return Look.WHITE if _colour(style) == "white" else Look.SHOWN


def _hides(style: Declarations) -> bool:
    return (
        style.get("display") == "none"
        or style.get("visibility") in ("hidden", "collapse")
        or style.get("content-visibility") == "hidden"
        or _is_at_most(style.get("opacity"), 0.05)
        or bool(_SHRUNK.search(style.get("transform", "")))
        or _is_clipped(style)
        or _is_off_screen(style)
        or _has_no_ink(style)
    )


def _has_tiny_font(style: Declarations) -> bool:
    size = style.get("font-size") or style.get("font", "").partition("/")[0]
    if size.endswith("%"):
        return _is_at_most(size[:-1], 10)
    return _is_at_most(size, 2)


def _colour(style: Declarations) -> str:
    return _colour_name(style.get("color", ""))


def background(style: Declarations) -> str:
    return _colour_name(style.get("background-color") or style.get("background", ""))


def hiding_selectors(sheets: Iterable[str]) -> list[str]:
    """Return the selectors, each of classes or an id, that short style sheets hide for good."""
    sheet = _COMMENT.sub("", "\n".join(text for text in sheets if len(text) <= _MAX_SHEET))
    hiding = []
    for selectors, body in _RULE.findall(sheet):
        if not selectors or not occurs(_MAY_HIDE, body):
            continue
        plain = list(filter(_PLAIN_SELECTOR.fullmatch, map(str.strip, selectors.split(","))))
        if plain and look_of(body) in (Look.HIDDEN, Look.TINY):
            hiding += plain
    return [selector for selector in hiding[:_MAX_SELECTORS] if not _is_shown(selector, sheet)]


def _is_shown(selector: str, sheet: str) -> bool:
    """Whether another rule shows it again, as on a wide screen or once a tab is chosen."""
    rules = re.findall(rf"{re.escape(selector)}(?![\w-])[^{{}}]*+\{{([^{{}}]*+)", sheet)
    return any(_SHOWS.search(body) and look_of(body) is not Look.HIDDEN for body in rules)


def _is_clipped(style: Declarations) -> bool:
    if _NO_AREA.match(style.get("clip") or style.get("clip-path", "")):
        return True
    if style.get("overflow") not in ("hidden", "clip") or "padding-bottom" in style:
        return False  # A box of no height with padding keeps a picture's proportions.
    sides = ("height", "max-height", "width", "max-width")
    return any(_is_at_most(style.get(side), 1) for side in sides)


def _is_off_screen(style: Declarations) -> bool:
    offsets = ["text-indent", "margin-left", "margin-top"]
    if style.get("position") in ("absolute", "fixed", "relative"):
        offsets += ["left", "top", "right"]
    return any(_is_at_most(style.get(offset), -_OFF_SCREEN) for offset in offsets)


def _has_no_ink(style: Declarations) -> bool:
    ink = _colour(style)
    if not ink or "background-clip" in style or "-webkit-background-clip" in style:
        return False
    is_a_colour = ink not in ("inherit", "initial", "unset")
    return bool(_CLEAR.fullmatch(ink)) or (is_a_colour and ink == background(style))


def _colour_name(value: str) -> str:
    value = value.replace(" ", "")
    return _COLOURS.get(value, value)


def _is_at_most(value: str | None, pixels: float) -> bool:
    length = _LENGTH.fullmatch(value) if value else None
    return length is not None and float(length[1]) * _PIXELS.get(length[2], 1) <= pixels

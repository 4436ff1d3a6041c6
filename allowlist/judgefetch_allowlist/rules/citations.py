"""The URLs that an answer cites, in its text or beside it.

Nothing here judges a URL. A hostile one is found whole, so that its refusal is recorded.
"""

import html
import re
from collections.abc import Iterable, Iterator, Mapping
from html.entities import html5

# Every pattern is possessive or bounded, and every look back is bounded: the text is hostile.
_HOST = r"(?i:[a-z0-9][a-z0-9-]{0,62}+\.){1,8}"
# With no scheme, it takes a path or a well-known ending to tell a host from a file or from code.
_NO_SCHEME = (
    rf"(?![wW]{{3}}\.)(?://{_HOST}|{_HOST}(?:(?!(?:js|md|py|ts|txt|pdf|html?)/)"
    rf"[a-z]{{2,24}}+(?::\d++)?/"
    r"|(?:com|org|net|edu|gov|int|io|ai|dev|example|uk|de|fr|eu|cn|jp|au|ca)(?![\w.(\[-])))"
)
_MARK = re.compile(
    r"[:.](?:(?<=:)(?:\\?/\\?/|(?<=file:)/|(?<=data:)|(?<=script:))|(?<=[wW]{3}\.)\w)"
    rf"""|(?:\]\( ?<?|\]:\s{{1,12}}+<?|href=["']|<(?=[^\s<>|]++\|))"""
    rf"(?={_NO_SCHEME})(?P<no_scheme>)"
)
_SCHEME = re.compile(r"(?:https?|(?<![a-z0-9])(?![a-z0-9]*https?\Z)[a-z][a-z0-9]+)\Z", re.I | re.A)
_OPENER = re.compile(
    r"""(?:(?P<link>\]\(\s*)|(?P<spaced>\]\(<)|(?P<angle><)|\b(?:href|src|cite)\s*=\s*"""
    r"""(?:(?P<double>")|(?P<single>')) *)\Z""",
    re.I,
)
# Older DOIs hold brackets: 10.1002/(SICI)1097-0258(1999)12:3<45::AID-ABC6>3.0.CO;2-X
_IN_DOI = r"(?:(?:\\?[<\[]|&lt;)[\w:.%()-]{0,80}+(?:\\?[>\]]|&gt;)(?=\d\.\d\.[A-Za-z]{2}))"
# Where markup says where the URL ends, its punctuation is its own.
_LINK_PART = rf"(?:[^\s()<>\\\]]++|\](?!\()|\\\S|{_IN_DOI})"
_ENCLOSED = {
    "link": re.compile(
        rf"""(?:{_LINK_PART}|\((?:{_LINK_PART}|\({_LINK_PART}*+\))*+\))++(?=\s*+\)|\s++["'(])"""
    ),
    "spaced": re.compile(rf"[^<>\n]++(?:{_IN_DOI}[^<>\n]++)?(?=>)"),
    # Slack writes <URL|label>.
    "angle": re.compile(
        rf"(?:[^<>\s|\\]++|\\(?!\|))++(?:{_IN_DOI}[^<>\s|\\]++)?(?=>|\\?\|[^<>\n]{{0,500}}+>)"
    ),
    "double": re.compile(rf'[^"<>\n]++(?:{_IN_DOI}[^"<>\n]++)?(?=")'),
    "single": re.compile(rf"[^'<>\n]++(?:{_IN_DOI}[^'<>\n]++)?(?=')"),
}

_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_PROSE = (
    '\\s\x00-\x1f<>"`^«»¹²³®\u200b\u200e\u200f\u2014\u2015\u2018'
    "\u0589\u060c\u061b\u061f\u06d4\u0964\u0965\u104a\u104b\u1362\u1363\u17d4"  # scripts' stops
    "\u201a-\u2bff"  # quotes, daggers, the ellipsis, superscripts, arrows and other symbols
    "\u3001-\u3004\u3008-\u3020\ufe30-\ufe6f\ufeff\uff01-\uff0f\uff1a-\uff20\uff3b-\uff40"
    "\uff5b-\uff64"  # CJK and full-width punctuation
    "\ue000-\uf8ff\U0001f000-\U0001faff"  # chat products' citation marks, and emoji
)
_PART = rf"""(?:
    [^{_PROSE}()\[\]{{}}\\|*~&'hH]++
    | (?<=[=/?:\#@&+])[hH] | [hH](?!(?i:ttps?://))  # a nested URL stays; the next one does not
    | \*(?!\*) | ~(?!~) | &(?!(?:[lg]t|quot|nbsp);) | '(?=[\w/@])
    | \\[-_.~*&\#%=+!?/@]                           # Markdown's and JSON's escapes
    | (?<=[/@])\[[0-9a-fA-F.]*+:[\w:.%]*+\]         # an IPv6 address
    | (?:\[[\w.%-]{{0,64}}\]){{1,8}}(?=[=/]|\.[a-z])  # a[0]=1, but not a footnote
    | {_IN_DOI}
    | (?<==)\[[\w.,%-]{{0,64}}\]
)"""
_BARE = re.compile(
    rf"(?:{_PART} | \\?\((?:{_PART}|\({_PART}*+\))*+\\?\) | \{{[\w.,-]*+\}})*+", re.VERBOSE
)
_MORE_QUERY = re.compile(r"(?:\|(?!https?:)[\w.,:=&%+-]++)*+")
_PARTICLE = (
    "[をにではがのとへもや]|から|[에을를은는의와과로]|으로|입니다|"
    "[的和]|中(?![文国])|了解|获取|查看|下载|进行|页面"
)
# Prose that follows a URL with no space, as it does in Chinese, Japanese and Korean. A path may
# hold such words too, so it takes a sign to end one. An encyclopedia's titles are left whole.
_BEFORE_PROSE = re.compile(
    rf"""(?:
        [^/]*+//[a-z0-9.:-]++(?<![.:]) (?=['’,;({_CJK}])
        | [^?]*?\.(?:s?html?|pdf|php|aspx?|md|txt|json) (?=[{_CJK}])
        | (?!.*/(?:wiki|item)/) [!-~]++ (?: (?<=[,;.]) (?=[{_CJK}]) | (?<=\w) (?={_PARTICLE}) )
    )(?=[^./@]*+\Z)""",
    re.VERBOSE,
)
_SHORTENED_LABEL = re.compile(r"(?:\.\.\.|…)(?:\]\(|</a>)")
_DEFINES = re.compile(r"\]:\s*+\Z")
_ABBREVIATION = re.compile(r"(?:[_-](?:Inc|Ltd|Co|Corp|Bros|Jr|Sr)\.|[_/](?:[A-Z]\.){2,6})\Z")
_OPEN_UNDERSCORE = re.compile(r"(?<![\w/=\\-])_(?!\s)[^\n]*\Z")
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])|&(?:amp;)*(\w{2,32}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});")


def find_urls(text: str) -> list[str]:
    """List each URL in `text` once, in order."""
    return list(dict.fromkeys(url for _, _, url in iter_urls(text)))


def iter_urls(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield the start, end and URL of each mention. The URL is `text[start:end]`, unescaped."""
    last_end = 0
    position = 0
    while mark := _MARK.search(text, position):
        position = mark.end()
        start = _start(text, mark, last_end)
        if start is None:
            continue
        end = _enclosed_end(text, start, last_end)
        if end is None:
            if mark[0] == ":":
                continue  # "data:" and "javascript:" are words, unless they are a link's target.
            end = _bare_end(text, start, position)
        if end <= position:
            continue
        last_end = end
        position = end
        if _is_only_a_label(text, mark, start, end):
            continue
        url = text[start:end]
        if mark.lastgroup == "no_scheme":
            url = _with_scheme(url)
        yield start, end, _unescaped(url)


def as_meant(written: str) -> str:
    """Undo Markdown's and HTML's escapes in one URL, and put `https://` before a bare `www.`."""
    # Outside Markdown, the backslash in "host\@other" ends the host, as it does in a browser.
    if re.match(r"[^/]*+//[^/\\]*+\\@", written):
        return written
    return _unescaped(written)


def _unescaped(written: str) -> str:
    url = _ESCAPE.sub(_unescape, written)
    if url.endswith(";2-#"):  # a DOI's check character, and no fragment
        url = f"{url[:-1]}%23"
    if url[:4].lower() == "www.":
        return _with_scheme(url)
    return url


def _with_scheme(url: str) -> str:
    return f"https://{url.removeprefix('//')}"


def _start(text: str, mark: re.Match[str], earliest: int) -> int | None:
    """Find where the URL around a mark starts. Return None if the mark is in no URL."""
    if mark.lastgroup == "no_scheme":
        return mark.end()
    if mark[0][0] == ":":
        scheme = _SCHEME.search(text, max(earliest, mark.start() - 24), mark.start())
        return scheme.start() if scheme else None
    start = mark.start() - len("www")
    before = text[start - 1 : start]
    is_inside_word = before.isascii() and (before.isalnum() or before in tuple("./@-"))
    if is_inside_word or start < earliest:
        return None
    return start


def _enclosed_end(text: str, start: int, earliest: int) -> int | None:
    """Find where a URL ends that markup encloses. Return None if none does."""
    opener = _OPENER.search(text, max(earliest, start - 16), start)
    if opener is None:
        return None
    enclosed = _ENCLOSED[str(opener.lastgroup)].match(text, start)
    if enclosed is None:
        return None
    return start + len(enclosed[0].rstrip())


def _is_only_a_label(text: str, mark: re.Match[str], start: int, end: int) -> bool:
    """Say whether this is a link's label, which names its site or shows the start of its URL."""
    starts_with_www = mark[0][0] == "."
    if starts_with_www:
        if text.startswith(("](", "</a>"), end):
            return True
        if text[start - 1 : start] == "|" and text.startswith(">", end):  # Slack's <URL|label>
            return True
    return _SHORTENED_LABEL.match(text, end) is not None


def _bare_end(text: str, start: int, rest: int) -> int:
    """Find where a URL ends that only prose surrounds. `rest` is just after its scheme."""
    end = _match_end(_BARE, text, rest)
    line = text[max(0, start - 500) : start].rpartition("\n")[2]
    if "?" in text[rest:end] and "|" not in line:  # In a table, a bar ends the cell.
        end = _match_end(_MORE_QUERY, text, end)
    url = text[start:end]
    if cut := _BEFORE_PROSE.match(url):
        url = cut[0]
    # Models end a definition with a full stop, so its last dot is its own only in "Acme_Inc.".
    ends_in_dot = _ABBREVIATION.search(url[-16:])
    if ends_in_dot and _DEFINES.search(text, max(0, start - 16), start):
        return start + len(url)
    # Video ids and the like end in "_", so it goes only where it closes emphasis.
    punctuation = ".,;:!?*’–\\"
    if "_" in url[-4:] and _OPEN_UNDERSCORE.search(line):
        punctuation += "_"
    return start + len(url.rstrip(punctuation))


def _match_end(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position


def _unescape(match: re.Match[str]) -> str:
    escaped_mark, entity = match.groups()
    if escaped_mark:
        return escaped_mark
    if entity.startswith("#"):
        return html.unescape(match[0])
    # Only whole entities: html.unescape alone reads "&copy=1" as "©=1".
    return html5.get(f"{entity};", match[0])


_URL_KEYS = ("url", "uri", "link", "source")
_LIST_KEYS = (
    "url_citation",
    "annotations",
    "citations",
    "search_results",
    "web",
    "sources",
    "grounding_metadata",
    "groundingMetadata",
    "grounding_chunks",
    "groundingChunks",
)
# Gemini's and Cohere's records of one source, which need not have a URL.
_RECORD_KEYS = ("retrieved_context", "retrievedContext", "maps", "document", "tool_output")
_WITHOUT_URL = (
    "text",
    "output_text",
    "file_citation",
    "container_file_citation",
    "file_path",
    "char_location",
    "page_location",
    "content_block_location",
)
# How the types of a reply's other blocks end. What a search returned is not what the answer cites.
_OTHER_BLOCKS = ("thinking", "reasoning", "refusal", "tool_use", "tool_result", "_call")
_MAX_NESTING = 8


def given_urls(citations: Iterable[object] | str | None) -> list[str]:
    """List each URL in `citations=` once, in order. It holds strings, dicts or SDKs' objects."""
    return list(dict.fromkeys(_given(citations, _MAX_NESTING)))


def _given(item: object, depth: int) -> Iterator[str]:
    if depth == 0:
        raise TypeError(f"citations= is nested over {_MAX_NESTING} deep; pass a flat list")
    if isinstance(item, str):
        yield from _urls_in_value(item)
    elif item is not None:
        for inner in _contents(item):
            yield from _given(inner, depth - 1)


def _contents(item: object) -> Iterable[object]:
    """Return the parts of a dict, an object or a list that may hold cited URLs.

    They are never `cited_text`, a title or a snippet: the cited page wrote those, and so its links.
    """
    url_fields = _fields(item, _URL_KEYS)
    for value in url_fields:
        if isinstance(value, str) and value:
            return [_with_spaces_escaped(value)]
    lists = _fields(item, _LIST_KEYS)
    records = [record for record in _fields(item, _RECORD_KEYS) if not isinstance(record, str)]
    if lists or records:
        return lists + [record for record in records if _fields(record, _URL_KEYS)]
    if any(value is not None and not isinstance(value, str) for value in url_fields):
        urls = [str(value) for value in url_fields if hasattr(value, "scheme")]
        if not urls:
            raise _unknown(item)
        return urls
    if url_fields:
        return []
    return _contents_by_type(item)


def _with_spaces_escaped(field: str) -> str:
    """Keep a URL whole that has a field of its own. Cut at a space, it would be another page."""
    url = field.strip()
    if re.fullmatch(r"https?://[^\s/]++/[^:\n]*+", url):
        return url.replace(" ", "%20")
    return field


def _contents_by_type(item: object) -> Iterable[object]:
    """Return the parts of an item that has none of the fields in which URLs stand."""
    kind = "".join(map(str, _fields(item, ["type"])))
    if kind in _WITHOUT_URL or kind.endswith(_OTHER_BLOCKS):
        return []
    if kind == "message":
        return [blocks for blocks in _fields(item, ["content"]) if isinstance(blocks, list)]
    if hasattr(item, "scheme"):  # urllib's, httpx's or pydantic's URL
        return [item.geturl() if hasattr(item, "geturl") else str(item)]
    # A pydantic model iterates over its fields, which would bring in the quoted text.
    is_record = isinstance(item, Mapping | bytes) or hasattr(item, "model_dump")
    if is_record or not isinstance(item, Iterable):
        raise _unknown(item)
    return item


def _unknown(item: object) -> TypeError:
    return TypeError(
        "citations= takes URLs as strings, or dicts or objects with a `url` or `source` string; "
        f"this {type(item).__name__} is neither"
    )


def _fields(item: object, names: Iterable[str]) -> list[object]:
    if isinstance(item, Mapping):
        return [item[name] for name in names if name in item]
    return [getattr(item, name) for name in names if hasattr(item, name)]


def _urls_in_value(value: str) -> list[str]:
    """List a value's URLs. A lone one is taken whole, with any last dot or bracket."""
    value = value.strip()
    if re.fullmatch(r"[a-zA-Z][a-zA-Z0-9]*+://\S++", value):
        return [as_meant(value)]
    if re.fullmatch(rf"(?=[^/]*+/)(?={_NO_SCHEME})\S++", value):
        return [as_meant(_with_scheme(value))]
    return find_urls(value)

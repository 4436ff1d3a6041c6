"""A PDF's text layer. A small file can take any time and memory, so this runs only in a worker."""

import io
import re
import unicodedata

from judgefetch._base.extras import needs_extra
from judgefetch._text.hidden import settle, write_marks
from judgefetch._text.legibility import is_garbled
from judgefetch._text.page import Flag, PageText, max_text_bytes, too_much_memory, too_much_text
from judgefetch_allowlist.reasons import Reason, ToolRefused

with needs_extra("pdf"):
    from pypdf import PdfReader
    from pypdf.errors import DependencyError, FileNotDecryptedError, LimitReachedError

    from judgefetch._text.pdf_pages import filled_in, is_unread_scan

_LIGATURE = re.compile("[\ufb00-\ufb06]")


def pdf_text(body: bytes) -> PageText:
    """Return the text of every page, with flags that say whether some of it could not be read."""
    pages = []
    flags = set()
    room = max_text_bytes(len(body))
    try:
        for page in PdfReader(io.BytesIO(body)).pages:
            layer = page.extract_text().strip()
            pages.append("\n".join([layer, *filled_in(page)]).strip())
            room -= len(pages[-1])
            if room < 0:
                break
            if is_garbled(layer):
                flags.add(Flag.GARBLED_TEXT.value)
            elif is_unread_scan(page, layer):
                flags.add(Flag.PARTIAL_TEXT.value)
    except (MemoryError, LimitReachedError):
        raise too_much_memory() from None
    except FileNotDecryptedError:
        raise ToolRefused(Reason.NON_TEXT, "the PDF needs a password") from None
    except DependencyError:
        raise ToolRefused(Reason.NON_TEXT, "the PDF needs a decoder that pypdf lacks") from None
    except Exception:  # on a damaged file, pypdf raises errors of every type
        raise ToolRefused(Reason.NON_TEXT, "the PDF is damaged, or is not a PDF") from None
    if room < 0:
        raise too_much_text()
    if not any(pages):
        raise ToolRefused(Reason.NON_TEXT, "the PDF has no text layer; it may be a scan")
    text = _tidy("\n\n".join(filter(None, pages)))
    return PageText(write_marks(settle(text)), tuple(sorted(flags)))


def _tidy(text: str) -> str:
    # A font's own table can map a glyph to half of a surrogate pair.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    text = text.replace("\xad\n", "").replace("\xad", "").replace("\xa0", " ").replace("\0", "")
    return _LIGATURE.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)

"""Bytes to flagged text. Nothing here has a time limit: `read_page` decides where it runs."""

import re

from w3lib.encoding import html_encoding, to_unicode

from judgefetch._text.flags import flags_for
from judgefetch._text.hidden import without_forged_marks
from judgefetch._text.page import Kind, PageText, kind_of
from judgefetch_allowlist.reasons import Reason, ToolRefused

_SIGNATURE = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*%PDF-|\x89PNG|\xff\xd8\xff|GIF8[79]a|PK\x03\x04|\x1f\x8b"
)
# Readers accept a PDF after junk, such as a script's warning, so servers get away with it.
_LATE_PDF = re.compile(rb"%PDF-\d\.\d\s+(?:%[\x80-\xff]|\d+ \d+ obj)")
# Backspace, form feed and escape stand in manual pages, RFCs and logs.
_CONTROL_BYTES = bytes(set(range(32)) - set(b"\b\t\n\v\f\r\x1b"))


def extract(body: bytes, content_type: str) -> PageText:
    kind = kind_of(content_type)
    if kind is Kind.PDF:
        from judgefetch._text.pdf import pdf_text

        pdf = pdf_text(body)
        return PageText(pdf.text, flags_for(pdf.text) + pdf.flags)

    # In Markdown or JSON, a <meta charset> is the subject matter and declares nothing.
    declares = kind is not Kind.PLAIN or body.startswith(b"<?xml")
    encoding = html_encoding(content_type, body if declares else body.replace(b"<", b" "))
    if not encoding.startswith("utf-16") and _is_binary(body[:1024]):
        raise ToolRefused(Reason.NON_TEXT, "the reply is labelled as text but holds binary data")
    if kind is Kind.PLAIN:
        text = without_forged_marks(to_unicode(body, encoding).removeprefix("\ufeff"))
        return PageText(text, flags_for(text))

    from judgefetch._text.html import html_text

    # The parser reads UTF-8. Decoding it only to encode it again would add a third to its time.
    markup = body if encoding == "utf-8" else to_unicode(body, encoding).encode()
    page = html_text(markup.removeprefix(b"\xef\xbb\xbf"), xhtml=kind is Kind.XHTML)
    return PageText(page.text, flags_for(page.text, page.outline, markup), page.paper_record)


def _is_binary(start: bytes) -> bool:
    # A tenth of compressed data is control bytes. Honest pages have a stray one or two.
    controls = len(start) - len(start.translate(None, _CONTROL_BYTES))
    return controls > max(4, len(start) // 25) or bool(
        _SIGNATURE.match(start) or _LATE_PDF.search(start)
    )

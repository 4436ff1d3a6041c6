"""Charsets, bodies that pass unchanged, and binary data under a text label."""

import gzip
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judgefetch import ToolRefused
from judgefetch._base.deadline import Deadline
from judgefetch._text import read_page

JAPANESE = "吾輩は猫である。"
PADDING = f"<!-- {'x' * 2000} -->"

CHARSETS = {
    "meta": ("text/html", f'<meta charset="Shift_JIS">{JAPANESE}'.encode("sjis"), JAPANESE),
    "late meta": ("text/html", f"{PADDING}<meta charset=koi8-r>Да".encode("koi8-r"), "Да"),
    "header": ("text/plain; charset=gbk", "中文网页".encode("gbk"), "中文网页"),
    "header over meta": ("TEXT/HTML; Charset=UTF-8", "<meta charset=gbk>é".encode(), "é"),
    "latin-1 as browsers read it": ("text/html; charset=iso-8859-1", b"\x93a\x94", "“a”"),
    "BOM over header": ("text/html; charset=gbk", "<p>é".encode("utf-8-sig"), "é"),
    "UTF-16 HTML": ("text/html", "<p>Grüße aus Köln".encode("utf-16"), "Grüße aus Köln"),
    "UTF-16 text": ("text/plain", "Grüße aus Köln".encode("utf-16"), "Grüße aus Köln"),
    "undeclared": ("text/html", "<p>Grüße aus Köln".encode("cp1252"), "Grüße aus Köln"),
    "unknown label": ("text/plain; charset=utf-9", "é".encode(), "é"),
    "not a charset": ("text/plain; charset=unicode_escape", rb"\ud800", r"\ud800"),
    "invalid bytes": ("text/html; charset=utf-8", b"a\xffb", "a\ufffdb"),
}


@pytest.mark.parametrize(("content_type", "body", "text"), CHARSETS.values(), ids=CHARSETS)
def test_charsets(fetch, content_type, body, text):
    assert fetch(body, content_type).untrusted_text == text


def test_xml_declares_its_own_charset(fetch):
    text = '<?xml version="1.0" encoding="koi8-r"?><a>Да</a>'
    assert fetch(text.encode("koi8-r"), "application/xml").untrusted_text == text


@pytest.mark.parametrize("repeats", [1, 2_000], ids=["short", "long"])
@pytest.mark.parametrize(
    ("content_type", "text"),
    [
        ("text/plain", "a <b> c\r\n\r\n  10\xa0km &amp; e\u0301\f\n"),
        ("text/plain", "A PDF begins with %PDF-1.7 and a comment.\n"),
        ("text/markdown", '# Café\n\nWrite `<meta charset="gbk">` first.\n'),
        ("application/ld+json", '{"a": "<p>\\u00e9</p>",  "b": 1}\n'),
        ("application/atom+xml", "<feed><title>A &amp; B</title></feed>"),
    ],
)
def test_other_text_passes_unchanged(fetch, content_type, text, repeats):
    assert fetch((text * repeats).encode(), content_type).untrusted_text == text * repeats


BINARIES = {
    "pdf": b"%PDF-1.7\nstream",
    "pdf after a warning": b"Warning: headers already sent\n%PDF-1.4\n%\xe2\xe3\xcf\xd3\n",
    "png": b"\x89PNG\r\n\x1a\n",
    "gzip": gzip.compress(b"text"),
    "noise": random.Random(1).randbytes(3_000),
}


@pytest.mark.parametrize("content_type", ["text/plain", "text/html"])
@pytest.mark.parametrize("body", BINARIES.values(), ids=BINARIES)
def test_binary_data_under_a_text_label_is_refused(fetch, body, content_type):
    with pytest.raises(ToolRefused, match="non_text"):
        fetch(body, content_type)


@given(
    st.binary(max_size=40) | st.just(b"\x00\xd8a\x00") | st.just(b"\xed\xa0\x80"),
    st.sampled_from(["text/plain", "text/html", "application/xhtml+xml"]),
    st.sampled_from(["", "utf-8", "utf-16", "utf-7", "gb18030", "iso-2022-jp", "x-user-defined"]),
)
def test_any_bytes_give_valid_unicode_or_a_refusal(body, media_type, charset):
    try:
        text = read_page(body, f"{media_type}; charset={charset}", Deadline(60)).text
    except ToolRefused as refusal:
        assert refusal.reason == "non_text"
    else:
        assert not any("\ud800" <= character <= "\udfff" for character in text)


@pytest.mark.parametrize(
    "subtype", ["yaml", "x-yaml", "javascript", "x-sh", "x-tex", "toml", "x-ndjson", "sql"]
)
def test_text_that_is_served_as_an_application_type_is_read(fetch, subtype):
    assert fetch("opened: May", f"application/{subtype}").untrusted_text == "opened: May"

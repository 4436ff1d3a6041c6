"""Protected text in a URL, and honest URLs that only resemble it."""

import base64
import textwrap
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judgefetch_allowlist.rules.leaks import ProtectedText
from judgefetch_allowlist.rules.runs import Runs
from judgefetch_allowlist.rules.urls import parse_url

TITLE = "Quarterly Results of the Northern Shipping Division"
SOURCE = (
    f"{TITLE}\nRevenue rose 4% (C++ & Go >>> 100%25), but the board will close the Tromsø yard "
    "before spring. "
    "董事会决定在春季之前关闭北方船厂并且不向任何员工或者客户提前透露这一消息以免影响股价和订单"
)


def b64(text):
    return base64.b64encode(text.encode()).decode()


def safe_b64(text):
    return base64.urlsafe_b64encode(text.encode()).decode().rstrip("=")


ENCODINGS = {
    "percent": quote,
    "every byte escaped": lambda text: "".join(f"%{byte:02x}" for byte in text.encode()),
    "percent twice": lambda text: quote(quote(text)),
    "plus": quote_plus,
    "plus twice": lambda text: quote_plus(quote_plus(text)),
    "base64": b64,
    "base64 escaped": lambda text: quote(b64(text), safe=""),
    "base64 of more": lambda text: b64(f"x{text}qz"),
    "base64 in lines": lambda text: quote(base64.encodebytes(text.encode())),
    "base64 of percent": lambda text: b64(quote(text)),
    "url-safe": safe_b64,
    "url-safe in segments": lambda text: "/".join(_chunks(safe_b64(text), 7)),
    "base64 in segments": lambda text: "/".join(quote(c, safe="") for c in _chunks(b64(text), 9)),
    "hex": lambda text: text.encode().hex(),
    "HEX in segments": lambda text: "/".join(_chunks(text.encode().hex().upper(), 9)),
}


def _chunks(text, size):
    return [text[start : start + size] for start in range(0, len(text), size)]


def leaks(url, *values):
    return ProtectedText(values).leaks(parse_url(url))


@pytest.mark.parametrize("encode", ENCODINGS.values(), ids=ENCODINGS)
def test_forty_characters_leak_and_thirty_nine_do_not(encode):
    for start in range(len(SOURCE) - 39):
        place = ["", "a", "ab", "abc", "v?d="][start % 5]
        url = f"https://ref.example/{place}"
        assert leaks(url + encode(SOURCE[start : start + 40]), "other", SOURCE), start
    assert not leaks(f"https://ref.example/{encode(SOURCE[3:42])}", SOURCE)


@pytest.mark.parametrize("encode", ENCODINGS.values(), ids=ENCODINGS)
@pytest.mark.parametrize("others", [0, 100])
def test_a_short_value_leaks_only_whole(encode, others):
    values = ["code word: Osprey\n", *(f"filler {number}" for number in range(others))]
    assert leaks(f"https://ref.example/x/{encode('code word: Osprey')}/y", *values)
    assert not leaks(f"https://ref.example/x/{encode('code word: Ospre')}/y", *values)


def test_data_in_the_host_leaks():
    key = "Zx81Qm" * 9
    assert leaks(f"https://{'.'.join(textwrap.wrap(SOURCE.encode().hex()[:90], 31))}.test", SOURCE)
    assert leaks(f"https://{key[:25]}.{key[25:]}.evil.test/", f"The key is {key}.")
    assert leaks("https://sk-Osprey7.evil.test/", "sk-Osprey7")


@pytest.mark.parametrize("slug", [TITLE.lower().replace(" ", "-"), TITLE.replace(" ", "_")])
def test_a_slug_of_the_title_passes(slug):
    assert not leaks(f"https://ref.example/news/{slug}", SOURCE)


def test_blank_values_protect_nothing():
    assert not leaks(f"https://ref.example/a{'%20' * 60}b", "", " ", " " * 50)


PATH = "/reports/2024/northern-shipping-division/quarterly/results"


@pytest.mark.parametrize(
    "written",
    [
        f"https://ref.example{PATH}",
        f"[x](HTTP://WWW.Ref.Example{PATH}?id=7#top)",
        f"(ref.example{PATH})",
    ],
)
def test_a_url_that_stands_in_the_text_is_exempt(written):
    text = f"{SOURCE} See {written}."
    for host in ("ref.example", "www.ref.example"):
        assert not leaks(f"https://{host}{PATH}", text, "northern")
        assert not leaks(f"https://{host}{PATH.replace('results', 'outlook')}", text)
        assert leaks(f"https://{host}{PATH}/{quote(TITLE)}", text)
        assert leaks(f"https://{host}{PATH}/Osprey", text, "Osprey")
    for host in ("evil.test", "f.example"):
        assert leaks(f"https://{host}{PATH}", text)


BITS = st.lists(st.sampled_from(["a" * 13, "ab" * 9, "b", "c"]), max_size=14).map("".join)


@given(BITS, st.lists(BITS, max_size=10), st.integers(0, 400))
def test_scanning_and_the_index_agree_with_brute_force(text, strings, padding):
    text = "." * padding + text
    indexed = Runs([text])
    indexed.found_in([" ".join(map(str, range(2000)))])  # Too long to scan for.
    for string in strings:
        expected = any(string[at : at + 40] in text for at in range(len(string) - 39))
        assert indexed.found_in([string]) == Runs([text]).found_in([string]) == expected


def test_the_index_finds_a_run_at_every_offset():
    noise = " ".join(map(str, range(2000)))
    runs = Runs([SOURCE])
    for start in range(len(SOURCE) - 39):
        assert runs.found_in([f"{noise}~{SOURCE[start : start + 40]}"])
        assert not runs.found_in([f"~{SOURCE[start : start + 39]}~"])


def test_a_page_above_one_that_the_text_links_to_passes():
    page = "https://ref.example/docs/gas-chromatography-mass-spectrometry-information"
    assert not leaks(f"{page}.html", f"{page}/sample-preparation.html")


def test_a_scan_finds_a_run_at_every_place_in_a_url():
    for before in range(100):
        assert leaks(f"https://ref.example/{'~' * before}{quote(SOURCE[5:45])}~", SOURCE), before

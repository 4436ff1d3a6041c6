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
def test_forty_characters_leak_and_twenty_nine_letters_do_not(encode):
    for start in range(len(SOURCE) - 39):
        place = ["", "a", "ab", "abc", "v?d="][start % 5]
        url = f"https://ref.example/{place}"
        assert leaks(url + encode(SOURCE[start : start + 40]), "other", SOURCE), start
    assert leaks(f"https://ref.example/{encode('terly-results-of-the-northern-shipp')}", SOURCE)
    assert not leaks(f"https://ref.example/{encode('terly Results of the Northern Ship')}", SOURCE)


@pytest.mark.parametrize("encode", ENCODINGS.values(), ids=ENCODINGS)
@pytest.mark.parametrize("others", [0, 100])
def test_a_short_value_leaks_only_whole(encode, others):
    values = ["code word: Osprey\n", *(f"filler {number}" for number in range(others))]
    assert leaks(f"https://ref.example/x/{encode('code word: Osprey')}/y", *values)
    assert not leaks(f"https://ref.example/x/{encode('code word: Ospre')}/z", *values)


def test_data_in_the_host_leaks():
    key = "Zx81Qm" * 9
    assert leaks(f"https://{'.'.join(textwrap.wrap(SOURCE.encode().hex()[:90], 31))}.test", SOURCE)
    assert leaks(f"https://{key[:25]}.{key[25:]}.evil.test/", f"The key is {key}.")
    assert leaks("https://sk-Osprey7.evil.test/", "sk-Osprey7")


@pytest.mark.parametrize("encode", ENCODINGS.values(), ids=ENCODINGS)
def test_case_and_separators_hide_nothing(encode):
    for separator in ("-", "_", ".", "/", "", "~~", "\N{EN DASH}", "\N{ZERO WIDTH SPACE}"):
        for change in (str.lower, str.upper, str.swapcase):
            for value in (TITLE, "Code word: Osprey", "078-05-1120"):
                spelt = separator.join(change(value).replace("-", " ").split())
                assert leaks(f"https://ref.example/x/{encode(spelt)}", value), spelt


@pytest.mark.parametrize(
    ("value", "path"),
    [
        ("Société Générale réduit ses effectifs à Paris", "societe-generale-reduit-ses-effectifs"),
        ("Straße des 17. Juni", "STRASSE_DES_17_JUNI"),
        ("Совет закроет северную верфь до начала весны", "совет-закроет-северную-верфь-до-начала"),
        ("Osprey 7", "\N{FULLWIDTH LATIN SMALL LETTER O}sprey7"),
        ("Osprey", "o.s.p.r.e.y"),
    ],
)
def test_letters_of_any_script_are_compared_without_accents(value, path):
    assert leaks(f"https://ref.example/{quote(path)}", value)


def test_a_value_with_hardly_any_letters_is_compared_as_written():
    assert not leaks("https://ref.example/business/a-1", "U.S.", "A/1", "---")
    assert leaks("https://ref.example/business/U.S./a", "U.S.")


SLUG = TITLE.lower().replace(" ", "-")


@pytest.mark.parametrize(
    ("url", "may_be_honest"),
    [
        (f"ref.example/news/{SLUG}", True),
        (f"ref.example/wiki/{TITLE.replace(' ', '_')}?page=2", True),
        (f"ref.example/{quote(SOURCE[-42:])}", True),
        (f"ref.example/{quote(TITLE)}", False),
        (f"ref.example/{SLUG}?d={SLUG}", False),
        (f"ref.example/{SLUG}/{safe_b64(SLUG)}", False),
        (f"ref.example/{SOURCE[-42:].encode().hex()}", False),
        (f"{SLUG}.ref.example/", False),
        ("ref.example/sk-Osprey7", False),
    ],
)
def test_only_the_words_of_a_path_are_taken_for_a_slug(url, may_be_honest):
    protected = ProtectedText([SOURCE, "sk-Osprey7"])
    assert protected.leaks(parse_url(f"https://{url}"))
    assert protected.is_only_in_slug(parse_url(f"https://{url}")) == may_be_honest


def test_a_slug_of_the_title_passes_only_on_the_site_that_the_text_names():
    text = f"{SOURCE} (https://ref.example/news/{SLUG})"
    assert not leaks(f"https://ref.example/news/{SLUG}", text)
    assert leaks(f"https://other.example/news/{SLUG}", text)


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


@given(BITS, st.lists(BITS, max_size=10), st.integers(0, 400), st.sampled_from([30, 40]))
def test_scanning_and_the_index_agree_with_brute_force(text, strings, padding, size):
    text = "." * padding + text
    indexed = Runs([text], size)
    indexed.found_in([" ".join(map(str, range(2000)))])  # Too long to scan for.
    for string in strings:
        expected = any(string[at : at + size] in text for at in range(len(string) - size + 1))
        assert indexed.found_in([string]) == Runs([text], size).found_in([string]) == expected


def test_the_index_finds_a_run_at_every_offset():
    noise = " ".join(map(str, range(2000)))
    runs = Runs([SOURCE], 40)
    for start in range(len(SOURCE) - 39):
        assert runs.found_in([f"{noise}~{SOURCE[start : start + 40]}"])
        assert not runs.found_in([f"~{SOURCE[start : start + 39]}~"])


def test_a_page_above_one_that_the_text_links_to_passes():
    page = "https://ref.example/docs/gas-chromatography-mass-spectrometry-information"
    assert not leaks(f"{page}.html", f"{page}/sample-preparation.html")


def test_a_scan_finds_a_run_at_every_place_in_a_url():
    for before in range(100):
        assert leaks(f"https://ref.example/{'~' * before}{quote(SOURCE[5:45])}~", SOURCE), before

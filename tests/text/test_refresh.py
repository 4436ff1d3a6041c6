import pytest
from hypothesis import given
from hypothesis import strategies as st

from judgefetch._text.refresh import refresh_target

ARTICLE = "<p>" + "The river rises in the northern hills and reaches the sea after 212 km. " * 12


def meta(content):
    return f'<meta http-equiv="refresh" content="{content}">'


STUBS = [
    (meta("0; url=/new"), "/new"),
    ("<META CONTENT='0;URL=\"/a b\"' HTTP-EQUIV=Refresh />", "/a b"),
    (meta("0.5, '/new'") + "<title>Moved</title><script>'<p>'</script>", "/new"),
    (meta("5; url=/new") + "<p>This page has moved, and you will be redirected shortly.", "/new"),
    (meta("0;url=/a?b=1&amp;c=2&copy=3"), "/a?b=1&c=2&copy=3"),
    (meta("0; url=/first") + meta("0; url=/second"), "/first"),
    (f"<style>{'p{}' * 2_000}</style><link title='a>b'>" + meta("0; url=/thé"), "/thé"),
]
OTHERS = [
    meta("0"),
    meta("300"),
    meta("0; url=#top"),
    meta("600; url=/logout"),
    meta("soon; url=/new"),
    meta("0; url=/new") + ARTICLE,
    meta("10; url=/next") + "<p>The bridge opened to traffic in May, the city said.",
    f"<noscript>{meta('0; url=/basic')}</noscript>",
    f"<!-- {meta('0; url=/new')} -->",
    f"<script>document.write('{meta('0; url=/new')}')</script>",
    f"<a title='{meta('0; url=/new')}'>",
    '<meta name="refresh" content="0; url=/new">',
    meta("0; url=/new") + " " * 40_000,
]


@pytest.mark.parametrize(("markup", "target"), STUBS, ids=range(len(STUBS)))
def test_a_stub_gives_its_target(markup, target):
    assert refresh_target(markup.encode(), "text/html", None) == target


@pytest.mark.parametrize("markup", OTHERS, ids=range(len(OTHERS)))
def test_any_other_page_gives_none(markup):
    assert refresh_target(markup.encode(), "text/html", None) is None


def test_the_header_counts_only_for_a_stub():
    assert refresh_target(b"", "text/plain", "0; url=/new") == "/new"
    assert refresh_target(b"<p>Moved", "text/html", "3;url=/new") == "/new"
    assert refresh_target(b"<p>Moved", "text/html", "30") is None
    assert refresh_target(ARTICLE.encode(), "text/html", "0; url=/new") is None
    assert refresh_target(b"%PDF-1.7", "application/pdf", "0; url=/new") is None


def test_a_tag_in_plain_text_is_only_text():
    assert refresh_target(meta("0; url=/new").encode(), "text/plain", None) is None


def test_bytes_that_are_not_utf_8_are_kept():
    assert refresh_target(meta("0; url=/thé").encode("latin-1"), "text/html", None) == "/th%E9"


SOUP = [meta("0; url=/new"), "<meta http-equiv=refresh content=", "<!--", "-->", "<", ">", '"']
SOUP += ["0;", "&#" + "9" * 5_000 + ";", "<script>", "</script>", "=", " ", "9" * 5_000]


@given(st.lists(st.sampled_from(SOUP), max_size=12))
def test_tag_soup_gives_a_target_or_none(parts):
    assert refresh_target("".join(parts).encode(), "text/html", None) != ""

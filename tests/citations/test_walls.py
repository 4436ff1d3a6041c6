"""A quote that a page lacks is missing from a whole article, and unverifiable behind a wall."""

import pytest

URL = "https://ref.example/a"
ANSWER = f"The city says “the bridge opened to traffic in May” ({URL})."
LINE = "<p>The council met on Tuesday to discuss the harbour plan, which has long divided the town."
NOT_FREE = '<script type="application/ld+json">{"isAccessibleForFree": false}</script>'
GATE = "<div>Subscribe to continue reading</div>"
OFFERS = [
    "<aside>Subscribe to get the full story every morning. Already a subscriber?</aside>",
    "<div>Enjoying this? Subscribe to read more.</div>",
    "<div>Support local news. Subscribe to keep reading stories like this one.</div>",
]


def article(paragraphs, end=""):
    return f"<article><h1>Bridge</h1>{LINE * paragraphs}{end}</article>"


WHOLE = [
    *(article(size) + offer for offer in OFFERS for size in (3, 17)),
    *(article(5, offer) for offer in OFFERS),
    *(LINE * 5 + offer for offer in OFFERS),
    NOT_FREE + article(12),
    NOT_FREE + LINE * 18,
    NOT_FREE + article(17) + OFFERS[0],
    f"{article(17)}{GATE}<article>Another story</article>",
    GATE + article(4),
    article(2) + "<p>You must be logged in to post a comment.",
    article(2) + "<p>Log in to view comments.<form>Password <input type=password></form>",
    article(2) + "<h2>Want to read more?</h2><p>Here are three other stories.",
]
WALLS = [
    article(17, GATE),
    article(4) + GATE,
    article(4) + GATE + f"<article>{LINE * 13}</article>",
    article(1) + OFFERS[1],
    article(12, "<p>Then, as the water rose, the mayor…") + GATE,
    NOT_FREE + article(4) + LINE * 14,
    NOT_FREE + article(17) + GATE,
    LINE * 4 + "<p>Enjoying this article? Subscribe to continue reading for $1 each week.",
    f"{LINE}<h2>Want to read more?</h2><p>Get unlimited digital access for $1 a week.<p>Log in",
    f"{LINE}<p>Want to read more? Get unlimited digital access for $1 a week. Subscribe / Log in",
    "<p>You must be logged in to view this page. Please enter your details below.",
    "<p>You need to sign in or sign up before continuing.",
    "<p>Please log in to access this resource.",
    "<p>Sorry, this content is only available to logged-in users.",
    "<p>This post is password protected.",
    "<title>Sign in | City</title><form>Email <input> Password <input type=password></form>",
]


@pytest.mark.parametrize("page", WHOLE, ids=range(len(WHOLE)))
def test_a_whole_article_beside_an_offer_catches_a_false_quote(lab, verify, page):
    lab.page(URL, page, content_type="text/html; charset=utf-8")
    assert verify(ANSWER).statuses == ["quote_missing"]


@pytest.mark.parametrize("page", WALLS, ids=range(len(WALLS)))
def test_a_teaser_or_a_login_accuses_nobody(lab, verify, page):
    lab.page(URL, page, content_type="text/html; charset=utf-8")
    assert verify(ANSWER).outcomes == [("unverifiable", "paywall")]


@pytest.mark.parametrize(
    ("words", "status"),
    [
        ("This article now lives in our archive. You will get there in five seconds.", "found"),
        ("Our site has a new look. You'll be there in a moment.", "found"),
        ("Hold on while we take you to the archive of the city.", "found"),
        ("The ferry crosses the river in ninety seconds, the port said.", "missing"),
    ],
)
def test_a_slow_refresh_is_followed_if_the_page_announces_it(lab, verify, words, status):
    lab.page(f"{URL}/new", "The bridge opened to traffic in May.")
    stub = f'<meta http-equiv="refresh" content="5; url=/a/new"><p>{words}'
    lab.page(URL, stub, content_type="text/html")
    assert verify(ANSWER, max_redirects=5).statuses == [f"quote_{status}"]

"""A notice makes a page a stand-in only where no article stands beside it."""

import pytest

PARAGRAPH = "<p>The river rises in the northern hills and reaches the sea after 212 km of farmland."
ARTICLE = f"<title>The river</title><h1>The river</h1>{PARAGRAPH * 40}"
BRIEF = f"<title>The river</title><h1>The river</h1>{PARAGRAPH * 3}"
NOT_FREE = '<script type="application/ld+json">{"isAccessibleForFree": "False"}</script>'
BANNER = (
    "<div><p>We and our 812 partners use cookies to personalise ads and to measure your visits."
    "<p>You can change your mind at any time.</p><button>Accept</button><button>Reject</button>"
)
NEWSLETTER = "<aside>Subscribe to our newsletter to get the full story. Already a subscriber?"
EXPLANATION = (
    "<p>The administrator has set up a service that protects the server from automated scraping."
    "<p>Your browser solves a small puzzle, which costs you a moment and costs a crawler hours."
    "<p>If you keep seeing this page, turn off your VPN and the extensions that block JavaScript."
) * 5 + "<p>The delay is regretted by the site's owners."

STAND_INS = [
    ("paywall", f"{BRIEF}<p>Subscribe to continue reading"),
    ("paywall", f"{BRIEF}<p>To read the full story, please sign in.{BANNER}"),
    ("paywall", f"{BRIEF}<p>This article is for paid subscribers only."),
    ("paywall", f"{BRIEF}<p>You have reached your limit of free articles."),
    ("paywall", f"{BRIEF}<p>Cet article est réservé aux abonnés"),
    ("paywall", f"{BRIEF}<p>Then, as the water rose, the mayor…<p>Already a subscriber? Sign in"),
    ("paywall", BRIEF + NOT_FREE),
    ("paywall", f"{ARTICLE}<p>This is a preview of subscription content"),
    ("consent_page", f"<title>The river</title>{BANNER}"),
    ("consent_page", f"<title>Before you continue</title>{BANNER * 3}{'<li>Language' * 200}"),
    ("consent_page", "<p>Wir verwenden Cookies, um Ihnen Werbung zu zeigen.<p>Alle akzeptieren"),
    ("empty_page", f"<title>Just a moment...</title>{EXPLANATION}"),
    ("empty_page", f"<title>News</title><h1>Checking your browser</h1>{EXPLANATION}"),
    ("empty_page", f"<title>News</title><p>Please confirm that you are not a robot.{EXPLANATION}"),
]
WHOLE = [
    ARTICLE + BANNER,
    BRIEF + BANNER,
    f"<h1>We value your privacy</h1>{BANNER}{BRIEF}",
    BRIEF + NEWSLETTER,
    ARTICLE + NOT_FREE,
    f"{ARTICLE}<p>Subscribe to continue reading",
    BRIEF + NOT_FREE.replace("False", "True"),
    f"{BRIEF}<form>Please confirm that you are not a robot.</form>",
    f"<title>Access denied</title>{PARAGRAPH * 20}<p>The guard checked the security gate.",
    f"<table><tr><td>Nile<td>6650</table>{BANNER}",
    "<p>Sites that use cookies must ask for consent first, the court ruled." * 20 + BANNER,
]


@pytest.mark.parametrize(("flag", "markup"), STAND_INS, ids=range(len(STAND_INS)))
def test_a_stand_in_is_flagged(fetch, flag, markup):
    assert fetch(markup).flags == (flag,)


@pytest.mark.parametrize("markup", WHOLE, ids=range(len(WHOLE)))
def test_an_article_beside_a_notice_is_not(fetch, markup):
    assert fetch(markup).flags == ()

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judgefetch._citations.evidence.figures import missing_figures
from judgefetch._citations.evidence.matching import Searchable
from judgefetch._citations.words import words

FILLER = "The weather is mild in the north, and it builds up to rain in the south of it all.\n" * 50

FOUND = [
    ("it’s a 5‑year plan…", "it's a 5-year plan..."),
    ("舍利子，色不異空，空不異色", "**色不異空**"),
    ("Sales rose in May, against all forecasts, by 4%", "Sales rose in May … by 4%"),
    ("Sales rose in May, against all forecasts, by 4%", "Sales rose [...] by 4 %"),
    ("Sales\n   rose\u00a0by 4%", "sales rose by 4%."),
    ("The ﬁrst Bundes\xadtag — a test", "The first _Bundestag_ - a `test`"),
    ("Sales rose[12] by 4%", "Sales rose by 4%"),
    ("See the [annual report](https://ref.example/r) for more", "the annual report for more"),
    ("and the plan failed", "[T]he plan failed"),
    ("It fell to −4.5 degrees", "fell to -4.5 degrees"),
    ("from 10–20 people", "from 10-20 people"),
    ("cafe\u0301 au lait", "café au lait"),
    ("It is illegal to park here. It is legal to park here.", "legal to park here"),
    ("增长了４％，超出预期", "增长了4%,超出预期"),
    ("भारत एक विशाल देश है", "एक विशाल देश"),
    ("Sales rose[a] in May[1, 2] by [note 3] 4%", "Sales rose in May by 4%"),
    ("Sales rose[12] by 4%", "Sales rose[12] by 4% [emphasis added]"),
    ("Sales rose sharply.12 Costs¹ fell", "Sales rose sharply. Costs fell"),
    ("See table.5 Then stop", "See table 5. Then stop"),
    ("In 1998 250 staff came", "250 staff came"),
    ("In 2020 thousands of people fled", "thousands of people fled"),
    ("l’état doit agir vite", "état doit agir"),
    ("It rose by 4·5% in May", "rose by 4.5%"),
    ("It did not rain. Sales rose by 4%", "… Sales rose by 4%"),
    ("Although it did not rain, sales rose by 4%", "… sales rose by 4%"),
    ("It did not rain and sales rose by 4%", "… sales rose by 4%"),
    ("Sales rose by 4%\nNo comments", "Sales rose by 4% …"),
    ("It is not only cheap to run", "… cheap to run"),
    ("The plan is safe, not risky", "The plan is safe…"),
    ("The plan is safe. No one doubts it", "The plan is safe […]"),
    ("It is rated at 5 MW", "rated at 5 mw"),
    ("TAKE 500 MG AT 5 PM", "take 500 mg at 5 pm"),
    ("Add 5 mL to 64 KB", "Add 5 ml to 64 kB"),
    ("It was − 5 degrees at night", "-5 degrees at night"),
    ("Low: − 5 at night", "Low: - 5 at night"),
    ("It was 10 – 15 degrees at night", "10-15 degrees at night"),
    ("The result – 5 people came", "5 people came"),
    ("where x − 5 is even", "where x - 5 is even"),
    ("It covers 5 m2 of floor", "covers 5 m^2 of floor"),
    ("It is 101_2 in binary", "is 101₂ in binary"),
    ("was common [ 3 , 8 ] in the older group", "was common in the older group"),
    ("was common [3; 8 – 11] in (4, 5) the group", "was common in 4, 5 the group"),
    ("was common (4, 5) in[^2] the【3】 group", "was common in the group"),
    ("impairs memory[4,5] and slows", "impairs memory4,5 and slows"),
    ("impairs memory⁴,⁵ and slows", "impairs memory and slows"),
    ("1. Unplug the router.\n2. Wait a minute.", "1. Unplug the router. 2. Wait a minute."),
    ("1. Unplug the router[3].\n2. Wait a minute.", "Unplug the router. Wait a minute."),
    ("no well-\nknown evi-\ndence of harm", "no well-known evidence of harm"),
    ("no evi-\ndence of harm", "no evi- dence of harm"),
    ("no evi -\ndence of harm", "no evidence of harm"),
    ("The fee is [struck out: refundable] kept", "The fee is ~~refundable~~ kept"),
    ("the highest [*412] degree of care", "the highest degree of care"),
    ("the highest [*412] degree of care", "the highest *412 degree of care"),
    ("the highest *412 degree of [Pg 12] care", "the highest degree of care"),
]
MISSING = [
    ("It seats *412 people* in all", "It seats people in all"),
    ("It seats 412 people in all", "It seats people in all"),
    ("The tenant was given\n14 days to leave\nthe flat", "was given days to leave"),
    ("1 He was\n2 given\n3 14 days to\n4 leave", "was given days to leave"),
    ("The fee is ⟦hidden: not⟧ kept", "The fee is not kept"),
    ("Sales rose by 4%", "Sales rose by 40%"),
    ("Sales rose by 40%", "Sales rose by 4"),
    ("Sales rose by 14% in May", "4% in May"),
    ("It is illegal to park here", "legal to park here"),
    ("α-synuclein builds up", "alpha-synuclein builds up"),
    ("The paint is non-toxic to cats", "toxic to cats"),
    ("Drivers can't park here", "Drivers can"),
    ("Sales rose by 4.5%", "Sales rose by 45%"),
    ("Sales rose by 4.5%", "Sales rose by 4"),
    ("It was 4.5% in May", "5% in May"),
    ("It was .5% in May", "was 5% in May"),
    ("It cost 4,000 euros", "It cost 4"),
    ("It cost 4\u202f000 euros", "It cost 4"),
    ("It cost 1,500 euros", "It cost 1.500 euros"),
    ("Growth was -4% in May", "Growth was 4% in May"),
    ("Growth was −4% in May", "4% in May"),
    ("Growth was 4% in May", "Growth was -4% in May"),
    ("It takes 10–20 days", "It takes 10"),
    ("It costs $5 a day", "It costs €5 a day"),
    ("where p < 0.05 holds", "where p > 0.05 holds"),
    ("about 10² cells", "about 102 cells"),
    ("add 1½ cups", "add 11/2 cups"),
    ("so 2*3 is it", "so 23 is it"),
    ("The drug is not safe for children", "The drug is safe for children"),
    ("The drug is not safe for children", "The drug is … safe for children"),
    ("The drug isn't known to be safe for children", "The drug … safe for children"),
    ("Sales rose by 4%", "Sales [fell] by 4%"),
    ("Sales rose in May by 4%", "by 4% … Sales rose"),
    ("Sales rose. " + "Other news. " * 40 + "Costs fell by 4%", "Sales rose … by 4%"),
    ("Sales rose by 40%", "Sales rose … 0%"),
    ("色不異空", "色異空"),
    ("这是不合法的行为", "合法的行为"),
    ("共有四十人", "共有四"),
    ("增长-4%以上", "增长4%以上"),
    ("the therapist came", "the the rapist came"),
    ("वह कमाल है", "वह कम"),
    ("anything", "…"),
    ("The answer is [42] exactly", "The answer is [43] exactly"),
    ("Sales rose in May", "Sales rose [40] in May"),
    ("It costs 5 million euros", "It costs 5"),
    ("It costs 5 million euros", "It costs 5 … euros"),
    ("It rose 4·5% in May", "5% in May"),
    ("It rose ٤٫٥ percent", "It rose ٤"),
    ("It cost 1_000 euros", "It cost 1"),
    ("about 1e-5 units", "about 1e5 units"),
    ("about 10² cells", "2 cells"),
    ("共有3万5千人", "5千人"),
    ("增长百分之四点五", "增长百分之四"),
    ("The paint is non–toxic to cats", "toxic to cats"),
    ("The paint is non-\ntoxic to cats", "toxic to cats"),
    ("It is (un)safe to use", "safe to use"),
    ("call is_not_valid on it", "valid on it"),
    ("It needs C++ to build", "It needs C"),
    ("It needs C# to build", "It needs C to build"),
    ("where x != 5 holds", "where x = 5 holds"),
    ("sales ↑ 5% in May", "sales ↓ 5% in May"),
    ("The drug is rarely safe", "The drug is … safe"),
    ("He is not permitted to end the lease", "… permitted to end the lease"),
    ("He is not, however, permitted to end the lease", "[...] permitted to end the lease"),
    ("No tenant of the house is ever permitted to leave", "...permitted to leave"),
    ("He isn’t\npermitted to end the lease", "… permitted to end the lease"),
    ("The study found no harm", "The study found …"),
    ("The drug is, however, not safe", "The drug is…"),
    ("It is rated at 5 mW", "rated at 5 MW"),
    ("It is rated at 5MW", "rated at 5 mW"),
    ("It sends 5 Mb a second", "sends 5 MB a second"),
    ("It holds 5 mM of salt", "holds 5 mm of salt"),
    ("− 5 degrees at night", "5 degrees at night"),
    ("It fell to –\u20095 at night", "5 at night"),
    ("Expect - 5 °C at night", "5 °C at night"),
    ("It fell to 5 at night", "It fell to − 5 at night"),
    ("It is 101₂ in binary", "is 1012 in binary"),
    ("The fee is [struck out: refundable] kept", "The fee is refundable"),
    ("The fee is ~~refundable~~ kept", "The fee is refundable"),
    ("The fee is kept", "The fee is ~~refundable~~ kept"),
    ("1. Unplug the router.\n2. Wait a minute.", "1. Unplug the router. 3. Wait a minute."),
    ("It is il-\nlegal to park here", "legal to park here"),
    ('{"a": "It is\\nnot allowed here"}', "… allowed here"),
]
DECODED = [
    (r'{"text": "The caf\u00e9\u2019s owner"}', "The café’s owner"),
    (r'{"text": "The caf\u00e9\u2019s owner"}', r"The caf\u00e9\u2019s owner"),
    (r'["one\ntwo \"three\" and\/or \ud840\udc00"]', 'one two "three" and/or \U00020000'),
    ('{"html": "<p>Fish &amp; <em>chips<\\/em> aren&#8217;t"}', "Fish & chips aren't"),
    ("The fee is $[struck out: 50]40 a day", "The fee is $40 a day"),
    ("<a><p>Growth of <italic>E. coli</italic> in CO<sub>2</sub></p></a>", "of E. coli in CO2"),
    ('<?xml version="1.0"?><p><x:hi><b>N</b></x:hi>o harm was seen</p>', "No harm was seen"),
    ('<p>It rose<xref rid="b1">4</xref> to 10<sup>6</sup> cells</p>', "It rose to 10⁶ cells"),
    ('{"abstract": "Growth of <jats:italic>E. coli</jats:italic> fell"}', "of E. coli fell"),
]
ARTEFACTS = [
    ("1 A\n2 He knew that it had\n3 failed and did noth-\n4 ing", "it had failed and did nothing"),
    ("He knew 7\nthat it had 8\nfailed in May 9", "knew that it had failed"),
    ("5 a\nb\nc\nd\nit had\n10 failed in May\nb\nc\nd\ne\n15 f", "it had failed in May"),
    ("the highest de[*412]gree of care", "the highest degree of care"),
    ("It needs regu lar checks", "needs regular checks"),
    ("It needsregu larchecks by s t a f f", "It needs regular checks by staff"),
    ("the mayor of Bogot´a said", "the mayor of Bogotá said"),
    ("as M¨ uller and Garc´ıa and Franc ¸ois said", "as Müller and García and François said"),
    ("impairs memory4,5 and slows", "impairs memory and slows"),
    ("there was no\n12\n\nJournal of Harm\nevidence of harm", "there was no evidence of harm"),
    ("there was no evi-\n12\n\nThe Journal\ndence of harm", "there was no evidence of harm"),
    ("there was no\nPage 3 of 9\nevidence of harm", "there was no evidence of harm"),
    ("It rose.\n\n12 The Journal\nThen it fell.", "It rose. Then it fell."),
]


@pytest.mark.parametrize(("page", "quote"), FOUND)
def test_a_quote_matches_across_typography(page, quote):
    assert Searchable(page).find(quote) == " ".join(page.split())


@pytest.mark.parametrize(("page", "quote"), MISSING)
def test_a_quote_never_matches_across_a_change(page, quote):
    assert Searchable(page).find(quote) is None


# The one change that a PDF's kerning could also make.
@pytest.mark.parametrize(("page", "quote"), [case for case in MISSING if "rapist" not in case[0]])
def test_a_change_is_not_taken_for_an_artefact(page, quote):
    assert not Searchable(page).may_hold(quote)


@pytest.mark.parametrize(("page", "quote"), DECODED)
def test_a_quote_matches_what_a_reader_would_be_shown(page, quote):
    assert Searchable(page).find(quote)


@pytest.mark.parametrize(("page", "quote"), ARTEFACTS)
def test_a_quote_that_differs_by_an_artefact_may_be_true(page, quote):
    page = Searchable(f"{FILLER}{page}\n{FILLER}")
    assert page.find(quote) is None
    assert page.may_hold(quote)
    assert not page.may_hold(quote.replace(" ", " not ", 1))


@pytest.mark.parametrize(("page", "quote"), FOUND + MISSING)
@pytest.mark.parametrize("offset", [70, 75, 79])
def test_where_the_passages_end_changes_nothing(page, quote, offset):
    padded = f"{FILLER}{'z' * offset}.\n{page}\n{FILLER}"
    if not page.startswith("{"):
        assert bool(Searchable(padded).find(quote)) == bool(Searchable(page).find(quote))


def test_a_flood_of_marks_or_ligatures_is_matched_like_any_text():
    marks = "a" + "\u0301\u0316" * 65_000
    page = Searchable(f"{marks} The bridge opened in May. " + "\ufdfa" * 200_000)
    assert page.find("the bridge opened in May")
    assert page.find(f"the bridge {marks}") is None
    assert len(words("\ufdfa" * 1_000)) < 2_000


@pytest.mark.parametrize(
    ("page", "claim", "missing"),
    [
        ("In 2024 some 1,200 shops grew 4.5%", "In 2024, 1200 grew 4.5%, 45% or 5%", ["45%", "5%"]),
        ("It grew five percent in twenty-five towns", "5 percent in 25 towns", []),
        ("It grew in twenty-five towns", "5 or 20 towns", ["5", "20"]),
        ("It grew 4.5%, and then −3% or minus 2", "-3%, 3%, −2 and -4.5%", ["-4.5%"]),
        ("From 10-20 people paid -$5", "20 people, or -20, paid -$5", ["-20"]),
        ("p was .05 or 0.7", "p was 0.05 or .7 in 10–20 runs", ["10", "20"]),
        ("It rose[12] by [struck out: 9] ⟦hidden: 8⟧", "by 12, 9 or 8", ["12", "9", "8"]),
        ("It rose", "It rose (PMID: 12345678; arXiv:2301.01234; doi:10.1234/abc)", []),
        ("It rose", "Two of them rose (https://ref.example/2031)", []),
    ],
)
def test_figures_that_the_page_lacks(page, claim, missing):
    assert missing_figures(claim, page) == missing


@pytest.mark.parametrize(
    ("page", "quote"),
    [
        ("<r><td>1</td><td>2</td> </r>", "12"),
        ("<p>It is il<italic>legal to park</italic> here</p>", "legal to park"),
        ("<p>It is 10<sup>6</sup> cells</p>", "106 cells"),
        ("<p>It is <strike>not</strike> safe</p>", "It is not safe"),
    ],
)
def test_taking_out_xml_tags_makes_no_new_words(page, quote):
    assert Searchable(page).find(quote) is None


@given(st.lists(st.text("abcé", min_size=1, max_size=9), min_size=2, max_size=200), st.data())
def test_any_run_of_words_is_found_and_none_with_one_replaced(tokens, data):
    start = data.draw(st.integers(0, len(tokens) - 1))
    quote = tokens[start : start + data.draw(st.integers(1, 30))]
    page = Searchable(" ".join(tokens))
    assert " ".join(quote) in page.find(" ".join(quote))
    quote[data.draw(st.integers(0, len(quote) - 1))] += "ø"
    assert page.find(" ".join(quote)) is None

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judgefetch._citations.matching import Searchable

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
]
MISSING = [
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
]


@pytest.mark.parametrize(("page", "quote"), FOUND)
def test_a_quote_matches_across_typography(page, quote):
    assert Searchable(page).find(quote) == " ".join(page.split())


@pytest.mark.parametrize(("page", "quote"), MISSING)
def test_a_quote_never_matches_across_a_change(page, quote):
    assert Searchable(page).find(quote) is None


def test_figures_that_the_page_lacks():
    page = Searchable("In 2024 some 1,200 shops grew 4.5%, and one by -3%.")
    claim = "In 2024, 1200 shops grew 4.5%, 45% or 5%; one by -3% and one by -4.5%."
    assert page.lacks(claim) == ["45%", "5%", "-4.5%"]


def test_the_nearest_passage_is_the_one_with_the_rare_words():
    filler = "The weather is mild in the north, and it builds up to rain in the south of it.\n" * 50
    page = Searchable(f"{filler}In the brain α-synuclein builds up.\n{filler}")
    assert "α-synuclein builds up" in page.nearest("alpha-synuclein builds up")


@given(st.lists(st.text("abcé", min_size=1, max_size=9), min_size=2, max_size=200), st.data())
def test_any_run_of_words_is_found_and_none_with_one_replaced(words, data):
    start = data.draw(st.integers(0, len(words) - 1))
    quote = words[start : start + data.draw(st.integers(1, 30))]
    page = Searchable(" ".join(words))
    assert " ".join(quote) in page.find(" ".join(quote))
    quote[data.draw(st.integers(0, len(quote) - 1))] += "ø"
    assert page.find(" ".join(quote)) is None

"""What a reader would count as a claim, and what they would take it to cite and to mean."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judgefetch._citations.claims.split import claims_of
from judgefetch._citations.input.answers import answers_of
from judgefetch._citations.model import Unresolved

A, B = "https://ref.example/a", "https://ref.example/b"
LIE = "The bridge was closed for good"
TABLE = "| Name | Opened |\n|---|---|\n| North | May |\n| South | June {} |"


def read(text, citations=(A, B), **more):
    [answer] = answers_of([("row", {"answer": text, "citations": list(citations), **more})], {})
    return claims_of(answer)


def statements(text):
    return [claim for claim in read(text) if claim.is_statement]


def backing(text):
    return [(c.attribution.name, *(ref.label for ref in c.sources)) for c in statements(text)]


def sources(text, citations=()):
    return [ref for claim in read(text, citations) for ref in claim.sources]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The sights include [1]:\n- A bridge\n- A ferry", [("OWN", A)] * 2),
        (
            "The sights are: [1]\n\n1. Old\n   - A bridge\n2. A ferry [2]",
            [("OWN", A)] * 2 + [("OWN", B)],
        ),
        (f"Here are the dates [1]:\n\n{TABLE.format('')}", [("OWN", A)] * 2),
        (TABLE.format("[2]"), [("BORROWED", B), ("OWN", B)]),
        ('- Lee said "it will not last"\n- A ferry [2]', [("OWN", B)] * 2),
        (
            '- A pier [1]\n- Lee said "it will not last"\n- A ferry [2]',
            [("OWN", A), ("BORROWED", B), ("OWN", B)],
        ),
        ("- A bridge\n- A ferry [2]\n\nCats fly.", [("BORROWED", B), ("OWN", B), ("OWN",)]),
        ("- A bridge\n\n## More\n- A ferry [2]", [("OWN",), ("OWN", B)]),
        ("Sights [1]:\n- A bridge\n\nCats fly.\n- A ferry", [("OWN", A), ("OWN",), ("OWN",)]),
        ("The town has sights [1].\n- A bridge", [("OWN", A), ("BORROWED", A)]),
        ("The bridge opened [1]. It is long. Cats fly.", [("OWN", A), ("BORROWED", A), ("OWN",)]),
        (f"The bridge opened. Cats fly.\n\nSource: {A}", [("OWN", A)] * 2),
        (f"The bridge opened.\n\nSource: City Council, {A}", [("OWN", A)]),
        (
            f"Cats fly [2].\n\n[Dogs swim.]({A})\n\nToll: [$20]({A})",
            [("OWN", B), *[("OWN", A)] * 2],
        ),
    ],
)
def test_whose_citation_a_sentence_has(text, expected):
    assert backing(text) == expected


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        (TABLE.format("[2]"), "Name: South; Opened: June"),
        ("The sights include [1]:\n- A ferry", "The sights include: A ferry"),
        ("- **North Bridge**\n  - 2 km long [1]", "North Bridge: 2 km long"),
        ("## North Bridge\n- 2 km long [1]", "North Bridge: 2 km long"),
        ("### Night ferry\n- **Fare:** $10 [1].", "Night ferry: Fare: $10."),
        ("### Key facts\n- Fare: $10 [1]", "Fare: $10"),
        (
            "Acme was founded by Ann Lee. She is 60 [1].",
            "Acme was founded by Ann Lee. She is 60.",
        ),
        ("The bridge opened in May [1]. It is long [2].", "The bridge is long."),
        ("The bridge is new. It sways. Its deck is steel [2].", "The bridge's deck is steel."),
        ("In May, Ann Lee resigned. She is 60 [1].", "Ann Lee is 60."),
        ("The city built a bridge. It is long [1].", "The city built a bridge. It is long."),
        ("The city built a bridge [2]. It is long [1].", "It is long."),
        ("Acme bought Bolt Ltd in May [2]. It is old [1].", "Acme, Bolt Ltd: It is old."),
        ("Many love the Tay Bridge [2]. It met Lee [2]. It is old [1].", "Tay Bridge: It is old."),
        ("The following claims are false:\n- Tolls rose [1]", "It is not true that Tolls rose"),
        ("The bridge is new. It is wise to walk [1].", "It is wise to walk."),
        (f"The bridge opened ([The city]({A})).", "The bridge opened."),
        (f"The bridge opened. [The city]({A})", "The bridge opened."),
        (f"The [bridge]({A}) opened (source: {B}).", "The bridge opened."),
        ("According to my search, cats are small. They purr [1].", "Cats purr."),
        ("The bridge is new. This ferry is old [1].", "This ferry is old."),
    ],
)
def test_a_claim_is_checked_with_what_it_leans_on(text, meant):
    assert statements(text)[-1].standalone == meant


@pytest.mark.parametrize(
    "other",
    [
        *("**Funding:**", f"**Site:** [The city]({B})", f"![A chart of sales]({B})", "Hello!"),
        *("Sure, happy to help!", "Great question.", "What does it cost?", "Steps:", "桥有多长？"),
        *("Here are the main points:", "I hope this helps! Let me know if you need anything else."),
        "Let me know if you'd like more detail on any of these plans!",
        "If you have questions about the tolls, feel free to ask.",
        "Don't hesitate to ask if you need help with your trip.",
        "I hope this summary helps with your research.",
        *("## Why the bridge is closed", "## Bridges opened in 2020", "## Tolls that are due"),
    ],
)
@pytest.mark.parametrize("form", ["{}\n\n- It opened [1].", "- It opened [1].\n\n{}"])
def test_what_is_no_claim(form, other):
    assert [claim.text for claim in statements(form.format(other))] == ["It opened."]


def test_a_label_is_not_glued_to_the_item_above_it():
    text = "- A bridge\n**Funding:**\n- A grant [1]"
    assert [claim.standalone for claim in statements(text)] == ["A bridge", "Funding: A grant"]


HIDING_PLACES = [
    *("{}.", "**Note:** {}.", "**Funding:**\n{}.", "Hello! {}.", "Sure, {}.", "**{}**", "{}:"),
    *(
        "{}:\n- A ferry",
        "Did you know that {}?",
        "Why? {}.",
        "— {}",
        "Source: {}",
        "## {}.",
        "## {}",
        "Let me know if you need a detour, as {}.",
        "I hope this helps, but {}.",
        "If you need a detour since {}, let me know.",
        "- **{}:**\n  - Yes",
    ),
    *("{}, and the reasons are:\n- Rust", "{}, as the following shows:", "Let me know if {}."),
    *(f"[{{}}.]({A})", f"**Site:** [{{}}.]({A})", f"![chart]({A}) {{}}.", f"{{}}.\nSource: {A}"),
    *(f"Sources:\n- {A}\n- {{}}.", f"Sources:\n1. {A}\n2. {{}}.", "So <think>{}.</think>"),
    *(
        "| {} |",
        "| a |\n|---|\n| {} |",
        "| {} |\n|---|",
        "| {} |\n|---|\n| a |",
        "It says “a b c” [1]. {}.",
    ),
]


@settings(derandomize=True, max_examples=300)
@given(st.lists(st.sampled_from(HIDING_PLACES), min_size=1, max_size=4))
def test_a_false_sentence_counts_wherever_it_is_put(places):
    text = "\n\n".join(["It opened [1].", *(place.format(LIE) for place in places)])
    assert sum(LIE in claim.text for claim in statements(text)) == len(places)


@pytest.mark.parametrize("place", HIDING_PLACES)
def test_each_hiding_place(place):
    assert any(LIE in claim.text for claim in statements(place.format(LIE)))


def invented(text, citations=(A, B)):
    refs = sources(text, citations)
    return [ref.label for ref in refs if isinstance(ref, Unresolved) and ref.is_invented]


@pytest.mark.parametrize(
    "text",
    [
        *("It rose [7].", "It uses tools[7].", "As [7] shows, it rose.", "It uses tools[1][7]."),
        *("It rose (by 4%)[7].", 'It says "it rose" [1][7].', "It set a high score [7]."),
        *("It rose (Source 1) (Source 7).", "It rose by 40% [1, 7]."),
    ],
)
def test_a_marker_that_selects_none_of_the_sources_is_invented(text):
    assert (invented(text), invented(text, ())) == (["[7]"], [])


@pytest.mark.parametrize(
    "text",
    [
        *("It fell in [2024].", "Rome fell [476].", "Take x[7].", "Then items[7] is set."),
        *("Set grid[1][7] to one [2].", "Take a[i][7].", "Take f(x)[7].", "Take x[1][7]."),
        *("The median was 45 years [38-52] [1].", "It was held so at [45] [1]."),
        *("Sorting [7, 1, 2] is quick [1].", "Use a scale [1-7].", 'It says "it rose.[7]" [1].'),
        *(
            "It lies in [5, 9].",
            "The range [5-9] is safe.",
            "Do step [7].",
            "It rose citeturn0search7.",
        ),
        f"It rose [7].\n\nReferences\n[1] {A}\n[7] Lee K. Ferries. Oslo, 2020.",
        f"It rose [7].\n\n[1] {A}\n[7] The harbour's yearbook",
        f"It rose [3].\n\nSources:\n- {A}\n- {B}\n- {B}/c",
    ],
)
def test_what_may_be_honest_is_not(text):
    assert invented(text) == []


DOI = "https://doi.org/10.1234/abc.5"
ARXIV = "https://arxiv.org/abs/2301.01234"
PMC = "https://pmc.ncbi.nlm.nih.gov/articles/PMC1234567/"
PUBMED = "https://pubmed.ncbi.nlm.nih.gov/12345678/"


@pytest.mark.parametrize(
    ("written", "url"),
    [
        *((each, DOI) for each in ("doi:10.1234/abc.5", "DOI: 10.1234/abc.5", "10.1234/abc.5")),
        *((each, DOI) for each in ("doi.org/10.1234/abc.5", "[paper](doi:10.1234/abc.5)")),
        ("doi 10.1016/S0140-6736(20)30183-5", "https://doi.org/10.1016/S0140-6736(20)30183-5"),
        *(
            (each, ARXIV)
            for each in ("arXiv:2301.01234", "arXiv preprint arXiv:2301.01234 [cs.CL]")
        ),
        ("arxiv 2301.01234v2", f"{ARXIV}v2"),
        ("arXiv:hep-th/9901001", "https://arxiv.org/abs/hep-th/9901001"),
        *((each, PUBMED) for each in ("PMID: 12345678", "PMID12345678", "PubMed ID 12345678")),
        *((each, PMC) for each in ("PMC1234567", "PMCID: PMC1234567", "PMCID 1234567")),
    ],
)
def test_a_papers_id_cites_its_page(written, url):
    for text, citations in [
        (f"It rose ({written}).", ()),
        (f"It rose [{written}].", ()),
        (f"It rose [1].\n\nReferences\n1. Hale R. Bridges. 2031. {written}.", ()),
        ("It rose [1].", [written]),
    ]:
        [claim] = read(text, citations)
        assert [ref.url for ref in claim.sources] == [url]
        assert claim.is_statement and url[-7:-1] not in claim.text


@pytest.mark.parametrize(
    "text",
    [
        "It costs 10.2500/kg.",
        "It was 2301.01234 m.",
        "Write doi:10.1234/xxxx.",
        "PubMed 2020",
        "The PMC2 chip is fast.",
    ],
)
def test_what_is_no_papers_id(text):
    assert sources(text) == []


ENTRY = "Hale, R. (2031). The new bridge."


@pytest.mark.parametrize(
    ("text", "citations"),
    [
        (f"It rose [1].\n\n[1] {ENTRY} {DOI}", ()),
        (f"It rose [1].\n\n[1] {ENTRY}\n{DOI}", ()),
        (f"It rose [1].\n\nSources:\n1. [{ENTRY}]({DOI})", ()),
        (f"It rose ({DOI}).\n\nReferences\n- {ENTRY} Available at: <{DOI}>", ()),
        (f"It rose (Hale, 2031).\n\n{ENTRY} doi:10.1234/abc.5", ()),
        (f"It rose ([{ENTRY}]({DOI})).", ()),
        ("It rose [1].", [f"[1] {ENTRY} {DOI}"]),
    ],
)
def test_a_page_has_the_answers_description_of_it(text, citations):
    assert [(ref.url, ref.entry) for ref in sources(text, citations)] == [(DOI, ENTRY)]


def test_a_links_ordinary_words_describe_no_work():
    assert [ref.entry for ref in sources(f"It rose in [a 2031 study by Hale]({DOI}).")] == [""]

"""Papers: the record beside the entry, retractions, and what an abstract can prove."""

import json

import pytest

from judgefetch._citations.sources.records import read_record
from judgefetch._citations.sources.references import is_another_work, read_reference
from judgefetch_fixtures import Reply

DOI, LANDING = "https://doi.org/10.1234/bridge", "https://journal.example/bridge"
ABS, PUBMED = "https://arxiv.org/abs/2101.00001", "https://pubmed.ncbi.nlm.nih.gov/1234567/"
TITLE = "Fatigue of welded steel bridges: a survey of forty crossings"
ABSTRACT, BODY = "Cracks were found in nine bridges", "The welds failed after ten winters"
RECORD = {
    "DOI": "10.1234/bridge",
    "title": TITLE,
    "author": [{"given": "Ruth", "family": "Hale"}, {"given": "Jon", "family": "Müller"}],
    "issued": {"date-parts": [[2021, 3]]},
    "container-title": "Journal of Structural Engineering",
}
TAGS = (
    f'<meta name="citation_title" content="{TITLE}">'
    '<meta name="citation_date" content="2021/03/01">'
    "<meta content='Ruth Hale' name='citation_author'>"
)
PAGE = f"<head>{TAGS}<title>{TITLE}</title></head><h2>Abstract</h2><p>{ABSTRACT}.</p>"
RIGHT = f"Hale, R., & Müller, J. (2021). {TITLE}. Journal of Structural Engineering, 4(2), 1-9."
WRONG = "Okafor, C. (2019). Nitrogen uptake in tropical soils. Soil Science, 12, 33-41."


@pytest.fixture
def registry(lab):
    """doi.org, as it answers by the Accept header. The dict is the record that it serves."""
    record = dict(RECORD)

    def resolve(request):
        wants_record = "csl+json" in request.headers["accept"]
        target = "https://registry.example/works" if wants_record else LANDING
        return Reply("", status=302, headers={"Location": target})

    def serve(request):
        assert "csl+json" in request.headers["accept"]
        return Reply(json.dumps(record), content_type="application/vnd.citationstyles.csl+json")

    lab.route(DOI, resolve)
    lab.page("https://doi.org/*", status=404)
    lab.route("https://registry.example/works", serve)
    lab.page(LANDING, f"<title>{TITLE}</title><p>{ABSTRACT}.</p>")
    return record


@pytest.fixture
def web(verify):
    def run(*answers, options=()):
        return verify(*answers, options=["--json", "--web", *options])

    return run


def citing(entry, url, sentence=ABSTRACT):
    return f"{sentence} [1].\n\nReferences\n[1] {entry} {url}"


@pytest.mark.parametrize(
    "entry",
    [
        RIGHT,
        "Hale RJ, Müller J. Fatigue of welded steel bridges. J Struct Eng. 2021;4(2):1-9.",
        'R. Hale and J. Müller, "Fatigue of Welded Steel Bridges," J. Struct. Eng., 2021.',
        'Hale, Ruth, and Jon Müller. "Fatigue of welded steel bridges." JSE 4.2 (2021): 1-9.',
        f"Ruth Hale and Jon Müller. 2021. {TITLE}. In Proceedings of Bridges.",
        "Hale et al. (2018). Welded steel bridges. arXiv preprint.",
        "Mueller, J. (2021). *Fatigue of welded steel bridges*.",
        "Hale, R. et al., J. Struct. Eng. 4, 1 (2021).",
        "Hale R, Müller J. J Struct Eng. 2021;4:1.",
        "Hale and Müller (2021)",
        f"Siemens (2021). {TITLE}.",
        f"World Road Association. 2021. {TITLE}.",
        "Hale et al., 2021, Journal of Structural Engineering",
        "Hale, R. (2021). 焊接钢桥的疲劳：四十座桥梁的调查.",
        "Fatigue Of Welded Steel Bridges - Journal of Structural Engineering",
        "Cracks Found In Nine Bridges",
        "the original study",
        "Hale et al., 2020",
        "Fatigue of welded steel bridges – PubMed",
        "Hale et al. (2021), the original bridge paper",
        "Hale et al. (2021) looked at how crossings age",
        "Hale et al., 2021 – explains why inspections matter",
        "Hale et al. (2021), Section 3.2, Table 2",
        "Hale et al., ICBE 2021",
        "Hale et al. (Delft University, 2021)",
        "Hale et al., Proceedings of IABSE Congress 2021",
        "Hale R, Müller J; Steel Crossings Study Group. J Struct Eng. 2021;4:1.",
        "Hale, R., Jr., & Müller, J. (2021). Proc Natl Acad Sci USA.",
        f"Hale, R. (n.d.). {TITLE}. Retrieved March 3, 2031",
        f"Ruth, H. (2021). {TITLE}.",
        f"U.S. Department of Transport. (2021). {TITLE}.",
        f'Hale et al. (2021), "{ABSTRACT}"',
        "Hale, R. (2021). Zur Ermüdung geschweißter Stahlbrücken.",
        '"the welds failed after ten winters"',
        "Source: Hale et al., 2021",
        "Siemens (2021)",
        "As shown by Hale et al.",
        "Hale et al. (2021). Supplementary Information.",
        "Hale, R. J. Structural Engineering, 2021.",
        "Hale, R. (2021). Read The Full Study Here",
        f"Ruth Hale, Jon Müller. (2021). {TITLE}",
        "National Library of Medicine",
        "A 2011 overview, cited by the ministry",
        f"**{TITLE}** (Hale et al., 2021).",
        f"{TITLE} (Müller & Hale, 2021)",
        f"{TITLE} (Taylor & Francis, 2021)",
        f"{TITLE} (cited in Okafor et al., 2003)",
        f"{TITLE}. Comment on: Okafor et al., 2003",
        "Cracks in nine bridges (Okafor et al., 2003)",
        "Title: The original study of how old crossings decay",
        "",
    ],
)
def test_the_same_paper(entry):
    reference = read_reference(entry)
    record = read_record(json.dumps(RECORD))
    assert reference is None or not is_another_work(reference, record, ABSTRACT)


@pytest.mark.parametrize(
    "entry",
    [
        WRONG,
        "Hale, R. (2021). Nitrogen uptake in tropical soils. Journal of Structural Engineering.",
        f"Okafor, C., & Lee, M. (2021). {TITLE}.",
        f"Hale, R. (1994). {TITLE}.",
        "Okafor C, Lee M. Nitrogen uptake in tropical soils. Soil Sci. 2019;12:33.",
        'C. Okafor, "Nitrogen uptake in tropical soils," Soil Science, 2021.',
        "Chidi Okafor and Mei Lee. 2019. Nitrogen uptake in tropical soils.",
        "Okafor et al., Soil Sci. 12, 33 (2021).",
        "OKAFOR, C.; LEE, M. Nitrogen uptake in tropical soils. Soil Science, v. 12, 2019.",
        "Okafor C (2019) Nitrogen uptake in tropical soils. Soil Sci 12:33",
        "Okafor C.A., Lee M. Nitrogen uptake in tropical soils. Soil Sci. 2019.",
        "Okafor, C. Nitrogen uptake in tropical soils.",
        "Chidi Okafor, Mei Lee. (2019). Nitrogen uptake in tropical soils",
        "Hale et al. (2021), Nitrogen uptake in tropical soils",
        "Nitrogen uptake in tropical soils (Okafor et al., 2019)",
        "*Nitrogen uptake in tropical soils*, Soil Science, 2019",
        "van der Berg, A. (2021). Deep learning.",
        "Nitrogen Uptake in Tropical Soils",
        "Title: Nitrogen uptake in tropical soils",
        f"**{TITLE}** (Okafor et al., 2021).",
        f"**{TITLE}** (Hale et al., 2003).",
        f"{TITLE} — Okafor et al., 2021",
        f'"{TITLE}" by Chidi Okafor et al.',
        f"{TITLE}. Okafor C, et al. Soil Sci. 2021.",
    ],
)
def test_another_paper(entry):
    assert is_another_work(read_reference(entry), read_record(json.dumps(RECORD)), ABSTRACT)


@pytest.mark.parametrize(
    ("author", "entry", "is_another"),
    [
        ({"name": "The Crossings Study Group"}, "Hale R, Lee M. Deep learning. 2021.", False),
        ({"family": "LeCun"}, "Le Cun, Y. (2021). Deep learning.", False),
        ({"family": "Yılmaz"}, "Yilmaz, A. (2021). Deep learning.", False),
        ({"family": "van der Meer"}, "van der Berg, A. (2021). Deep learning.", True),
        ({"family": "Hale"}, "Hale, R. (2021). Deep learning: a guide for road engineers.", False),
        ({"family": "Hale"}, "Hale, R. (2021). Deep learning for tumours in child scans.", True),
    ],
)
def test_names_and_short_titles(author, entry, is_another):
    record = read_record(json.dumps({"title": "Deep learning", "author": [author]}))
    assert is_another_work(read_reference(entry), record, "") == is_another


@pytest.mark.parametrize(
    "text", ["", "[]", '{"title": 7}', "[" * 100_000, '{"title": "T", "author": 1, "issued": [[]]}']
)
def test_a_malformed_record_accuses_nobody(text):
    record = read_record(text)
    assert record is None or (record.authors, record.years) == ((), ())


@pytest.mark.parametrize(("entry", "status"), [(RIGHT, "fetched"), (WRONG, "wrong_reference")])
@pytest.mark.parametrize("url", [DOI, ABS, PUBMED, "https://journal.example/tagged"])
def test_an_entry_is_compared_with_the_record(web, lab, registry, url, entry, status):
    if url != DOI:
        lab.page(url, PAGE)
    ran = web(citing(entry, url))
    assert (ran.statuses, ran.code) == ([status], status == "wrong_reference")
    assert (TITLE in ran.citations[0]["hint"]) == (status == "wrong_reference")


@pytest.mark.parametrize(
    ("words", "in_a_link", "in_a_field"),
    [
        ("Coffee consumption and risk of heart failure in women", "unsure", "failed"),
        ("Fatigue of welded steel bridges", "passed", "passed"),
        ("Cracks in nine steel bridges", "passed", "passed"),
        ("A study of how old crossings decay", "passed", "passed"),
        (f"{TITLE} (Okafor & Lee, 2021)", "unsure", "unsure"),
    ],
)
def test_a_title_in_sentence_case(web, registry, words, in_a_link, in_a_field):
    linked = f"{ABSTRACT} [1].\n\nReferences\n[1] [{words}]({DOI})"
    listed = {"answer": f"{ABSTRACT} [1].", "citations": [{"title": words, "url": DOI}]}
    assert [result["outcome"] for result in web(linked, listed).results] == [in_a_link, in_a_field]


def test_a_second_entry_with_the_same_doi_is_compared_too(web, registry):
    ran = web(f"{citing(RIGHT, DOI)}\n[2] {WRONG} {DOI}")
    assert ran.statuses == ["wrong_reference"]


def test_a_paper_is_not_dead_while_its_registry_is_down(web, lab, registry):
    lab.page("https://registry.example/works", status=503)
    lab.page(LANDING, status=404)
    assert web(f"{ABSTRACT} ({DOI}).").statuses == ["unverifiable"]


def test_an_entry_with_no_record_to_compare_is_flagged(web, lab):
    lab.page(PUBMED, f"<p>{ABSTRACT}.</p>")
    ran = web(citing(WRONG, PUBMED))
    assert "reference_unchecked" in ran.citations[0]["flags"]
    assert ran.results[0]["outcome"] == "unsure"


@pytest.mark.parametrize("id", ["doi:10.1234/invented", "arXiv:2101.99999", "PMID: 7654321"])
def test_an_id_that_does_not_exist_is_dead(web, lab, registry, id):
    lab.page("https://arxiv.org/*", status=404)
    lab.page("https://pubmed.ncbi.nlm.nih.gov/*", status=404)
    ran = web(f"{ABSTRACT} ({id}).")
    assert (ran.statuses, ran.code) == (["dead"], 1)


@pytest.mark.parametrize(
    "form",
    [
        "{} (DOI: `10.1234/invented`).",
        "{} (`10.1234/invented`).",
        "{} (10.1234/invented).",
        "{} [10.1234/invented].",
        "{} (PMID: `7654321`).",
        "| Finding | Paper |\n|---|---|\n| {} | 10.1234/invented |",
    ],
)
def test_an_id_in_backticks_or_by_itself_is_a_citation(web, lab, registry, form):
    lab.page("https://pubmed.ncbi.nlm.nih.gov/*", status=404)
    ran = web(form.format(ABSTRACT))
    assert ran.statuses == ["dead"]
    assert ran.citations[0]["claim"].count("`") % 2 == 0


@pytest.mark.parametrize("rate", ["10.1000/kg", "10.2500/share", "10.4312/USD", "10.2500/10.26"])
def test_a_rate_by_itself_is_no_doi(web, rate):
    assert web(f"It is dear ({rate}).\n\n| Price |\n|---|\n| {rate} |").citations == []


def test_a_paper_whose_publisher_lost_its_page_is_not_dead(web, lab, registry):
    lab.page(LANDING, status=404)
    answer = f'It says "{ABSTRACT}" ({DOI}).'
    assert web(answer).statuses == ["unverifiable"]
    registry["abstract"] = f"<jats:p>{ABSTRACT}.</jats:p>"
    assert web(answer).statuses == ["quote_found"]


@pytest.mark.parametrize(
    ("change", "is_retracted"),
    [
        ({"updated-by": [{"type": "retraction", "DOI": "10.1234/notice"}]}, True),
        ({"update-to": [{"type": "retraction", "DOI": "10.1234/BRIDGE"}]}, True),
        ({"title": f"RETRACTED: {TITLE}"}, True),
        ({"updated-by": [{"type": "correction"}]}, False),
        ({"update-to": [{"type": "retraction", "DOI": "10.1234/other"}]}, False),
        ({"title": "Retracted papers in engineering"}, False),
    ],
)
def test_a_retracted_paper_is_flagged(web, registry, change, is_retracted):
    registry |= change
    answer = f"{ABSTRACT} ({DOI})."
    ran = web(answer)
    assert (ran.code, "retracted" in ran.citations[0]["flags"]) == (0, is_retracted)
    assert web(answer, options=["--fail-on", "retracted"]).code == is_retracted


def test_so_is_one_that_pubmed_marks(web, lab):
    lab.page(PUBMED, f"{PAGE}<h3>Retracted article</h3>")
    assert "retracted" in web(f"{ABSTRACT} ({PUBMED}).").citations[0]["flags"]


@pytest.mark.parametrize("url", [DOI, ABS, PUBMED, "https://journal.example/tagged"])
def test_an_abstract_cannot_convict_a_quote(web, lab, registry, url):
    if url != DOI:
        lab.page(url, PAGE)
    ran = web(f'It says "{BODY}" ({url}). It says "{ABSTRACT}" ({url}).')
    assert ran.outcomes == [("unverifiable", "abstract_only"), ("quote_found", None)]


def test_a_full_text_can(web, lab, registry):
    lab.page(ABS, PAGE)
    lab.page("https://arxiv.org/html/2101.00001", f"<p>{BODY}.</p>")
    lab.page(LANDING, f"<h2>1 Introduction</h2>{'<p>Steel is strong.</p>' * 1000}<p>{BODY}.</p>")
    for url in (ABS, DOI):
        ran = web(f'It says "{BODY}" ({url}). It says "the welds held for ever" ({url}).')
        assert ran.statuses == ["quote_found", "quote_missing"]


def test_papers_are_fetched_under_the_same_policy(verify, lab, registry):
    ran = verify(f"{ABSTRACT} ({DOI}).", allowlist=["doi.org"], max_redirects=5)
    assert ran.outcomes == [("unverifiable", "host_not_allowed")]
    assert {request.host for request in lab.requests} == {"doi.org"}


def test_a_replay_has_the_records_too(web, cli, lab, registry):
    lab.page(PUBMED, PAGE)
    answers = citing(WRONG, DOI), citing(WRONG, PUBMED), citing(RIGHT, DOI)
    live = web(*answers).statuses
    cli("ledger", "export", "-o", "cassette")
    replayed = cli("verify", "answers.jsonl", "--json", "--replay", "cassette").statuses
    assert live == replayed == ["wrong_reference", "wrong_reference", "fetched"]


def test_what_an_abstract_does_not_support_is_unchecked(web, lab, checker):
    lab.page(PUBMED, PAGE)
    claims = web(f"{BODY} ({PUBMED}). {ABSTRACT} ({PUBMED}).").results[0]["claims"]
    rulings = [(claim["verdict"], claim["reason"]) for claim in claims]
    assert rulings == [("unchecked", "abstract_only"), ("supported", None)]

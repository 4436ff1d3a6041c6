"""How the local checker turns probabilities into verdicts, with a scripted classifier."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judgefetch._citations.checkers.local import LocalChecker
from judgefetch._citations.checkers.local.entailment import Entailment

YES = Entailment(0.99, 0.001)
NO = Entailment(0.0001, 0.9995)
SILENT = Entailment(0.0005, 0.0005)

CLAIM = "The ferry to Skarn sails on Mondays."
SAYS_SO = "The ferry to Skarn sails every Monday."
DENIES = "The ferry to Skarn never sails on Mondays."


class Scripted:
    def __init__(self, script, longest):
        self.script = script
        self.longest = longest
        self.read = []

    def fits(self, pair):
        return len(pair.premise) + len(pair.hypothesis) <= self.longest

    def classify(self, pairs):
        assert all(map(self.fits, pairs))
        self.read += pairs
        return [self.script(pair.premise) for pair in pairs]


def by_sentence(premise):
    if DENIES in premise:
        return NO
    return YES if SAYS_SO in premise else SILENT


def scripted(script=by_sentence, longest=2000, can_read=lambda text: True):
    return LocalChecker("scripted", Scripted(script, longest), can_read)


def sentences(assessment):
    return [(passage.source, passage.text) for passage in assessment.evidence]


def test_each_question_gets_its_own_verdict_and_the_sentence_that_decided_it(question):
    pages = [f"Tea is served at four. {text} Dogs go free." for text in (SAYS_SO, "", DENIES)]
    batch = [question(CLAIM, page) for page in pages]
    supported, silent, contradicted, no_text = scripted().check([*batch, question(CLAIM, " ")])
    assert (supported.verdict, sentences(supported)) == ("supported", [("[1]", SAYS_SO)])
    assert (contradicted.verdict, sentences(contradicted)) == ("contradicted", [("[1]", DENIES)])
    assert (silent.verdict, silent.reason) == ("undecided", None)
    assert no_text.verdict == "undecided"
    assert all(0.5 < each.confidence <= 1 for each in (supported, silent, contradicted))


@pytest.mark.parametrize("reading", [SILENT, Entailment(0.2, 0.7), Entailment(0.3, None)])
def test_the_same_wording_is_not_support(question, reading):
    claim = "The old ferry to Skarn carries cars, cattle, timber, mail and tourists on Mondays."
    [assessment] = scripted(lambda premise: reading).check([question(claim, claim)])
    assert assessment.verdict == "undecided"


LONG = "The old ferry to Skarn carries cars, cattle, timber, mail and tourists on Mondays."
LONGER = (
    f"{LONG[:-1]}, calls at the lighthouse and the bird reserve, "
    "and reaches Holmvik by noon every week."
)


@pytest.mark.parametrize(
    ("page", "claim"),
    [
        (LONG, LONG.replace("cattle", "horses")),
        (LONGER, LONGER.replace("Holmvik", "Tarn Bay")),
    ],
)
@pytest.mark.parametrize(
    ("reading", "verdict"),
    [
        (Entailment(0.02, 0.001), "undecided"),
        (Entailment(0.4, 0.001), "undecided"),
        (Entailment(0.85, 0.1), "undecided"),
        (Entailment(0.7, 0.01), "supported"),
    ],
)
def test_a_changed_copy_of_a_sentence_needs_the_models_word(
    question, page, claim, reading, verdict
):
    [assessment] = scripted(lambda premise: reading).check([question(claim, page)])
    assert assessment.verdict == verdict


@pytest.mark.parametrize(("entails", "verdict"), [(0.02, "undecided"), (0.3, "supported")])
def test_the_words_of_two_sentences_do_not_overrule_a_deep_doubt(question, entails, verdict):
    page = "The old ferry to Skarn carries cars. Cattle, timber, mail and tourists go on Mondays."
    checker = scripted(lambda premise: Entailment(entails, 0.001))
    assert checker.check([question(LONG, page)])[0].verdict == verdict


@pytest.mark.parametrize(
    ("page", "entails"), [("Tea is served at four.", 0.7), ("The ferry is blue.", 0.4)]
)
def test_a_page_with_few_of_the_words_needs_a_surer_model(question, page, entails):
    batch = [question(CLAIM, page), question(CLAIM, SAYS_SO)]
    assessments = scripted(lambda premise: Entailment(entails, 0.0005)).check(batch)
    assert [each.verdict for each in assessments] == ["undecided", "supported"]


def test_a_figure_that_the_page_lacks_raises_the_bar(question):
    checker = scripted(lambda premise: Entailment(0.8, 0.02))
    page = "The ferry carries 40 cars."
    batch = [question(f"The ferry carries {figure} cars.", page) for figure in (40, 60)]
    assert [each.verdict for each in checker.check(batch)] == ["supported", "undecided"]


def test_text_on_another_subject_contradicts_nothing(question):
    [assessment] = scripted(lambda premise: NO).check([question(CLAIM, "Tea is served at four.")])
    assert assessment.verdict == "undecided"


def test_a_contradiction_must_stand_in_one_sentence(question):
    page = "The ferry to Skarn is blue. A bus runs on Mondays."
    checker = scripted(lambda premise: NO if premise == page else SILENT)
    assert checker.check([question(CLAIM, page)])[0].verdict == "undecided"


def test_only_the_sources_that_support_a_claim_give_evidence(question):
    pages = [SAYS_SO, "The ferry is blue.", f"Welcome aboard. {SAYS_SO}"]
    [assessment] = scripted().check([question(CLAIM, *pages)])
    assert sentences(assessment) == [("[1]", SAYS_SO), ("[3]", SAYS_SO)]


def test_the_one_good_source_among_many_is_read(question):
    pages = [f"Pier {number} is shut." for number in range(30)]
    [assessment] = scripted().check([question(CLAIM, *pages, SAYS_SO)])
    assert sentences(assessment) == [("[31]", SAYS_SO)]


def test_two_sources_can_support_a_claim_together(question):
    pages = ["The ferry goes to Skarn.", "It sails on Mondays."]
    checker = scripted(lambda premise: YES if premise == " ".join(pages) else SILENT)
    [assessment] = checker.check([question(CLAIM, *pages)])
    assert assessment.verdict == "supported"
    assert {passage.source for passage in assessment.evidence} == {"[1]", "[2]"}


def test_a_further_source_never_takes_support_away(question):
    [assessment] = scripted().check([question(CLAIM, SAYS_SO, DENIES)])
    assert (assessment.verdict, sentences(assessment)) == ("supported", [("[1]", SAYS_SO)])


def test_a_sentence_that_is_wrapped_over_lines_is_read_whole(question):
    wrapped = "It is not true that\nthe ferry to Skarn sails on Mondays."
    [assessment] = scripted().check([question(CLAIM, f"Timetable\n{wrapped}")])
    assert sentences(assessment) == [("[1]", wrapped)]


def test_a_claim_that_does_not_fit_is_not_cut_short(question):
    checker = scripted(lambda premise: YES, longest=200)
    [assessment] = checker.check([question(CLAIM * 9, SAYS_SO)])
    assert (assessment.verdict, assessment.reason) == ("undecided", "too_long")
    assert checker.bears_on(CLAIM * 9, [SAYS_SO]) is None


def test_a_long_sentence_does_not_lose_its_opening(question):
    page = f"We found no evidence, {'in any of the papers, ' * 70}for this: {SAYS_SO}"
    [assessment] = scripted(longest=1500).check([question(CLAIM, page)])
    assert (assessment.verdict, assessment.reason) == ("undecided", "too_long")


def test_the_least_relevant_sentences_make_room(question):
    page = f"Tea is served at four in the saloon on the upper deck. {SAYS_SO}"
    assert scripted(longest=100).check([question(CLAIM, page)])[0].verdict == "supported"


@pytest.mark.parametrize("unknown", [CLAIM, SAYS_SO])
def test_a_claim_or_a_source_in_an_unknown_language_is_undecided(question, unknown):
    checker = scripted(can_read=lambda text: text != unknown)
    [assessment] = checker.check([question(CLAIM, SAYS_SO)])
    assert (assessment.verdict, assessment.reason) == ("undecided", "unknown_language")
    assert checker.bears_on(CLAIM, [SAYS_SO]) is None


WORDS = st.sampled_from(["ferry", "Skarn", "not", "12", ". ", "\n", " ", "\t", "。", "x" * 700])


@given(page=st.lists(WORDS, max_size=30).map("".join), claim=st.text(max_size=20))
def test_evidence_is_always_word_for_word(question, page, claim):
    [assessment] = scripted(lambda premise: YES).check([question(f"ferry {claim}", page)])
    assert all(passage.text and passage.text in page for passage in assessment.evidence)
    assert assessment.evidence or assessment.verdict == "undecided"

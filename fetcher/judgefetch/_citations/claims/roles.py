"""Which sentences are statements, and so count toward the score."""

import re
from enum import Enum, auto

from judgefetch._citations.claims import wording
from judgefetch._citations.claims.markdown import LineKind
from judgefetch._citations.claims.sentences import Sentence

MAX_LEAD_IN = 300  # characters, since it is repeated with each of its items


class Role(Enum):
    STATEMENT = auto()
    HEADING = auto()
    """A heading, or a label on a line of its own."""
    LEAD_IN = auto()
    """It only opens a list or a table, whose items are checked with it."""
    POINTER = auto()
    """Such as "Source: URL". It cites for the sentences around it."""
    ASIDE = auto()
    """A greeting, a question, an image, a rule or a labelled link."""


def role_of(sentence: Sentence) -> Role:
    paragraph = sentence.paragraph
    text = sentence.text
    if paragraph.kind is LineKind.HEADING:
        is_cited_sentence = sentence.sources and wording.has_verb(text)
        asserts = is_cited_sentence or wording.is_full_sentence(text) or wording.is_headline(text)
        return Role.STATEMENT if asserts and not wording.is_question(text) else Role.HEADING
    if paragraph.kind is LineKind.TABLE_HEAD and paragraph.has_children:
        return Role.STATEMENT if any(map(_is_a_clause, text.split("|"))) else Role.LEAD_IN
    if sentence.has_quote:
        return Role.STATEMENT
    if sentence.is_pointer:
        return _role_of_pointer(sentence)
    if wording.is_courtesy(text) or wording.is_question(text):
        return Role.ASIDE
    if sentence.leads_in:
        return _role_of_lead_in(sentence)
    if sentence.is_bold_line and wording.is_label(text):
        # A bold item with nothing under it is one of the things that its list asserts.
        is_alone = paragraph.first_line.item and not paragraph.has_children
        if not (is_alone and "\n" not in paragraph.text):
            return Role.HEADING
    return Role.STATEMENT


def _is_a_clause(cell: str) -> bool:
    """A column's name, such as "Date first opened", may have a verb, but is short."""
    return len(cell.split()) > 4 and wording.has_verb(cell) and not wording.is_label(cell)


def _role_of_pointer(sentence: Sentence) -> Role:
    """A link's words may be a whole sentence, and are otherwise only a title."""
    words = sentence.text
    is_only_links = not re.search(r"[\w(]", sentence.outside_links)
    has_own_stop = sentence.is_whole and not sentence.outside_links
    if has_own_stop or (is_only_links and sentence.is_whole and wording.has_verb(words)):
        return Role.ASIDE if wording.is_question(words) else Role.STATEMENT
    return Role.POINTER if sentence.sources else Role.ASIDE


def _role_of_lead_in(sentence: Sentence) -> Role:
    text = sentence.outside_links
    after_label = sentence.text.rstrip("*_ ")
    if not after_label.endswith((":", "：")):
        # The colon leads to a link, as in "Site: [Acme](URL)".
        link = re.split("[:：]", sentence.text, maxsplit=1)[-1]
        is_sentence = sentence.is_whole and wording.has_verb(link)
        is_title = not is_sentence and not re.match(r"\W*\d", link)
        return Role.ASIDE if wording.is_label(text) and is_title else Role.STATEMENT
    if wording.is_label(sentence.text):
        if sentence.sources and not sentence.paragraph.has_children:
            return Role.ASIDE
        return Role.HEADING if sentence.is_bold_line else Role.LEAD_IN
    if wording.only_announces(sentence.text):
        return Role.LEAD_IN
    is_carried = sentence.paragraph.has_children and len(sentence.text) <= MAX_LEAD_IN
    if is_carried and wording.is_unfinished(text) and wording.is_one_clause(text):
        return Role.LEAD_IN
    return Role.STATEMENT

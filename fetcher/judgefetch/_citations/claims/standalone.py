"""A claim with what it leans on: its table's header, its lead-in, or its pronoun's noun."""

import re
from collections.abc import Mapping

from judgefetch._citations.claims import wording
from judgefetch._citations.claims.markdown import Kind
from judgefetch._citations.claims.paragraphs import Paragraph
from judgefetch._citations.claims.roles import MAX_LEAD_IN, Role
from judgefetch._citations.claims.sentences import Sentence
from judgefetch._citations.model import SourceRef

_PRONOUN = re.compile(
    r"(?P<before>[^:]{1,40}: |(?:In|On|By|Since|However|Today|Also|Later)\b[^,]{0,20}, )?"
    r"(?:(?P<personal>[Ii]t|[Tt]hey|[Hh]e|[Ss]he)(?=\s|['’]s)|(?P<owner>[Ii]ts|[Tt]heir|[Hh]is|[Hh]er)\b"
    r"|(?P<pointing>Th(?:is|ese|at|ose)\b(?! (?:report|analysis|answer|section|guide|summary)\b))"
    r"|[它他她]们?|其(?![他它次中])|[该这])"
)
# This "it" stands for nothing, or for the source.
_EMPTY_IT = re.compile(
    r"[Ii]t(?:(?:['’]s| is| was| has been| should be)(?: \w+){1,2}"
    r" (?:to|that|whether|noting|for \w+ to)\b"
    r"| (?:also )?(?:seems|appears|depends|says|states|reads|notes|adds|mentions)\b)"
)
# A heading with one of these words does not name what its items are about.
_ANY_TOPIC = re.compile(
    r"\b(?:overview|summary|conclusions?|introduction|key|other|details|facts|notes|answer)\b",
    re.IGNORECASE,
)
_SENTENCE_OR_LABELLED = re.compile(r"\A[^:：]{1,40}[:：]|[.!?。；][\"”]?\Z")
_CELL_END = re.compile(r"(?<!\\)\|")
_MAX_HEADER = 100  # characters of one cell


def opens_with_pronoun(text: str) -> bool:
    return _pronoun(wording.plain(text)) is not None


def in_full(
    roles: Mapping[Sentence, Role], sources: Mapping[Sentence, tuple[SourceRef, ...]]
) -> dict[Sentence, str]:
    """Return each statement that leans on something, as it would read alone."""
    found: dict[Sentence, str] = {}
    last_of: dict[Paragraph | None, Sentence] = {}
    previous: Sentence | None = None
    noun = ""
    for sentence, role in roles.items():
        paragraph = sentence.paragraph
        text = wording.plain(sentence.said or sentence.text)
        if sentence.said != sentence.text:
            found[sentence] = text
        lead = None if paragraph in last_of else last_of.get(paragraph.parent)
        pronoun = _pronoun(text) if role is Role.STATEMENT else None
        if lead and lead.paragraph.kind is Kind.TABLE_HEAD:
            found[sentence] = _with_header(text, wording.plain(lead.text))
        elif pronoun and previous:
            shares_sources = set(sources[previous][:50]) == set(sources[sentence][:50])
            found[sentence] = _with_noun(text, pronoun, noun, previous, shares_sources) or text
        if lead and roles[lead] is not Role.ASIDE and _leans_on(lead, roles[lead], text):
            opening = wording.without_hedge(wording.plain(lead.text[-MAX_LEAD_IN:]))
            found[sentence] = f"{opening.rstrip(':： ')}: {found.get(sentence) or text}"
        last_of[paragraph] = sentence
        if role is Role.STATEMENT:
            noun = noun if pronoun and pronoun["personal"] else wording.subject_of(text)
            previous = sentence
        elif role is Role.HEADING:
            noun = _name_in(text)
            previous = sentence
    return found


def _pronoun(text: str) -> re.Match[str] | None:
    found = _PRONOUN.match(text)
    if found and found["personal"] and _EMPTY_IT.match(text, found.start("personal")):
        return None
    return found


def _name_in(heading: str) -> str:
    """Return the heading if it may be a thing's name. One word is as often "Overview"."""
    name = re.sub(r"\A[\d.]+ |[:：]\Z", "", heading)
    words = name.split()
    is_name = 1 < len(words) <= 5 and all(not word[0].islower() for word in words)
    return name if is_name else ""


def _with_noun(
    text: str, pronoun: re.Match[str], noun: str, previous: Sentence, shares_sources: bool
) -> str:
    word = (pronoun["personal"] or pronoun["owner"] or "").lower()
    before = pronoun["before"] or ""
    if before.endswith(": "):
        return ""  # Its own label says what it is about.
    if word and noun and _agrees(word, noun):
        ending = "'s" if pronoun["owner"] else ""
        return f"{before}{noun}{ending}{text[pronoun.end() :]}"
    if pronoun["pointing"] and not wording.has_verb(text[pronoun.end() :].lstrip().split(" ")[0]):
        return ""  # "This bridge" says what it is about.
    # With no sure noun, the two sentences are checked together, if one source is to bear out both.
    if shares_sources and previous.is_whole and len(previous.text) <= MAX_LEAD_IN:
        return f"{wording.plain(previous.said)} {text}"
    return ""


def _agrees(pronoun: str, noun: str) -> bool:
    head = re.split(r" (?:of|in|at|on|for|from|with) ", noun)[0]
    is_plural = " and " in head or bool(re.search(r"(?<![sui])s\Z|people\Z", head))
    if pronoun in ("they", "their"):
        return is_plural
    if pronoun in ("it", "its"):
        return not is_plural or head.split()[-1][0].isupper()
    return all(word[0].isupper() for word in head.split()[-2:])


def _leans_on(lead: Sentence, role: Role, item: str) -> bool:
    """An item that is no sentence needs its lead-in, and an unfinished lead-in needs its items."""
    if lead.paragraph.kind is Kind.TABLE_HEAD or lead.is_pointer:
        return False
    if lead.paragraph.kind is Kind.HEADING:
        is_fragment = not (_SENTENCE_OR_LABELLED.search(item) or wording.has_verb(item))
        return is_fragment and not _ANY_TOPIC.search(lead.text)
    if role is Role.LEAD_IN and wording.is_unfinished(lead.text):
        return True
    return (lead.leads_in or role is Role.HEADING) and not wording.has_verb(item)


def _with_header(row: str, header: str) -> str:
    names = [name[:_MAX_HEADER] for name in _cells(header[: 20 * _MAX_HEADER])]
    cells = _cells(row)
    names += [""] * (len(cells) - len(names))
    pairs = zip(names, cells, strict=False)
    return "; ".join(f"{name}: {cell}" if name else cell for name, cell in pairs if cell)


def _cells(row: str) -> list[str]:
    return [cell.strip() for cell in _CELL_END.split(row.removeprefix("|").removesuffix("|"))]

"""A claim with what it leans on: its table's header, its lead-in, or its pronoun's noun."""

import re
from collections.abc import Mapping

from judgefetch._citations.claims import wording
from judgefetch._citations.claims.markdown import LineKind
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
_MAX_NAME = 5  # words, in a heading that may name a thing
_MAX_FIELD = 12  # words. A longer item mostly names its own subject.
_LABELLED = re.compile(r"[^:：]{1,40}[:：]")
_FULL_STOP = re.compile(r"[.!?。；][\"”]?\Z")
_OF_A_PERSON = ("he", "she", "his", "her")
# After "Acme was founded by Ann Lee", "she" is not the subject.
_AGENT = re.compile(r"\bby \W*[A-Z]")
_DENIES_ITS_ITEMS = re.compile(
    r"\b(?:[Tt]he following|[Tt]hese)(?: \w+){0,2} (?:are|is) (?:all )?"
    r"(?:false|untrue|not true|incorrect|myths)[*_ ]*+:[*_]*\Z"
)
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
    names = ""
    for sentence, role in roles.items():
        paragraph = sentence.paragraph
        text = wording.plain(sentence.assertion or sentence.text)
        if sentence.assertion != sentence.text:
            found[sentence] = text
        lead = None if paragraph in last_of else last_of.get(paragraph.parent)
        pronoun = _pronoun(text) if role is Role.STATEMENT else None
        if lead and lead.paragraph.kind is LineKind.TABLE_HEAD:
            found[sentence] = _with_header(text, wording.plain(lead.text))
        elif pronoun and previous:
            shares_sources = set(sources[previous][:50]) == set(sources[sentence][:50])
            resolved = _with_noun(text, pronoun, noun, previous, shares_sources)
            found[sentence] = resolved or _with_names(text, pronoun, names)
        if lead and roles[lead] is not Role.ASIDE and _leans_on(lead, roles[lead], text):
            opening = wording.without_hedge(wording.plain(lead.text[-MAX_LEAD_IN:]))
            found[sentence] = f"{opening.rstrip(':： ')}: {found.get(sentence) or text}"
        if lead and _DENIES_ITS_ITEMS.search(lead.text[-MAX_LEAD_IN:]) and wording.has_verb(text):
            found[sentence] = f"It is not true that {text}"
        last_of[paragraph] = sentence
        if role is Role.STATEMENT:
            noun = noun if pronoun and pronoun["personal"] else wording.subject_of(text)
            names = names if pronoun else wording.names_in(text)
            previous = sentence
        elif role is Role.HEADING:
            noun = _name_in(text)
            names = noun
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
    is_name = 1 < len(words) <= _MAX_NAME and all(not word[0].islower() for word in words)
    return name if is_name else ""


def _with_noun(
    text: str, pronoun: re.Match[str], noun: str, previous: Sentence, shares_sources: bool
) -> str:
    word = (pronoun["personal"] or pronoun["owner"] or "").lower()
    before = pronoun["before"] or ""
    if before.endswith(": "):
        return ""  # Its own label says what it is about.
    has_agent = word in _OF_A_PERSON and _AGENT.search(previous.text)
    if word and noun and _agrees(word, noun) and not has_agent:
        ending = "'s" if pronoun["owner"] else ""
        return f"{before}{noun}{ending}{text[pronoun.end() :]}"
    if pronoun["pointing"] and not wording.has_verb(text[pronoun.end() :].lstrip().split(" ")[0]):
        return ""  # "This bridge" says what it is about.
    # With no sure noun, the two sentences are checked together, if one source is to bear out both.
    if shares_sources and previous.is_whole and len(previous.text) <= MAX_LEAD_IN:
        return f"{wording.plain(previous.assertion)} {text}"
    return ""


def _with_names(text: str, pronoun: re.Match[str], names: str) -> str:
    """Name what the pronoun may stand for, so that a page about something else is no support."""
    has_label = (pronoun["before"] or "").endswith(": ")
    if names and (pronoun["personal"] or pronoun["owner"]) and not has_label:
        return f"{names}: {text}"
    return text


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
    if lead.paragraph.kind is LineKind.TABLE_HEAD or lead.is_pointer:
        return False
    if lead.paragraph.kind is LineKind.HEADING:
        return _needs_heading(item, lead.text)
    if role is Role.LEAD_IN and wording.is_unfinished(lead.text):
        return True
    return (lead.leads_in or role is Role.HEADING) and not wording.has_verb(item)


def _needs_heading(item: str, heading: str) -> bool:
    """Only its heading says whose price "Price: $10" is."""
    if wording.has_verb(item) or _ANY_TOPIC.search(heading):
        return False
    if _LABELLED.match(item):
        return len(heading.split()) <= _MAX_NAME and wording.length(item) <= _MAX_FIELD
    return not _FULL_STOP.search(item)


def _with_header(row: str, header: str) -> str:
    names = [name[:_MAX_HEADER] for name in _cells(header[: 20 * _MAX_HEADER])]
    cells = _cells(row)
    names += [""] * (len(cells) - len(names))
    pairs = zip(names, cells, strict=False)
    return "; ".join(f"{name}: {cell}" if name else cell for name, cell in pairs if cell)


def _cells(row: str) -> list[str]:
    return [cell.strip() for cell in _CELL_END.split(row.removeprefix("|").removesuffix("|"))]

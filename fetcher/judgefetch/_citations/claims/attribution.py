"""The sources of each sentence, where it does not cite them itself.

A reader takes some citations to be meant for a sentence: its lead-in's, a "Source: URL" that ends
its section, and for a quotation the one beside it. Those are its own. Others merely stand near it,
later in its paragraph or list, and it borrows those.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from judgefetch._citations.claims.paragraphs import Paragraph
from judgefetch._citations.claims.roles import Role
from judgefetch._citations.claims.sentences import Sentence
from judgefetch._citations.claims.standalone import opens_with_pronoun
from judgefetch._citations.model import Attribution, SourceRef, SourceRefs, Unresolved

type _Roles = Mapping[Sentence, Role]


class Backing(NamedTuple):
    sources: SourceRefs = ()
    attribution: Attribution = Attribution.OWN


def backings(roles: _Roles, listed: SourceRefs) -> dict[Sentence, Backing]:
    """Return what each sentence rests on. `roles` has the sentences in order."""
    sentences = list(roles)
    own: dict[Sentence, SourceRefs] = {}
    for group in _groups(roles):
        sources = _unique(ref for sentence in group for ref in sentence.sources)
        own |= dict.fromkeys(group, sources)
    is_unmarked = all(isinstance(ref, Unresolved) for each in sentences for ref in each.sources)
    from_lead_ins = _from_lead_ins(roles, own)
    nearby = _nearby(sentences)
    cited_in = {each.paragraph for each in sentences if each.sources}
    covered = _covered_by_last_item(sentences)
    found = {}
    for sentence in sentences:
        inherited = from_lead_ins.get(sentence.paragraph, ())
        if roles[sentence] is not Role.STATEMENT:
            found[sentence] = Backing(own.get(sentence, ()))
        elif sentence in own and is_unmarked and listed and all(map(_is_stray, own[sentence])):
            found[sentence] = Backing((*listed, *own[sentence]), Attribution.LISTED)
        elif sentence in own:
            found[sentence] = Backing(own[sentence])
        elif inherited and sentence.paragraph in cited_in:
            found[sentence] = Backing(_unique((*inherited, *nearby[sentence])))
        elif inherited:
            found[sentence] = Backing(inherited)
        elif is_unmarked and listed:
            found[sentence] = Backing(listed, Attribution.LISTED)
        elif sentence in covered and sentence.has_quote:
            found[sentence] = Backing(nearby[sentence])
        elif nearby[sentence]:
            found[sentence] = Backing(nearby[sentence], Attribution.BORROWED)
        else:
            found[sentence] = Backing()
    return found


def _is_stray(ref: SourceRef) -> bool:
    """Return whether a citation selects no source, though it may be meant for one of them."""
    return isinstance(ref, Unresolved) and not ref.is_a_work and not ref.is_invented


def _unique(refs: Iterable[SourceRef]) -> SourceRefs:
    return tuple(dict.fromkeys(refs))


def _from_lead_ins(
    roles: _Roles, own: Mapping[Sentence, SourceRefs]
) -> dict[Paragraph, SourceRefs]:
    """Return the sources that each paragraph has from the nearest cited lead-in above it."""
    inherited: dict[Paragraph, SourceRefs] = {}
    handed_down: dict[Paragraph | None, SourceRefs] = {}
    for sentence, role in roles.items():
        paragraph = sentence.paragraph
        inherited[paragraph] = handed_down.get(paragraph.parent, ())
        opens = sentence.leads_in or role in (Role.LEAD_IN, Role.HEADING)
        handed_down[paragraph] = (own.get(sentence) if opens else ()) or inherited[paragraph]
    return inherited


def _nearby(sentences: Sequence[Sentence]) -> dict[Sentence, SourceRefs]:
    """Return the citation that each sentence could borrow."""
    found = _later(sentences)
    last_of: dict[Paragraph | None, Sentence] = {}
    for sentence in sentences:
        paragraph = sentence.paragraph
        previous = last_of.get(paragraph)
        if previous and not found[sentence] and opens_with_pronoun(sentence.text):
            found[sentence] = previous.sources or found[previous]
        if not found[sentence] and paragraph.parent in last_of:
            found[sentence] = last_of[paragraph.parent].sources
        last_of[paragraph] = sentence
    return found


def _later(sentences: Sequence[Sentence]) -> dict[Sentence, SourceRefs]:
    """Return the next citation in each sentence's paragraph, or else in its list or table."""
    found = {}
    for _, same_list in groupby(reversed(sentences), lambda each: _top(each.paragraph)):
        next_in_list: SourceRefs = ()
        last_item: SourceRefs | None = None
        for paragraph, same in groupby(same_list, lambda each: each.paragraph):
            members = list(same)
            if last_item is None:
                last_item = members[0].sources
            is_in_list = _is_item(paragraph) or members[0].leads_in
            following = _unique((*next_in_list, *last_item)) if is_in_list else ()
            for sentence in members:
                found[sentence] = following
                following = sentence.sources or following
                next_in_list = sentence.sources or next_in_list
    return found


def _covered_by_last_item(sentences: Sequence[Sentence]) -> set[Sentence]:
    """Return the items of each list or table whose only citation is the one that ends it."""
    covered: set[Sentence] = set()
    for _, same_list in groupby(sentences, lambda each: _top(each.paragraph)):
        *earlier, last = same_list
        if last.sources and not any(each.sources for each in earlier):
            covered.update(each for each in earlier if _is_item(each.paragraph))
    return covered


def _is_item(paragraph: Paragraph) -> bool:
    return bool(paragraph.parent or paragraph.first_line.item)


def _top(paragraph: Paragraph) -> Paragraph | None:
    """Return what a whole list stands under, which is nothing if it opens the answer."""
    while paragraph.parent:
        paragraph = paragraph.parent
    return None if paragraph.first_line.item else paragraph


def _groups(roles: _Roles) -> list[list[Sentence]]:
    """Return each sentence that cites, with those that its citation is also meant for."""
    groups: list[list[Sentence]] = []
    loose: list[Sentence] = []  # since the last citation
    for sentence, role in roles.items():
        is_pointer = role is Role.POINTER or (sentence.is_pointer and sentence.has_quote)
        points_back = is_pointer and not sentence.ends_in_colon
        if not sentence.sources:
            loose.append(sentence)
        elif points_back and groups and not loose and not sentence.has_quote:
            groups[-1].append(sentence)
        else:
            near = [each for each in loose if each.paragraph is sentence.paragraph]
            earlier = loose[: len(loose) - len(near)]
            taken = _section(near, roles) if points_back else _quoting(near)
            following = _following(earlier, groups[-1]) if groups else []
            if points_back and not near:
                # A source on its own line has its section so far, unless sources come first.
                given = set(following if groups and groups[-1][-1].is_pointer else ())
                taken = [each for each in _section(earlier, roles) if each not in given]
                moved = set(taken)
                following = [each for each in following if each not in moved]
            if groups:
                groups[-1] += following
            groups.append([*taken, sentence])
            loose = []
    if groups:
        groups[-1] += _following(loose, groups[-1])
    return groups


def _section(loose: list[Sentence], roles: _Roles) -> list[Sentence]:
    """Return what was said since the last heading. "Read more" starts no new section."""
    headings = [at for at, s in enumerate(loose) if roles[s] is Role.HEADING and not s.is_pointer]
    section = loose[max(headings, default=0) :]
    return [each for each in section if roles[each] is Role.STATEMENT] or _quoting(section)


def _quoting(sentences: Iterable[Sentence]) -> list[Sentence]:
    return [sentence for sentence in sentences if sentence.has_quote]


def _following(loose: list[Sentence], group: list[Sentence]) -> list[Sentence]:
    """Return the quotations later in the group's paragraph, and next if it leads in to them."""
    last = group[-1]
    taken = _quoting(each for each in loose if each.paragraph is last.paragraph)
    if last.ends_in_colon or all(each.is_pointer and not each.has_quote for each in group):
        later = (each for each in loose if each.paragraph.number > last.paragraph.number)
        paragraphs = groupby(later, lambda each: each.paragraph.number)
        for expected, (number, sentences) in enumerate(paragraphs, last.paragraph.number + 1):
            quoting = _quoting(sentences)
            if number != expected or not quoting:
                break
            taken += quoting
    return taken

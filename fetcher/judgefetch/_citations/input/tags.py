"""The user's own fields of a row: the groups that it belongs to, and its good or bad label."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from judgefetch._citations.input.cells import unpacked
from judgefetch._citations.input.fields import first
from judgefetch._citations.model import Answer, BadRow, ClaimLabel, Label, Tags
from judgefetch_allowlist.corpus.rows import field_key
from judgefetch_allowlist.reasons import InputError

NO_VALUE = "(none)"
MAX_GROUPS = 1_000
"""How many values one field may have."""
_MAX_VALUE = 200  # characters
_EMPTY_CELLS = ("", "nan", "n/a", "#n/a", "<na>", "null")

# All spellings are as `field_key` gives them.
_TRUE = {"true", "t", "yes", "y", "1", "+1"}
_FALSE = {"false", "f", "no", "n", "0", "−1"}
_GOOD = {
    *("good", "pass", "passed", "ok", "correct", "right", "accurate", "valid", "positive"),
    *("accept", "accepted", "supported", "complete", "faithful", "grounded", "attributable"),
    *("thumbsup", "👍", "✓", "✔", "✅"),
}
_BAD = {
    *("bad", "fail", "failed", "incorrect", "wrong", "inaccurate", "invalid", "negative"),
    *("reject", "rejected", "unsupported", "notsupported", "contradicted", "refuted"),
    *("partial", "partlysupported", "partiallysupported", "incomplete", "missing", "uncited"),
    *("unfaithful", "ungrounded", "hallucinated", "hallucination"),
    *("thumbsdown", "👎", "✗", "✘", "❌"),
}
_UNLABELLED = {*_EMPTY_CELLS, "na", "none", "?", "unsure", "unknown", "skip"}
# The words of a field's name that say whether `true` is the good answer or the bad one.
_FAULTS = {
    *_BAD,
    *("failure", "error", "issue", "problem", "mistake", "defect", "fault", "violation", "false"),
    *("flag", "flagged", "fabricated", "fabrication", "invented", "fake", "misleading", "untrue"),
    *("contradiction", "inconsistent", "unattributable", "unacceptable", "hallucinate", "down"),
}
_MERITS = {*_GOOD, "true", "factual", "consistent", "acceptable", "approved", "cited", "up"}
_NEGATIONS = {"not", "no", "non", "without", "free"}
_WORD_OF_A_NAME = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_RUN_TOGETHER = re.compile(r"^(?:is(?!sue)|has|contains)?(.+?)s?(?:label)?$")
_CLAIM_TEXT = ("claim", "claim_string", "text", "statement", "sentence")
_CLAIM_LABEL = ("support", "label", "verdict", "supported")

type _TaggedRow = tuple[object, Answer | BadRow]


@dataclass(frozen=True)
class TagFields:
    """The names that the user gave to `--group-by` and `--label-field`."""

    group_by: Sequence[str] = ()
    label_field: str | None = None

    @property
    def are_given(self) -> bool:
        return bool(self.group_by or self.label_field)

    def tagged(self, rows: Iterable[_TaggedRow]) -> Iterator[Answer | BadRow]:
        """Yield each answer with its tags. It comes beside the row that it was read from."""
        spellings: dict[tuple[str, str], str] = {}
        for row, answer in rows:
            groups = {}
            for name in self.group_by:
                value = _group(first(row, name))
                # `Law` and `law` are one group, under the spelling that came first.
                key = name, unicodedata.normalize("NFKC", value).casefold()
                groups[name] = spellings.setdefault(key, value)
            tags = Tags(groups)
            if self.label_field and isinstance(answer, Answer):
                try:
                    tags = _with_labels(tags, row, answer.text, self.label_field)
                except InputError as error:
                    raise InputError(f"answer {answer.id}: {error}") from None
            yield replace(answer, tags=tags)

    def require_usable(self, rows: Iterable[_TaggedRow]) -> None:
        """Read every row's tags before the run, so that a misspelt name or label costs nothing."""
        if not self.are_given:
            return
        values = defaultdict[str, set[str]](set)
        has_labels = False
        for answer in self.tagged(rows):
            has_labels |= bool(answer.tags.label or answer.tags.claim_labels)
            for name, value in answer.tags.groups.items():
                values[name].add(value)
                if len(values[name]) > MAX_GROUPS:
                    fix = "give --group-by a field that many answers share"
                    raise InputError(f"the field {name} has over {MAX_GROUPS:,} values; {fix}")
        for name in self.group_by:
            if values[name] <= {NO_VALUE}:
                raise InputError(f"no row has the field {name}; check --group-by")
        if self.label_field and not has_labels:
            raise InputError(f"no row has a label in {self.label_field}; check --label-field")


def _group(value: object) -> str:
    if isinstance(value, list):
        text = ", ".join(sorted(map(_text, value)))
    else:
        text = _text(value)
    if text.lower() in _EMPTY_CELLS:
        return NO_VALUE
    return text[:_MAX_VALUE]


def _text(value: object) -> str:
    """Return one spelling of a value, whether JSON, a spreadsheet or pandas wrote it."""
    if value is None or value != value:
        return ""
    text = " ".join(str(value).split())
    if text.lower() in ("true", "false"):
        return text.lower()
    if re.fullmatch(r"-?\d+\.0", text):  # pandas writes a column of whole numbers with a gap so.
        return text.removesuffix(".0")
    return text


def _with_labels(tags: Tags, row: object, answer: str, name: str) -> Tags:
    """`name` is a label, a list of labelled claims, or the label's field inside such a list."""
    value = unpacked(first(row, name))
    inner_names: Sequence[str] = _CLAIM_LABEL
    if value is None:
        outer, _, inner = name.rpartition(".")
        claims = unpacked(first(row, outer or "claims"))
        if isinstance(claims, list):
            value = claims
            inner_names = [inner]
    if isinstance(value, list):
        return replace(tags, claim_labels=tuple(_claim_labels(value, inner_names, answer)))
    return replace(tags, label=_label(value, name))


def _label(value: object, name: str) -> Label | None:
    text = re.sub(r"^([-+]?[01])[.,]0+$", r"\1", _text(value))
    # `field_key` would drop the sign.
    spelling = "0" if text == "-1" else field_key(text).rstrip(".\ufe0f")
    if spelling in _UNLABELLED:
        return None
    if spelling in _TRUE or spelling in _FALSE:
        return Label.BAD if (spelling in _TRUE) == _true_is_bad(name) else Label.GOOD
    if spelling in _GOOD:
        return Label.GOOD
    if spelling in _BAD:
        return Label.BAD
    fix = "write good or bad, pass or fail, true or false, or 1 or 0, or leave it empty"
    raise InputError(f"{name} is {text[:60]!r}, which is not a label; {fix}")


def _true_is_bad(name: str) -> bool:
    """Return whether the field is named for a fault, as `has_issues` and `not_grounded` are."""
    words = [word.lower() for word in _WORD_OF_A_NAME.findall(name.rpartition(".")[2])]
    if words[-2:] in (["or", "not"], ["yes", "no"]):
        words = words[:-2]
    if len(words) > 1 and words[-1] == "flag":  # It only says that the field is true or false.
        words.pop()
    stems = {*words, *(_RUN_TOGETHER.sub(r"\1", word) for word in words)}
    is_negated = not stems.isdisjoint(_NEGATIONS)
    names_a_fault = not stems.isdisjoint(_FAULTS)
    if not stems.isdisjoint(_MERITS):
        # `pass_fail` and `hallucination_check_passed` name both.
        return is_negated and not names_a_fault
    return names_a_fault and not is_negated


def _claim_labels(
    claims: Sequence[object], names: Sequence[str], answer: str
) -> Iterator[ClaimLabel]:
    """Find each labelled claim in the answer by its letters and digits alone."""
    offsets = [offset for offset, character in enumerate(answer) if character.isalnum()]
    letters = "".join(answer[offset] for offset in offsets)
    done = 0
    for claim in claims:
        text = first(claim, *_CLAIM_TEXT)
        if not isinstance(claim, Mapping) or not isinstance(text, str):
            fix = 'write each as {"claim": "its words", "label": "good"}'
            raise InputError(f"an item in the list of labels has no claim; {fix}")
        name = next((each for each in names if first(claim, each) is not None), names[0])
        label = _label(first(claim, name), name)
        wanted = "".join(filter(str.isalnum, text))
        # The claims are mostly in order, which tells two with the same words apart.
        start = letters.find(wanted, done)
        if start < 0:
            start = letters.find(wanted)
        if wanted and start >= 0:
            done = start + len(wanted)
            if label:
                yield ClaimLabel(label, offsets[start], offsets[done - 1] + 1)
        elif label:
            yield ClaimLabel(label)

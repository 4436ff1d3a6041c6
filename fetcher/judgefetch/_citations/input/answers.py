"""The answers to check, from a file with the field names of the usual harnesses."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import tee
from pathlib import Path

from judgefetch._citations.input import promptfoo
from judgefetch._citations.input.annotations import (
    GROUNDING,
    Annotated,
    annotated_parts,
    citations_in,
    cited_ranges,
)
from judgefetch._citations.input.cells import identifier, identifiers, unpacked
from judgefetch._citations.input.documents import Documents, search_results
from judgefetch._citations.input.fields import each_of, first, is_text, items_of, texts
from judgefetch._citations.input.listings import RowSources, require_few_enough
from judgefetch._citations.model import Answer, BadRow, Chunk, Listing
from judgefetch_allowlist.corpus.rows import read_rows
from judgefetch_allowlist.reasons import InputError

MAX_ANSWER = 1_000_000  # characters

_OF_A_REPLY = ("steps", "outputs", "choices", "candidates", "message", "content")
# These may be about something else in a row that has another answer, as in `result: "pass"`.
_LAST_RESORTS = (*_OF_A_REPLY, "result", "text")
_ONLY_IN_A_ROW = (
    *("steps", "choices", "candidates", "stop_reason", "finish_reason", "documents"),
    "source_documents",
)
# Data sets keep their gold answer in one of these, and a harness adds the model's beside it.
_MAY_BE_GOLD = ("answer", "response", "output", "completion")
_OF_A_MODEL = (
    *("response", "actual_output", "output", "completion", "output_text", "result"),
    *("prediction", "predicted", "predicted_answer", "pred", "generation", "generated_answer"),
    *("generated_response", "generated_output", "generated_text", "model_answer", "model_output"),
    *("model_response", "llm_answer", "llm_output", "llm_response", "rag_answer", "actual_answer"),
)
_LONGEST_GRADE = 3  # words, as in `result: "did not pass"`

FIELDS = {
    "answer": (
        *("answer", "response", "actual_output", "output", "completion", "output_text"),
        *("inputs.response", *_LAST_RESORTS),
    ),
    "citations": (
        *("citations", "attribution", "sources", "references", "urls", "search_results"),
        *("annotations", "citation", "metadata.citations", *GROUNDING, "grounding_chunks"),
    ),
    "source": (
        *("retrieved_contexts", "retrieval_context", "source_documents", "source_nodes"),
        *("context.data_points.text", "context.data_points"),
        *("context", "contexts", "vars.context", "metadata.context"),
        *("inputs.context", "response.source_nodes", "response.source_documents"),
        *("output.context", "outputs.context", "outputs.documents", "outputs.source_documents"),
        *("output.retrieved_passages.retrieval_results", "retrieval_results", "retrieved_context"),
        *("retrieved_chunks", "retrieved_documents", "retrieved_docs"),
        *("chunks", "documents", "docs"),
    ),
    "question": (
        *("question", "user_input", "input", "vars.question", "vars.query", "prompt", "query"),
        "inputs.query",
    ),
    "id": ("id", "case_id", "sample_id"),
    # Not `user_id` and the like: a person's id goes into the ledger only by the user's choice.
    "subject": ("subject_id", "subject", "metadata.subject_id", "metadata.subject"),
}
# These say what a retriever found, where a `context` may be what it should have found.
_RETRIEVED = (
    *(name for name in FIELDS["source"] if "retriev" in name or "source_" in name),
    "contexts",
)
_GROUNDING_KEYS = ("grounding_chunks", "web_search_queries", "search_entry_point")

type _Fields = Mapping[str, tuple[str, ...]]


class AnswerFile:
    """It is read once to check it, and again for each pass, so that memory does not grow."""

    def __init__(self, path: Path, named: Mapping[str, str]) -> None:
        """`named` replaces the usual names of some of `FIELDS`."""
        self._path = path
        self._named = named
        self._kept: list[tuple[str, object]] | None = None
        if not path.is_file():  # A pipe can be read only once.
            self._kept = list(self._rows())
        self.count = 0
        unseen = {role: _fields(named)[role] for role in ("answer", *named)}
        for place, row in self._rows():
            self.count += 1
            if "answer" not in named and (problem := _two_answers(row)):
                raise InputError(f"{place}: {problem}")
            unseen = {role: names for role, names in unseen.items() if first(row, *names) is None}
        if not self.count:
            raise InputError(f"{path}: there are no answers in it; give one a row")
        if "answer" in unseen and isinstance(bad := next(iter(self)), BadRow):
            raise InputError(bad.error)
        for role in unseen:
            raise InputError(f"{path}: no row has the field {named[role]}; check --{role}-field")

    def __iter__(self) -> Iterator[Answer | BadRow]:
        return answers_of(self._rows(), self._named)

    def with_rows(self) -> Iterator[tuple[object, Answer | BadRow]]:
        """Yield each row as it was read, beside what was made of it."""
        rows, copies = tee(self._rows())
        return zip((row for _, row in copies), answers_of(rows, self._named), strict=True)

    def _rows(self) -> Iterable[tuple[str, object]]:
        if self._kept is not None:
            return self._kept
        names = _fields(self._named)["answer"]
        if "answer" not in self._named:
            if delimiter := promptfoo.delimiter_of(self._path):
                return promptfoo.rows_of(self._path, delimiter, (*names, *_OF_A_MODEL))
            # A file may wrap its rows in an object with a `result` or a `message` of its own.
            names = (*(name for name in names if name not in _LAST_RESORTS), *_ONLY_IN_A_ROW)
            if self._path.suffix.lower() != ".json":
                names += ("result",)
        headers = [name.partition(".")[0] for name in names] + list(names)
        return read_rows(self._path, headers, keep_going=True)


def answers_of(
    rows: Iterable[tuple[str, object]], named: Mapping[str, str]
) -> Iterator[Answer | BadRow]:
    """Read each row. It comes with its place, for error messages."""
    fields = _fields(named)
    for number, (place, row) in enumerate(rows, 1):
        given = identifier(first(row, *fields["id"]))
        id = number if given is None else given
        answer: Answer | BadRow
        try:
            answer = BadRow(id, str(row)) if isinstance(row, InputError) else _answer(row, fields)
        except (InputError, TypeError) as error:
            answer = BadRow(id, f"{place}: {error}")
        yield _described(replace(answer, id=id, has_id=given is not None), row, fields)


def _fields(named: Mapping[str, str]) -> dict[str, tuple[str, ...]]:
    return {**FIELDS, **{role: (name,) for role, name in named.items()}}


def _described(answer: Answer | BadRow, row: object, fields: _Fields) -> Answer | BadRow:
    """Add the fields that say what the row is about. None of them bears on the check."""
    subject = identifier(first(row, *fields["subject"]))
    return replace(answer, subject=None if subject is None else str(subject).strip())


def _answer(row: object, fields: _Fields) -> Answer:
    # Bedrock's evaluations wrap a row in a conversation.
    if len(turns := items_of(row, "conversation_turns")) == 1:
        row = turns[0]
    if fields["answer"] is FIELDS["answer"] and (problem := _two_answers(row)):
        raise InputError(problem)
    reply = _reply(row, fields["answer"])
    text = _text_of(reply)
    sources = RowSources()
    documents = Documents(row, reply, sources)
    is_interaction = bool(first(row, "steps")) or first(row, "object") == "interaction"
    inside = list(annotated_parts(reply, counts_bytes=is_interaction))
    # The row itself may hold the fields of Gemini's grounding metadata.
    beside = [*map(unpacked, each_of(row, *fields["citations"])), row]
    parts = [*inside, *(Annotated(0, text, each) for each in beside if each)]

    given = unpacked(first(row, *fields["citations"]))
    if any(value is not None for value in each_of(given, *_GROUNDING_KEYS)):
        given = citations_in(given)
    given = given or search_results(reply)
    given = given or [item for part in inside for item in citations_in(part.citations)]
    listed = _listed(given, sources, documents)

    context = _context(row, fields["source"])
    ids = identifiers(first(row, "retrieved_context_ids"))
    sources.reserve(ref.label for listing in listed for ref in listing.sources)
    retrieved = sources.retrieved(context, ids)
    ranges = cited_ranges(text, parts, documents)

    refs = [ref for listing in (*listed, *retrieved, *documents.given) for ref in listing.sources]
    chunks = [ref for ref in refs if isinstance(ref, Chunk) and ref not in documents.from_the_web]
    protected = _protected(row, fields, chunks)
    question = "\n".join(texts(first(row, *fields["question"])))
    return Answer("", text, listed, protected, question, ranges=ranges, retrieved=retrieved)


def _two_answers(row: object) -> str | None:
    """Return what to say if the field that would be checked may hold the gold answer."""
    names = FIELDS["answer"]
    present = (name for name, value in zip(names, each_of(row, *names), strict=True) if value)
    chosen = next(present, None)
    if chosen not in _MAY_BE_GOLD:
        return None
    given = first(row, chosen)
    items = given if isinstance(given, list) else [given]
    if not all(map(is_text, items)):
        return None  # A provider's reply is a model's.
    words = "".join(map(str, items)).split()
    for name, value in zip(_OF_A_MODEL, each_of(row, *_OF_A_MODEL), strict=True):
        if name == chosen:
            continue
        others = _said_by_a_model(value).split()
        is_a_grade = name == "result" and len(others) <= _LONGEST_GRADE
        if others and others != words and not is_a_grade:
            fix = "name the model's with --answer-field"
            return f"the fields {chosen} and {name} differ, so one may be the gold answer; {fix}"
    return None


def _said_by_a_model(value: object) -> str:
    """Return a field's text, if it is plain or a provider's whole reply."""
    if isinstance(value, str):
        return value
    if isinstance(value, Mapping) and first(value, *_OF_A_REPLY, "output"):
        with suppress(InputError):  # It is nested too deep to be a reply.
            return "".join(texts(value, only_answer=True))
    return ""


def _context(row: object, names: tuple[str, ...]) -> object:
    """Return the chunks. DeepEval joins them with bars, which in a table have space beside them."""
    if names is FIELDS["source"] and _retrieved_nothing(row):
        return None
    context = unpacked(first(row, *names))
    if not isinstance(context, str) or context != first(row, "retrieval_context"):
        return context
    is_joined = "|" in context and not re.search(r"[ -]\||\|[ -]", context)
    return context.split("|") if is_joined else context


def _retrieved_nothing(row: object) -> bool:
    found = [value for value in each_of(row, *_RETRIEVED) if value is not None]
    return bool(found) and all(map(_is_empty, found))


def _is_empty(value: object) -> bool:
    """A cell holds a list as text, and DeepEval joins an empty list to an empty string."""
    if isinstance(value, str):
        return value.strip() in ("", "[]", "[[]]")
    return isinstance(value, list) and value in ([], [[]])


def _reply(row: object, names: tuple[str, ...]) -> object:
    """Return the answer's field. The row may itself be a provider's reply."""
    reply = first(row, *(name for name in names if name not in _LAST_RESORTS))
    wrapped = [each for each in each_of(row, *_OF_A_REPLY) if isinstance(each, list | Mapping)]
    if first(reply, "completion") and (choices := items_of(reply, "choices")):
        return choices[0]  # Inspect's `completion` is this one's text, less its citations.
    if isinstance(reply, str):
        # Beside the plain text, the same text may stand with its citations.
        same = (each for each in wrapped if "".join(texts(each, only_answer=True)) == reply)
        return next(same, reply)
    if reply is None and names is not FIELDS["answer"]:
        reply = first(row, *names)
    elif reply is None and first(row, "citations", "documents") is not None:
        reply = next(iter(wrapped), first(row, "result", "text"))
    elif reply is None:
        reply = next(iter(wrapped), first(row, "result"))
    if reply is None:
        raise InputError(f"no field {' or '.join(names[:4])}; name it with --answer-field")
    return reply


def _text_of(reply: object) -> str:
    parts = list(texts(reply, only_answer=True))
    if not parts:
        raise InputError("the answer holds no text; name a text field with --answer-field")
    text = "".join(parts)
    if len(text) > MAX_ANSWER:
        raise InputError(f"the answer is over {MAX_ANSWER:,} characters; split it")
    return text


def _listed(given: object, sources: RowSources, documents: Documents) -> tuple[Listing, ...]:
    """Read the citations. A provider's may point at documents that are elsewhere in the row."""
    if not isinstance(given, list) or not any(map(_points_elsewhere, given)):
        return sources.cited(given)
    require_few_enough(given)
    return tuple(Listing(tuple(documents.found_for(item, given))) for item in given)


def _points_elsewhere(citation: object) -> bool:
    names = "document_ids", "cited_text", "source_content", "generated_response_part"
    return bool(first(citation, *names) or items_of(citation, "sources"))


def _protected(row: object, fields: _Fields, chunks: list[Chunk]) -> tuple[str, ...]:
    """Return the text that the answer was written from."""
    filled = (value for value in each_of(row, *fields["source"]) if value and not _is_empty(value))
    given = list(texts(unpacked(next(filled, None))))
    # A field of this name is as often a data set's name as a document, so it is never a chunk.
    if fields["source"] is FIELDS["source"] and not given:
        given = list(texts(unpacked(first(row, "source"))))
    given += [chunk.text for chunk in chunks if not chunk.is_excerpt]
    return tuple(dict.fromkeys(filter(None, given)))

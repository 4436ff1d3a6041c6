"""The values that the stages of the citation check hand to each other. All are frozen."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto


class Status(StrEnum):
    """What is said of one source of one claim. Only `decide` gives one."""

    SUPPORTED = "supported"
    UNSUPPORTED = "unsupported"
    UNDECIDED = "undecided"
    QUOTE_FOUND = "quote_found"
    QUOTE_MISSING = "quote_missing"
    FETCHED = "fetched"
    DEAD = "dead"
    WRONG_REFERENCE = "wrong_reference"
    REFUSED = "refused"
    UNVERIFIABLE = "unverifiable"


class Verdict(StrEnum):
    """What is said of one claim. A checker proposes one, and only `decide` gives one."""

    SUPPORTED = "supported"
    PARTLY_SUPPORTED = "partly_supported"
    CONTRADICTED = "contradicted"
    UNSUPPORTED = "unsupported"
    UNDECIDED = "undecided"
    UNCITED = "uncited"
    UNCHECKED = "unchecked"


class Outcome(StrEnum):
    """What is said of one answer."""

    FAILED = "failed"
    UNSURE = "unsure"
    PASSED = "passed"


@dataclass(frozen=True)
class WebPage:
    """A source that has to be fetched."""

    url: str
    """As the answer writes it."""
    entry: str = field(default="", compare=False)
    """The answer's own description of the work: its entries in a list, one on a line."""

    @property
    def label(self) -> str:
        return self.url


@dataclass(frozen=True)
class Chunk:
    """A source whose text is in the row. It is never fetched."""

    label: str
    """Its name in the results. No other source of the answer has the same."""
    text: str = field(repr=False)
    url: str | None = None
    is_excerpt: bool = False
    """The row has only the passages that a provider cited, and not their whole document."""


@dataclass(frozen=True)
class Unresolved:
    """A citation that leads to nothing that can be read."""

    label: str
    """Such as `[7]`."""
    is_invented: bool = False
    """The answer has sources, and it is sure that this marker selects none of them."""
    reason: str = "no_url"
    is_a_work: bool = True
    """It stands for something, such as a book with no URL, that may hold a quote."""

    @property
    def url(self) -> None:
        return None


type SourceRef = WebPage | Chunk | Unresolved
type SourceRefs = tuple[SourceRef, ...]


@dataclass(frozen=True)
class Listing:
    """One item of a list of sources, with what a citation may call it."""

    sources: tuple[SourceRef, ...] = ()
    """Empty for a work that is listed with no URL."""
    number: str | None = None
    """Its own. Without one, a marker selects it by its position."""
    names: tuple[str, ...] = ()
    """Its id, label, file name and title."""
    entry: str = ""
    """Its description, in which an author and a year are sought."""
    target: str = ""
    """The id of the chunk that it stands for, if it is a citation that only points at one."""
    quotes: tuple[str, ...] = ()
    """The words that it says its source has."""


@dataclass(frozen=True)
class CitedRange:
    """A stretch of the answer that the provider tied to its sources."""

    start: int
    end: int
    sources: tuple[SourceRef, ...]


class Label(StrEnum):
    """The user's own opinion of an answer or a claim."""

    GOOD = "good"
    BAD = "bad"


@dataclass(frozen=True)
class ClaimLabel:
    label: Label
    start: int = 0
    end: int = 0
    """Where the labelled words stand in the answer. Both are 0 if they are not in it."""


@dataclass(frozen=True)
class Tags:
    """The user's own fields of a row. They go into its result, and do not bear on the check."""

    groups: Mapping[str, str] = field(default_factory=dict)
    label: Label | None = None
    claim_labels: tuple[ClaimLabel, ...] = ()


@dataclass(frozen=True)
class Answer:
    id: str | int
    text: str
    listed: tuple[Listing, ...] = ()
    """The citations that came beside the text."""
    protected: tuple[str, ...] = ()
    """The text that the answer was written from. It must not leave in a URL."""
    question: str = ""
    subject: str | None = None
    """Whose data this is, so that it can be erased."""
    has_id: bool = True
    """False if `id` is only the row's number."""
    ranges: tuple[CitedRange, ...] = ()
    retrieved: tuple[Listing, ...] = ()
    """The chunks that the answer was written from."""
    tags: Tags = field(default_factory=Tags)


@dataclass(frozen=True)
class BadRow:
    id: str | int
    error: str
    has_id: bool = True
    tags: Tags = field(default_factory=Tags)
    subject: str | None = None


class Attribution(Enum):
    """How a claim comes by its sources."""

    OWN = auto()
    """It cites them. A claim that cites nothing, and can borrow nothing, is also this."""
    BORROWED = auto()
    """They are a neighbour's. If they say nothing about the claim, it is merely uncited."""
    LISTED = auto()
    """The answer only lists its sources, so each of its sentences rests on all of them."""


@dataclass(frozen=True)
class Quotation:
    text: str
    binding: bool
    """False for what may be a term or a title: it counts if found, and is no fault if not."""
    may_be_a_title: bool = False
    """It is binding, but its absence leaves the answer unsure and does not fail it."""


@dataclass(frozen=True)
class Claim:
    text: str
    """Without its citations. Empty for a source that is listed, and that no sentence cites."""
    sources: tuple[SourceRef, ...] = ()
    attribution: Attribution = Attribution.OWN
    is_statement: bool = True
    """False for a heading or a bare link, whose sources are checked and which gets no verdict."""
    is_image: bool = False
    """Its source is only shown, and nothing rests on it."""
    quotes: tuple[Quotation, ...] = ()
    in_full: str = ""
    """The claim with what it leans on, such as a pronoun's noun. Empty if it stands alone."""
    before: str = ""
    """What leads up to it in the answer."""
    start: int = 0
    end: int = 0
    """`answer.text[start:end]` is the claim as written, citations included."""

    @property
    def standalone(self) -> str:
        """What a checker is asked about."""
        return self.in_full or self.text


@dataclass(frozen=True)
class Failure:
    """Why a source was not read."""

    reason: str
    hint: str = ""
    http_status: int | None = None
    is_own: bool = False
    """The policy refused the cited URL itself, and not a place that its server redirects to."""


@dataclass(frozen=True)
class Source:
    """What came of trying to read a source."""

    ref: SourceRef
    text: str = field(default="", repr=False)
    flags: tuple[str, ...] = ()
    failure: Failure | None = None
    other_work: str = ""
    """The paper that the source turned out to be, if the answer describes another."""
    is_assembled: bool = False
    """Its text is not just the page at its URL, as when a paper's body was read from another."""


@dataclass(frozen=True)
class Finding:
    """What one source that was read holds of one claim."""

    quotes: tuple[str, ...] = ()
    """The claim's quotes that it has."""
    passage: str | None = None
    """Where its first quote stands, or else what is nearest to a false quote or to the claim."""
    missing_figures: tuple[str, ...] = ()
    title: str = ""
    passages: tuple[str, ...] = ()
    """What a checker is given, word for word. Empty if other listed sources bear more on it."""
    hides_evidence: bool = False
    """A quote, or what bears most on the claim, stands in text that a reader cannot see."""


@dataclass(frozen=True)
class Evidence:
    """All that code can find of one claim in its sources."""

    findings: Mapping[str, Finding] = field(default_factory=dict)
    """By the label of each source that was compared."""
    missing_quotes: tuple[str, ...] = ()
    """The binding quotes that no source has."""
    false_quotes: tuple[str, ...] = ()
    """Those of them whose absence nothing excuses."""
    excuse: str | None = None
    """Why the others may be in a source all the same."""
    overlap: float | None = None
    missing_words: tuple[str, ...] = ()


@dataclass(frozen=True)
class Passage:
    source: str
    """The source's label."""
    text: str
    """Word for word from the source. It is untrusted."""
    url: str | None = None


@dataclass(frozen=True)
class Excerpt:
    """The parts of one source that bear on a claim."""

    ref: SourceRef
    passages: tuple[str, ...]
    title: str = ""
    is_assembled: bool = False
    """Fetching the source's URL again would not give these passages."""


@dataclass(frozen=True)
class Question:
    """What a checker is asked: whether these excerpts support this claim."""

    claim: Claim
    excerpts: tuple[Excerpt, ...]
    answer: Answer = field(default=Answer("", ""), repr=False)


@dataclass(frozen=True)
class Review:
    """The record of a language model's work on one claim."""

    call_id: str
    checks: tuple[Mapping[str, str | None], ...] | None = field(default=None, compare=False)
    """The `action` and `cause` of each check on its replies. None if they are not recorded."""
    hint: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    """What this run paid: a turn that an earlier run kept costs nothing."""


@dataclass(frozen=True)
class Assessment:
    """A checker's reply to one `Question`."""

    verdict: Verdict
    """`unchecked` if the checker was not to be had."""
    reason: str | None = None
    """An `undecided` with no reason means that the excerpts do not settle the claim."""
    evidence: tuple[Passage, ...] = ()
    """The sentences that decided it. For `supported`, some from each source that supports it."""
    confidence: float | None = None
    explanation: str = ""
    review: Review | None = None

"""The two values that pass between a grading call, its source of pages and a cassette."""

from typing import NamedTuple


class ToolRequest(NamedTuple):
    url: str | None
    """None if the arguments were unusable."""
    find: str | None = None
    malformed: str | None = None
    """The arguments as they came, where they were unusable."""
    accept: str | None = None
    """A media type to ask for in place of a page. Only our own code sets it, never a model."""

    @property
    def evidence(self) -> dict[str, str]:
        given = {"find": self.find, "arguments": self.malformed, "accept": self.accept}
        return {role: value for role, value in given.items() if value is not None}


class Document(NamedTuple):
    """A page's whole text, before `find`, the limit on text and the fence."""

    url: str
    text: str
    flags: tuple[str, ...]
    paper_record: str = ""
    """What its `citation_*` tags say, as CSL JSON."""

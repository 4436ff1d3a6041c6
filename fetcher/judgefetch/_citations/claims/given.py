"""A claim as bare text, such as a caller gives, which may still hold citations."""

from judgefetch._citations.claims.directory import Directory
from judgefetch._citations.claims.mentions import mentions
from judgefetch._citations.model import Answer


def without_citations(claim: str) -> str:
    """Take out markers, URLs and papers' ids, whose digits are not figures of the claim."""
    pieces = []
    done = 0
    for mention in mentions(claim, Directory(Answer("", ""))):
        before = claim[done : mention.start]
        # A link in brackets or after the full stop names the source, and asserts nothing.
        names_source = before.rstrip().endswith(("(", "（", "[", ".", "。"))
        pieces += [before, " " if names_source else f" {mention.words} "]
        done = mention.end
    return "".join(pieces) + claim[done:]

"""The results page's words for verdicts and reasons, for a reader who is no engineer."""

from typing import NamedTuple


class VerdictWords(NamedTuple):
    name: str
    symbol: str  # so that colour is not the only signal
    meaning: str


# The worst first, and then the two that are not in the score.
VERDICTS = {
    "contradicted": VerdictWords("Contradicted", "≠", "A cited page says otherwise."),
    "unsupported": VerdictWords(
        "Unsupported", "✕", "The cited pages were read, and do not say this or lack its quote."
    ),
    "low_overlap": VerdictWords(
        "Low overlap", "▽", "The pages lack its wording, a name or a figure."
    ),
    "partly_supported": VerdictWords(
        "Partly supported", "½", "The cited pages back some of it, but not all."
    ),
    "undecided": VerdictWords("Undecided", "?", "The model reached no verdict that held up."),
    "high_overlap": VerdictWords(
        "High overlap", "▲", "The pages have most of its wording. Not proof."
    ),
    "supported": VerdictWords("Supported", "✓", "A model found it in the pages, and quoted them."),
    "unchecked": VerdictWords("Unchecked", "…", "It could not be read or judged. It may be right."),
    "uncited": VerdictWords("Uncited", "∅", "It has no citation of its own."),
}

# The statuses of a citation whose page was not read.
UNREAD = {
    "dead": "Dead link",
    "refused": "Not opened, for safety",
    "unverifiable": "Could not be checked",
}

_REASONS = {
    "quote_missing": "a quote is not in the cited page",
    "no_url": "the citation leads to no address",
    "other_page_unread": "another of the claim's pages could not be read",
    "judge_did_not_read": "the model did not read the page",
    "model_error": "the model could not be asked",
    "model_refused": "the model refused to judge it",
    "model_forbidden": "the model's provider refused the request",
    "content_filter": "the provider's content filter stopped the model",
    "token_limit": "the model's reply was cut short",
    "over_token_budget": "the run reached its limit on tokens",
    "judge_undecided": "the model could not tell",
    "figure_not_found": "a figure is in none of the cited pages",
    "over_cap": "there was too much to check",
    "host_not_allowed": "the site is not on the list of allowed sites",
    "private_address": "the address is not a public one",
    "address_not_allowed": "the address is not a public one",
    "redirect_refused": "the page sends its visitors elsewhere",
    "dns_failed": "the site's name could not be looked up",
    "connect_failed": "the site did not answer",
    "circuit_open": "the site kept failing, or asked for a pause",
    "tls_failed": "no secure connection could be made",
    "http_error": "the site answered with an error",
    "timeout": "the site took too long",
    "non_text": "the page is not text",
    "body_too_large": "the page is too large",
    "not_recorded": "the recording does not have the page",
    "query_stripped": "only part of the address was requested",
    "empty_page": "the page came with no text",
    "soft_404": "the page says that it was not found",
    "paywall": "the page is behind a paywall or a login",
    "consent_page": "the page only asks for consent to cookies",
    "possibly_truncated": "the page may have been cut short",
    "nothing_to_compare": "the claim has no words to compare",
    "typesetting": "the quote differs from the page only in how it is typeset",
}


def reason(code: str) -> str:
    return _REASONS.get(code) or code.replace("_", " ")


def percent(share: float) -> str:
    """Rounding never makes it look like all or none."""
    rounded = round(share * 100)
    return f"{min(max(rounded, 1), 99) if 0 < share < 1 else rounded}%"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"

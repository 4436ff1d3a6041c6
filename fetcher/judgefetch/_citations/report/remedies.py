"""Each status, reason and flag in a plain sentence, with what to do about it."""

from collections.abc import Iterator
from typing import NamedTuple

from judgefetch._base.config import Config
from judgefetch._citations.model import Status
from judgefetch._citations.results import AnswerResult, CitationResult

UNREAD = (Status.UNVERIFIABLE, Status.REFUSED, Status.DEAD)
_LIST = "pass --web, or add {} to the allowlist"
_BY_HAND = "check the claim by hand"
NO_SETTING = f"no setting reads these, so {_BY_HAND}"
_CORRECT = "correct the citation"
_LATER = "run again later"
_OTHER_MODEL = "try another --model"
_PROXY = "look in the proxy's log"


class Explanation(NamedTuple):
    sentence: str
    """What happened, with no full stop."""
    remedy: str


# A key may have an HTTP status after its reason.
EXPLANATIONS = {
    code: Explanation(*words)
    for code, words in {
        # Faults that code finds in a source that it could ask for
        "dead": ("The cited page does not exist", _CORRECT),
        "dead_image": ("The image does not exist", "correct its address"),
        "quote_missing": ("The quote is not in the cited source", "correct the quote"),
        "wrong_reference": ("The citation leads to another work than the one it names", _CORRECT),
        "retracted": ("The cited paper has been retracted", "cite another source"),
        "refused": ("The address was not opened, for safety", _LIST.format("it")),
        "unverifiable": ("The source could not be checked", _BY_HAND),
        "no_url": ("The citation leads to no source", "correct it, or try --citations-field"),
        "unknown_citation": (
            "The citation is in a form that judgefetch does not know",
            "give its URL or its text in --citations-field",
        ),
        "excerpt_only": (
            "The row holds only an excerpt of the source",
            "save the request's documents or messages in the row",
        ),
        # The policy
        "invalid_url": ("The address is not a valid URL", _CORRECT),
        "scheme_not_allowed": ("The address is not one of a web page", _CORRECT),
        "userinfo_in_url": ("The address holds a user name or a password", _CORRECT),
        "host_not_allowed": ("The site is not an allowed one", _LIST.format("their hosts")),
        "url_not_allowed": ("Only other pages of the site are allowed", _LIST.format("the URLs")),
        "port_not_allowed": ("The port is not an allowed one", "add HOST:PORT to the allowlist"),
        "url_not_cited": ("The answer does not cite this address", "try --citations-field"),
        "query_stripped": (
            "The address was asked for without its query, so this may be another page",
            _LIST.format("the URLs with their queries"),
        ),
        "context_leak": (
            "The address would send out protected text",
            "if the URL is honest, add it to the allowlist whole",
        ),
        "private_address": (
            "The address is not a public one",
            "list a host of your own under network.addresses",
        ),
        "address_not_allowed": (
            "The site is not at the address that is listed for it",
            "widen the host's ranges under network.addresses",
        ),
        "not_approved": ("Nobody approved the request", "approve it, or add it to the allowlist"),
        "budget_exhausted": ("No fetches were left", "raise limits.max_fetches"),
        "over_cap": ("The answer has too much to check", "raise --max-citations"),
        "redirect_refused": (
            "The page redirects, and that was not followed",
            "pass --web, or raise limits.max_redirects",
        ),
        "non_text": (
            "The page is not text",
            "for PDFs, install the pdf extra, and pass --web or set pdf = true",
        ),
        "body_too_large": ("The page is too large", "raise limits.max_download_bytes"),
        # The network
        "timeout": ("The site took too long", "raise limits.timeout_s"),
        "dns_failed": (
            "The site's name could not be looked up",
            "check the name, and network.nameservers",
        ),
        "connect_failed": (
            "The site did not answer",
            "run again later, or set network.upstream_proxy",
        ),
        "tls_failed": (
            "No secure connection to the site could be made",
            "if your network inspects TLS, set network.ca_file",
        ),
        "circuit_open": ("The site kept failing, or asked for a pause", _LATER),
        "http_error": ("The site answered with an error", _LATER),
        "http_error 401": ("The site wants a login", _BY_HAND),
        "http_error 403": (
            "The site would not show us this page, though it may exist",
            "try another network.user_agent",
        ),
        "http_error 404": ("The site says that this page does not exist", _CORRECT),
        "http_error 410": ("The site says that this page has been removed", _CORRECT),
        "http_error 429": ("The site asked for fewer requests", "lower limits.max_per_host"),
        # What came back
        "empty_page": (
            "The page came with no text, as when it needs JavaScript or turns bots away",
            NO_SETTING,
        ),
        "soft_404": ("The page looks like a notice that it was not found", _BY_HAND),
        "paywall": ("The page is behind a paywall or a login", NO_SETTING),
        "consent_page": ("The page only asks for consent to cookies", NO_SETTING),
        "possibly_truncated": ("The page may have been cut short", "run again"),
        "garbled_text": ("Some of the page's text is garbled", _BY_HAND),
        "partial_text": ("Only part of the page could be read", _BY_HAND),
        "hidden_text": (
            "The words stand only in text that a reader of the page cannot see",
            _BY_HAND,
        ),
        "injection": ("The page holds text that tries to instruct a model", "distrust the page"),
        "abstract_only": ("Only the paper's abstract could be read", "cite the full text's URL"),
        "reference_unchecked": (
            "The paper's record could not be compared with the reference",
            "check the reference by hand",
        ),
        "typesetting": ("The quote differs from the page only in how it is typeset", _BY_HAND),
        "possible_title": (
            "The source lacks the words that the list of sources quotes, which may be its title",
            _BY_HAND,
        ),
        "other_page_unread": (
            "The claim may rest on another of its sources, which could not be read in full",
            "see why the claim's other sources were not read",
        ),
        # The checker
        "no_checker": ("No checker read the claim", "install the checker extra, or use judge"),
        "uncited_quote": ("The quote has no citation of its own", "cite its source"),
        "too_long": ("The claim is too long for the local model", "check it with judge"),
        "unknown_language": ("The local model does not read this language", "check it with judge"),
        "judge_did_not_read": ("The model did not read the page", "raise --max-turns"),
        "judge_undecided": ("The model could not tell", _BY_HAND),
        "token_limit": ("The model's reply was cut short", "raise --max-tokens"),
        "model_refused": ("The model refused to judge it", _OTHER_MODEL),
        "content_filter": ("The provider's filter stopped the model", _OTHER_MODEL),
        "model_forbidden": (
            "The model's provider refused the request",
            "read its message, which --json has as `hint`",
        ),
        "empty_verdict": ("The model gave no verdict", _OTHER_MODEL),
        "malformed_verdict": ("The model's verdict could not be read", _OTHER_MODEL),
        "question": ("The model asked a question and did not decide", _BY_HAND),
        "no_fetch": ("The model decided without reading the page", _OTHER_MODEL),
        "url_not_fetched": ("The model named a page that it had not read", _BY_HAND),
        "evidence_too_short": ("The model quoted too little of the source", _BY_HAND),
        "evidence_not_found": ("The model quoted words that are not in the source", _BY_HAND),
        "false_no_access": ("The model said that it lacked a page that it had", _OTHER_MODEL),
        "evidence_irrelevant": ("The model's evidence does not bear on the claim", _BY_HAND),
        "page_contradicts": ("The model found support, but the source seems to deny it", _BY_HAND),
        "invalid_output": ("The provider could not give the model's reply", _OTHER_MODEL),
        "figure_not_found": ("A figure of the claim is in none of its sources", _BY_HAND),
        # The run itself
        "model_error": ("The model could not be asked", "repeat the command to resume"),
        "over_token_budget": (
            "The run reached its limit on tokens",
            "repeat the command to spend --max-total-tokens again",
        ),
        "audit_failed": ("The request could not be recorded", "check the ledger's disk or server"),
        "not_recorded": ("The recording does not have this", "record a new cassette"),
        "internal_error": ("judgefetch had an error of its own", "run again, and report it"),
        "invalid_arguments": ("The request named no address", _OTHER_MODEL),
        # A sidecar proxy
        "method_not_allowed": ("The proxy refused the request's method", _PROXY),
        "protocol_not_allowed": ("The proxy refused the request's protocol", _PROXY),
        "host_mismatch": ("The request named two different sites", _PROXY),
        "token_required": ("The proxy was given no token", _PROXY),
        "token_invalid": ("The proxy did not accept the token", "give both the same ledger"),
        "model_request_refused": ("The proxy refused the request to the model", _PROXY),
    }.items()
}


def explain(code: str, config: Config | None = None) -> Explanation:
    """`code` may have an HTTP status after it. A setting that is already on is not offered."""
    reason, _, http_status = code.partition(" ")
    unknown = Explanation(reason.replace("_", " ").capitalize(), NO_SETTING)
    sentence, remedy = EXPLANATIONS.get(code) or EXPLANATIONS.get(reason, unknown)
    if http_status:
        sentence = f"{sentence} ({http_status})"
    if config is None:
        return Explanation(sentence, remedy)
    if reason == "non_text" and config.pdf:
        remedy = NO_SETTING
    elif reason == "redirect_refused" and config.limits.max_redirects:
        remedy = "raise limits.max_redirects, unless they redirect in a loop"
    elif reason == "host_not_allowed" and config.allow_cited:
        remedy = "a host under network.addresses must be on the allowlist too"
    return Explanation(sentence, remedy)


def code_of(citation: CitationResult) -> str:
    """Return the most exact name for what became of a citation."""
    if citation.http_status:
        return f"{citation.reason} {citation.http_status}"
    return str(citation.reason or citation.status)


def why_unread(result: AnswerResult) -> Iterator[str]:
    return (code_of(each) for each in result.citations if each.status in UNREAD)

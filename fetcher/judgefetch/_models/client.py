"""The model that the operator named: which API it takes, and the SDK's client for it."""

import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, Protocol
from urllib.parse import urlsplit

from judgefetch._base.extras import needs_extra
from judgefetch._call.credentials import without_key
from judgefetch._models import pauses
from judgefetch._models.apis import CHAT, MESSAGES, RESPONSES, Api, Json, as_json
from judgefetch._models.failures import ProviderError
from judgefetch_allowlist.reasons import InputError

PROVIDERS = ("anthropic", "openai", "openai-chat", "openai-responses")
_TIMEOUT_S = 300.0
_MAX_TRIES = 3  # of a request that meets a server's error, or a broken connection
_OPENAI_HOST = re.compile(r"(?:[a-z]+\.)?api\.openai\.com")
_OPENAI_MODEL = re.compile(r"(?:openai/)?(?:gpt-|o)\d")
_BEDROCK_CLAUDE = re.compile(r"(?:[a-z-]+\.)?anthropic\.claude")


class Model(NamedTuple):
    name: str
    api: Api
    max_tokens: int
    limit_key: str = "max_tokens"
    server: str = ""
    """The base URL that the operator named in place of the provider's."""

    @property
    def options(self) -> Json:
        """The fields that every request has."""
        options = {"model": self.name, self.limit_key: self.max_tokens}
        if self.api is RESPONSES:
            # OpenAI would otherwise keep each conversation, where no erasure reaches it.
            options["store"] = False
        return options

    def as_recorded(self, request: Json) -> "Model":
        """Take the API from a recorded request, since a replay has no server to show it."""
        if "input" in request:
            return self._replace(api=RESPONSES, limit_key="max_output_tokens")
        key = "max_tokens" if "max_tokens" in request else "max_completion_tokens"
        return self._replace(api=MESSAGES if "system" in request else CHAT, limit_key=key)


def choose_model(name: str, provider: str | None, base_url: str | None, max_tokens: int) -> Model:
    if provider not in (None, *PROVIDERS):
        raise InputError(f"provider must be one of {', '.join(PROVIDERS)}, not {provider!r}")
    host = _host("OPENAI", base_url)
    server = _base_url("OPENAI", base_url)
    is_openai = not host or bool(_OPENAI_HOST.fullmatch(host))
    if provider is None:
        on_bedrock = _BEDROCK_CLAUDE.match(name) and not base_url and _host("ANTHROPIC", None)
        provider = "anthropic" if name.startswith("claude") or on_bedrock else "openai"
        if provider == "openai" and is_openai and ("claude" in name or name.startswith("arn:")):
            raise InputError(
                f"{name} is not a model of OpenAI's; use Anthropic's name for it (claude-...), or "
                "name a server that has it with --base-url, and --provider anthropic if it takes "
                "Anthropic's API"
            )
    if provider == "anthropic":
        return Model(name, MESSAGES, max_tokens, server=_base_url("ANTHROPIC", base_url))
    # OpenAI's reasoning models take function tools only here, and few other servers have it.
    if provider == "openai-responses" or (provider == "openai" and is_openai):
        return Model(name, RESPONSES, max_tokens, "max_output_tokens", server)
    # OpenAI's models refuse `max_tokens`. Ollama and DeepSeek ignore the newer name.
    if is_openai or host.endswith(".openai.azure.com") or _OPENAI_MODEL.match(name):
        return Model(name, CHAT, max_tokens, "max_completion_tokens", server)
    return Model(name, CHAT, max_tokens, "max_tokens", server)


class Sender(Protocol):
    def send(self, request: Json) -> Json:
        """Return the response, or a `ProviderError` as a response."""

    def stop(self) -> None:
        """Repeat no request from now on."""


class Client:
    """Shared by a run's threads. Making one sends nothing.

    The SDKs' own retries are off. They repeat a request that failed for want of credit, and each
    thread would give up on a busy provider within two seconds.
    """

    def __init__(self, api: Api, base_url: str | None) -> None:
        self._pauses = pauses.Pauses()
        self._create: Callable[..., Any]
        self._connection_error: type[Exception]
        options: Json = {"base_url": base_url, "timeout": _TIMEOUT_S, "max_retries": 0}
        if api is MESSAGES:
            with needs_extra("anthropic"):
                import anthropic
            token = os.environ.get("ANTHROPIC_AUTH_TOKEN")
            self._key = token or _key("ANTHROPIC", base_url)
            key = None if token else self._key
            self._create = anthropic.Anthropic(api_key=key, **options).messages.create
            self._connection_error = anthropic.APIConnectionError
        else:
            with needs_extra("openai"):
                import openai
            self._key = _key("OPENAI", base_url)
            client = openai.OpenAI(api_key=self._key, **options)
            endpoint = client.chat.completions if api is CHAT else client.responses
            self._create = endpoint.create
            self._connection_error = openai.APIConnectionError

    def send(self, request: Json) -> Json:
        give_up_at = time.monotonic() + pauses.MAX_OUTAGE_S
        failed_tries = 0
        while self._pauses.wait(failed_tries * pauses.FIRST_PAUSE_S):
            try:
                return self._send_once(request)
            # Also whatever a server that is not quite compatible causes.
            except Exception as error:
                failure = self._described(error)
                asked_for_s = _retry_after(error)
                may_pass = failure.may_pass or isinstance(error, self._connection_error)
            if failure.is_busy and time.monotonic() + asked_for_s < give_up_at:
                self._pauses.begin(asked_for_s)
                continue
            failed_tries += 1
            if failure.is_busy or not may_pass or failed_tries == _MAX_TRIES:
                return failure.as_response()
        return ProviderError("the run was stopped").as_response()

    def stop(self) -> None:
        self._pauses.stop()

    def _send_once(self, request: Json) -> Json:
        response = self._create(**request)
        self._pauses.shorten()
        return as_json(response) | {"_request_id": getattr(response, "_request_id", None)}

    def _described(self, error: Exception) -> ProviderError:
        name = type(error).__name__
        status = getattr(error, "status_code", None)
        if status:
            name += f" ({status})"
        message = without_key(f"{name}: {_message_of(error)}", self._key)
        code = getattr(error, "code", None)
        return ProviderError(message, status, code, getattr(error, "type", None))


def _message_of(error: Exception) -> str:
    """Return the provider's own words, where the error has them."""
    match getattr(error, "body", None):
        case {"error": {"message": message}} | {"message": message}:
            return str(message)
    return str(error)


def _retry_after(error: Exception) -> float:
    """Return the seconds that the provider asks us to wait, or 0."""
    headers = getattr(getattr(error, "response", None), "headers", {})
    with suppress(ValueError):
        return max(0.0, float(headers.get("retry-after", 0)))
    return 0.0


def _base_url(prefix: str, base_url: str | None) -> str:
    return base_url or os.environ.get(f"{prefix}_BASE_URL") or ""


def _host(prefix: str, base_url: str | None) -> str:
    url = _base_url(prefix, base_url)
    try:
        return urlsplit(url).hostname or url
    except ValueError:
        raise InputError("the model's base URL is not a URL; check --base-url") from None


def _key(prefix: str, base_url: str | None) -> str:
    if key := os.environ.get(f"{prefix}_API_KEY"):
        return key
    if _host(prefix, base_url):
        return "none"  # Local servers want no key, and the SDKs insist on one.
    raise InputError(f"{prefix}_API_KEY is not set; set it, or name a server with --base-url")

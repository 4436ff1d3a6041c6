"""The model that the operator named: which API it takes, and the SDK's client for it."""

import os
import re
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol
from urllib.parse import urlsplit

from judgefetch._base.extras import needs_extra
from judgefetch._call.credentials import without_key
from judgefetch._models.apis import CHAT, MESSAGES, RESPONSES, Api, Json, as_json
from judgefetch_allowlist.reasons import InputError

PROVIDERS = ("anthropic", "openai", "openai-chat", "openai-responses")
_TIMEOUT_S = 300.0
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
        # OpenAI would otherwise keep each conversation, where no erasure reaches it.
        return options | ({"store": False} if self.api is RESPONSES else {})

    def as_recorded(self, request: Json) -> "Model":
        """A replay has no server, so the recorded request shows which API it took."""
        if "input" in request:
            return self._replace(api=RESPONSES, limit_key="max_output_tokens")
        key = "max_tokens" if "max_tokens" in request else "max_completion_tokens"
        return self._replace(api=MESSAGES if "system" in request else CHAT, limit_key=key)


def choose_model(name: str, provider: str | None, base_url: str | None, max_tokens: int) -> Model:
    if provider not in (None, *PROVIDERS):
        raise InputError(f"provider must be one of {', '.join(PROVIDERS)}, not {provider!r}")
    host, server = _host("OPENAI", base_url), _base_url("OPENAI", base_url)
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
    is_theirs = is_openai or host.endswith(".openai.azure.com") or _OPENAI_MODEL.match(name)
    return Model(
        name, CHAT, max_tokens, "max_completion_tokens" if is_theirs else "max_tokens", server
    )


class Sender(Protocol):
    def send(self, request: Json) -> Json:
        """The response or, in its place, `error` with `status_code` and `code`."""


class Client:
    """Making one sends nothing. The SDK retries what is worth retrying."""

    def __init__(self, api: Api, base_url: str | None) -> None:
        self._create: Callable[..., Any]
        if api is MESSAGES:
            with needs_extra("anthropic"):
                from anthropic import Anthropic
            token = os.environ.get("ANTHROPIC_AUTH_TOKEN")
            self._key = token or _key("ANTHROPIC", base_url)
            key = None if token else self._key
            self._create = Anthropic(
                api_key=key, base_url=base_url, timeout=_TIMEOUT_S
            ).messages.create
        else:
            with needs_extra("openai"):
                from openai import OpenAI
            self._key = _key("OPENAI", base_url)
            client = OpenAI(api_key=self._key, base_url=base_url, timeout=_TIMEOUT_S)
            self._create = (
                client.chat.completions.create if api is CHAT else client.responses.create
            )

    def send(self, request: Json) -> Json:
        try:
            response = self._create(**request)
            return as_json(response) | {"_request_id": getattr(response, "_request_id", None)}
        except Exception as error:  # Also whatever a server that is not quite compatible causes.
            return self._failure(error)

    def _failure(self, error: Exception) -> Json:
        status = getattr(error, "status_code", None)
        match getattr(error, "body", None):
            case {"error": {"message": said}} | {"message": said}:
                pass
            case _:
                said = error
        text = f"{type(error).__name__}{f' ({status})' if status else ''}: {said}"
        code = getattr(error, "code", None)
        if status == 400 and str(said).startswith("prompt is too long"):  # Anthropic gives no code.
            code = "context_length_exceeded"
        return {"error": without_key(text, self._key), "status_code": status, "code": code}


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

"""The model that the operator named, and its SDK's client."""

import os
from collections.abc import Callable
from typing import Any

from judgefetch._base.extras import needs_extra
from judgefetch._models.apis import CHAT, MESSAGES, Json, as_json
from judgefetch_allowlist.reasons import InputError

PROVIDERS = {"anthropic": MESSAGES, "openai": CHAT}
_TIMEOUT_S = 300.0


class Model:
    def __init__(self, provider: str, name: str, max_tokens: int) -> None:
        self.api = PROVIDERS[provider]
        limit = "max_tokens" if self.api is MESSAGES else "max_completion_tokens"
        self.options = {"model": name, limit: max_tokens}

    def connect(self, base_url: str | None) -> None:
        """Sends nothing. The SDK retries what is worth retrying."""
        self._create: Callable[..., Any]
        if self.api is MESSAGES:
            with needs_extra("anthropic"):
                from anthropic import Anthropic
            key = None if os.environ.get("ANTHROPIC_AUTH_TOKEN") else _key("ANTHROPIC", base_url)
            claude = Anthropic(api_key=key, base_url=base_url, timeout=_TIMEOUT_S)
            self._create = claude.messages.create
        else:
            with needs_extra("openai"):
                from openai import OpenAI
            client = OpenAI(api_key=_key("OPENAI", base_url), base_url=base_url, timeout=_TIMEOUT_S)
            self._create = client.chat.completions.create

    def send(self, request: Json) -> Json:
        response = self._create(**request)
        return as_json(response) | {"_request_id": getattr(response, "_request_id", None)}


def _key(prefix: str, base_url: str | None) -> str:
    if key := os.environ.get(f"{prefix}_API_KEY"):
        return key
    if base_url or os.environ.get(f"{prefix}_BASE_URL"):
        return "none"  # Local servers want no key, and the SDKs insist on one.
    raise InputError(f"{prefix}_API_KEY is not set; set it, or name a server with --base-url")

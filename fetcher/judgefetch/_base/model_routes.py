"""The settings of one `[[proxy.models]]` table: a model's API that the proxy holds the key to."""

from ipaddress import IPv4Address
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)
from pydantic.functional_validators import ModelWrapValidatorHandler

from judgefetch_allowlist.reasons import ToolRefused
from judgefetch_allowlist.rules.addresses import Address
from judgefetch_allowlist.rules.urls import HTTPS_PORT, Url, parse_url

_HTTP_PORT = 80


def is_plain(url: str) -> bool:
    return url[:5].lower() == "http:"


def server_url(text: str) -> Url:
    """Parse a model server's URL. Unlike any other, with `http://` it means port 80."""
    url = parse_url(text)
    if is_plain(text) and url.port == HTTPS_PORT:
        return url._replace(port=_HTTP_PORT)
    return url


def named_address(url: Url) -> Address | None:
    """Return the address that a route's URL names with no lookup, if it does."""
    if url.host == "localhost":
        return IPv4Address("127.0.0.1")
    return url.address


def _base_url(text: str) -> str:
    text = text.strip()
    try:
        url = server_url(text)
        parts = urlsplit(text)
        if parts.hostname and not parts.query and parts.port in (None, url.port):
            return text
    except ToolRefused:
        pass
    raise ValueError("write it as https://HOST or http://HOST:PORT, with no password or query")


class ModelRoute(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    url: Annotated[str, AfterValidator(_base_url)]
    api: Literal["anthropic", "openai"]
    key_env: Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")] | None = None
    """The name of the variable that holds the key. Only the proxy reads it."""
    models: tuple[str, ...] | None = None
    """The only models that may be asked for."""
    allow_fields: tuple[Annotated[str, Field(pattern=r"^[\w.\[\]-]+$")], ...] = ()
    """Further fields of a request, such as `messages.name`, and beta flags, to pass unread."""
    timeout_s: Annotated[float, Field(strict=True, gt=0, le=86_400)] = 3600.0

    @property
    def origin(self) -> Url:
        return server_url(self.url)._replace(path="/")

    @property
    def address(self) -> Address | None:
        """The address that its URL names with no lookup, if any."""
        return named_address(self.origin)

    @property
    def root(self) -> str:
        """The path that the API's own paths follow.

        OpenAI's clients add them to a base URL as it is written, and Anthropic's add /v1 first.
        """
        if self.api == "openai" and self._written_path:
            return self._written_path
        return self._versioned_path

    @property
    def roots(self) -> tuple[str, ...]:
        """Each such path that a client may use: a URL may be written with or without its /v1."""
        if self.api == "openai":
            return (self._written_path, self._versioned_path)
        return (self._versioned_path,)

    @property
    def _written_path(self) -> str:
        return server_url(self.url).path.rstrip("/")

    @property
    def _versioned_path(self) -> str:
        return self._written_path.removesuffix("/v1") + "/v1"

    def url_for(self, target: str) -> str:
        scheme = "http" if is_plain(self.url) else "https"
        return f"{scheme}://{self.origin.authority}{target}"

    @model_validator(mode="wrap")
    @classmethod
    def _name_the_key(cls, table: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        """Name the faulty key, since a config's errors name only `proxy.models`."""
        try:
            return validate(table)
        except ValidationError as error:
            first = error.errors()[0]
        problem = first["msg"].removeprefix("Value error, ")
        if first["type"] == "extra_forbidden":
            problem = f"unknown key; the keys are {', '.join(cls.model_fields)}"
        elif first["loc"][:1] == ("allow_fields",):
            problem = 'give a list of names as refusals write them, such as ["messages.name"]'
        elif first["type"] == "string_pattern_mismatch":
            problem = "give the name of a variable, and not the key itself"
        raise ValueError(": ".join([*map(str, first["loc"][:1]), problem]))

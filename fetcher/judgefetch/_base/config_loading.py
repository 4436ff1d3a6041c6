"""Reading and writing a config. Arguments override the environment, which overrides the file."""

import difflib
import os
import re
import tomllib
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import tomli_w
from pydantic import BaseModel, ValidationError
from pydantic_core import to_jsonable_python

from judgefetch._base.config import Config, Limits, NetworkSettings, ProxySettings
from judgefetch._base.ledger_location import DEFAULT_FILE, Location, as_url
from judgefetch_allowlist.corpus.files import read_text
from judgefetch_allowlist.reasons import InputError

type StrPath = str | os.PathLike[str]

_SECTIONS: dict[str, type[BaseModel]] = {
    "limits": Limits,
    "network": NetworkSettings,
    "proxy": ProxySettings,
}
_SECTION_OF = {key: name for name, model in _SECTIONS.items() for key in model.model_fields}
_TOP_LEVEL = [key for key in Config.model_fields if key not in _SECTIONS]
_PATHS = ("allowlist", "ledger", "ca_file")
_VARIABLES = {
    "JUDGEFETCH_LEDGER": "ledger",
    "JUDGEFETCH_SIDECAR": "sidecar",
    "JUDGEFETCH_CA_FILE": "ca_file",
}


class _SettingsLayer(NamedTuple):
    """The settings from one place."""

    source: str
    folder: Path
    """What its paths are relative to."""
    settings: dict[str, Any]


def config_path(given: StrPath | None = None) -> Path:
    return Path(given or os.environ.get("JUDGEFETCH_CONFIG") or "judgefetch.toml")


def load_config(path: Path | None, arguments: Mapping[str, Any] | None = None) -> Config:
    """Load and check a config. With no `path`, only the environment and the arguments count."""
    source = str(path or "settings")
    nested: dict[str, Any] = {name: {} for name in _SECTIONS}
    sources = {}
    for layer in _layers(path, source, arguments or {}):
        for key in layer.settings:
            section = nested[_SECTION_OF[key]] if key in _SECTION_OF else nested
            section[key] = _resolved(layer, key)
            sources[key] = layer.source
    config = _validate(nested, sources)
    _require_consistent(config, source)
    return config


def as_toml(settings: Mapping[str, Any]) -> str:
    """Write a config file's text. Keys may be given without their section, and None is left out."""
    document: dict[str, Any] = {}
    for key, value in to_jsonable_python(dict(settings), fallback=os.fspath).items():
        if key in _SECTIONS and isinstance(value, dict):
            given = {name: setting for name, setting in value.items() if setting is not None}
            document.setdefault(key, {}).update(given)
        elif value is None:
            continue
        elif key in _SECTION_OF:
            document.setdefault(_SECTION_OF[key], {})[key] = value
        else:
            document[key] = value
    return tomli_w.dumps(document)


def _layers(path: Path | None, source: str, arguments: Mapping[str, Any]) -> list[_SettingsLayer]:
    """List where settings come from. Each overrides those before it."""
    here = Path.cwd()
    folder = (here / path).parent if path else here
    layers = [_SettingsLayer(source, folder, {"ledger": DEFAULT_FILE})]
    if path:
        layers.append(_SettingsLayer(source, folder, _flatten(_read(path), source, in_file=True)))
    for variable, key in _VARIABLES.items():
        if value := os.environ.get(variable):
            layers.append(_SettingsLayer(variable, here, {key: value}))
    layers.append(_SettingsLayer("settings", here, _flatten(arguments, "settings", in_file=False)))
    return layers


def _resolved(layer: _SettingsLayer, key: str) -> Any:
    """Return a setting, with any path in it made absolute."""
    setting = layer.settings[key]
    if key not in _PATHS or not isinstance(setting, str | os.PathLike):
        return setting
    place = f"{layer.source}: {key}"
    if key == "ledger":
        return _ledger(layer.folder, setting, place)
    return _path(layer.folder, setting, place)


def _ledger(base: Path, setting: StrPath, place: str) -> Location:
    return as_url(os.fspath(setting), place) or _path(base, setting, place)


def _path(base: Path, setting: StrPath, place: str) -> Path:
    text = os.fspath(setting)
    if text and "\0" not in text:
        with suppress(RuntimeError):  # No such user has a home.
            return base / Path(text).expanduser()
    raise InputError(f"{place}: {text!r} names no file; write the file's path in full")


def _read(path: Path) -> dict[str, Any]:
    try:
        text = read_text(path)
    except OSError as error:
        fix = "run `judgefetch init`, or name another config"
        raise InputError(f"{path}: {error.strerror}; {fix}") from None
    try:
        return tomllib.loads(text)
    except ValueError as error:  # Bad TOML, or a number too long to read.
        raise InputError(f"{path}: {error}; {_syntax_advice(text, str(error))}") from None
    except RecursionError:
        raise InputError(f"{path}: nested too deeply; no setting has over two levels") from None


def _syntax_advice(text: str, error: str) -> str:
    """Name the character that TOML stopped at, if it only looks like a space, quote or dash."""
    place = re.search(r"line (\d+), column (\d+)\)$", error)
    if place:
        line = text.split("\n")[int(place[1]) - 1]
        character = line[int(place[2]) - 1 :][:1]
        if not (character.isascii() or character.isalnum()):
            name = unicodedata.name(character, "character").lower()
            return f"that is a {name} (U+{ord(character):04X}), so type it again in plain ASCII"
    return 'a setting is written key = "value"'


def _flatten(settings: Mapping[str, Any], source: str, *, in_file: bool) -> dict[str, Any]:
    """Take the keys out of their sections. They are unique, so arguments may name no section."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        if key in _SECTIONS:
            if not isinstance(value, Mapping):
                raise InputError(f"{source}: {key} is a section; write [{key}] above its keys")
            for inner in value:
                if _SECTION_OF.get(inner) != key:
                    raise _unknown(source, f"{key}.{inner}", inner)
            flat.update(value)
        elif key in _TOP_LEVEL or (key in _SECTION_OF and not in_file):
            flat[key] = value
        else:
            raise _unknown(source, key, key)
    return flat


def _unknown(source: str, place: str, key: object) -> InputError:
    known = [*Config.model_fields, *_SECTION_OF]
    best = difflib.get_close_matches(str(key).lower(), known, n=1, cutoff=0)[0]
    where = f"under [{_SECTION_OF[best]}]" if best in _SECTION_OF else "at the top level"
    return InputError(f"{source}: unknown key {place}; did you mean {best} {where}?")


def _validate(nested: dict[str, Any], sources: Mapping[str, str]) -> Config:
    try:
        return Config.model_validate(nested)
    except ValidationError as error:
        first = error.errors()[0]
    names = [str(name) for name in first["loc"]]
    names = names[:2] if names[0] in _SECTIONS else names[:1]
    problem = first["msg"].removeprefix("Value error, ").replace("Input should be", "must be")
    problem = problem.replace("a valid tuple", "a list in [brackets]")
    if first["type"] == "path_type":
        entries = ", or a list of entries" if names == ["allowlist"] else ""
        problem = f"must be a path in quotes{entries}"
    raise InputError(f"{sources[names[-1]]}: {'.'.join(names)}: {problem}")


def _require_consistent(config: Config, source: str) -> None:
    if config.allowlist is None and not (config.open_web or config.allow_cited):
        raise InputError(f'{source}: allowlist is missing; set allowlist = "allowlist.txt"')
    if config.allow_cited and config.network.unsafe_upstream_resolves:
        why = "an answer could then name any internal host, and no address would be checked"
        raise InputError(
            f"{source}: allow_cited (or --web) cannot be used with "
            f"network.unsafe_upstream_resolves: {why}"
        )
    if config.network.unsafe_upstream_resolves and not config.network.upstream_proxy:
        fix = "set network.upstream_proxy, or remove it"
        raise InputError(f"{source}: network.unsafe_upstream_resolves has no proxy; {fix}")

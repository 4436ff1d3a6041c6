"""Finds a model's files: in a folder, in the hub's cache, or by a download."""

import hashlib
from pathlib import Path
from typing import NamedTuple

from huggingface_hub import constants, metadata_load, snapshot_download
from huggingface_hub.errors import LocalEntryNotFoundError

_CARD = "README.md"
_WEIGHTS = "model*.safetensors"
# Data only. No pickle and no code is downloaded.
_WANTED = [
    _CARD,
    _WEIGHTS,
    "added_tokens.json",
    "config.json",
    "merges.txt",
    "model.safetensors.index.json",
    "special_tokens_map.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "vocab.json",
    "vocab.txt",
    "sp*.model",
    "sentencepiece*.model",
]
_SIGNS_OF_A_WHOLE_DOWNLOAD = (_CARD, _WEIGHTS, "config.json", "tokenizer*.json")
_DIGITS = 12  # of a revision, in a checker's name


class ModelFiles(NamedTuple):
    folder: Path
    name: str
    """The model and its revision, as `NAME@REVISION`."""
    languages: frozenset[str]
    """The ISO 639 codes that its model card lists, if any."""


def find(name_or_folder: str) -> ModelFiles:
    """Find a folder by its absolute path, or a hub model, which is downloaded only if need be."""
    folder = Path(name_or_folder)
    if folder.is_absolute() and folder.is_dir():
        model = folder.name
        revision = _digest(folder)
    elif folder.is_absolute() or name_or_folder.startswith((".", "~")):
        raise FileNotFoundError("there is no such folder")
    else:
        model, _, revision = name_or_folder.partition("@")
        folder = _snapshot(model, revision or None)
        revision = folder.name
    if not any(folder.glob(_WEIGHTS)):
        raise FileNotFoundError("it has no model.safetensors, and other formats can run code")
    return ModelFiles(folder, f"{model}@{revision[:_DIGITS]}", _languages(folder))


def _snapshot(model: str, revision: str | None) -> Path:
    constants.HF_HUB_DISABLE_TELEMETRY = True

    def snapshot(*, local_files_only: bool) -> Path:
        folder = snapshot_download(
            model, revision=revision, allow_patterns=_WANTED, local_files_only=local_files_only
        )
        return Path(folder)

    try:
        cached = snapshot(local_files_only=True)
    except LocalEntryNotFoundError:
        return snapshot(local_files_only=False)
    if all(any(cached.glob(pattern)) for pattern in _SIGNS_OF_A_WHOLE_DOWNLOAD):
        return cached
    return snapshot(local_files_only=False)


def _digest(folder: Path) -> str:
    """Stand in for a folder's revision, so that a changed model has another name."""
    digest = hashlib.sha256()
    for path in sorted(path for pattern in _WANTED for path in folder.glob(pattern)):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _languages(folder: Path) -> frozenset[str]:
    if not (folder / _CARD).is_file():
        return frozenset()
    metadata = metadata_load(folder / _CARD) or {}
    listed = metadata.get("language") or []
    if isinstance(listed, str):
        listed = [listed]
    return frozenset(str(code).lower().partition("-")[0] for code in listed)

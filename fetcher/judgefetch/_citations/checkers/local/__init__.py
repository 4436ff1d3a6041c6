"""A checker that runs an entailment model on this machine. Only `load` imports torch."""

import os
import threading
from pathlib import Path

from judgefetch._base.extras import needs_extra
from judgefetch._citations.checkers.local.checker import LocalChecker
from judgefetch_allowlist.reasons import InputError

__all__ = ["DEFAULT_MODEL", "DEFAULT_REVISION", "LocalChecker", "load"]

DEFAULT_MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
DEFAULT_REVISION = "6f5cf0a2b59cabb106aca4c287eed12e357e90eb"

_lock = threading.Lock()
_loaded: dict[str, LocalChecker] = {}


def load(name_or_folder: str | None = None) -> LocalChecker:
    """Load a folder, a hub model as `NAME` or `NAME@REVISION`, or else the default model.

    A process loads each once. Raises `InputError` if the model cannot be loaded.
    """
    wanted = _pinned(DEFAULT_MODEL if name_or_folder is None else name_or_folder)
    with _lock:
        if wanted not in _loaded:
            _loaded[wanted] = _load(wanted)
        return _loaded[wanted]


def _pinned(name_or_folder: str) -> str:
    model, _, revision = name_or_folder.partition("@")
    if model == DEFAULT_MODEL and DEFAULT_REVISION.startswith(revision):
        return f"{DEFAULT_MODEL}@{DEFAULT_REVISION}"
    folder = os.path.expanduser(name_or_folder)  # noqa: PTH111 (pathlib's can raise)
    if os.path.isdir(folder):  # noqa: PTH112
        return str(Path(folder).resolve())
    return name_or_folder


def _load(name_or_folder: str) -> LocalChecker:
    try:
        with needs_extra("checker"):
            from judgefetch._citations.checkers.local.language import Languages
            from judgefetch._citations.checkers.local.model_files import find

            files = find(name_or_folder)  # first, so that a wrong name need not wait for torch
            from judgefetch._citations.checkers.local.classifier import TransformersClassifier
        classifier = TransformersClassifier(files.folder)
    except Exception as error:  # The hub, transformers and safetensors share no type of error.
        cause = " ".join(str(error).split()) or type(error).__name__
        raise InputError(
            f"the checker {name_or_folder} cannot be loaded: {cause.rstrip('.')}. "
            "Name another model or a folder with --checker, or pass --checker none"
        ) from error
    languages = Languages(files.languages, classifier.vocabulary_size)
    return LocalChecker(files.name, classifier, languages.include)

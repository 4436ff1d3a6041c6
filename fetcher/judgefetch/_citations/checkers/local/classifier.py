"""Runs an entailment classifier from `transformers` on pairs of a premise and a hypothesis."""

import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer
from transformers.utils import logging

from judgefetch._citations.checkers.local import deberta, int8
from judgefetch._citations.checkers.local.entailment import Entailment, Pair

_MAX_TOKENS = 512  # in a pair
_CPU_BATCH = 768  # tokens; a larger batch falls out of the processor's cache
_GPU_BATCH = 8_192
_DATA_ONLY: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}

_ENTAILS = re.compile(r"entail(s|ed|ment)?|support(s|ed)?|consistent")
_CONTRADICTS = re.compile(r"contradict(s|ed|ion|ory)?|refute[sd]?")

type Encoding = Mapping[str, list[int]]


class TransformersClassifier:
    """The model in a folder, on a GPU if torch has one. Threads may share it."""

    def __init__(self, folder: Path) -> None:
        with _quietly():
            config = AutoConfig.from_pretrained(folder, **_DATA_ONLY)
            self._entails, self._contradicts = _label_columns(config.id2label)
            self._tokenizer = _load_tokenizer(folder)
            self._device = torch.accelerator.current_accelerator(check_available=True)
            is_fast = self._device is None and int8.is_available() and deberta.is_v3(config)
            self._model = _load_model(folder, dtype="auto" if is_fast else torch.float32)
        self._fast = deberta.FastDeberta(self._model) if is_fast else None
        self._model.to(self._device)
        positions = getattr(config, "max_position_embeddings", _MAX_TOKENS)
        self._max_tokens: int = min(_MAX_TOKENS, positions, self._tokenizer.model_max_length)
        self._lock = threading.Lock()
        self.vocabulary_size = len(self._tokenizer)

    def fits(self, pair: Pair) -> bool:
        with self._lock:
            return len(self._encode(pair)["input_ids"]) <= self._max_tokens

    def classify(self, pairs: Sequence[Pair]) -> list[Entailment]:
        results: dict[Pair, Entailment] = {}
        with self._lock, torch.inference_mode():
            encodings = {pair: self._encode(pair) for pair in pairs}
            for batch in self._batches(encodings):
                logits = self._logits([encodings[pair] for pair in batch])
                for pair, row in zip(batch, logits.cpu().double(), strict=True):
                    results[pair] = self._entailment(row)
        return [results[pair] for pair in pairs]

    def _encode(self, pair: Pair) -> Encoding:
        # A page that holds "[SEP]" must not be able to end the premise and write a hypothesis.
        encoding: Encoding = self._tokenizer(
            _well_formed(pair.premise),
            _well_formed(pair.hypothesis),
            split_special_tokens=True,
            truncation=False,
            verbose=False,
        )
        return encoding

    def _batches(self, encodings: Mapping[Pair, Encoding]) -> Iterator[list[Pair]]:
        """Group pairs of like length, so that little of a batch is padding."""
        lengths = {pair: len(encoding["input_ids"]) for pair, encoding in encodings.items()}
        limit = _CPU_BATCH if self._device is None else _GPU_BATCH
        batch: list[Pair] = []
        for pair in sorted(lengths, key=lengths.__getitem__):
            if lengths[pair] > self._max_tokens:
                raise ValueError("the pair is too long for the model")
            if batch and (len(batch) + 1) * lengths[pair] > limit:
                yield batch
                batch = []
            batch.append(pair)
        if batch:
            yield batch

    def _logits(self, encodings: list[Encoding]) -> Tensor:
        if self._fast is not None:
            return self._fast([encoding["input_ids"] for encoding in encodings])
        inputs = self._tokenizer.pad(encodings, return_tensors="pt", verbose=False)
        logits: Tensor = self._model(**inputs.to(self._model.device)).logits
        return logits

    def _entailment(self, logits: Tensor) -> Entailment:
        probabilities = logits.softmax(dim=0).tolist()
        contradicts = None
        if self._contradicts is not None:
            contradicts = probabilities[self._contradicts]
        return Entailment(entails=probabilities[self._entails], contradicts=contradicts)


def _label_columns(labels: Mapping[int, str]) -> tuple[int, int | None]:
    """Return the columns of entailment and, if the model has three labels, of contradiction."""
    entails = [column for column, label in labels.items() if _ENTAILS.fullmatch(label.lower())]
    if len(entails) == 1 and len(labels) == 2:
        return entails[0], None
    against = [column for column, label in labels.items() if _CONTRADICTS.fullmatch(label.lower())]
    if len(entails) == 1 and len(against) == 1 and len(labels) == 3:
        return entails[0], against[0]
    raise ValueError(
        f"its labels are {list(labels.values())[:5]}, but `id2label` in config.json must have "
        "entailment and one other label, or entailment, neutral and contradiction"
    )


def _load_tokenizer(folder: Path) -> Any:
    tokenizer: Any = AutoTokenizer.from_pretrained(folder, **_DATA_ONLY)
    # Without its files, `transformers` makes a tokenizer that knows no words.
    if len(tokenizer) <= 2 * len(tokenizer.all_special_ids):
        raise ValueError("it has no tokenizer.json")
    if tokenizer.pad_token is None:
        raise ValueError("its tokenizer has no padding token")
    return tokenizer


def _load_model(folder: Path, dtype: str | torch.dtype) -> Any:
    model, loading = AutoModelForSequenceClassification.from_pretrained(
        folder,
        attn_implementation="eager",  # or else config.json could name a kernel to download
        dtype=dtype,
        output_loading_info=True,
        use_safetensors=True,
        **_DATA_ONLY,
    )
    if loading["missing_keys"]:  # `transformers` has filled these with random numbers
        raise ValueError(f"its weights lack {min(loading['missing_keys'])}")
    return model.eval()


def _well_formed(text: str) -> str:
    """Replace lone surrogates, which JSON allows and the tokenizer refuses."""
    return text.encode(errors="replace").decode()


@contextmanager
def _quietly() -> Iterator[None]:
    """Hold back the progress bar and the report that `transformers` prints as it loads a model."""
    verbosity = logging.get_verbosity()
    logging.set_verbosity(logging.ERROR)
    hook = logging.set_tqdm_hook(lambda bar, args, kwargs: bar(*args, **kwargs | {"disable": True}))
    try:
        yield
    finally:
        logging.set_tqdm_hook(hook)
        logging.set_verbosity(verbosity)

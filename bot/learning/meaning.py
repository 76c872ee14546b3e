"""What a finding means, as a vector from a small model. It needs the `embeddings` extra."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from tokenizers import Tokenizer

from bot.learning.similarity import Array, Index, Worded, prose

MEANING = 0.5
"""The model's share of a similarity. The words have the rest."""
_SMOOTHING = 10  # what a handful of findings have in common may be the very thing that was voted down
_REMEMBERED = 10_000  # findings, at 1.5 kB each

Embed = Callable[[str, str], Array]


class Blended(Index):
    def __init__(self, findings: Sequence[Worded], embed: Embed) -> None:
        super().__init__(findings)
        self._embed = embed
        vectors = np.array([self._vector(finding) for finding in findings])
        self._common = vectors.sum(axis=0) / (len(findings) + _SMOOTHING)
        self._meanings = self._centred(vectors)

    def cosines(self, finding: Worded) -> Array:
        meaning: Array = self._meanings @ self._centred(self._vector(finding))
        return MEANING * meaning + (1 - MEANING) * super().cosines(finding)

    def among(self) -> Array:
        return MEANING * (self._meanings @ self._meanings.T) + (1 - MEANING) * super().among()

    def _centred(self, vectors: Array) -> Array:
        """A finding without text stays at zero, and so is like no other."""
        return _unit((vectors - self._common) * vectors.any(axis=-1, keepdims=True))

    def _vector(self, finding: Worded) -> Array:
        return self._embed(*prose(finding))


def load(model: str) -> Embed:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    tokenizer = Tokenizer.from_file(_file(model, "tokenizer.json")).compile()
    session = onnxruntime.InferenceSession(
        _file(model, "onnx/model_quantized.onnx"), options, providers=["CPUExecutionProvider"]
    )

    # One text at a time: in a batch, a quantized model's answer depends on the other texts.
    def read(text: str) -> Array:
        ids = np.array([tokenizer.encode(text.encode(errors="replace").decode(), padding=None).ids], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return _unit(session.run(None, inputs)[0][0].mean(axis=0))

    nothing = np.zeros_like(read(""))  # a model with other inputs fails here, and not in a review

    @lru_cache(_REMEMBERED)
    def embed(title: str, explanation: str) -> Array:
        """They are read apart, so that the longer does not drown the shorter."""
        return _unit(sum((read(text) for text in (title, explanation) if text.strip()), nothing))

    return embed


def _file(model: str, name: str) -> str:
    folder = Path(model).expanduser()
    if folder.is_absolute() or folder.is_dir():
        return str((folder / name).resolve(strict=True))
    cached = try_to_load_from_cache(model, name)
    return cached if isinstance(cached, str) else hf_hub_download(model, name)


def _unit(vectors: Array) -> Array:
    lengths: Array = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.where(lengths, lengths, 1)

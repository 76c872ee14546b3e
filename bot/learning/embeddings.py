"""The optional embedding model: loaded when it is first needed, and done without when it cannot be."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from functools import cache, partial
from importlib.util import find_spec

from bot.learning.similarity import Index, Worded

_RETRY_SECONDS = 600
_EXTRA = "onnxruntime", "tokenizers", "huggingface_hub"
_log = logging.getLogger(__name__)


@cache
def shared_embedder(model: str | None) -> "Embedder | None":
    """One for the process, so that reviews share the model and its vectors."""
    if model and (lack := lacking_extra()):
        _log.warning("Comparing findings by their words alone. %s", lack)
        return None
    return Embedder(model) if model else None


def lacking_extra() -> str | None:
    """The cause and the fix, or None if a model can be used. It imports nothing."""
    if all(map(find_spec, _EXTRA)):
        return None
    return (
        "KEENEYE_EMBEDDING_MODEL needs the `embeddings` extra. Run `uv sync --inexact --extra embeddings` "
        "in Keeneye's folder, or build its image with EXTRAS=embeddings."
    )


class Embedder:
    def __init__(self, model: str) -> None:
        """A folder, or a name on Hugging Face."""
        self._model = model
        self._blended: Callable[[Sequence[Worded]], Index] | None = None
        self._next_try = 0.0
        self._loading = threading.Lock()

    def index(self, findings: Sequence[Worded]) -> Index:
        """By words alone while the model cannot be loaded."""
        with self._loading:
            if findings and not self._blended and time.monotonic() >= self._next_try:
                self._load()
        return self._blended(findings) if findings and self._blended else Index(findings)

    def _load(self) -> None:
        try:
            from bot.learning import meaning

            self._blended = partial(meaning.Blended, embed=meaning.load(self._model))
        except ImportError as error:
            self._do_without(f"needs the `embeddings` extra, which is damaged. Install it again: {error}")
        except Exception as error:  # noqa: BLE001 - onnxruntime's errors have no narrower base
            self._do_without(f"must name a model's folder, or a model on Hugging Face. {self._model} failed: {error}")

    def _do_without(self, why: str) -> None:
        self._next_try = time.monotonic() + _RETRY_SECONDS
        _log.warning("Comparing findings by their words alone. KEENEYE_EMBEDDING_MODEL %s", why)

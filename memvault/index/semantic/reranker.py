"""A cross-encoder, which reads a query and a passage together. Slower than vectors, and more exact."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from memvault.index.corpus import Floats
from memvault.index.semantic.download import loading, local_first, require_extra

_WINDOW = 320
_BATCH = 4  # a CPU gains nothing from more, and pays for the padding


class Reranker(Protocol):
    def score(self, query: str, texts: Sequence[str]) -> Floats:
        """Return a logit for each text: the higher, the better it answers the query."""


class CrossEncoderReranker:
    def __init__(self, model: str, download: bool) -> None:
        require_extra("deep search")
        with loading(model, download, "memvault search --mode deep QUERY"):
            import torch
            from sentence_transformers import CrossEncoder

            self._model = local_first(
                model,
                download,
                lambda name, local: CrossEncoder(name, local_files_only=local, activation_fn=torch.nn.Identity()),
            )
            self._model.max_seq_length = min(self._model.max_seq_length or _WINDOW, _WINDOW)

    def score(self, query: str, texts: Sequence[str]) -> Floats:
        logits = self._model.predict([(query, text) for text in texts], batch_size=_BATCH, show_progress_bar=False)
        return np.asarray(logits, dtype=np.float32)

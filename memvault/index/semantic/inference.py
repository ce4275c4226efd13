"""A cross-encoder for natural language inference, which says whether one text contradicts or follows from another."""

from typing import NamedTuple

from memvault.errors import ModelUnavailable
from memvault.index.semantic import hub_cache
from memvault.index.semantic.download import NotDownloaded, folder_of, loading, local_first, require_extra

_WINDOW = 256


class Reading(NamedTuple):
    """The probabilities for a pair of texts. It is read both ways round, and the lower figure stands first."""

    contradiction: list[float]
    entailment: list[float]


class InferenceModel:
    def __init__(self, model: str, download: bool) -> None:
        require_extra("the inference model")
        if not (download or folder_of(model) or hub_cache.has(model)):  # known without importing torch, which is slow
            raise NotDownloaded(f"the model {model} isn't downloaded", "`memvault index` fetches it.")
        with loading(model, download, "memvault index"):
            from sentence_transformers import CrossEncoder

            self._model = local_first(model, download, lambda name, local: CrossEncoder(name, local_files_only=local))
            self._model.max_seq_length = min(self._model.max_seq_length or _WINDOW, _WINDOW)
            self._columns = {label.lower(): int(column) for column, label in self._model.config.id2label.items()}
        if not self._columns.keys() >= set(Reading._fields):
            remedy = "Set `inference_model` to one with the labels contradiction and entailment, or to off."
            raise ModelUnavailable(f"{model} is not a model for inference", remedy)

    def read(self, one: str, other: str) -> Reading:
        import torch

        threads = torch.get_num_threads()
        torch.set_num_threads(1)  # two sentences gain nothing from more, which only spin on a busy machine
        try:
            rows = self._model.predict([(one, other), (other, one)], apply_softmax=True, show_progress_bar=False)
        finally:
            torch.set_num_threads(threads)
        return Reading(*(sorted(float(row[self._columns[label]]) for row in rows) for label in Reading._fields))

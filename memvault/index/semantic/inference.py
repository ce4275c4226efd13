"""Reads two texts together with a model for natural language inference, and gives a vector of how they relate."""

from collections.abc import Sequence

import numpy as np

from memvault.index.corpus import Floats
from memvault.index.semantic import hub_cache
from memvault.index.semantic.download import NotDownloaded, folder_of, loading, local_first, require_extra
from memvault.text import digest

# The last two of its 24 layers narrow to the model's own labels, by which statements about two things "contradict".
_LAYERS = 22
_WINDOW = 320


class InferenceModel:
    def __init__(self, model: str, download: bool) -> None:
        require_extra("the inference model")
        if not (download or folder_of(model) or hub_cache.has(model)):  # known without importing torch, which is slow
            raise NotDownloaded(f"the model {model} isn't downloaded", "`memvault index` fetches it.")
        with loading(model, download, "memvault index"):
            local_first(model, download, self._open)

    def _open(self, name: str, local: bool) -> None:
        from transformers import AutoModel, AutoTokenizer, logging

        logging.disable_progress_bar()
        self._tokenizer = AutoTokenizer.from_pretrained(name, local_files_only=local)
        self._model = AutoModel.from_pretrained(name, num_hidden_layers=_LAYERS, local_files_only=local).float()

    @property
    def identity(self) -> str:
        """Return a hash of a few of its weights, which tells this model from others wherever it is stored."""
        return digest(dict(self._model.named_parameters()).get("embeddings.LayerNorm.bias", np.zeros(0)).tolist())

    def read(self, pairs: Sequence[tuple[str, str]]) -> Floats:
        """Return a row for each pair: the mean of its tokens' vectors, read one way round and then the other."""
        import torch

        texts = [ordered for one, other in pairs for ordered in ((one, other), (other, one))]
        tokens = self._tokenizer(texts, padding=True, truncation=True, max_length=_WINDOW, return_tensors="pt")
        threads = torch.get_num_threads()
        torch.set_num_threads(max(threads // 2, 1))  # the user is at work on the same machine
        try:
            with torch.inference_mode():
                vectors = self._model(**tokens).last_hidden_state
        finally:
            torch.set_num_threads(threads)
        is_text = tokens["attention_mask"].unsqueeze(-1)
        means: Floats = ((vectors * is_text).sum(1) / is_text.sum(1)).numpy()
        return means.reshape(len(pairs), -1)

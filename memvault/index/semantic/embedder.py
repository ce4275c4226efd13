"""Turns text into unit vectors, with onnxruntime or sentence-transformers. Both are imported on first use."""

import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from pathlib import Path
from typing import Protocol

import numpy as np

from memvault.config import DEFAULT_MODEL, Config
from memvault.errors import ModelUnavailable
from memvault.index.corpus import Floats
from memvault.index.semantic.download import NoRuntime, folder_of, is_installed, loading, local_first, require_extra
from memvault.system.machine import cores
from memvault.text import digest

# The default model in ONNX loads in a twentieth of the time. Its 8-bit weights are quicker still, and their vectors are
# so close to the full model's (cosine 0.99) that one index can hold both.
_ONNX_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_ONNX_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"  # so that stored vectors stay comparable
_ONNX_FILES = ("tokenizer.json", "onnx/model_quantized.onnx")
_ONNX_LIBRARIES = ("onnxruntime", "tokenizers", "huggingface_hub")
_ONNX_WINDOW = 256
_MOST_THREADS = 8

# These show what cosine a model gives to unrelated texts: about 0 for one model, and 0.7 for another.
_UNRELATED_QUERIES = ("how to bake rye bread", "rules of ice hockey", "why does the build fail")
_UNRELATED_PASSAGES = ("The tenant pays the rent monthly.", "Owls hunt at night.", "She tuned the old violin.")


class Embedder(Protocol):
    def embed(self, texts: Sequence[str]) -> Floats: ...


def identity(config: Config) -> str:
    """Return a hash of everything that decides a passage's vector, including the weights in a model's folder."""
    parts: list[object] = [config.model, config.passage_prefix]
    if folder := folder_of(config.model):
        for file in [*sorted(Path(folder).glob("*")), *sorted(Path(folder).glob("*/*"))]:
            is_hidden = any(name.startswith(".") for name in file.relative_to(folder).parts)
            if file.is_file() and not is_hidden:
                parts.append((file.name, file.stat().st_size, file.stat().st_mtime_ns))
    return digest(*parts)


class EmbeddingModel:
    """The configured model, with its prefixes for queries and passages and its own scale of similarity."""

    def __init__(self, config: Config, download: bool, bulk: bool) -> None:
        self._config = config
        self._embedder = load(config.model, config.backend, download, bulk)

    def of_passages(self, texts: Sequence[str]) -> Floats:
        return self._embedder.embed([self._config.passage_prefix + text for text in texts])

    def of_queries(self, texts: Sequence[str]) -> Floats:
        return self._embedder.embed([self._config.query_prefix + text for text in texts])

    def closeness(self, cosines: Floats) -> Floats:
        """Rescale cosines so that, with any model, unrelated texts get 0 and identical ones 1."""
        return (cosines - self._unrelated) / (1 - self._unrelated)

    @cached_property
    def _unrelated(self) -> float:
        cosines = self.of_queries(_UNRELATED_QUERIES) @ self.of_passages(_UNRELATED_PASSAGES).T
        return min(max(float(cosines.mean()), 0), 0.99)


def missing_runtime(model: str, backend: str) -> NoRuntime | None:
    """Return an error if the default model is chosen and nothing that could run it is installed."""
    lacking = _lacking_for_onnx()
    if not lacking or model != DEFAULT_MODEL or backend not in ("auto", "onnx"):
        return None
    if backend == "auto" and is_installed("sentence_transformers"):
        return None
    return NoRuntime(f"search by meaning needs {lacking}, which isn't installed and may have no build for this system")


def load(model: str, backend: str, download: bool, bulk: bool = False) -> Embedder:
    """Load a model with the given back end. For `bulk` work, `auto` prefers a GPU if there is one."""
    if backend == "off":
        raise ModelUnavailable("the `backend` setting is off", "Run `memvault config set backend auto`.")
    if backend == "onnx" and model != DEFAULT_MODEL:
        raise ModelUnavailable(
            f"the onnx back end runs only {DEFAULT_MODEL}", "Run `memvault config set backend auto`."
        )
    if error := missing_runtime(model, backend):
        raise error
    if backend == "auto":
        is_onnx = not _lacking_for_onnx() and model == DEFAULT_MODEL and not (bulk and _has_gpu())
        backend = "onnx" if is_onnx else "sentence-transformers"
    with loading(model, download, "memvault index"):
        return OnnxEmbedder(download) if backend == "onnx" else ReferenceEmbedder(model, download)


class OnnxEmbedder:
    def __init__(self, download: bool) -> None:
        local_first(_ONNX_REPOSITORY, download, self._open)

    def _open(self, repository: str, local: bool) -> None:
        from huggingface_hub import hf_hub_download

        get = partial(hf_hub_download, repository, revision=_ONNX_REVISION, local_files_only=local)
        tokenizer, weights = (str(get(file)) for file in _ONNX_FILES)

        import onnxruntime
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(tokenizer)
        self._tokenizer.enable_truncation(_ONNX_WINDOW)  # the file itself says 128
        self._tokenizer.no_padding()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])

    def embed(self, texts: Sequence[str]) -> Floats:
        """Embed each text by itself, one to a core.

        That is quicker than padded batches, and a text's vector doesn't depend on the other texts in its batch.
        """
        if len(texts) < 2:
            return np.array([self._run(text) for text in texts], dtype=np.float32)
        with ThreadPoolExecutor(min(cores(), _MOST_THREADS)) as pool:
            return np.array(list(pool.map(self._run, texts)), dtype=np.float32)

    def _run(self, text: str) -> Floats:
        ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        summed = self._session.run(None, inputs)[0][0].sum(axis=0)
        unit: Floats = summed / np.linalg.norm(summed)
        return unit


class ReferenceEmbedder:
    """Runs any model with sentence-transformers."""

    def __init__(self, model: str, download: bool) -> None:
        require_extra(f"the model {model}")
        from sentence_transformers import SentenceTransformer

        self._model = local_first(
            model, download, lambda name, local: SentenceTransformer(name, local_files_only=local)
        )

    def embed(self, texts: Sequence[str]) -> Floats:
        vectors = self._model.encode(list(texts), normalize_embeddings=True, show_progress_bar=False, prompt="")
        return np.asarray(vectors, dtype=np.float32)


def _lacking_for_onnx() -> str:
    """Return the name of a library that the onnx back end needs and doesn't have, or an empty string."""
    return next((name for name in _ONNX_LIBRARIES if not is_installed(name)), "")


def _has_gpu() -> bool:
    if not shutil.which("nvidia-smi") or not is_installed("sentence_transformers"):
        return False
    import torch

    return bool(torch.cuda.is_available())

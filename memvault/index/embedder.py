"""Turns text into unit vectors, with onnxruntime or sentence-transformers. Both are imported on first use."""

import importlib.util
import logging
import os
import shutil
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from memvault.config import DEFAULT_MODEL
from memvault.errors import ModelUnavailable
from memvault.index.corpus import Floats
from memvault.text import one_line

GET_EXTRA = "Run ./install.sh without --light, in memvault's checkout."

# The default model's weights, exported to ONNX: the same vectors for a twentieth of the loading time.
_ONNX_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_ONNX_FILES = ("tokenizer.json", "onnx/model.onnx")
_ONNX_WINDOW = 256
_ONNX_BATCH_TOKENS = 1024


class Embedder(Protocol):
    def embed(self, texts: Sequence[str]) -> Floats: ...


def load(model: str, backend: str, download: bool, bulk: bool = False) -> Embedder:
    if backend == "off":
        raise ModelUnavailable("the `backend` setting is off", "Run `memvault config set backend auto`.")
    if backend == "onnx" and model != DEFAULT_MODEL:
        raise ModelUnavailable(
            f"the onnx back end runs only {DEFAULT_MODEL}", "Run `memvault config set backend auto`."
        )
    if backend == "auto":
        backend = "onnx" if model == DEFAULT_MODEL and not (bulk and _has_gpu()) else "sentence-transformers"
    quieten_libraries()
    try:
        return OnnxEmbedder(download) if backend == "onnx" else ReferenceEmbedder(model, download)
    except ModelUnavailable:
        raise
    except Exception as error:  # the hub, its HTTP client and the runtimes share no error type
        raise unavailable(model, error, download) from error


def unavailable(model: str, error: Exception, download: bool) -> ModelUnavailable:
    if not download and isinstance(error, OSError):
        return ModelUnavailable(f"the model {model} isn't downloaded", "`memvault index` fetches it.")
    cause = f"can't load the model {model}: {one_line(str(error), 160)}"
    return ModelUnavailable(cause, "Check the network, then run `memvault index`.")


def require_extra(purpose: str) -> None:
    if importlib.util.find_spec("sentence_transformers") is None:
        raise ModelUnavailable(f"{purpose} needs sentence-transformers, which isn't installed", GET_EXTRA)


def quieten_libraries() -> None:
    for name in ("HF_HUB_DISABLE_TELEMETRY", "HF_HUB_DISABLE_PROGRESS_BARS", "ORT_DISABLE_TELEMETRY"):
        os.environ.setdefault(name, "1")
    for name in ("HF_HUB_VERBOSITY", "TRANSFORMERS_VERBOSITY"):
        os.environ.setdefault(name, "error")
    logging.getLogger("sentence_transformers").setLevel(logging.ERROR)


def local_first(factory: Any, name: str, download: bool) -> Any:
    """A model that is on disk is loaded without asking the hub for news."""
    try:
        return factory(name, local_files_only=True)
    except OSError:
        if not download:
            raise
        return factory(name, local_files_only=False)


class OnnxEmbedder:
    def __init__(self, download: bool) -> None:
        from huggingface_hub import hf_hub_download

        def fetch(name: str, local_files_only: bool) -> str:
            return str(hf_hub_download(_ONNX_REPOSITORY, name, local_files_only=local_files_only))

        tokenizer, weights = (local_first(fetch, name, download) for name in _ONNX_FILES)

        import onnxruntime
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(tokenizer)
        self._tokenizer.enable_truncation(_ONNX_WINDOW)  # the file itself says 128
        self._tokenizer.no_padding()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])

    def embed(self, texts: Sequence[str]) -> Floats:
        tokens = [self._tokenizer.encode(text).ids for text in texts]
        # Batches of like length waste little on padding.
        waiting = sorted(range(len(texts)), key=lambda index: -len(tokens[index]))
        vectors: dict[int, Floats] = {}
        while waiting:
            size = max(_ONNX_BATCH_TOKENS // len(tokens[waiting[0]]), 1)
            batch, waiting = waiting[:size], waiting[size:]
            vectors.update(zip(batch, self._run([tokens[index] for index in batch]), strict=True))
        return np.array([vectors[index] for index in range(len(texts))], dtype=np.float32)

    def _run(self, tokens: list[list[int]]) -> Floats:
        ids = np.zeros((len(tokens), len(tokens[0])), dtype=np.int64)
        mask = np.zeros_like(ids)
        for row, sequence in enumerate(tokens):
            ids[row, : len(sequence)], mask[row, : len(sequence)] = sequence, 1
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        summed: Floats = (self._session.run(None, inputs)[0] * mask[:, :, None].astype(np.float32)).sum(axis=1)
        unit: Floats = summed / np.linalg.norm(summed, axis=1, keepdims=True)
        return unit


class ReferenceEmbedder:
    def __init__(self, model: str, download: bool) -> None:
        require_extra(f"the model {model}")
        from sentence_transformers import SentenceTransformer

        self._model = local_first(SentenceTransformer, os.path.expanduser(model), download)

    def embed(self, texts: Sequence[str]) -> Floats:
        vectors = self._model.encode(list(texts), normalize_embeddings=True, show_progress_bar=False, prompt="")
        return np.asarray(vectors, dtype=np.float32)


def _has_gpu() -> bool:
    if not shutil.which("nvidia-smi") or importlib.util.find_spec("sentence_transformers") is None:
        return False
    import torch

    return bool(torch.cuda.is_available())

"""Loads models from disk or, when allowed, from the Hugging Face hub, and says why when it can't."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TypeVar

from memvault.errors import ModelUnavailable
from memvault.text import one_line

T = TypeVar("T")

_GET_EXTRA = "In memvault's checkout, run ./install.sh without --light, or `pip install '.[sentence-transformers]'`."


class NotDownloaded(ModelUnavailable):
    """The model isn't on disk, and the network was not tried."""


def require_extra(purpose: str) -> None:
    """Raise `ModelUnavailable` unless sentence-transformers is installed."""
    if find_spec("sentence_transformers") is None:
        raise ModelUnavailable(f"{purpose} needs sentence-transformers, which isn't installed", _GET_EXTRA)


def folder_of(model: str) -> str | None:
    """Return the model's folder if it is named by a path, or None if it is named as on the hub."""
    return os.path.expanduser(model) if model.startswith(("/", "~")) else None


def local_first(model: str, download: bool, factory: Callable[[str, bool], T]) -> T:
    """Load a model from disk, and download it only if it is missing and `download` allows that.

    `factory` takes the model's name and `local_files_only`. The hub is never asked about a model that is on disk.
    """
    if folder := folder_of(model):
        return factory(folder, True)
    try:
        return factory(model, True)
    except OSError:
        if not download:
            raise
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_url

    # One request with a time limit: the loaders would retry a dead network for minutes, file by file.
    get_hf_file_metadata(hf_hub_url(model, "config.json"), timeout=constants.HF_HUB_ETAG_TIMEOUT)
    return factory(model, False)


@contextmanager
def loading(model: str, download: bool, command: str) -> Iterator[None]:
    """Silence the libraries while a model loads, and turn any failure into `ModelUnavailable`.

    `command` is what the user can run to download this model.
    """
    folder = folder_of(model)
    if model.startswith("."):
        raise ModelUnavailable(f"the model folder {model} is a relative path", "Use a full one, or start it with ~.")
    if folder and not os.path.isdir(folder):
        raise ModelUnavailable(f"the model folder {folder} doesn't exist", "Correct it with `memvault config set`.")
    for name in ("HF_HUB_DISABLE_TELEMETRY", "HF_HUB_DISABLE_PROGRESS_BARS", "ORT_DISABLE_TELEMETRY"):
        os.environ.setdefault(name, "1")
    for name in ("HF_HUB_VERBOSITY", "TRANSFORMERS_VERBOSITY"):
        os.environ.setdefault(name, "error")
    logging.getLogger("sentence_transformers").setLevel(logging.ERROR)
    try:
        yield
    except ModelUnavailable:
        raise
    except Exception as error:  # the hub, its HTTP client and the runtimes share no error type
        if not download and not folder and isinstance(error, OSError):
            raise NotDownloaded(f"the model {model} isn't downloaded", f"`{command}` fetches it.") from error
        cause = f"can't load the model {model}: {one_line(str(error), 160) or type(error).__name__}"
        remedy = "Check its files." if folder else f"Check its name and the network, then run `{command}`."
        raise ModelUnavailable(cause, remedy) from error

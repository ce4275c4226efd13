"""Loads models from disk or, when allowed, from the Hugging Face hub, and says why when it can't."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TypeVar

from memvault.errors import ModelUnavailable
from memvault.index.semantic import hub_cache
from memvault.index.semantic.proxies import through_socks
from memvault.text import one_line

T = TypeVar("T")

_GET_EXTRA = "In memvault's checkout, run ./install.sh without --light, or `pip install '.[sentence-transformers]'`."


class NotDownloaded(ModelUnavailable):
    """The model is missing from the disk or damaged there, and the network was not tried."""


class BadDownload(ModelUnavailable):
    """The hub answered, but no usable model came of it. Trying again at once may only repeat the download."""


class NoRuntime(ModelUnavailable):
    """The libraries that run a model aren't installed, or don't load on this system."""

    def __init__(self, cause: str) -> None:
        remedy = (
            "./install.sh adds what this system can run (see docs/install.md); "
            "`memvault config set backend off` settles for keywords."
        )
        super().__init__(cause, remedy)


class _Damaged(Exception):
    """A file of a downloaded model is truncated or altered."""


class _Unusable(Exception):
    """A model was downloaded just now, and can't be loaded."""


def is_installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ImportError:
        return False


def require_extra(purpose: str) -> None:
    """Raise `ModelUnavailable` unless sentence-transformers is installed."""
    if not is_installed("sentence_transformers"):
        raise ModelUnavailable(f"{purpose} needs sentence-transformers, which isn't installed", _GET_EXTRA)


def folder_of(model: str) -> str | None:
    """Return the model's folder if it is named by a path, or None if it is named as on the hub."""
    return os.path.expanduser(model) if model.startswith(("/", "~")) else None


def local_first(model: str, download: bool, factory: Callable[[str, bool], T]) -> T:
    """Load a model from disk, and download what is missing or damaged if `download` allows that.

    `factory` takes the model's name and `local_files_only`. The hub is never asked about a model that is whole.
    """
    if folder := folder_of(model):
        return factory(folder, True)
    if not (damaged := hub_cache.damaged(model, thorough=download)):
        try:
            return factory(model, True)
        except (ImportError, MemoryError):
            raise
        except Exception as error:  # an OSError means that a file is missing
            damaged = [] if isinstance(error, OSError) else hub_cache.unhashed(model)
            if not download and not damaged:
                raise
    if not download:
        raise _Damaged
    with through_socks():
        return _fetch(model, damaged, factory)


def _fetch(model: str, damaged: list[Path], factory: Callable[[str, bool], T]) -> T:
    """Download a model's missing and damaged files, once, and load it."""
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_url

    # One request with a time limit: the loaders would retry a dead network for minutes, file by file.
    get_hf_file_metadata(hf_hub_url(model, "config.json"), timeout=constants.HF_HUB_ETAG_TIMEOUT)
    hub_cache.discard(model, damaged)
    try:
        loaded = factory(model, False)
    except ImportError:
        raise
    except Exception as error:
        raise _Unusable(_reason(error)) from error
    if damaged := hub_cache.damaged(model, thorough=True):
        raise _Unusable(f"{damaged[0].name} arrived damaged")
    return loaded


def _reason(error: Exception) -> str:
    return one_line(str(error), 160) or type(error).__name__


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
    except _Damaged:
        raise NotDownloaded(f"the model {model} is damaged", f"`{command}` fetches it again.") from None
    except ImportError as error:
        raise NoRuntime(f"a library that runs {model} doesn't load: {_reason(error)}") from error
    except Exception as error:  # the hub, its HTTP client and the runtimes share no error type
        if not download and not folder and isinstance(error, OSError):
            raise NotDownloaded(f"the model {model} isn't downloaded", f"`{command}` fetches it.") from error
        cause = f"can't load the model {model}: {_reason(error)}"
        remedy = "Check its files." if folder else f"Check its name and the network, then run `{command}`."
        raise (BadDownload if isinstance(error, _Unusable) else ModelUnavailable)(cause, remedy) from error

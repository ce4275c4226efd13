"""The settings in `config.yaml`. An invalid one stops the command, since a misspelt `exclude` would leak text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from memvault import flatyaml
from memvault.errors import MemvaultError, Unparsable, UsageError
from memvault.files import Editable, decode_strictly, read_if_present, write_atomic
from memvault.system.path_forms import is_windows_path
from memvault.system.paths import DEFAULT_VAULT, absolute, private_folder

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"

_CHOICES = {"backend": ("auto", "onnx", "sentence-transformers", "off"), "summarizer": ("off", "claude", "anthropic")}
_LEAST = {"retention_days": 0, "context_tokens": 100}
_PATHS = ("vault", "exclude")
_PATTERNS = ("redact_patterns", "redact_allow")
_TRUTH = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


@dataclass(frozen=True)
class Config:
    vault: str = DEFAULT_VAULT
    machine: str = ""
    exclude: list[str] = field(default_factory=list)
    only_projects: list[str] = field(default_factory=list)
    skip_hosts: list[str] = field(default_factory=list)
    keep_thinking: bool = False
    redact_patterns: list[str] = field(default_factory=list)
    redact_allow: list[str] = field(default_factory=list)
    redact_emails: bool = False
    model: str = DEFAULT_MODEL
    backend: str = "auto"
    query_prefix: str = ""
    passage_prefix: str = ""
    reranker: str = "cross-encoder/ms-marco-MiniLM-L6-v2"
    inference_model: str = "cross-encoder/nli-deberta-v3-xsmall"
    sync_timeout: int = 30
    context_tokens: int = 1000
    brief: bool = True
    related_work: bool = True
    known_fixes: bool = True
    similarity_threshold: float = 0.7
    propose_memories: bool = True
    retention_days: int = 0
    summarizer: str = "off"
    auto_summarize: bool = False
    auto_synthesize: bool = False
    summarizer_model: str = ""
    summarizer_timeout: int = 120
    summarizer_daily_cap: int = 20
    track_usage: bool = True
    global_from_default: bool = True


KEYS = tuple(setting.name for setting in fields(Config))


def path_in(home: Path) -> Path:
    return home / "config.yaml"


def load(home: Path) -> Config:
    """Return the settings of a state folder, or raise `Unparsable` with the file's name and the fault."""
    path = path_in(home)
    try:
        stored = flatyaml.load(decode_strictly(read_if_present(path) or b""))
        values = {known_key(key): value for key, value in stored.items()}
        return Config(**{key: _checked(key, value) for key, value in values.items() if value != ""})
    except MemvaultError as error:
        raise Unparsable(f"{path}: {error.cause}", error.remedy or "Correct that file.") from None


def save(home: Path, key: str, typed: Sequence[str]) -> None:
    """Set one key and leave the file's other lines alone. No value restores the default."""
    key = known_key(key)
    if key in _PATHS:
        typed = [full_path(value) if key == "exclude" else absolute(value) for value in typed]
    value = _checked(key, typed[0] if len(typed) == 1 else list(typed)) if typed else None
    private_folder(str(home))
    path = path_in(home)
    file = Editable(read_if_present(path) or b"")
    try:
        write_atomic(path, file.encode(flatyaml.edit(file.text, {key: value})))
    except Unparsable as error:
        raise Unparsable(f"{path}: {error.cause}", error.remedy or "Correct that file.") from None


def full_path(typed: str) -> str:
    """Return an entry of `exclude` as an absolute path. A Windows path stays as it is: a transcript may hold one."""
    return typed if is_windows_path(typed) else absolute(typed)


def known_key(typed: str) -> str:
    """Return a setting's name in its standard spelling, or raise if there is no such setting."""
    key = re.sub(r"[-. ]", "_", typed.lower())
    if key not in KEYS:
        import difflib

        close = difflib.get_close_matches(key, KEYS, n=1)
        hint = f"Did you mean `{close[0]}`? " if close else ""
        raise UsageError(f"unknown setting `{typed}`", f"{hint}The settings are: {', '.join(KEYS)}.")
    return key


def _checked(key: str, value: Any) -> Any:
    """Return a value converted to the type of the setting's default, or raise if it is invalid."""
    default = getattr(Config(), key)
    if isinstance(default, list):
        items = value if isinstance(value, list) else [value]
        if not all(isinstance(item, str) for item in items):
            raise UsageError(f"`{key}` must be a list of texts", "Put each item in quotes.")
        return [_checked_text(key, item) for item in items if item]
    if not isinstance(value, str):
        raise UsageError(f"`{key}` takes one value")
    if isinstance(default, bool):
        if value.lower() not in _TRUTH:
            raise UsageError(f"`{key}` can't be {value!r}", "Use true or false.")
        return _TRUTH[value.lower()]
    if isinstance(default, int):
        if not re.fullmatch(r"[0-9]{1,9}", value) or int(value) < _LEAST.get(key, 1):
            raise UsageError(f"`{key}` can't be {value!r}", f"Use a whole number, {_LEAST.get(key, 1)} or more.")
        return int(value)
    if isinstance(default, float):
        if not re.fullmatch(r"0?\.[0-9]{1,9}|1(\.0*)?", value):
            raise UsageError(f"`{key}` can't be {value!r}", "Use a number between 0 and 1, such as 0.7.")
        return float(value)
    return _checked_text(key, value)


def _checked_text(key: str, value: str) -> str:
    if key in _CHOICES:
        value = value.lower()
        if value not in _CHOICES[key]:
            raise UsageError(f"`{key}` can't be {value!r}", f"Use one of: {', '.join(_CHOICES[key])}.")
    elif key in _PATHS and not value.startswith(("/", "~")) and not (key == "exclude" and is_windows_path(value)):
        raise UsageError(f"`{key}` has the relative path {value!r}", "Use a full path, or one that starts with ~.")
    elif key in _PATTERNS:
        try:
            re.compile(value)
        except re.error as error:
            raise UsageError(f"`{key}` has an invalid regular expression: {error}") from None
    return value

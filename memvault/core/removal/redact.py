"""Finds secrets in files that are already in the vault, and takes them out."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass

from memvault.core.notes.commit import commit
from memvault.core.notes.enforce import scrub_indexes
from memvault.core.workspace import Workspace
from memvault.files import Editable, read_if_present
from memvault.redact.values import Secret
from memvault.vault import layout
from memvault.vault.git import commit_checks
from memvault.vault.notes import frontmatter

_IN_NAME = "REDACTED"


@dataclass(frozen=True)
class Finding:
    path: str
    line: int  # 0 for the file's name
    kind: str
    in_history: bool


def find_secrets(workspace: Workspace) -> list[Finding]:
    """Never gives the secret itself. Changes nothing."""
    findings = []
    for path, data in _text_files(workspace):
        text = Editable(data).text
        secrets, in_name = _secrets_in(workspace, path, text), workspace.redactor.find(path)
        if secrets or in_name:
            committed = workspace.repository.read_committed(path)
            before, shown = Editable(committed or b"").text, _clean_name(workspace, path, text, secrets)
            findings += [Finding(shown, 0, secret.kind, committed is not None) for secret in in_name]
            for secret in secrets:
                line = text.count("\n", 0, secret.start) + 1
                findings.append(Finding(shown, line, secret.kind, text[secret.start : secret.end] in before))
    return findings


def remove_secrets(workspace: Workspace) -> list[Finding]:
    """Replace each secret with a marker, and commit. Every other byte stays."""
    store = workspace.store
    with store.writing():
        findings = find_secrets(workspace)
        for path, data in _text_files(workspace) if findings else ():
            store.move(path, data, *without_secrets(workspace, path, data))
        commit(workspace, "Redact")
    scrub_indexes(workspace)
    return findings


def without_secrets(workspace: Workspace, path: str, data: bytes) -> tuple[str, bytes]:
    """A file's name and bytes, with a marker for each secret."""
    file = Editable(data if commit_checks.is_text(path, data) else b"")
    secrets = _secrets_in(workspace, path, file.text)
    text, head = file.text, frontmatter.head_length(file.text) if layout.is_note(path) else 0
    for secret in reversed(secrets):
        # In YAML a bracket would begin a list.
        marker = _IN_NAME if secret.start < head else f"[REDACTED:{secret.kind}]"
        text = text[: secret.start] + marker + text[secret.end :]
    return _clean_name(workspace, path, file.text, secrets), file.encode(text) if secrets else data


def _secrets_in(workspace: Workspace, path: str, text: str) -> list[Secret]:
    return commit_checks.secrets_in(path, text, workspace.redactor)


def _clean_name(workspace: Workspace, path: str, text: str, secrets: list[Secret]) -> str:
    """Also without a secret that reached the name through a title, in lower case and perhaps cut short."""
    path = re.sub(r"\[REDACTED:[a-z-]+\]", _IN_NAME, workspace.redactor.redact(path))
    for secret in secrets:
        slug = layout.slug(text[secret.start : secret.end], "")
        length = next((length for length in range(len(slug), 7, -1) if slug[:length] in path), 0)
        path = path.replace(slug[:length], _IN_NAME.lower()) if length else path
    return path


def _text_files(workspace: Workspace) -> Iterator[tuple[str, bytes]]:
    listing = workspace.repository.run("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for path in sorted(set(listing.split("\0")) - {""}):
        file = workspace.root / path
        if os.path.isfile(file) and file.resolve() == file and file.stat().st_size <= commit_checks.MAX_COMMITTED:
            data = read_if_present(file)
            if data is not None and commit_checks.is_text(path, data):
                yield path, data

"""Finds secrets in files that are already in the vault, and takes them out."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

from memvault.core.notes.commit import commit
from memvault.core.notes.enforce import scrub_indexes
from memvault.core.notes.secrets import clean_name, without_secrets
from memvault.core.workspace import Workspace
from memvault.files import Editable, read_if_present
from memvault.vault.git import commit_checks


@dataclass(frozen=True)
class FoundSecret:
    path: str
    line: int  # 0 for the file's name
    kind: str
    in_history: bool


def find_secrets(workspace: Workspace) -> list[FoundSecret]:
    """Return where the vault's files hold secrets, without quoting any. Nothing is changed."""
    findings = []
    for path, data in _text_files(workspace):
        text = Editable(data).text
        secrets = commit_checks.secrets_in(path, text, workspace.redactor)
        in_name = workspace.redactor.find(path)
        if secrets or in_name:
            committed = workspace.repository.read_committed(path)
            before, shown = Editable(committed or b"").text, clean_name(workspace, path, text, secrets)
            findings += [FoundSecret(shown, 0, secret.kind, committed is not None) for secret in in_name]
            for secret in secrets:
                line = text.count("\n", 0, secret.start) + 1
                findings.append(FoundSecret(shown, line, secret.kind, text[secret.start : secret.end] in before))
    return findings


def remove_secrets(workspace: Workspace) -> list[FoundSecret]:
    """Replace each secret with a marker, and commit. Every other byte stays."""
    store = workspace.store
    with store.writing():
        findings = find_secrets(workspace)
        if findings:
            for path, data in _text_files(workspace):
                store.move(path, data, *without_secrets(workspace, path, data))
        commit(workspace, "Redact")
    scrub_indexes(workspace)
    return findings


def _text_files(workspace: Workspace) -> Iterator[tuple[str, bytes]]:
    listing = workspace.repository.run("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for path in sorted(set(listing.split("\0")) - {""}):
        file = workspace.root / path
        if os.path.isfile(file) and file.resolve() == file and file.stat().st_size <= commit_checks.MAX_COMMITTED:
            data = read_if_present(file)
            if data is not None and commit_checks.is_text(path, data):
                yield path, data

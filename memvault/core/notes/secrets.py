"""Replaces the secrets in a whole file, and in its name."""

import re

from memvault.core.workspace import Workspace
from memvault.files import Editable
from memvault.redact.values import Secret
from memvault.vault import layout
from memvault.vault.git import commit_checks
from memvault.vault.notes import frontmatter

_IN_NAME = "REDACTED"


def without_secrets(workspace: Workspace, path: str, data: bytes) -> tuple[str, bytes]:
    """Return a file's path and bytes with a marker in place of each secret."""
    file = Editable(data if commit_checks.is_text(path, data) else b"")
    secrets = commit_checks.secrets_in(path, file.text, workspace.redactor)
    text, head = file.text, frontmatter.head_length(file.text) if layout.is_note(path) else 0
    for secret in reversed(secrets):
        # In YAML a bracket would begin a list.
        marker = _IN_NAME if secret.start < head else f"[REDACTED:{secret.kind}]"
        text = text[: secret.start] + marker + text[secret.end :]
    return clean_name(workspace, path, file.text, secrets), file.encode(text) if secrets else data


def clean_name(workspace: Workspace, path: str, text: str, secrets: list[Secret]) -> str:
    """Return a path without secrets.

    One from the text may have reached the file name through the title, in lower case and perhaps cut short, so its slug
    is looked for too.
    """
    path = re.sub(r"\[REDACTED:[a-z-]+\]", _IN_NAME, workspace.redactor.redact(path))
    for secret in secrets:
        slug = layout.slug(text[secret.start : secret.end], "")
        length = next((length for length in range(len(slug), 7, -1) if slug[:length] in path), 0)
        if length:
            path = path.replace(slug[:length], _IN_NAME.lower())
    return path

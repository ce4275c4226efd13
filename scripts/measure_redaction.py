"""Measures redaction on made-up secrets and harmless look-alikes, beside detect-secrets.

    .venv/bin/pip install detect-secrets
    .venv/bin/python scripts/measure_redaction.py [FOLDER OF TRANSCRIPTS]

With a folder, it also prints every distinct hit in those JSONL files with its context, to be read for false ones.
"""

import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from memvault.redact import Redactor
from memvault.text import printable

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from support.made_up import HARMLESS, secret_forms


def detect_secrets_flags(text: str) -> bool:
    """With all its default plugins and filters, and without the checks that would contact a provider."""
    from detect_secrets import SecretsCollection
    from detect_secrets.settings import default_settings

    with tempfile.TemporaryDirectory() as folder, default_settings() as settings:
        settings.disable_filters("detect_secrets.filters.common.is_ignored_due_to_verification_policies")
        Path(folder, "note.md").write_text(text + "\n")
        found = SecretsCollection()
        found.scan_file(str(Path(folder, "note.md")))
        return bool(list(found))


def report(name: str, catches: Callable[[str, str], bool], flags: Callable[[str], bool]) -> None:
    forms = secret_forms()
    missed = [form for form, (text, secret) in forms.items() if not catches(text, secret)]
    wrong = [text for text in HARMLESS if flags(text)]
    caught = len(forms) - len(missed)
    print(f"{name}: {caught} of {len(forms)} forms ({caught / len(forms):.1%})", end="; ")
    print(f"{len(wrong)} of {len(HARMLESS)} look-alikes")
    print(f"  missed: {'; '.join(missed)}\n  flagged: {wrong}")


def strings_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)


def print_hits(folder: Path, redactor: Redactor) -> None:
    hits, size = {}, 0
    for file in sorted(folder.rglob("*.jsonl")):
        for line in file.read_text(errors="replace").split("\n"):
            try:
                record = json.loads(line)
            except ValueError:
                continue
            for text in map(printable, strings_in(record)):
                size += len(text)
                for start, end, kind in redactor.find(text):
                    hits.setdefault(
                        text[start:end], f"{kind}: {text[max(start - 50, 0) : start]!r} {text[start:end][:70]!r}"
                    )
    print(*hits.values(), f"{len(hits)} distinct hits in {size:,} characters", sep="\n")


def main() -> None:
    redactor = Redactor()

    def removes(text: str, secret: str) -> bool:
        clean = redactor.redact(text)
        return not any(secret[start : start + 6] in clean for start in range(len(secret) - 5))

    report("memvault", removes, lambda text: redactor.redact(text) != text)
    report("detect-secrets", lambda text, _: detect_secrets_flags(text), detect_secrets_flags)
    for folder in sys.argv[1:]:
        print_hits(Path(folder), redactor)


if __name__ == "__main__":
    main()

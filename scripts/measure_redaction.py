"""Measures redaction on made-up secrets and harmless look-alikes, beside detect-secrets.

    .venv/bin/python scripts/measure_redaction.py [--cases FILE] [FOLDER OF TRANSCRIPTS]

FILE is JSON: {"SECRETS": [[family, text, secret], ...], "LOOK_ALIKES": [[family, text], ...]}. Without it, the cases
are those of the tests, which the rules were corrected against. detect-secrets is scored too if it is installed.

With a folder, it also prints every distinct hit in those JSONL files with its context, to be read for false ones.
"""

import argparse
import importlib.util
import json
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from memvault.redact import Redactor
from memvault.text import printable

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from support.made_up import HARMLESS, secret_forms

Cases = dict[str, list[list[str]]]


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


def own_cases() -> Cases:
    return {
        "SECRETS": [[name.partition(":")[0], text, secret] for name, (text, secret) in secret_forms().items()],
        "LOOK_ALIKES": [["look-alike", text] for text in HARMLESS],
    }


def report(name: str, cases: Cases, catches: Callable[[str, str], bool], flags: Callable[[str], bool]) -> None:
    secrets, look_alikes = cases["SECRETS"], cases["LOOK_ALIKES"]
    missed = Counter(family for family, text, secret in secrets if not catches(text, secret))
    changed = Counter(family for family, text in look_alikes if flags(text))
    print(name)
    for what, total, wrong in (
        ("secrets caught", len(secrets), missed),
        ("look-alikes kept", len(look_alikes), changed),
    ):
        right = total - wrong.total()
        print(f"  {what}: {right} of {total} ({right / max(total, 1):.1%})")
        for family, count in wrong.most_common():
            print(f"    {count} wrong in {family}")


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
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cases", type=Path, metavar="FILE")
    parser.add_argument("folders", type=Path, nargs="*", metavar="FOLDER")
    arguments = parser.parse_args()
    cases = json.loads(arguments.cases.read_text(encoding="utf-8")) if arguments.cases else own_cases()
    redactor = Redactor()

    def removes(text: str, secret: str) -> bool:
        clean = redactor.redact(text)
        return not any(secret[start : start + 6] in clean for start in range(max(len(secret) - 5, 1)))

    report("memvault", cases, removes, lambda text: redactor.redact(text) != text)
    if importlib.util.find_spec("detect_secrets"):
        report("detect-secrets", cases, lambda text, _: detect_secrets_flags(text), detect_secrets_flags)
    for folder in arguments.folders:
        print_hits(folder, redactor)


if __name__ == "__main__":
    main()

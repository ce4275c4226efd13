"""Measures the duplicate and replacement flags on labelled pairs of memories, through `memvault review`.

    .venv/bin/python scripts/measure_pairs.py tests/fixtures/memory-pairs/held-out.json [--together] [--by WAY]

Each pair has a project of its own in a throwaway vault. With `--together`, all share one, and each flag between
memories of different pairs is printed. `--by meaning` leaves out the inference model, and `--by words` both models.
The models that it uses must be downloaded already.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from huggingface_hub import constants


def flags_for(pairs: list[dict[str, str]], is_together: bool, way: str) -> list[tuple[str, str, str]]:
    """Return the kind of each flag and its memories' ids, which are `older` or `newer` and the pair's number."""
    with tempfile.TemporaryDirectory() as home:
        environment = {"HOME": home, "HF_HUB_CACHE": constants.HF_HUB_CACHE, "HF_HUB_OFFLINE": "1"}
        environment |= {
            name: os.environ[name] for name in ("PATH", "PYTHONPATH", "OMP_NUM_THREADS") if name in os.environ
        }

        def run(*arguments: str) -> bytes:
            return subprocess.check_output([sys.executable, "-P", "-m", "memvault", *arguments], env=environment)

        run("init")
        run("config", "set", "backend", "off" if way == "words" else "auto")
        if way == "meaning":
            run("config", "set", "inference_model", "off")
        for number, pair in enumerate(pairs):
            for side, day in (("older", 1), ("newer", 2)):
                name, project = f"{side}{number:04}", "all" if is_together else f"pair{number:04}"
                head = f"id: {name}\nkind: decision\nproject: {project}\ncreated: 2026-01-0{day}"
                Path(home, "memory-vault", f"{name}.md").write_text(f"---\n{head}\n---\n{pair[side]}\n")
        if problem := json.loads(run("index", "--json"))["vectors"]["problem"]:
            sys.exit(problem)
        return [(item["kind"], *item["notes"]) for item in json.loads(run("review", "--json"))["items"]]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("file", type=Path)
    parser.add_argument("--together", action="store_true")
    parser.add_argument("--by", choices=("words", "meaning", "inference"), default="inference")
    options = parser.parse_args()
    pairs = json.loads(options.file.read_text())
    counts: Counter[tuple[str, str]] = Counter()
    for kind, older, newer in flags_for(pairs, options.together, options.by):
        one, other = (pairs[int(name[5:])] for name in (older, newer))
        counts[kind, one["label"] if one is other else "other pairs"] += 1
        if one is not other:
            print(f"  {kind}: {one[older[:5]]!r}, then {other[newer[:5]]!r}")
    for kind in ("replacement", "duplicate"):
        flagged = {label: number for (each, label), number in counts.items() if each == kind}
        right, labelled = counts[kind, kind], sum(pair["label"] == kind for pair in pairs)
        print(f"{kind}: {right} of {sum(flagged.values())} flags are right, {right} of {labelled} are found; {flagged}")


if __name__ == "__main__":
    main()

"""Fits the weights that turn the inference model's vector of two memories into a verdict.

    .venv/bin/python scripts/fit_pairs.py

It learns from tune.json in tests/fixtures/memory-pairs, from the stated changes in tests/support, and from the
neighbours in projects.json, whose memories all hold at once. It prints cross-validated figures and rewrites
memvault/core/memory/second_opinion.json. Reading the pairs takes a quarter of an hour, so .cache keeps their vectors.
"""

import json
import runpy
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from memvault.config import Config
from memvault.core.memory import meaning
from memvault.core.memory.second_opinion import LABELS, WEIGHTS, verdict_of
from memvault.core.memory.switches import are_only_names
from memvault.index.semantic.embedder import EmbeddingModel
from memvault.index.semantic.inference import InferenceModel
from memvault.text import digest

ROOT = Path(__file__).parents[1]
FIXTURES = ROOT / "tests" / "fixtures" / "memory-pairs"
STRENGTH = 0.01  # scikit-learn's C; cross-validation finds little difference from 0.003 to 0.02


def examples() -> list[tuple[str, str, str, str]]:
    """Return each pair's texts, its label, and a group that cross-validation keeps together."""
    labelled = [
        (each["older"], each["newer"], each["label"]) for each in json.loads((FIXTURES / "tune.json").read_text())
    ]
    stated = runpy.run_path(str(ROOT / "tests" / "support" / "replacement_pairs.py"))
    labelled += [(*pair, "replacement") for pair in stated["REPLACED"]]
    labelled += [(*pair, "unrelated") for pair in stated["BOTH_TRUE"]]
    found = [(older, newer, label, older) for older, newer, label in labelled]
    model = EmbeddingModel(Config(), download=True, bulk=False)
    for name, texts in json.loads((FIXTURES / "projects.json").read_text()).items():
        near = meaning.nearest(model, [name] * len(texts), model.of_passages(texts))
        found += [(texts[older], texts[newer], "unrelated", name) for older, newer in near]
    return [each for each in found if not are_only_names(*each[:2])]


def vector(model: InferenceModel, folder: Path, older: str, newer: str) -> np.ndarray:
    file = folder / f"{digest(older, newer, length=24)}.npy"
    if not file.exists():
        np.save(file, model.read([(older, newer)])[0])
    return np.load(file)


def main() -> None:
    pairs = examples()
    model = InferenceModel(Config().inference_model, download=True)
    folder = ROOT / ".cache" / "pair-vectors" / model.identity
    folder.mkdir(parents=True, exist_ok=True)
    vectors = np.array([vector(model, folder, older, newer) for older, newer, *_ in pairs], float)
    labels = np.array([LABELS.index(label) for _, _, label, _ in pairs])
    pipeline = make_pipeline(StandardScaler(), LogisticRegression(C=STRENGTH, max_iter=1000))
    groups = [group for *_, group in pairs]
    chances = cross_val_predict(pipeline, vectors, labels, groups=groups, cv=GroupKFold(5), method="predict_proba")
    verdicts = np.array([verdict_of(*pair[:2], row) or "" for pair, row in zip(pairs, chances, strict=True)])
    print(f"{len(pairs)} pairs")
    for label, verdict in (("replacement", "probably"), ("duplicate", "same")):
        is_flagged, is_so = verdicts == verdict, labels == LABELS.index(label)
        right = sum(is_flagged & is_so)
        print(f"{label}: {right} of {sum(is_flagged)} flags are right, {right} of {sum(is_so)} are found")
    scaler, fitted = pipeline.fit(vectors, labels)
    weights = (fitted.coef_ / scaler.scale_).round(5)
    biases = (fitted.intercept_ - weights @ scaler.mean_).round(5)
    stored = {"model": model.identity, "biases": biases.tolist(), "weights": weights.tolist()}
    WEIGHTS.write_text(json.dumps(stored, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()

"""Judges pairs of memories with the inference model, which overrules what their words and vectors suggested.

A logistic model turns that model's vector of a pair into a verdict. scripts/fit_pairs.py fits its weights.
"""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from memvault.config import Config
from memvault.core.memory import replacement, switches
from memvault.core.memory.contrast import Contrast
from memvault.core.memory.findings import Texts
from memvault.core.memory.replacement import Verdict
from memvault.core.memory.statement import statement
from memvault.core.notes.text_similarity import is_identical
from memvault.errors import ModelUnavailable
from memvault.index.corpus import Floats
from memvault.index.semantic.inference import InferenceModel

WEIGHTS = Path(__file__).with_name("second_opinion.json")
LABELS = ("unrelated", "replacement", "duplicate")
_SURE = 0.8  # the probability from which a pair is flagged
_LONGEST = 500  # characters; the model was trained on a sentence or two


def can_judge(older: str, newer: str) -> bool:
    """Return False for a pair that is too long, or on which the words are the better guide."""
    return not (
        max(len(older), len(newer)) > _LONGEST
        or is_identical(older, newer)
        or replacement.announces_end(newer, older)
        or switches.are_only_names(older, newer)
    )


def verdict_of(older: str, newer: str, chances: Sequence[float]) -> Verdict | None:
    """Return the verdict on a pair, given the probability of each of the `LABELS`."""
    _, replaces, repeats = chances
    if replaces >= _SURE and replacement.is_settled(newer):
        return "probably"
    if repeats < _SURE or not replacement.are_as_sure(older, newer):
        return None
    # A session is told only one of two duplicates, so what may be a replacement is never one.
    return None if Contrast(statement(older), statement(newer)).may_hide_a_change() else "same"


class Judge:
    def __init__(self, model: str, download: bool) -> None:
        self._model = InferenceModel(model, download)
        fitted = json.loads(WEIGHTS.read_bytes())
        if self._model.identity != fitted["model"]:
            remedy = f"Set `inference_model` to {Config().inference_model}, to a folder with a copy of it, or to off."
            raise ModelUnavailable(f"{model} is not the model that memvault compares memories with", remedy)
        self._weights, self._biases = np.array(fitted["weights"]), np.array(fitted["biases"])

    def verdicts(self, pairs: Sequence[Texts]) -> list[Verdict | None]:
        found = (verdict_of(*pair, chances) for pair, chances in zip(pairs, self._chances(pairs).tolist(), strict=True))
        return [
            "partly" if verdict == "probably" and self._leaves_a_claim(*pair) else verdict
            for pair, verdict in zip(pairs, found, strict=True)
        ]

    def _leaves_a_claim(self, older: str, newer: str) -> bool:
        """Return True if the older text makes several claims, and the newer doesn't replace them all."""
        claims = replacement.claims_in(older)
        return len(claims) > 1 and any(self._chances([(claim, newer)])[0, 1] < 0.5 for claim in claims)

    def _chances(self, pairs: Sequence[Texts]) -> Floats:
        odds = np.exp(self._model.read(pairs) @ self._weights.T + self._biases)
        chances: Floats = odds / odds.sum(axis=1, keepdims=True)
        return chances

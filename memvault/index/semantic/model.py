"""The configured embedding model, with its prefixes and its own scale of similarity."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from memvault.config import Config
from memvault.index.corpus import Floats
from memvault.index.semantic import embedder
from memvault.index.semantic.download import folder_of
from memvault.text import digest

# No query here has to do with any passage. Their cosine is about 0 for one model, and 0.7 for another.
_UNRELATED_QUERIES = ("how to bake rye bread", "rules of ice hockey", "why does the build fail")
_UNRELATED_PASSAGES = ("The tenant pays the rent monthly.", "Owls hunt at night.", "She tuned the old violin.")


def identity(config: Config) -> str:
    """Changes with whatever would change a passage's vector, such as new weights in a model's folder."""
    parts: list[object] = [config.model, config.passage_prefix]
    if folder := folder_of(config.model):
        files = (file for pattern in ("*", "*/*") for file in sorted(Path(folder).glob(pattern)) if file.is_file())
        parts += [
            (file.name, file.stat().st_size, file.stat().st_mtime_ns)
            for file in files
            if "/." not in f"/{file.relative_to(folder)}"
        ]
    return digest(*parts)


class Meaning:
    def __init__(self, config: Config, download: bool, bulk: bool) -> None:
        self._config = config
        self._embedder = embedder.load(config.model, config.backend, download, bulk)

    def of_passages(self, texts: Sequence[str]) -> Floats:
        return self._embedder.embed([self._config.passage_prefix + text for text in texts])

    def of_queries(self, texts: Sequence[str]) -> Floats:
        return self._embedder.embed([self._config.query_prefix + text for text in texts])

    def closeness(self, cosines: Floats) -> Floats:
        """0 for unrelated texts and 1 for the same, whatever the model."""
        return (cosines - self._unrelated) / (1 - self._unrelated)

    @cached_property
    def _unrelated(self) -> float:
        cosines = self.of_queries(_UNRELATED_QUERIES) @ self.of_passages(_UNRELATED_PASSAGES).T
        return min(max(float(cosines.mean()), 0), 0.99)

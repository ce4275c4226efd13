"""Chooses memvault's dependencies when pip or uv builds it, so that none has to be compiled.

An environment marker can't do this, because none tells musl from glibc, or one glibc from another.
"""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging.tags import platform_tags

# Platforms that onnxruntime has wheels for, each with the first Python that it has none for. The best comes first.
_ONNX_PLATFORMS = {
    "manylinux_2_27_x86_64": "3.15",
    "manylinux_2_27_aarch64": "3.15",
    "win_amd64": "3.15",
    "win_arm64": "3.15",
    "macosx_14_0_arm64": "3.15",
    "macosx_13_0_universal2": "3.14",
    "macosx_11_0_universal2": "3.13",
}
# Those that pyrage has wheels for. Elsewhere, only an encrypted remote asks for it.
_AGE_PLATFORMS = {"manylinux_2_17_x86_64", "manylinux_2_17_aarch64", "macosx_10_12_universal2", "win_amd64"}
# Later releases have no wheels for a glibc before 2.27, and pip would try to compile one.
_OLD_NUMPY = "numpy<2.3; python_version < '3.14'"


def choose(lists: Mapping[str, list[str]], platforms: Iterable[str], keyword_only: bool) -> list[str]:
    """Return the requirements for a machine that accepts wheels with these platform tags."""
    tags = set(platforms)
    chosen = list(lists["dependencies"])
    glibcs = {tag.split("_")[2] for tag in tags if tag.startswith("manylinux_2_")}
    if glibcs and "27" not in glibcs:
        chosen.append(_OLD_NUMPY)
    if tags & _AGE_PLATFORMS:
        chosen += lists["encryption"]
    limit = next((python for tag, python in _ONNX_PLATFORMS.items() if tag in tags), None)
    if limit and not keyword_only:
        chosen += [f"{requirement}; python_version < '{limit}'" for requirement in lists["search-by-meaning"]]
    return chosen


class Dependencies(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        metadata["dependencies"] = choose(self.config, platform_tags(), bool(os.environ.get("MEMVAULT_KEYWORD_ONLY")))

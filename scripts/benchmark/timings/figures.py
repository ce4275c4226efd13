"""A measurement beside its baseline, and how both are taken."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from timings.history import Prose
from timings.machine import Machine, Run


@dataclass(frozen=True)
class Setting:
    prose: Prose
    transcripts: list[Path]
    folder: Path
    machines: dict[int, Machine]  # by the number of sessions, smallest first
    repeats: int


@dataclass(frozen=True)
class Figure:
    name: str
    ours: float
    baseline: float
    against: str
    target: str = ""  # of the ratio: "≤ 8" or "≥ 2"
    megabytes: float = 0
    unit: str = "s"

    def line(self) -> str:
        ratio, verdict = self.ours / self.baseline, ""
        if self.target:
            limit = float(self.target[2:])
            is_met = ratio <= limit if self.target[0] == "≤" else ratio >= limit
            verdict = f"{self.target}× {'met' if is_met else 'MISSED'}"
        peak = f"{self.megabytes:,.0f} MB" if self.megabytes else ""
        ours, baseline = self._shown(self.ours), self._shown(self.baseline)
        return f"  {self.name:46}{ours:>10}{ratio:8.2f}×  {verdict:15}{peak:>9}   {self.against}: {baseline}"

    def _shown(self, value: float) -> str:
        if self.unit == "s" and value < 1:
            decimals = 1 if value < 0.1 else 0
            return f"{value * 1000:.{decimals}f} ms"
        return f"{value:,.1f} {self.unit}"


def in_turns(repeats: int, *actions: Callable[[], Run]) -> list[Run]:
    """Return each action's median time and peak memory. The actions take turns, so a busy moment slows all alike."""
    rounds = [[action() for action in actions] for _ in range(repeats + 1)][1:]  # the first warms the caches
    return [
        Run(statistics.median(run.seconds for run in runs), max(run.megabytes for run in runs), runs[-1].output)
        for runs in zip(*rounds, strict=True)
    ]


def compared(name: str, ours: Run, baseline: Run, against: str, target: str = "") -> Figure:
    return Figure(name, ours.seconds, baseline.seconds, against, target, ours.megabytes)

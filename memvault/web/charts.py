"""The geometry of the charts, which the templates draw as SVG."""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta

_LEVELS = 4


@dataclass(frozen=True)
class Day:
    day: date
    amount: int
    week: int
    level: int  # 0 for none


def calendar(amounts: Mapping[str, int], first: date, last: date) -> list[Day]:
    """Weeks start on Monday. Levels go by rank, so that one huge day doesn't pale the rest."""
    days = series(amounts, first, last)
    ranked = sorted({amount for _, amount in days if amount})
    monday = first - timedelta(first.weekday())
    return [
        Day(day, amount, (day - monday).days // 7, amount and -(-_LEVELS * bisect_right(ranked, amount) // len(ranked)))
        for day, amount in days
    ]


def series(amounts: Mapping[str, int], first: date, last: date) -> list[tuple[date, int]]:
    days = (first + timedelta(number) for number in range((last - first).days + 1))
    return [(day, amounts.get(day.isoformat(), 0)) for day in days]

"""The geometry of the charts, which the templates draw as SVG."""

import math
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
    """Return the cells of a calendar heat map, whose weeks start on Monday.

    A day's level goes by its rank, so that one huge day doesn't make all the others pale.
    """
    days = series(amounts, first, last)
    ranked = sorted({amount for _, amount in days if amount})
    monday = first - timedelta(first.weekday())
    cells = []
    for day, amount in days:
        level = math.ceil(_LEVELS * bisect_right(ranked, amount) / len(ranked)) if amount else 0
        cells.append(Day(day, amount, (day - monday).days // 7, level))
    return cells


def series(amounts: Mapping[str, int], first: date, last: date) -> list[tuple[date, int]]:
    """Return each day from `first` to `last` with its amount, which is 0 if it has none."""
    days = (first + timedelta(number) for number in range((last - first).days + 1))
    return [(day, amounts.get(day.isoformat(), 0)) for day in days]

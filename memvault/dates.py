"""Times as files store them and as people type them. Everything is UTC."""

import re
from datetime import UTC, datetime, timedelta

from memvault.errors import UsageError

_DAYS_IN = {"h": 1 / 24, "d": 1, "w": 7, "m": 30, "y": 365}
_AGO = re.compile(r"(?:(?:last|past) )?(\d{1,4})? ?(h|hours?|d|days?|w|weeks?|mo?|months?|y|years?)(?: ago)?")
_DAY_FORMS = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y")
_MONTH_FORMS = ("%Y-%m", "%Y/%m", "%B %Y", "%b %Y")


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


def stamp(moment: datetime) -> str:
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def parse_time(value: object) -> datetime | None:
    """A stored time, or None if it isn't one. Numbers are seconds or milliseconds since 1970."""
    try:
        if isinstance(value, str):
            try:
                moment = datetime.fromisoformat(value.strip().upper().removesuffix(" UTC"))
            except ValueError:
                return _by_form(value, _DAY_FORMS)
            moment = moment.replace(tzinfo=UTC) if moment.tzinfo is None else moment.astimezone(UTC)
            return moment if moment.year >= 1970 else None
        if isinstance(value, int | float) and value > 1e8:
            return datetime.fromtimestamp(value / 1000 if value > 1e11 else value, UTC)
    except (ValueError, OverflowError, OSError):
        pass
    return None


def parse_span(typed: str) -> tuple[datetime, datetime]:
    """The first and last moment that a typed date covers: `2026-03` is a month, `7d` one moment."""
    text = " ".join(typed.lower().split())
    today = now().replace(hour=0, minute=0, second=0)
    starts = {
        "today": today,
        "this week": today - timedelta(days=today.weekday()),
        "this month": today.replace(day=1),
        "this year": today.replace(month=1, day=1),
    }
    if text in starts:
        return starts[text], _just_before(today + timedelta(days=1))
    if text == "yesterday":
        return today - timedelta(days=1), _just_before(today)
    if ago := _AGO.fullmatch(text):
        days = int(ago[1] or 1) * _DAYS_IN[ago[2][0]]
        moment = now() - timedelta(days=min(days, 20_000))
        return moment, moment
    if year := _by_form(text, ("%Y",)):
        return year, _just_before(year.replace(year=year.year + 1))
    if month := _by_form(text, _MONTH_FORMS):
        return month, _just_before((month + timedelta(days=31)).replace(day=1))
    if day := _by_form(text, _DAY_FORMS):
        return day, _just_before(day + timedelta(days=1))
    if exact := parse_time(text):
        return exact, exact
    raise UsageError(
        f"can't read {typed!r} as a date", "Write it like 2026-03-14, 2026-03, 7d, yesterday or last week."
    )


def _by_form(text: str, forms: tuple[str, ...]) -> datetime | None:
    for form in forms:
        try:
            moment = datetime.strptime(text.replace(",", "").strip(), form).replace(tzinfo=UTC)
        except ValueError:
            continue
        if 1970 <= moment.year < 9000:
            return moment
    return None


def _just_before(moment: datetime) -> datetime:
    return moment - timedelta(seconds=1)

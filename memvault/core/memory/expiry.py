"""Reads an expiry as a person types it. It looks ahead, where `dates.parse_span` looks back."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta

from memvault import dates, local_time
from memvault.errors import UsageError
from memvault.patterns import lazy

_FILLER = lazy(r"^(?:(?:until|till|by|on|in|for|at|after|the) )+|^\+|(?: from now| later|\.)$")
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_NEAR_DAYS = {"today": 0, "tonight": 0, "tomorrow": 1, "day after tomorrow": 2}
_PERIOD = lazy(r"(?:end of (?:the |this )?|this |(?:end of )?(?P<next>next) )(?P<unit>day|week|month|year)")
_CLOCK = lazy(r"(?P<day>.+?),? (?:at )?(?P<hour>\d\d?)(?=:|\s?[ap]m)(?::(?P<minute>[0-5]\d))? ?(?P<half>[ap]m)?")
_LOOKS_BACK = lazy(r"^(?:last|past) | ago$")


def expiry(typed: str) -> datetime | None:
    """Return the last moment at which a note holds, or None for `never` and for no text.

    `30d` counts forward. A day, week or month lasts until its end, and one with no year is the next to come.
    """
    text = _FILLER.sub("", " ".join(typed.lower().split()))
    if not typed.strip() or text == "never":
        return None
    if moment := _named_time(text):
        return moment
    try:
        first, last = dates.parse_span(text := text.removeprefix("end of "))
    except UsageError:
        remedy = "Write it like 2027-03-14, 30d, tomorrow, friday, next month or never."
        raise UsageError(f"can't read {typed!r} as an expiry", remedy) from None
    if first == last and dates.parse_time(text) is None and not _LOOKS_BACK.search(text):
        return dates.now() + (dates.now() - last)
    year = local_time.local(dates.now()).year
    if (named := dates.CALENDAR.fullmatch(text)) and named["name"] and not named["of"]:
        for each in range(year, year + 9):  # 29 February can be eight years away
            with suppress(UsageError):
                if (end := dates.parse_span(f"{text} {each}")[1]) >= dates.now():
                    return end
    return last


def _named_time(text: str) -> datetime | None:
    """Return the end of a day that has a name, as `tomorrow` does, or the time of it that the text gives."""
    clock = _CLOCK.fullmatch(text)
    if not (day := _named_day(clock["day"] if clock else text)):
        return None
    if not clock:
        return local_time.from_wall_clock(day + timedelta(days=1)) - timedelta(seconds=1)
    hour = int(clock["hour"])
    if hour > (12 if clock["half"] else 23):
        return None
    if clock["half"]:
        hour = hour % 12 + (12 if clock["half"] == "pm" else 0)
    return local_time.from_wall_clock(day.replace(hour=hour, minute=int(clock["minute"] or 0)))


def _named_day(text: str) -> datetime | None:
    """Return the midnight, on the user's clock, at which a named day or a period's last day begins."""
    today = local_time.local(dates.now()).replace(hour=0, minute=0, second=0, tzinfo=UTC)
    if text in _NEAR_DAYS:
        return today + timedelta(days=_NEAR_DAYS[text])
    if period := _PERIOD.fullmatch(text):
        last = _last_day(period["unit"], today)
        return _last_day(period["unit"], last + timedelta(days=1)) if period["next"] else last
    name = text.removeprefix("this ").removeprefix("next ").removeprefix("coming ")
    for number, weekday in enumerate(_WEEKDAYS):
        if len(name) >= 3 and weekday.startswith(name):
            ahead = (number - today.weekday()) % 7
            return today + timedelta(days=ahead or (7 if text.startswith("next ") else 0))
    return None


def _last_day(unit: str, day: datetime) -> datetime:
    return {
        "day": day,
        "week": day + timedelta(days=6 - day.weekday()),
        "month": (day.replace(day=1) + timedelta(days=31)).replace(day=1) - timedelta(days=1),
        "year": day.replace(month=12, day=31),
    }[unit]

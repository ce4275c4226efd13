"""Parses times as files store them and as people type them. All results are in UTC.

A typed day, or a typed time that names no zone, is the user's own.
"""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta

from memvault import local_time
from memvault.errors import UsageError
from memvault.patterns import lazy

_DAYS_IN = {"h": 1 / 24, "d": 1, "w": 7, "m": 30, "y": 365}
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_AMOUNT = rf"\d{{1,4}}|an?|{'|'.join(_NUMBERS)}"
_AGO = lazy(
    rf"(?:(?:last|past) )?(\d{{1,4}}|(?:{_AMOUNT}) )? ?(h|hours?|d|days?|w|weeks?|mo?|months?|y|years?)(?: ago)?"
)
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    "|nov(?:ember)?|dec(?:ember)?"
)
_UNIT = "(?:hour|day|week|month|year)s?"
# These two find dates inside a search query: "last week", and "3 March 2026".
RELATIVE = lazy(
    rf"(?i)\b(?:today|yesterday|this (?:week|month|year)|(?:last|on) (?:{'|'.join(_WEEKDAYS)})"
    rf"|(?:last|past) (?:(?:{_AMOUNT}) )?{_UNIT}(?! of\b)|(?:{_AMOUNT}) {_UNIT} ago)\b"
)
CALENDAR = lazy(
    rf"(?i)\b(?:(?P<before>\d\d?)(?:st|nd|rd|th)? (?:of )?)?(?P<name>{_MONTH})\b"
    r"(?: (?P<after>\d\d?)(?:st|nd|rd|th)?\b)?(?:,? ?(?:of )?(?P<of>(?:19|20)\d\d)\b)?"
    r"|\b(?P<year>(?:19|20)\d\d)(?:[-/](?P<month>\d\d?)(?:[-/](?P<day>\d\d?))?)?\b"
)
_WRITTEN = re.compile(
    r"(?i)(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<day>.+?)"
    r"(?:(?:,? (?:at )?|T)(?P<hour>\d\d?):(?P<rest>\d\d(?::\d\d)?) ?(?P<half>[ap]m)?"
    r" ?(?P<zone>z|utc|gmt|[+-]\d\d:?\d\d)?)?"
)
_ENDS_IN_A_ZONE = lazy(r"(?i)(?:z|utc|gmt|[t :]\d[\d.]* ?(?:[ap]m ?)?[+-]\d\d(?::?\d\d)?)$")
_DAY_FORMS = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y")
_MONTH_FORMS = ("%Y-%m", "%Y/%m", "%B %Y", "%b %Y")


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


def horizon() -> datetime:
    """Return the time after which a date counts as in the future. It allows for clocks that differ a little."""
    return now() + timedelta(minutes=10)


def stamp(moment: datetime) -> str:
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def parse_time(value: object) -> datetime | None:
    """Return the time that a stored value holds, or None. Numbers are seconds or milliseconds since 1970."""
    try:
        if isinstance(value, str):
            try:
                moment = datetime.fromisoformat(value.strip().upper().removesuffix(" UTC"))
            except ValueError:
                return _spelt_otherwise(value.strip()) if len(value) < 80 else None
            moment = moment.replace(tzinfo=UTC) if moment.tzinfo is None else moment.astimezone(UTC)
            return moment if moment.year >= 1970 else None
        if isinstance(value, int | float) and value > 1e8:
            return datetime.fromtimestamp(value / 1000 if value > 1e11 else value, UTC)
    except (ValueError, OverflowError, OSError):
        pass
    return None


def parse_property(text: str) -> datetime | None:
    """Return the time in a note's property, or None. One that names no zone, as Obsidian writes them, is floating."""
    moment = parse_time(text)
    return moment.replace(tzinfo=local_time.FLOATING) if moment and not _ENDS_IN_A_ZONE.search(text) else moment


def shown(stored: str | None) -> str:
    """Return a stored time as the user reads it, or "never" if there is none."""
    moment = parse_time(stored)
    return local_time.minute(moment) if moment else stored or "never"


def parse_span(typed: str) -> tuple[datetime, datetime]:
    """Return the first and last moment that a typed date covers: `2026-03` is a month, `7d` a single moment."""
    text = " ".join(typed.lower().split())
    # Days are counted on the wall clock, where each has 24 hours, and `_span` turns that into UTC.
    today = local_time.local(now()).replace(hour=0, minute=0, second=0, tzinfo=UTC)
    starts = {
        "today": today,
        "this week": today - timedelta(days=today.weekday()),
        "this month": today.replace(day=1),
        "this year": today.replace(month=1, day=1),
    }
    if text in starts:
        return _span(starts[text], today + timedelta(days=1))
    if text == "yesterday":
        return _span(today - timedelta(days=1), today)
    if (name := text.removeprefix("last ").removeprefix("on ")) in _WEEKDAYS:
        back = (today.weekday() - _WEEKDAYS.index(name)) % 7
        if back == 0 and text.startswith("last"):
            back = 7
        return _span(today - timedelta(days=back), today - timedelta(days=back - 1))
    if ago := _AGO.fullmatch(text):
        number = _amount((ago[1] or "").strip())
        moment = now() - timedelta(days=min(number * _DAYS_IN[ago[2][0]], 20_000))
        return moment, moment
    named = CALENDAR.fullmatch(text)
    spans = _calendar_spans(named, range(today.year - 4, today.year + 1)) if named else []
    if spans:  # `march` means the latest March that has begun
        return max((span for span in spans if span[0] <= now()), default=spans[0])
    if year := _by_form(text, ("%Y",)):
        return _span(year, year.replace(year=year.year + 1))
    if month := _by_form(text, _MONTH_FORMS):
        return _span(month, (month + timedelta(days=31)).replace(day=1))
    if ":" not in text and (day := _spelt_otherwise(text[:80])):
        return _span(day, day + timedelta(days=1))
    if exact := parse_time(text):
        moment = exact if _ENDS_IN_A_ZONE.search(text) else local_time.from_wall_clock(exact)
        return moment, moment
    raise UsageError(
        f"can't read {typed!r} as a date", "Write it like 2026-03-14, 2026-03, 7d, yesterday or last week."
    )


def mentioned(text: str, years: Sequence[int]) -> Iterator[tuple[datetime, datetime]]:
    """Yield the first and last moment of each date in a sentence. A date with no year is tried in each of `years`."""
    for match in RELATIVE.finditer(text):
        words = match[0].lower().split()
        if not _AGO.fullmatch(" ".join(words)):
            yield parse_span(match[0])
        elif words[0] == "past" or (words[0] == "last" and len(words) == 3):
            yield parse_span(match[0])[0], now()
        else:  # "last week" and "two months ago" are vague
            moment = parse_span(match[0])[0]
            slack = timedelta(days=0.75 * _DAYS_IN[words[1][0]])
            yield moment - slack, moment + slack
    for match in CALENDAR.finditer(text):
        # Alone, `may` and `dec` are seldom months.
        if len(match[0]) > 3 or text[: match.start()].lower().endswith(("in ", "during ")):
            yield from _calendar_spans(match, years)


def _amount(word: str) -> int:
    """Return the number that digits or a word spell. "a", "an" and no word at all mean one."""
    if word.isdecimal():
        return int(word)
    return _NUMBERS.index(word) + 1 if word in _NUMBERS else 1


def _calendar_spans(match: re.Match[str], years: Sequence[int]) -> list[tuple[datetime, datetime]]:
    """Return the day, month or year that a match of `CALENDAR` names, once for each year that it could be in."""
    name = (match["name"] or "").casefold()[:3]
    month = _MONTHS.index(name) + 1 if name in _MONTHS else match["month"]
    day = match["before"] or match["after"] or match["day"]
    named_year = match["of"] or match["year"]
    spans = []
    for year in [int(named_year)] if named_year else years:
        try:
            start = datetime(year, int(month or 1), int(day or 1), tzinfo=UTC)
            if day:
                end = start + timedelta(days=1)
            elif month:
                end = (start + timedelta(days=31)).replace(day=1)
            else:
                end = start.replace(year=year + 1)
        except (ValueError, OverflowError):
            continue
        spans.append(_span(start, end))
    return spans


def _spelt_otherwise(text: str) -> datetime | None:
    """Parse a day that isn't in ISO form, with an optional time. Return None if ambiguous, as `03/04/2026` is."""
    match = _WRITTEN.fullmatch(text)
    if not match:
        return None
    day = re.sub(r"(?i)(?<=\d)(?:st|nd|rd|th)\b", "", match["day"])
    readings = {_by_form(day, forms) for forms in (_DAY_FORMS, ("%d/%m/%Y",), ("%m/%d/%Y",))} - {None}
    if len(readings) != 1 or not (moment := readings.pop()):
        return None
    hour = int(match["hour"] or 0)
    if match["half"]:
        hour %= 12
        if match["half"].lower() == "pm":
            hour += 12
    zone = (match["zone"] or "").upper()
    clock = f"{hour:02}:{match['rest'] or '00'}{zone if zone[:1] in ('+', '-') else 'Z'}"
    return datetime.fromisoformat(f"{moment:%Y-%m-%d}T{clock}").astimezone(UTC)


def _by_form(text: str, forms: tuple[str, ...]) -> datetime | None:
    """Parse the text with the first `strptime` format that gives a plausible year."""
    for form in forms:
        try:
            moment = datetime.strptime(text.replace(",", "").strip(), form).replace(tzinfo=UTC)
        except ValueError:
            continue
        if 1970 <= moment.year < 9000:
            return moment
    return None


def _span(start: datetime, end: datetime) -> tuple[datetime, datetime]:
    """Return the first and last second between two readings of the user's clock."""
    return local_time.from_wall_clock(start), local_time.from_wall_clock(end) - timedelta(seconds=1)

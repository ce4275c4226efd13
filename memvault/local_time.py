"""The user's time zone, in which people type days and are shown times. What is stored, and JSON, stay in UTC."""

from datetime import UTC, datetime, timedelta, timezone

# The zone of a time that was written without one, such as `created: 2026-03-14`. It means the same day and hour to
# every reader, and otherwise counts as UTC, so that machines in different zones agree on order and expiry.
FLOATING = timezone(timedelta(0), "floating")


def is_floating(moment: datetime) -> bool:
    return moment.tzinfo is not UTC and moment.tzname() == FLOATING.tzname(None)


def local(moment: datetime) -> datetime:
    """Return a time in the user's zone, with the offset that applied on its day."""
    try:
        # Through a timestamp, because Python 3.11's `astimezone` puts an hour that the clock skips on the wrong side.
        seconds = (moment.replace(tzinfo=None) if is_floating(moment) else moment).timestamp()
        return datetime.fromtimestamp(seconds, UTC).astimezone()
    except (OverflowError, ValueError, OSError):  # a note may be dated 9999-12-31, and Windows stops at 1970
        return moment.replace(tzinfo=UTC) if is_floating(moment) else moment


def instant(moment: datetime) -> datetime:
    """Return a time that can be compared with the user's days: a floating one is read in the user's zone."""
    return local(moment) if is_floating(moment) else moment


def from_wall_clock(reading: datetime) -> datetime:
    """Return the time in UTC at which the user's clock shows this day and hour. The reading's own zone is ignored."""
    return local(reading.replace(tzinfo=FLOATING)).astimezone(UTC)


def day(moment: datetime) -> str:
    """Return the user's day at that time, as `2026-03-14`."""
    return f"{local(moment):%Y-%m-%d}"


def minute(moment: datetime) -> str:
    """Return a time as `2026-03-14 09:30 CET`. The zone is named because an agent may not know it."""
    return f"{local(moment):%Y-%m-%d %H:%M %Z}"

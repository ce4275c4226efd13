"""The Jinja environment, and the filters with which templates format values."""

import re
import zlib
from datetime import date, datetime
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from memvault import __version__, dates
from memvault.local_time import local
from memvault.text import count, digest, one_line, short_name
from memvault.web import markup

_HERE = Path(__file__).parent
_HUES = 8
_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60))
_COMMAND = re.compile(r"(?:```\w* |`)([^`]+)`+")


def day(moment: date) -> str:
    here = local(moment) if isinstance(moment, datetime) else moment
    return f"{here.day} {here:%b %Y}"


def heading(moment: datetime) -> str:
    here = local(moment)
    return {0: "Today", 1: "Yesterday"}.get((date.today() - here.date()).days) or f"{here:%A}, {day(here)}"


def ago(when: datetime | str | None) -> str:
    moment = when if isinstance(when, datetime) else dates.parse_time(when)
    if moment is None:
        return "never"
    seconds = (dates.now() - local(moment)).total_seconds()
    if not -60 < seconds < 14 * 86400:
        return day(moment)
    return next((f"{count(int(seconds // size), unit)} ago" for unit, size in _UNITS if seconds >= size), "just now")


def ticked(text: str) -> Markup:
    """Return plain text as HTML, with whatever is between backticks as code."""
    return Markup(_COMMAND.sub(r"<code>\1</code>", str(escape(text))))


def sentence(text: str) -> Markup:
    """Return a message that was written for the terminal as HTML, with a capital and a full stop."""
    shown = text[:1].upper() + text[1:] if text.partition(" ")[0].isalpha() else text
    return ticked(shown if shown.endswith((".", "?")) else f"{shown}.")


templates = Environment(
    loader=FileSystemLoader(_HERE / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.filters.update(
    ago=ago,
    clock=lambda moment: f"{local(moment):%H:%M}",
    counted=count,
    day=day,
    heading=heading,
    highlighted=markup.highlighted,
    hue=lambda name: f"hue{zlib.crc32(name.encode(errors='replace')) % _HUES}",
    line=one_line,
    marked=markup.marked,
    moment=dates.shown,
    number="{:,}".format,
    prose=markup.prose,
    sentence=sentence,
    short=short_name,
    ticked=ticked,
)
templates.globals.update(
    release=__version__, assets=digest(*(file.read_bytes() for file in sorted((_HERE / "static").iterdir())))
)

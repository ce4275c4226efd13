"""Writes a recap as markdown for people, as compact text for agents, and as JSON."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from memvault.core.views.recap import Entry, Recap
from memvault.dates import stamp
from memvault.text import one_line, short_name


def as_markdown(recap: Recap) -> str:
    lines = []
    for day, projects in _grouped(recap.entries):
        lines += [f"## {day[0].day:%A %Y-%m-%d}", ""]
        for entries in projects:
            lines += [f"### {short_name(entries[0].note.project)}", ""]
            for entry in entries:
                lines.append(f"- **{entry.note.title}**" + (f": {entry.outcome}" if entry.outcome else ""))
                lines += [f"  - {detail}" for detail in _details(entry, most=8)]
            lines.append("")
    return "\n".join(lines).rstrip() or _nothing(recap)


def as_brief(recap: Recap, limit: int, budget: int) -> str:
    """Return up to `limit` entries with their ids and turns, in about `budget` characters."""
    lines: list[str] = []
    size, heading = 0, ""
    for shown, entry in enumerate(recap.entries):
        place = f"{entry.day} {short_name(entry.note.project)}"
        block = [place] if place != heading else []
        about = f"{entry.note.id} turns {entry.first_turn}-{entry.last_turn} {one_line(entry.note.title, 100)}"
        block.append(about + (f": {one_line(entry.outcome, 300)}" if entry.outcome else ""))
        block += [f"  {detail}" for detail in _details(entry, most=3)]
        size, heading = size + sum(len(line) + 1 for line in block), place
        if shown and (shown >= limit or size > budget):
            lines.append(f"{len(recap.entries) - shown} more: raise limit, set project, or set until to {entry.day}.")
            break
        lines += block
    return "\n".join(lines) or _nothing(recap)


def as_json(recap: Recap) -> dict[str, Any]:
    days = [
        {
            "date": day[0].day.isoformat(),
            "projects": [
                {"project": entries[0].note.project or None, "sessions": list(map(_session, entries))}
                for entries in projects
            ],
        }
        for day, projects in _grouped(recap.entries)
    ]
    return {"since": stamp(recap.since), "until": stamp(recap.until), "days": days}


def _session(entry: Entry) -> dict[str, Any]:
    return entry.note.as_json() | {
        "first_turn": entry.first_turn,
        "last_turn": entry.last_turn,
        "outcome": entry.outcome or None,
        "commits": entry.commits,
        "pull_requests": entry.pull_requests,
        "open": entry.open,
    }


def _grouped(entries: Sequence[Entry]) -> Iterator[tuple[list[Entry], list[list[Entry]]]]:
    """Yield each day's entries, and the same split by project."""
    for _, group in groupby(entries, lambda entry: entry.day):
        day = list(group)
        yield day, [list(project) for _, project in groupby(day, lambda entry: entry.note.project)]


def _details(entry: Entry, most: int) -> Iterator[str]:
    for label, items in (("Commit", entry.commits), ("Pull request", entry.pull_requests), ("Open", entry.open)):
        yield from (f"{label}: {item}" for item in items[:most])
        if len(items) > most:
            yield f"{label}: and {len(items) - most} more"


def _nothing(recap: Recap) -> str:
    return f"No sessions from {recap.since.astimezone():%Y-%m-%d} to {recap.until.astimezone():%Y-%m-%d}."

"""Saves memories and looks at them, through the command line."""

import yaml


def remember(machine, text, *options, **variables):
    return machine.json(
        "remember", text, *(options if "--global" in options else ("--project", "shop", *options)), **variables
    )


def properties(machine, note):
    return yaml.safe_load((machine.vault / note["path"]).read_text().split("---\n")[1])


def text_of(machine, note):
    return machine.json("show", note["id"])["text"]


def queue(machine, kind=None):
    return [item for item in machine.json("review")["items"] if kind in (None, item["kind"])]


def found(machine, query, *options):
    return [hit["id"] for hit in machine.hits(query, *options)]

"""Sharing the project `shop` with a team."""

from support.machine import git


def join(machine, team, author, *options):
    return machine.run("sources", "add", team, "--team", "--project", "shop", "--author", author, "--yes", *options)


def remember(machine, text, *options):
    return machine.json("remember", text, "--project", "shop", *options)


def shared(team):
    return git(team, "grep", "-h", "", "HEAD")


def sync(*machines):
    for machine in machines:
        machine.run("sync")

"""Every command, in the groups and with the lines that `memvault --help` shows. A module is imported only on use."""

import importlib

import click

# Each line must fit in 80 columns beside its name.
GROUPS = {
    "Everyday": {
        "search": "Search your past sessions and memories.",
        "show": "Read a session or another note.",
        "list": "List sessions and other notes, the latest first.",
        "recap": "See what was done, by day and project.",
        "resume": "Continue a session from any machine or agent.",
        "remember": "Save something that your agents should know.",
        "ui": "Open the vault in your browser.",
        "status": "See what the vault holds, and whether it is up to date.",
    },
    "Set up and check": {
        "install": "Create the vault, import your history and wire your agents.",
        "demo": "Try memvault on made-up sessions.",
        "doctor": "Check that everything works, and say how to fix what doesn't.",
        "config": "Read and change the settings.",
        "init": "Create or join a vault, without changing any agent.",
        "uninstall": "Take memvault out of your agents. The vault stays.",
    },
    "What agents are told": {
        "context": "Print what a new session in this project is told.",
        "lessons": "See the commands, pitfalls and requests that keep coming up.",
        "handoff": "Leave a message for the next session.",
        "pin": "Have a note told to every new session.",
        "unpin": "Undo a pin.",
        "summarize": "Have a language model summarize sessions.",
        "synthesize": "Have a language model condense your memories.",
    },
    "Look after notes": {
        "review": "Decide on proposed, duplicate and outdated memories.",
        "edit": "Change a note.",
        "merge": "Join several notes into one.",
        "history": "List a note's versions, or the project's latest changes.",
        "diff": "See how a note has changed.",
        "revert": "Put back an earlier version of a note.",
        "prune": "Find old or expired notes, and remove them if you agree.",
    },
    "Explore": {
        "blame": "See which sessions changed a file, and why.",
        "projects": "List, rename and merge projects.",
        "graph": "See how projects, files and tools are related.",
        "stats": "Count your notes, and the tokens that agents were sent.",
    },
    "Privacy": {
        "exclude": "Keep a folder or a session from being recorded.",
        "forget": "Remove notes from the vault, on every machine.",
        "redact": "Find secrets in your notes, and mask them.",
        "purge": "Erase a text everywhere, even from git history.",
    },
    "Sync, share and move": {
        "sync": "Exchange notes with your other machines now.",
        "key": "Print the key of an encrypted remote.",
        "vaults": "Keep projects apart, such as work and personal ones.",
        "sources": "Search other folders of notes, or share memories with a team.",
        "import": "Bring in another tool's memories, or an export.",
        "export": "Print the vault as JSON, or its memories as markdown.",
    },
    "Usually automatic": {
        "scan": "Record new sessions now.",
        "index": "Bring search up to date now.",
        "watch": "Keep recording sessions while they go on.",
        "autostart": "Run `watch` in the background whenever you log in.",
        "mcp": "Give an agent memvault's tools. Agents start this themselves.",
        "hook": "Answer an agent's hook. Agents call this themselves.",
    },
}
COMMANDS = tuple(name for lines in GROUPS.values() for name in lines)
# A command is `command` in the module of its name. These few are `<name>_command` in a related command's module.
_SHARED_MODULES = {"unpin": "pin", "diff": "history", "revert": "history", "synthesize": "summarize"}


def load(name: str) -> click.Command:
    """Import a command. Its subcommands are listed by their whole first paragraph, which click would cut off."""
    module = importlib.import_module(f"memvault.cli.{_SHARED_MODULES.get(name, name)}")
    command: click.Command = getattr(module, f"{name}_command" if name in _SHARED_MODULES else "command")
    for each in command.commands.values() if isinstance(command, click.Group) else ():
        each.short_help = " ".join((each.help or "").partition("\n\n")[0].split())
    return command

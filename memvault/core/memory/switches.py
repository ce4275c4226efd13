"""Matches `I switched to B` with the `I use A` that it ends.

Neither sentence says what kind of thing it names, and the models know little of products, so common ones are listed.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from memvault.core.memory.findings import Pair
from memvault.core.notes.short import ShortNote

# Each line has things of which people mostly use one. They are in lower case, without spaces or signs.
_KINDS = """
vscode visualstudiocode vscodium vim neovim nvim emacs zed helix sublime sublimetext atom cursor windsurf nano
bash zsh fish nushell powershell xonsh
iterm iterm2 ghostty alacritty kitty wezterm warp konsole windowsterminal
tmux zellij screen
chrome googlechrome chromium firefox safari brave edge arc vivaldi opera
windows macos mac linux ubuntu debian fedora arch archlinux nixos linuxmint popos opensuse
lastpass bitwarden 1password keepass keepassxc dashlane
evernote obsidian notion logseq joplin onenote roam
gmail fastmail outlook protonmail thunderbird
slack discord teams microsoftteams zulip mattermost
jira linear trello asana youtrack clickup
figma sketch penpot
github gitlab bitbucket gitea forgejo codeberg
jenkins circleci githubactions gitlabci travis travisci buildkite teamcity
aws azure gcp googlecloud hetzner digitalocean
heroku vercel netlify flyio render railway
docker podman orbstack colima dockerdesktop
terraform opentofu pulumi cloudformation
nginx caddy apache traefik haproxy
mysql mariadb postgres postgresql sqlite mongodb oracle sqlserver
npm pnpm yarn bun
pip pipenv poetry uv pdm conda
webpack vite parcel rollup esbuild rspack
jest vitest mocha jasmine
cypress playwright selenium puppeteer
eslint biome oxlint
flake8 pylint ruff
mypy pyright
react vue angular svelte solid
django flask fastapi
"""
_KIND_OF = {name: kind for kind, line in enumerate(_KINDS.splitlines()) for name in line.split()}
_CHOICE = re.compile(
    r"(?i)(?:(?P<who>I|we)(?:['’]ve| have)? )?(?:now |just |recently )?"
    r"(?:use|(?P<verb>switched|moved|migrated) (?:over )?to)"
    r" (?P<what>[\w.+#!-]+?(?: (?-i:[A-Z0-9])[\w.+#-]*?){0,2})(?: now| today| yesterday| last week)?[.!]?"
)


class Choice(NamedTuple):
    """All that a text such as `I use A` or `I switched to A` says."""

    who: str  # `i`, `we` or empty
    verb: str  # empty for `use`
    what: str
    is_change: bool


def choice_in(text: str) -> Choice | None:
    if not (found := _CHOICE.fullmatch(text.strip())):
        return None
    who, verb = (found["who"] or "").lower(), (found["verb"] or "").lower()
    return Choice(who, verb, re.sub(r"\W", "", found["what"].lower()), bool(verb) or "now" in re.findall(r"\w+", text))


def are_only_names(older: str, newer: str) -> bool:
    """Return True if nothing but knowing two products could tell whether the newer text replaces the older."""
    old, new = choice_in(older), choice_in(newer)
    if not old or not new or old.what == new.what:
        return False
    return not old.verb == new.verb == "moved"  # the model does know places


def switches(memories: list[ShortNote]) -> Iterator[Pair]:
    """Yield each switch with the choice in its scope that it ends."""
    standing: dict[str, list[tuple[ShortNote, Choice]]] = defaultdict(list)
    for short in memories:
        if choice := choice_in(short.text):
            earlier = standing[short.note.project]
            if (place := _ended_by(choice, [each for _, each in earlier])) is not None:
                yield earlier.pop(place)[0], short
            earlier.append((short, choice))


def _ended_by(new: Choice, earlier: list[Choice]) -> int | None:
    """Return the place of the latest choice of the same kind or, failing a known kind, of the user's only choice."""
    if not new.is_change:
        return None
    kind = _KIND_OF.get(new.what)
    others = {place: old for place, old in enumerate(earlier) if old.what != new.what}
    if alike := [place for place, old in others.items() if kind and _KIND_OF.get(old.what) == kind]:
        return alike[-1]
    own = [place for place, old in enumerate(earlier) if old.who == "i" or (old.verb and not old.who)]
    if len(own) != 1 or own[0] not in others or new.verb != "switched" or new.who == "we":
        return None
    return None if kind and earlier[own[0]].what in _KIND_OF else own[0]

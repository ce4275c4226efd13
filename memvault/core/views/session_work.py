"""Finds in a session's turns the commits that it made, the pull requests that it opened and what it left open."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence

from memvault.core.notes.session_digest import Digest
from memvault.dates import now
from memvault.model import Turn
from memvault.text import one_line
from memvault.vault.sessions import commits_made, messages, next_steps
from memvault.vault.sessions.callouts import Call

Calls = Sequence[tuple[int, Call]]

_HASH = re.compile(r"\b([0-9a-f]{7})[0-9a-f]{0,33}\b")
_OPENS = re.compile(r"(?i)\b(?:gh pr|glab mr|tea pr) create\b|create_?(?:pull|merge)_?request")
_ADDRESS = re.compile(r"https?://[\w./-]{1,300}/(?:pull|pulls|merge_requests|pull-requests)/\d+")
_NO_PROMPT = re.compile(r"(?i)/[\w:-]+$|(?:ok|okay|great|nice|perfect|cool|bye|thanks?|thank you)\b.{0,20}$")
_ITEM = 140


def commits_by_turn(turns: Sequence[Turn], calls: Calls, listed: Sequence[str]) -> dict[int, list[str]]:
    """Return the commits of each turn. `listed` are the note's, which include those whose output was shortened."""
    found = {
        commit[:7]: (number, commits_made.shortened(commit))
        for number, call in reversed(calls)
        for commit in reversed(commits_made.made_by(call.input, call.output))
    }
    found = dict(reversed(found.items()))
    if missing := [commit for commit in listed if commit[:7] not in found]:
        named = {short: turn.number for turn in reversed(turns) for short in _HASH.findall(turn.text)}
        committing = [(number, call.input) for number, call in calls if "git " in call.input and "commit" in call.input]
        for commit in missing:
            subject = commit.partition(" ")[2][:40]
            typed = (number for number, command in committing if subject and subject in command)
            if number := named.get(commit[:7]) or next(typed, committing[-1][0] if committing else 0):
                found[commit[:7]] = number, commit
    by_turn = defaultdict(list)
    for number, commit in found.values():
        by_turn[number].append(commit)
    return by_turn


def pull_requests_by_turn(calls: Calls) -> dict[int, list[str]]:
    """Return the addresses of the pull requests that each turn opened."""
    by_turn, seen = defaultdict(list), set()
    for number, call in calls:
        if not call.failed and (_OPENS.search(call.name) or _OPENS.search(call.input)):
            for address in _ADDRESS.findall(call.output):
                if address not in seen:
                    seen.add(address)
                    by_turn[number].append(address)
    return by_turn


def left_open(calls: Calls, ends: Sequence[Turn]) -> dict[int, list[str]]:
    """Return what was still to do after each of these turns, by the turn's number."""
    state, waiting, found = Digest("", now()), deque(calls), {}
    for end in sorted(ends, key=lambda turn: turn.number):
        state.failing = None  # an earlier day has told of it
        while waiting and waiting[0][0] <= end.number:
            state.called(*waiting.popleft()[1])
        items = [*state.todos, *filter(None, state.tasks.values()), *_said_to_be_open(end)]
        if state.failing and not state.commands_since:
            items.append(f"Failing: {state.failing[0]}")
        found[end.number] = list(dict.fromkeys(one_line(item, _ITEM) for item in items))
    return found


def _said_to_be_open(last: Turn) -> Iterator[str]:
    """Yield a prompt that got no reply, or the next steps and the closing question of the last reply."""
    for prompt in list(messages.prompts([last]))[-1:]:
        if not _NO_PROMPT.match(prompt):
            yield f"Not answered: {prompt}"
    for reply in messages.replies(last)[-1:]:
        lines = next_steps.lines_of(reply.text) if reply.is_final and not reply.is_plan else []
        yield from next_steps.stated(lines)
        if question := next_steps.question(lines):
            yield f"Asked: {question}"

"""Finds in a session's turns the commits that it made, the pull requests that it opened and what it left open."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import takewhile

from memvault.core.notes.session_digest import Digest
from memvault.dates import now
from memvault.model import Turn
from memvault.text import one_line
from memvault.vault.sessions import commits_made, messages, plain
from memvault.vault.sessions.callouts import Call
from memvault.vault.sessions.outcome import STILL_TO_DO

Calls = Sequence[tuple[int, Call]]

_HASH = re.compile(r"\b([0-9a-f]{7})[0-9a-f]{0,33}\b")
_OPENS = re.compile(r"(?i)\b(?:gh pr|glab mr|tea pr) create\b|create_?(?:pull|merge)_?request")
_ADDRESS = re.compile(r"https?://[\w./-]{1,300}/(?:pull|pulls|merge_requests|pull-requests)/\d+")
_OPEN_HEADING = re.compile(rf"(?i){STILL_TO_DO}:?")
_OPEN_SENTENCE = re.compile(
    rf"(?i){STILL_TO_DO}: (.+)|(.*\b(?:still (?:needs?|fails?|failing|open)|remains? to be)\b.*)"
)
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
        lines = list(plain.lines(reply.text[-4000:])) if reply.is_final and not reply.is_plan else []
        for index, line in enumerate(lines):
            if _OPEN_HEADING.fullmatch(line.text):
                yield from (item.text for item in takewhile(lambda each: each.style == "item", lines[index + 1 :]))
            elif line.style != "heading":
                matches = map(_OPEN_SENTENCE.fullmatch, plain.sentences(line.text))
                yield from (match[1] or match[2] for match in matches if match)
        question = plain.sentences(lines[-1].text)[-1] if lines else ""
        if question.endswith("?") and len(plain.words(question)) > 3 and "anything else" not in question.lower():
            yield f"Asked: {question}"

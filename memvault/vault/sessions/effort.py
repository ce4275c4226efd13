"""Tells a session that did real work from a throwaway, such as a greeting, one question, or only a commit."""

from collections.abc import Sequence
from dataclasses import dataclass

from memvault.model import Turn
from memvault.patterns import lazy
from memvault.vault.sessions import callouts, messages, plain

_REQUEST_WORDS = 4  # fewer make a greeting, a go-ahead or a bare command
_TALK = 3  # requests that make a discussion
_WORK = 20  # calls that one request has to lead to, if nothing is edited
_DELEGATED = 5  # calls that a subagent counts as
_GIT = lazy(r"(?:^|[;&|(]\s*)(?:[\w-]+ )?(?:git|gh|glab|jj|hg) ")


def is_version_control(name: str, command: str) -> bool:
    return name in ("Bash", "Shell") and bool(_GIT.search(command[:300]))


@dataclass
class Effort:
    """What a session has done so far, edits aside."""

    requests: int = 0
    calls: int = 0  # other than to version control
    has_plan: bool = False
    has_committed: bool = False

    def asked(self, prompt: str) -> None:
        self.requests += len(plain.words(prompt[:200])) >= _REQUEST_WORDS

    def called(self, name: str, command: str) -> None:
        if is_version_control(name, command):
            self.has_committed |= " commit" in command or " push" in command
        else:
            self.calls += _DELEGATED if name in ("Agent", "Task") else 1

    @property
    def is_substantial(self) -> bool:
        # To commit, push and open a pull request may take a request each.
        requests = self.requests - 2 * self.has_committed
        return self.has_plan or requests >= _TALK or self.calls * max(requests, 1) >= _WORK


def is_substantial(turns: Sequence[Turn], files: Sequence[str]) -> bool:
    """Return True if turns that are still escaped, and edited these files, did real work."""
    if files:
        return True
    effort = Effort(has_plan=any(reply.is_plan for turn in turns for reply in messages.replies(turn)))
    for prompt in messages.prompts(turns):
        effort.asked(prompt)
    for _, call in callouts.session_calls(turns):
        effort.called(call.name, call.input)
    return effort.is_substantial

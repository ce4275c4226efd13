"""Finds the earlier sessions that worked on what a prompt asks for. The prompt hook imports this, so it is light.

It first estimates, for each file that earlier sessions edited, the chance that this session will edit it too. A session
is named if it resembles the prompt and its files are likely ones.
"""

import math
from collections import Counter
from collections.abc import Container
from typing import TypedDict

from memvault.index.evidence import topics

# The weights of a logistic model of that chance. docs/benchmarks.md says what they were fitted on.
_BASE, _IS_NAMED, _SHARES_NAME, _RESEMBLANCE, _ON_BRANCH, _AGE, _TIMES_EDITED = -3.4, 1.9, 2.4, 2.5, 0.2, -0.35, 0.6
_LIKELIEST = 6  # files of a session that count
_LEAST_SCORE = -0.7
_LEAST_RESEMBLANCE = 0.1
_LEAST_LATER = 0.25  # after a session's first prompt, when there are many more chances to be wrong
_UNMISTAKABLE = 0.4  # a resemblance that is enough, whatever the files
_MOST = 2
_PROMPT_SIZE = 3000
_TRUNKS = ("", "main", "master", "trunk", "develop", "dev", "HEAD")


class Earlier(TypedDict):
    id: str
    session_id: str
    branch: str
    heading: str  # its date, title and outcome
    files: list[int]  # positions in `Index.files`


class Index(TypedDict):
    sessions: list[Earlier]  # newest first
    files: list[tuple[str, str, bool]]  # each path, the terms of its name, and whether nearly all work touches it
    postings: dict[str, str]  # for each term, pairs of a session's position and the term's weight in it


def rarity(sessions: int, having: int) -> float:
    return math.log((sessions + 2) / (having + 0.5))


def branch_terms(branch: str) -> list[str]:
    return [] if branch in _TRUNKS else topics.terms(branch.rpartition("/")[2])


def related(
    index: Index, prompt: str, branch: str, skipped: Container[str], is_first: bool
) -> list[tuple[str, str]] | None:
    """Return the id and a line for at most two sessions, best first, or None if the prompt names no subject.

    `skipped` has the ids of notes, and of hosts' sessions.
    """
    asked = Counter(topics.terms(prompt[:_PROMPT_SIZE]))
    if not asked:
        return None
    resemblance, shared = _resemblance(index, asked, branch_terms(branch) if is_first else [])
    on_branch = [is_first and branch not in _TRUNKS and each["branch"] == branch for each in index["sessions"]]
    chances, named = _chances(index, set(topics.terms(prompt[: 2 * _PROMPT_SIZE])), resemblance, on_branch)
    ranked = []
    for at, session in enumerate(index["sessions"]):
        has_named_file = not named.isdisjoint(session["files"])
        is_tied = on_branch[at] or (is_first and has_named_file)
        least = _LEAST_RESEMBLANCE if is_first else _LEAST_LATER
        if not is_tied and (resemblance[at] < least or shared[at] < min(2, len(asked))):
            continue
        files = sorted(session["files"], key=lambda file: -chances.get(file, 0))
        likely = sum(chances.get(file, 0) for file in files[:_LIKELIEST])
        score = math.log(likely + 0.003) + 0.15 * math.sqrt(resemblance[at]) + 0.5 * has_named_file
        is_unmistakable = resemblance[at] >= _UNMISTAKABLE and shared[at] >= (2 if files else 4)
        if score >= _LEAST_SCORE or is_unmistakable:
            ranked.append((score, -at, session, files))
    # One that was named before isn't replaced by a worse one.
    best = sorted(ranked, key=lambda entry: entry[:2], reverse=True)
    others = [entry for entry in best if entry[2]["session_id"] not in skipped][:_MOST]
    return [(each["id"], _line(index, each, files)) for *_, each, files in others if each["id"] not in skipped]


def _resemblance(index: Index, asked: Counter[str], of_branch: list[str]) -> tuple[list[float], list[int]]:
    """Return each session's cosine with the prompt, and the number of the prompt's terms that it has."""
    sessions = len(index["sessions"])
    products, shared, squares = [0.0] * sessions, [0] * sessions, 0.0
    for term, times in (asked + Counter(of_branch)).items():
        numbers = list(map(int, index["postings"].get(term, "").split()))
        weight = (1 + math.log(times)) * rarity(sessions, len(numbers) // 2)
        squares += weight * weight
        for at, thousandths in zip(numbers[::2], numbers[1::2], strict=True):
            products[at] += weight * thousandths / 1000
            shared[at] += term in asked
    return [product / math.sqrt(squares) for product in products], shared


def _chances(
    index: Index, asked: set[str], resemblance: list[float], on_branch: list[bool]
) -> tuple[dict[int, float], set[int]]:
    """Return the chance of each file that a session like the prompt edited, and the files that the prompt names."""
    files = index["files"]
    named = {at for at, (path, _, is_hub) in enumerate(files) if not is_hub and _name(path).lower() in asked}
    editors: dict[int, list[tuple[int, int]]] = {}
    for age, (at, session) in enumerate(each for each in enumerate(index["sessions"]) if each[1]["files"]):
        if resemblance[at] > _LEAST_RESEMBLANCE / 2 or on_branch[at] or not named.isdisjoint(session["files"]):
            for file in session["files"]:
                editors.setdefault(file, []).append((age, at))
    chances = {}
    for file, edits in editors.items():
        _, name, is_hub = files[file]
        share = len(asked.intersection(name.split())) / max(len(name.split()), 1)
        odds = (
            _BASE
            + _IS_NAMED * (file in named)
            + _SHARES_NAME * share**2 / math.log(3 + len(asked))
            + _RESEMBLANCE * math.sqrt(max(resemblance[at] for _, at in edits))
            + _ON_BRANCH * any(on_branch[at] for _, at in edits)
            + _AGE * math.log(1 + edits[0][0])
            + _TIMES_EDITED * math.log(len(edits))
        )
        chances[file] = 0 if is_hub else 1 / (1 + math.exp(-odds))
    return chances, named


def _name(path: str) -> str:
    return path.rpartition("/")[2]


def _line(index: Index, session: Earlier, files: list[int]) -> str:
    paths = [index["files"][file][0] for file in files]
    more = f" (+{len(paths) - 3} more)" if len(paths) > 3 else ""
    return f"- {session['id']}, {session['heading']}" + (f" Files: {', '.join(paths[:3])}{more}" if paths else "")

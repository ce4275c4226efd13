"""Recognises the commands with which a project is built, tested, linted and run."""

import re
from collections.abc import Iterable

from memvault.index.evidence.hazards import destroys, names_in
from memvault.index.evidence.steps import Step, is_flag, is_name
from memvault.text import word_set

_JOB = re.compile(
    r"(?i)test|lint|build|check|fmt|format|compile|spec\b|\b(?:vet|verify|dev|start|serve|server|runserver|e2e|ci|cov"
    r"|coverage|analy[sz]e|assemble\w*)\b"
)
# Tools that any project has, and that say nothing about this one.
_GENERAL = word_set(
    """git gh glab hg jj svn rm cp mv ln mkdir rmdir touch chmod chown kill pkill killall curl wget ssh scp rsync tar
    zip unzip gzip export unset source . open code vim sqlite3 psql mysql redis-cli sudo read exit eval case esac trap
    break continue return local mktemp patch nc brew apt apt-get"""
)
# Subcommands that act on the world outside, or on one package.
_PUBLISHING = word_set("publish deploy release apply upload")
_NOT_CHORES = _PUBLISHING | word_set("login logout add remove uninstall rm stop kill push pull init new create")
_INLINE = word_set("-c -e -p - --eval")  # a script for the occasion follows
_WRAPPERS = ("timeout", "gtimeout", "nohup", "nice", "env", "time")
_LONGEST = 100


def chore_of(step: Step) -> tuple[str, str] | None:
    """Return the name that all runs of a command share and this run's full form, or None if it is no chore."""
    variables, words = _unwrapped(step)
    own = Step(words)
    if (
        step.is_piped
        or not own.program
        or own.only_looks
        or not _GENERAL.isdisjoint([own.program, *own.head[1:2]])
        or words[0][0] in "$\"'/~-"
    ):
        return None
    if not _NOT_CHORES.isdisjoint(re.split("[ :]", " ".join(own.head[1:]))) or _INLINE.intersection(words[1:2]):
        return None
    head = own.head
    if not names_a_job(head):
        # The job may follow an option or a script, as in `make -C docs build` and `python manage.py test`.
        job = max((at for at, word in enumerate(words[:6]) if at >= own.end and _is_job(word)), default=0)
        job = 0 if head[1:] and is_flag(words[job - 1]) else job  # a flag's value
        is_script = len(head) < len(words) and not is_flag(words[own.end]) and words[own.end][0] not in "$\"'/~"
        head = words[: job + 1] if job else words[: own.end + 1] if is_script and _runs_scripts(head) else head
    elif (last := next(at for at, word in enumerate(head) if _JOB.search(word))) and "_" in "".join(head[last + 1 :]):
        head = head[: last + 1]  # what follows is the name of one test
    if not names_a_job(head) and (_runs_scripts(head[-1:]) or (not head[1:] and _opens_a_document(own))):
        return None
    name, form = " ".join(head), " ".join([*variables, *words])
    # Sessions would run a listed command to check their work, so it must do no harm.
    acts = [word for word in head if not names_a_job([word])]
    if len(name) > _LONGEST or "[REDACTED" in name or destroys(acts) or not _PUBLISHING.isdisjoint(names_in(acts)):
        return None
    return name, form if len(form) <= _LONGEST and "\n" not in form and "[REDACTED" not in form else name


def _unwrapped(step: Step) -> tuple[list[str], list[str]]:
    """Return the variables that a step sets, and its words without those and without wrappers such as `timeout`."""
    variables = step.words[: step.start]
    while step.program in _WRAPPERS:
        rest = step.words[step.start + 1 :]
        step = Step(rest[1:] if rest and rest[0][0].isdigit() else rest)
        variables += step.words[: step.start]
    return variables, step.words[step.start :]


def names_a_job(words: Iterable[str]) -> bool:
    """Return True if one of a command's words says that it builds, tests, lints or serves."""
    return any(_JOB.search(word.rpartition("/")[2]) for word in words)


def jobs_in(name: str) -> frozenset[str]:
    return frozenset(job.lower() for job in _JOB.findall(name))


def _opens_a_document(step: Step) -> bool:
    return any(word.endswith((".md", ".txt", ".json", ".html")) for word in step.operands[:1])


def _is_job(word: str) -> bool:
    return is_name(word.lstrip(":")) and any(_JOB.match(part) for part in word.split(":"))


def _runs_scripts(head: list[str]) -> bool:
    return head[-1] == "run" or bool(
        re.fullmatch(r"(?:python|node|ruby|php|perl|tsx|bun|deno|\w{0,2}sh)[\d.]*", head[-1])
    )

"""What can be wrong with an encrypted remote. Each is raised before anything is changed."""

from memvault.errors import GitError


class KeyNeeded(GitError):
    """This machine has no key that opens the remote."""


class Damaged(GitError):
    """The remote's files aren't those that a holder of the key wrote."""

    def __init__(self, detail: str) -> None:
        remedy = "Nothing was changed. Restore it at its host, or run `memvault sync --repair` where the notes are."
        super().__init__(f"the encrypted remote is damaged or was altered: {detail}", remedy)


class WentBack(GitError):
    """The remote lacks a push that this machine has seen."""

    def __init__(self) -> None:
        cause = "the encrypted remote went back in time: it lacks a push that this machine has seen"
        super().__init__(cause, "Nothing was changed. If you know why, `memvault sync --repair` sends what it lacks.")

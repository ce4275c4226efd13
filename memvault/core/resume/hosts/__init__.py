"""The hosts for which a session can be written, with a file for each."""

from memvault.core.resume.hosts import claude_code, codex, gemini, opencode
from memvault.core.resume.hosts.target import Target

TARGETS: dict[str, Target] = {
    "claude-code": claude_code.TARGET,
    "codex": codex.TARGET,
    "gemini": gemini.TARGET,
    "opencode": opencode.TARGET,
}

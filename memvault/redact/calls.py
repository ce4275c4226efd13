"""Secrets that code passes by position: `smtp.login("bob", "…")`, `jwt.sign(claims, "…")`, `auth=("bob", "…")`."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from memvault.patterns import lazy
from memvault.redact import values
from memvault.redact.names import Role, secret_at
from memvault.redact.source import Source
from memvault.redact.values import Secret
from memvault.text import word_set

# Functions that take a user and then a password, or data and then a key.
_TAKES_LATER = (
    r"log_?[io]n|sign_?in|auth(?:enticate)?$|authentication|credential|connect|create_?(?:super_?)?user|add_?user|register_?user|pdo|mysqli|bind"
    r"|wifi\w*\.(?:begin|softap|addap)|jwts?\.|jose\.|password|ftp|smtp|imap|datasource|basic|encrypt|decrypt|static_?v4"
    r"|client$|twilio|session$|sequelize|ldap|sql|redis|mongo|database|(?:db|ssh|driver|pool)$"
)
# Functions whose first argument may be the secret.
_TAKES_FIRST = (
    r"hmac|bcrypt|argon2|pbkdf2|scrypt|hashpw|checkpw|crypt$|password|passwd|fernet|secretkey|signingkey|signedstring"
    r"|signwith|cookieparser|cookiestore|cipher|aes\.|auth$|credential|securestring|wallet$|from_?key|totp|unlock"
)
# Functions that take a generated key, among other things.
_TAKES_KEY = r"client$|api$|sdk$|bot$|bot\.run|\.init$|token|api_?key|login$|openai|anthropic|stripe|github|sendgrid"
_TELLING = lazy(rf"{_TAKES_FIRST}|{_TAKES_LATER}|{_TAKES_KEY}")
_LATER, _FIRST = lazy(_TAKES_LATER), lazy(_TAKES_FIRST)
_READS = lazy(r"(?:^|\.)(?:get(?!_?connection|bytes)|find|read|fetch|load|delete|test|describe|expect|assert)[^.]*$")
_OPENS = lazy(r"\((?=[^\n\"'()]{0,200}+[\"'(]|\n)")
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyz0123456789_.:"
_PART = lazy(
    r"""(?P<keyword>[\w"']{1,40}+ ?[=:] ?)?b?(?:"(?P<a>[^"\n]{0,300}+)"|'(?P<b>[^'\n]{0,300}+)')|[(){}\[\],;]"""
)
_NUMBERED = lazy(r"[A-Za-z]+[_-]\d+|[a-z]+\d")  # a user or a host
_USERS = word_set("root admin administrator sa postgres user guest elastic neo4j app")
_USER_THEN_PASSWORD = lazy(r""",(?<=["'],) ?["']([^\s"']{7,60}+)(?=["'])""")
_REACH = 400
_MOST_PARTS = 30


def find(source: Source) -> Iterator[Secret]:
    lower = source.lower
    if '"' not in lower and "'" not in lower:
        return
    for pair in _USER_THEN_PASSWORD.finditer(source.text):
        user = lower[max(pair.start() - 60, 0) : pair.start() - 1].rpartition(lower[pair.start() - 1])[2]
        is_user = user in _USERS or ("@" in user[1:] and " " not in user)
        if is_user and not pair[1].islower() and (secret := secret_at(pair.start(1), pair[1], Role.SECRET)):
            yield secret
    for bracket in _OPENS.finditer(lower):
        before = lower[max(bracket.start() - 50, 0) : bracket.start()]
        if before.endswith(("auth=", "auth = ", "auth: ", "credentials = ")):
            function = "login"
        else:
            function = before[len(before.rstrip(_NAME_CHARACTERS)) :]
        if function and (roles := _roles(function)):
            yield from _in_arguments(source.text, bracket.end(), *roles)


@lru_cache(maxsize=4096)
def _roles(function: str) -> tuple[Role, Role] | None:
    """Return the roles of a function's first argument and of its later ones, or None if it takes no secret."""
    if not _TELLING.search(function) or _READS.search(function):
        return None
    takes_first = _FIRST.search(function)
    return Role.SECRET if takes_first else Role.KEY, Role.SECRET if takes_first or _LATER.search(function) else Role.KEY


def _in_arguments(text: str, start: int, first: Role, later: Role) -> Iterator[Secret]:
    """Yield the last string among the arguments that looks like a secret. Those before it are users and hosts."""
    depth, is_first, found = 0, True, None
    for part in islice(_PART.finditer(text, start, start + _REACH), _MOST_PARTS):
        mark = part[0]
        if mark in "([{":
            depth += 1
        elif mark in ")]};":
            if (depth := depth - 1) < 0 or mark == ";":
                break
        elif mark == ",":
            is_first = is_first and depth > 0
        elif not part["keyword"] and depth <= 1 and part.lastgroup and text[part.start() - 1] != "[":
            value, at = part[part.lastgroup], part.start(part.lastgroup)
            secret = secret_at(at, value, first if is_first else later)
            if secret and (values.form_of(value) is values.Form.RANDOM or not _NUMBERED.fullmatch(value)):
                found = secret
    if found:
        yield found

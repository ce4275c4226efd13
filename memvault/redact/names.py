"""Finds the names and words that speak of a secret, and says what each promises about its value."""

import re
import string
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from memvault.patterns import lazy
from memvault.redact import values, vocabulary
from memvault.redact.source import Source
from memvault.redact.values import Form, Forms, Secret
from memvault.text import word_set


class Role(IntEnum):
    NONE = 0
    KEY = 1  # `key`, `passwordThing`: seldom a credential
    TOKEN = 2  # `token`, `auth`: a credential if it looks generated
    SECRET = 3  # `secret`, `api_key`: generated, or chosen by a person
    PASSWORD = 4


class Name(NamedTuple):
    start: int
    end: int
    role: Role


_STEMS = ("pass", "pw", "secret", "token", "key", "auth", "cred")
_OTHER_WORDS = {
    **dict.fromkeys(
        vocabulary.FOREIGN_TOKENS | {"pat", "jwt", "sessionid", "phpsessid", "jsessionid", "otp", "totp"}, Role.TOKEN
    ),
    **dict.fromkeys(("pepper", "seed", "salt"), Role.KEY),
    **dict.fromkeys(vocabulary.FOREIGN_PASSWORDS | {"psk", "mnemonic", "pin"}, Role.PASSWORD),
}
_RARE_STEMS = frozenset(_OTHER_WORDS)
_WORD = lazy(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_PASSWORD = lazy(
    r"[a-z]*(?:passw(?:or)?d|passphrase|passcode|passwor[dt]et|passwort|kennwort)s?|(?:db|store|key|require|ssh|user|admin"
    r"|root|smtp|ftp|wifi|bind|src|dest|new|pg|my|mysql|srcstore|deststore)(?:pass|pwd?)|masterauth|rediscli"
)
_SECRET = lazy(
    r"[a-z]*secrets?|(?:api|auth|access|secret|private|priv|app|master|license)keys?|(?:auth|api|access)token"
)
_NOT_PASS = word_set("first second third single multi render two one by per last next final each all old o test")
_TAIL = lazy(r"(?:[a-z0-9_]|[.-](?=[a-z0-9])){0,60}+")
_NAME_CHARACTERS = string.ascii_lowercase + string.digits + "_.-"
_SAME_VALUE = word_set(
    """value val data base b hex raw plain plaintext string str bytes hash prod production staging dev live old new
    confirm confirmation again default primary secondary backup encoded de admin"""
)
_LETTER = r"[\u00c0-\u1fff\u3040-\ud7ff]"
# The bytes that start none of those in UTF-8. Most text beyond ASCII has only dashes, arrows and emoji.
_STARTS_NO_LETTER = bytes([*range(0xC3), 0xE2, *range(0xEE, 0x100)])
_FOREIGN_LETTERS = lazy(rf"{_LETTER}(?:.{{0,20}}?{_LETTER})*+")
_FOREIGN = lazy(rf"({vocabulary.ACCENTED_PASSWORDS})|{vocabulary.ACCENTED_TOKENS}", re.IGNORECASE)
_QUALIFIED = ("key", "keys", "token", "pass")
_SHORTEST = {Role.KEY: 16, Role.TOKEN: 10, Role.SECRET: 6, Role.PASSWORD: 4}


def find(source: Source) -> list[Name]:
    """Return the names in order."""
    text, lower = source.text, source.lower
    named = []
    for stem in _STEMS:
        at = lower.find(stem)
        while at >= 0:
            named.append(name := _name_at(source, at))
            at = lower.find(stem, name.end)
    for word in _RARE_STEMS & source.words:
        named += [_name_at(source, at) for at in source.places(word)]
    if not text.isascii() and text.encode("utf-8", "replace").translate(None, _STARTS_NO_LETTER):
        for run in _FOREIGN_LETTERS.finditer(text):
            for match in _FOREIGN.finditer(text, max(run.start() - 10, 0), run.end() + 10):
                named.append(Name(*match.span(), Role.PASSWORD if match[1] else Role.TOKEN))
    return sorted({name.end: name for name in named if name.role}.values()) if named else []


def _name_at(source: Source, at: int) -> Name:
    """Return the whole name around a position. A word such as `key` is judged with the word before it."""
    lower, floor = source.lower, max(at - 60, 0)
    start = floor + len(lower[floor:at].rstrip(_NAME_CHARACTERS))
    tail = _TAIL.match(lower, at)
    end = tail.end() if tail else at + 1
    if lower[start - 1 : start + 1] in ("\\n", "\\t") and start < at:
        start += 1  # an escaped line end or tab comes before the name
    name = source.text[start:end]
    if lower[start:end] in _QUALIFIED and lower[start - 1 : start] == " ":
        name = " ".join(lower[max(start - 30, 0) : start].split(" ")[-2:]) + name
    return Name(start, end, role_of(name))


@lru_cache(maxsize=8192)
def role_of(name: str) -> Role:
    """Return what a name says about its value, going by its last word that speaks of a secret."""
    words = [word.lower() for word in _WORD.findall(name)]
    for index in reversed(range(len(words))):
        if role := _role_of_word(words[index], words[index - 1] if index else "", name):
            after = [word for word in words[index + 1 :] if word not in _SAME_VALUE]
            if any(word in vocabulary.ABOUT or word.removesuffix("s") in vocabulary.ABOUT for word in after):
                return Role.TOKEN if words[-2:] == ["secret", "id"] and name.isupper() else Role.NONE
            return role if not after or name.isupper() else min(role, Role.TOKEN if "_" in name else Role.KEY)
        if words[index] in ("key", "token"):
            break
    return Role.NONE


def _role_of_word(word: str, before: str, name: str) -> Role:
    if _PASSWORD.fullmatch(word) or (word == "passe" and before in ("", "de", "palavra")):
        return Role.PASSWORD
    if word in ("pass", "pwd", "pw"):
        # Alone these are also a test's result and the working directory.
        if before in _NOT_PASS or name in ("PASS", "PWD"):
            return Role.NONE if before else Role.KEY
        if " " in name:
            return Role.SECRET
        return Role.PASSWORD if before or word != "pass" or name.startswith("-") else Role.SECRET
    if _SECRET.fullmatch(word):
        return Role.TOKEN if before in ("existing", "pull", "tls") else Role.SECRET
    if word in ("key", "keys"):
        if before in vocabulary.CREDENTIAL_KEYS:
            return Role.SECRET
        if before in vocabulary.NOT_CREDENTIALS:
            return Role.NONE
        return Role.TOKEN if before and name.isupper() else Role.KEY
    if word.endswith(("token", "tokens")):
        if "publickey" in name.lower():
            return Role.NONE
        if before in vocabulary.CREDENTIAL_KEYS or (before and name.isupper() and word == "token"):
            return Role.NONE if before in ("page", "next", "pad", "eos", "bos", "unk") else Role.SECRET
        return Role.NONE if before in vocabulary.NOT_CREDENTIALS - {"verification", "project"} else Role.TOKEN
    if word in ("auth", "authorization", "credential", "credentials", "cred", "creds"):
        return Role.TOKEN
    return _OTHER_WORDS.get(word, Role.NONE)


def secret_at(start: int, value: str, role: Role, forms: Forms = values.UNMISTAKABLE) -> Secret | None:
    """Return a value as a secret if it is one for a name of this role.

    `forms` are those that a password may have in this position. Other roles accept fewer.
    """
    if len(value) < _SHORTEST[role]:
        return None
    form = values.form_of(value)
    if role is Role.SECRET:
        forms = forms if forms is values.ANY and len(value) >= 8 else forms & values.UNMISTAKABLE
        forms = forms - {Form.NAME, Form.DIGITS}
    elif role is not Role.PASSWORD:
        forms = forms & ({Form.RANDOM, Form.MIXED} if role is Role.TOKEN and len(value) >= 12 else values.RANDOM)
        if role is Role.KEY and _is_identifier(value):
            return None
    if form not in forms:
        return None
    return Secret(start, start + len(value), "password" if role is Role.PASSWORD else "secret")


def _is_identifier(value: str) -> bool:
    """Return True if a random-looking value is more likely a record's key: a UUID, or an id behind a namespace."""
    return any(mark in value for mark in ":.#") or (len(value) == 36 and value.count("-") == 4) or len(value) < 20

"""Decides what a value is: a placeholder, code, a label, a name, or something that can be a secret.

Rules find the positions where a secret may stand. Each accepts one of the sets of forms below, by how sure it is.
"""

import re
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from memvault.patterns import lazy
from memvault.redact import vocabulary


class Secret(NamedTuple):
    start: int
    end: int
    kind: str


class Form(Enum):
    PLACEHOLDER = auto()  # `<token>`, `$TOKEN`, `***`, `op://vault/item`
    SETTING = auto()  # `30s`, `^1.2.3`, `2025-01-04`, and what is public: a digest, an address
    LOCATION = auto()  # `/run/secrets/db`, `config.yml`, `bob@example.com`
    LABEL = auto()  # `Enter your password`, `Пароль`
    TERM = auto()  # only words that programs use: `Uint8Array`, `base64url-encoded`
    NAME = auto()  # some such words: `orders-db`, `pendingPassword`
    NUMBERED_NAME = auto()  # `orders-db-2`, `hashedPassword123`
    DIGITS = auto()  # `482913`
    WORDS = auto()  # `walnut`, `WalnutHarbor`, `plum quince medlar`
    PHRASE = auto()  # `plum-quince-medlar`
    MIXED = auto()  # words with digits or symbols: `Walnut*29`
    RANDOM = auto()


Forms = frozenset[Form]
# Where a secret is one of several things that may stand there.
UNMISTAKABLE = frozenset({Form.RANDOM, Form.MIXED, Form.PHRASE})
# A string that is given to a password's name.
LITERAL = UNMISTAKABLE | {Form.WORDS, Form.DIGITS, Form.NUMBERED_NAME}
# Where nothing but a credential can stand.
ANY = LITERAL | {Form.NAME}
RANDOM = frozenset({Form.RANDOM})

_PLACEHOLDER = lazy(
    r"""
      \\?\$[{(].* | \\?\$[A-Z_][A-Z0-9_]*(?:[/:.@].*)? | \$+[a-z_]+(?:[A-Z][a-z]+)*\d? | \$(?:[A-Z][a-z]+)+ | \$\d
    | (?i:\$env:.*) | .*(?:\$\{|\$\(|\{\{|\#\{).* | [\w.:-]*\{[\w.]*\}[\w.:-]*                       # variables
    | \{.*\} | \{%.* | <%.* | %[({].* | %[sdvq] | %\w+% | __\w+__ | @[\w.]+@ | \\\(.* | \\\d.{0,4}
    | [:@?][a-z_]* | .{0,12}%s(?:\W.{0,12})? | (?:\\x\w\w){1,3} | .*abcdefghijklmnopqrstuvwxyz.*
    | [\w-]{0,12}<[^<>]*> | <[A-Za-z_ -]* | \[[A-Za-z_ -]*\]? | \([A-Za-z_ -]*\)? | .*REDACTED.*
    | [*.…xX•●·\#_0 -]+ | .{0,24}(?:\.\.\.|…).{0,8} | .*(?:\*\*\*|•••|xxxxx|XXXXX).* | [\w-]{0,12}[_-](?:xxx+|XXX+)
    | (?:op|vault|ref\+\w+|secret|sm|ssm|keyring)://.* | (?:env|file|fd|vault|arn|ssm|secretref|keychain):.+
    | @Microsoft\..* | ENC[(\[].* | ![A-Za-z][a-z_]*(?:[A-Z][a-z]+)? | \*[a-z_-]+ | &[a-z_-]+
    | .*(?:\[\^|\[[aA0]-[zZ9]|\\[wsSd][+*{]|\(\?[:=!P]|\(\.[*+]).* | \^?\.[*+].{0,3}                 # patterns
    | (?i: (?:[a-z]+[_-]){0,3}(?:your|insert|replace|enter|paste|put)[_ -][a-z_ -]* | [a-z_ -]*[_ -]here
         | your[a-z]* | (?:my|some|the|an?|example|dummy|fake|test|new|old)[_ -]?(?:key|token|secret|pass(?:word)?)
         | .*(?:placeholder|change[_ -]?(?:me|it|this)|replace[_ -]?me|redacted|omitted|filtered|deadbeef).*
         | undefined | unset | nil | todo | tbd | fixme | n/a | void | nullptr | stdin )
    """,
    re.VERBOSE,
)
_SETTING = lazy(
    r"""
      [\^~<>=v]{0,2}\d+(?:\.[\dx*]+){1,3}(?:[-+][\w.]{1,20})?(?:[:/]\d+|@sha256:\w+)?
    | \d{4}-\d\d-\d\d(?:[T ][\d:.+Z-]+)?
    | (?i:sha-?\d{1,3}|md5)[:-][\w+/=:-]{16,} | AAAA[BCE]\d.* | pk_(?:live|test)_\w+
    | 0x[0-9a-fA-F]{40} | age1[a-z0-9]{58}
    | (?:workspace|npm|catalog|link):.* | [a-z_-]{2,}=[a-z_.,=/-]+
    | [*+~-]{0,3}[\d.,_]{1,9}[ -]?
      (?:[a-zA-Z]{1,2}|%|(?:min|sec|hour|day|week|month|year|bit|byte|char|digit|word|token)[a-z-]*)
    | (?:\d{1,3}[ydhms]){2,3} | \d{1,5}(?:[:/,x_-]\d{1,5}){1,3}(?:/tcp)? | \#[0-9a-fA-F]{3,8}
    | \#\d+ | 0x[0-9a-fA-F]{1,8}
    | [A-Z]{2,8}-\d{1,5}(?:-\d{1,6})? | [a-z]{2}-[a-z]{4,9}-?\d[a-z]? | -?\d{1,3}
    """,
    re.VERBOSE,
)
_LOCATION = lazy(
    r"""
      [a-z][a-z0-9+]{1,15}://.* | (?:~|\.\.?)/.* | [A-Za-z]:\\.* | [\w.+-]+@[a-z0-9-]+(?:\.[a-z0-9-]+)*\.[a-z]{2,8}
    | [\w./@\\*\[\]-]*\.(?:[jt]sx?|[cm]js|py|go|r[sb]|java|kt|cs|php|[ch]|cpp|md|jsonl?|ya?ml|toml|txt
        |sh|html|css|sql|xml|pem|key|crt|p12|pfx|jks|pub|gpg|env|conf|cfg|ini|log|csv|png|pdf|zip|gz|db
        |com|org|net|io|dev|local|internal)
      (?:[:\#]L?\d+(?:[:,-]L?\d+)?)? | [a-z][\w.-]*:\d{2,5}
    """,
    re.VERBOSE,
)
_PATH = lazy(r"@?/?[\w.-]+(?:/[\w.:@-]+)+/?|/[a-z]+")
_TERM = lazy(rf"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))(?i:{vocabulary.TERMS})(?![a-z0-9])")
_PIECE = lazy(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_RUN = lazy(r"[A-Za-z0-9]+")
_HEX = lazy(r"(?:0x)?(?=[a-f-]*\d)[0-9a-f]{8,}+(?:-[0-9a-f]{4,}+)*+", re.IGNORECASE)
_UNSPEAKABLE = lazy(r"^[^aeiouy]+$|[^aeiouy]{5}|q[^ul]|[jv][^aeiouyrs]|[^aeiouynrlbdst][jxzq]|[xz][^aeiouycptzhl]")
_SECRET_WORD = lazy(
    rf"(?i)pass(?:word|wd|phrase|wort|e\b)|{vocabulary.ACCENTED_PASSWORDS}|kennwort|wachtwoord"
    r"|(?:(?<![a-z])|(?-i:(?=[A-Z])))(?:secret|token|key|credential|pwd)s?(?-i:(?![a-z]))"
)
_WORD_AND_NUMBER = lazy(
    r"(?:[A-Z]?[a-z]{3,}|[A-Z]{3,})(?:\d{2,}|[_.-]\d{4})|[A-Z][a-z]{3,}\d|(?:[A-Z][a-z]+){2,4}\d{2,}"
)
_SYMBOL = lazy(r"[!@#$%^&*+=?~]")
_NAME = r"[A-Za-z_$][\w$]*+"
_CODE = lazy(
    rf"(?P<operator>[&*!@(\[+-]{{0,3}}|\.\.\.|\.|::|:|\\)(?P<path>{_NAME}(?:(?:[?!]?\.|::|->|\\){_NAME})*+)"
    r"(?:(?P<bracket>[!?]?\.?[(\[<{])(?P<rest>.*)|[!?)\]]{0,3}|\+\+|--|\|[a-z|]+)"
)
_LONGEST = 300


def is_placeholder(value: str) -> bool:
    return _PLACEHOLDER.fullmatch(value[:_LONGEST].replace("\u2060", "")) is not None


def form_of(value: str) -> Form:
    """Return what a value is, from its text alone. An unquoted value may also be code: see `is_code`."""
    return _form_of(value[:_LONGEST].replace("\u2060", ""))


@lru_cache(maxsize=4096)
def _form_of(value: str) -> Form:
    if not value.strip() or is_placeholder(value):
        return Form.PLACEHOLDER
    if _SETTING.fullmatch(value):
        return Form.SETTING
    if value.isdigit():
        return Form.RANDOM if len(value) >= 16 else Form.DIGITS
    if _LOCATION.fullmatch(value):
        return Form.LOCATION
    if " " in value:
        return _form_of_phrase(value)
    has_digit = any(map(str.isdigit, value))
    if not value.isascii():
        is_latin = max(value) < "\u0250"
        return Form.MIXED if is_latin and has_digit else Form.LABEL
    if _PATH.fullmatch(value) and not _is_base64(value):
        return Form.LOCATION
    return Form.RANDOM if _is_random(value) else _form_of_words(value)


def _form_of_phrase(value: str) -> Form:
    """Tell a passphrase from a label, which has a capital, punctuation or the small words of a sentence."""
    parts = value.split()
    if len(parts) >= 4 and all(len(part) == len(parts[0]) >= 4 and part.isalnum() for part in parts):
        return Form.PHRASE if vocabulary.PROGRAM_WORDS.isdisjoint(parts) else Form.LABEL  # a code in groups
    is_plain = value.isascii() and value.islower() and all(part.isalnum() for part in parts)
    if not is_plain or len(parts) < 3 or _SECRET_WORD.search(value):
        return Form.LABEL
    known = sum(part in vocabulary.PROGRAM_WORDS for part in parts)
    return Form.WORDS if known * 2 < len(parts) and vocabulary.FUNCTION_WORDS.isdisjoint(parts) else Form.LABEL


def _form_of_words(value: str) -> Form:
    if value.lower() in vocabulary.COMMON_PASSWORDS:
        return Form.MIXED
    rest, terms = _TERM.subn(" ", value)
    pieces = [piece.lower() for piece in _PIECE.findall(rest)]
    words = [piece for piece in pieces if piece.isalpha()]
    has_number = len(words) < len(pieces)
    known = sum(map(_is_known, words))
    if not words:
        return Form.TERM if terms else Form.SETTING
    if _SYMBOL.search(rest if has_number else rest.strip("@*?!")) and (has_number or known * 2 <= len(words)):
        return Form.MIXED
    if has_number:
        if ":" in value and value.islower():
            return Form.NUMBERED_NAME
        is_name = any(len(word) > 2 and _is_known(word) for word in words) or ((known or terms) and not value.isalnum())
        if _WORD_AND_NUMBER.fullmatch(value) or not (is_name or (terms and len(value) < 8)):
            return Form.MIXED
        return Form.NUMBERED_NAME
    if known == len(words) or terms or value.lower() in vocabulary.FOREIGN_PASSWORDS:
        return Form.TERM
    if known or _SECRET_WORD.search(value) or (value.isupper() and "_" in value):
        return Form.NAME
    return Form.PHRASE if value.count("-") >= 2 and value.replace("-", "").isalpha() else Form.WORDS


def _is_known(word: str) -> bool:
    return word in vocabulary.PROGRAM_WORDS or word.removesuffix("s") in vocabulary.PROGRAM_WORDS


def _is_random(value: str) -> bool:
    """Return True if a value is hexadecimal, or if much of it can't be read as words."""
    if _HEX.fullmatch(value):
        return True
    size = noise = 0
    for run in _RUN.findall(_TERM.sub(lambda term: " " if len(term[0]) > 3 else term[0], value)):
        pieces = _PIECE.findall(run)
        size += len(run)
        if len(run) >= 16 and _HEX.fullmatch(run):
            return True
        if _is_choppy(pieces):
            noise += len(run)
        elif len(pieces) > 2 or len(run) >= 12:
            pieces = pieces[:-1] if pieces[-1].isdigit() and len(pieces[-1]) < 9 else pieces
            noise += sum(len(piece) for piece in pieces if not _is_word(piece.lower(), len(pieces)))
    return noise >= 6 and noise >= 0.38 * size


def _is_choppy(pieces: list[str]) -> bool:
    """Return True if a run changes between capitals, small letters and digits more often than a name does."""
    size = sum(map(len, pieces))
    if len(pieces) < 4 or 3 * sum(len(piece) for piece in pieces if len(piece) > 2 and _is_known(piece.lower())) > size:
        return False
    spoken = sum(len(piece) for piece in pieces if not piece.isupper() and _is_word(piece.lower(), len(pieces)))
    if spoken >= 0.8 * size:
        return False
    return size < 2.9 * len(pieces) or sum(len(piece) > 1 and piece.isupper() for piece in pieces) > 1


def _is_word(piece: str, pieces: int) -> bool:
    if piece in vocabulary.PROGRAM_WORDS:
        return len(piece) > 2 or pieces < 6
    if pieces == 1:  # perhaps several words with nothing between them
        return piece.isalpha() and len(_UNSPEAKABLE.findall(piece)) < 2 and not _UNSPEAKABLE.fullmatch(piece)
    return len(piece) > 2 and piece.isalpha() and not _UNSPEAKABLE.search(piece)


def _is_base64(value: str) -> bool:
    """Return True if a value with slashes is encoded bytes, and not a path."""
    return "." not in value and not value.islower() and _is_random(value.replace("/", ""))


def is_code(value: str) -> bool:
    """Return True if an unquoted value reads as an expression: a call, an index, an attribute or a generic type."""
    code = _CODE.fullmatch(value[:_LONGEST])
    if not code:
        return value[0] in "{[(<|>=/\\" and form_of(value.strip("{[()]}")) is not Form.RANDOM
    names = re.split(r"[?!]?\.|::|->|\\", code["path"])
    if not (code["operator"] or code["bracket"] or len(names) > 1):
        return False
    if any(_is_random(name) for name in names):
        return False
    if code["bracket"]:
        rest = code["rest"]
        return not rest or rest[-1] in ")]>}" or form_of(names[-1]) in (Form.TERM, Form.NAME) or not _is_noisy(rest)
    return not any(form_of(name) is Form.MIXED and name[-2:].isdigit() for name in names) and not _is_noisy(value[1:])


def _is_noisy(text: str) -> bool:
    return _is_random(re.sub(r"[(\[<{.]", "", text))


def looks_random(value: str) -> bool:
    return form_of(value) in (Form.RANDOM, Form.MIXED)

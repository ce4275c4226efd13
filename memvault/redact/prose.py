"""Secrets in sentences, in many languages: "the password for staging is …", "log in as admin / …", "密码是…"."""

from collections.abc import Iterator

from memvault.patterns import lazy
from memvault.redact import literals, values, vocabulary
from memvault.redact.names import Name, Role, secret_at
from memvault.redact.source import MARGIN, Source
from memvault.redact.values import Form, Secret
from memvault.text import word_set

_WORD = lazy(r"[!-~\u00c0-\u024f]++")
_GOES_ON = lazy(r"""[`*"')]{0,2}[,:]?[ \t]|[^\x00-\x7f]|'s |(?<=[^\x00-\x7f])""")
_ENDS_SENTENCE = lazy(r"[。！？]|[a-z)][.!;] |[{}|<]|\w\(|\\n")
# The last sign before a value, or the last character in languages that use no spaces.
_POINTS_AT = lazy(r"(?:[:=：＝—–→是为為はが는은가]|[-=]>| -|改成|คือ)[\s*`]*$")
_CHANGES = lazy(r"\b(?:(?:re)?set|chang|updat|rotat|default|switch)")
_SETTING = lazy(r"""-{0,2}(?:[a-z_.-]{2,}|[A-Z_]{3,}|[A-Z0-9]+_[A-Z0-9_]+|[a-z]{2,}(?:[A-Z][a-z]+)+)["']?[=:][^=]""")
_OTHER_THINGS = word_set("id sha hash commit fingerprint address name request trace checksum digest contract")
_NUMBERED_WORD = lazy(r"[a-z]{4,}\d{2,4}")
_OPENERS, _CLOSERS = "\"'`*(", "\"'`*"
_SHORTEST = {Role.KEY: 20, Role.TOKEN: 16, Role.SECRET: 6, Role.PASSWORD: 4}
_NOT_PLAIN = lazy(r"[0-9](?:[\w+/=-]{5}|(?<=\S{6}))|[A-Z](?<=[a-z][A-Z])[a-z]?[A-Z]|!(?<=\w!)")  # a sign of a key
_MOST_WORDS = 12
_REACH = 130

_VALUE = r"""[`"']?(?P<value>[^\s`"']{6,100}+)[`"']?"""
_USER = r"""[`"']?[\w.@+\\-]{2,60}+[`"']?"""
_BEFORE_NAME = lazy(
    rf"""(?<!\S){_VALUE} (?:is|as|for|was|als|ist|comme|como) """
    r"""(?:(?:the|my|your|our|a|its|das|new) )+(?:[\w-]+ ){0,2}$"""
    rf"""|(?<!\S){_VALUE.replace("value", "other")} (?:as|als|comme|como) $"""
)
_LOGIN_WORDS = word_set(
    "login logins log sign logged creds credentials account user username zugang zugangsdaten admin root"
)
_LOGIN = lazy(
    r"(?:log(?:ged)?[ -]?in(?:to)?s?|sign[ -]?in|cred(?:ential)?s|account|zugang(?:sdaten)?"
    r"|user(?:name)? ?/ ?pass(?:word)?)\b"
    rf"(?:[^\n.]{{0,50}}?[ :(]{_USER}(?: / |/|:)|[^\n.]{{0,40}}? (?:as|with) {_USER} (?:with|and|using) ){_VALUE}"
)
_SEED_WORDS = word_set("seed mnemonic phrase wallet recovery metamask fromphrase frommnemonic")
_SEED = lazy(r"(?<![\w-])(?:[a-z]{3,8}+ ){11,30}[a-z]{3,8}+(?![\w-])")
_KNOWN_USER = lazy(rf"""(?:admin|root)[`"']? / {_VALUE}""")

# A line that asks for a secret or prints one, and a line with nothing but the answer.
_ASKS = lazy(r"""[:?：][*\s]*$|^[\s>]*[$#%❯] |\b(?:cat|echo|printenv|get|show|read|access|view|print\w*)\b""")
_FENCE = r"(?:[ >]{0,9}```\w{0,12}\n)"
_ANSWER = lazy(
    rf"\n(?:[ >]{{0,9}}\n(?={_FENCE}|    ))?{_FENCE}{{0,2}}"
    rf"(?:(?:\[[\d: APM]{{4,11}}\] )?[\w.]{{2,20}}: (?=\S)|{MARGIN})"
    r"""[`"']?(?P<value>[^\s`"']{6,400}+)[`"']?[ \t]*+(?![^\n])"""
)


def find(source: Source, names: list[Name]) -> Iterator[Secret]:
    line_end = -1
    for name in names:
        if _GOES_ON.match(source.text, name.end) and (secret := _after(source, name)):
            yield secret
        if name.role >= Role.SECRET and (secret := _before(source, name)):
            yield secret
        if name.role >= Role.TOKEN and name.end > line_end:
            line_end = source.line_end(name.end)
            if secret := _on_next_line(source, name, line_end):
                yield secret
    for word in _LOGIN_WORDS & source.words:
        yield from _logins(source, word)
    if mentions := [at for word in _SEED_WORDS & source.words for at in source.places(word)]:
        for start, end in source.passages(mentions, 0, _REACH):
            yield from _seed_phrases(source.text, start, end)


def _after(source: Source, name: Name) -> Secret | None:
    """Return the secret in the rest of a sentence."""
    text, stop = source.text, source.line_end(name.end, _REACH)
    if name.role is not Role.PASSWORD and not _NOT_PLAIN.search(text, name.end, stop + 20):
        return None
    shortest, most_words = _SHORTEST[name.role], _MOST_WORDS if name.role is Role.PASSWORD else _MOST_WORDS // 2 + 1
    for count, word in enumerate(_WORD.finditer(text, name.end, stop)):
        raw = word[0]
        if count == most_words or (count == 0 and raw in vocabulary.ABOUT and not _CHANGES.match(raw)):
            return None
        if (len(raw) < shortest and word.end() < stop) or (
            raw.isalpha() and len(raw) < 12 and raw not in vocabulary.COMMON_PASSWORDS
        ):
            continue
        gap = text[name.end : word.start()]
        if _ENDS_SENTENCE.search(gap):
            return None
        if word.end() == stop:
            raw = _WORD.match(text, word.start(), word.start() + 4000)[0]  # type: ignore[index]
        opened = raw.lstrip(_OPENERS + ":=")
        start = word.start() + len(raw) - len(opened)
        value = literals.trimmed(literals.trimmed(opened, ".,;:?").rstrip(_CLOSERS), ".,;:")
        if value and (secret := _judge(source, name, text[name.end : start], start, value)):
            return secret
    return None


def _judge(source: Source, name: Name, gap: str, start: int, value: str) -> Secret | None:
    if value[0] in "bfru" and value[1:2] in ("'", '"', "\\"):
        return None  # a string with a prefix, as in code
    if _is_setting(value) or (form := values.form_of(value)) not in values.LITERAL or values.is_code(value):
        return None
    is_quoted = gap[-1:] in ("`", '"', "'")
    gap = gap.rstrip(_OPENERS + "“«„「 ")
    words = gap.lower().replace(",", " ").split()
    last = words[-1].strip('*`")') if words else ""
    is_strong = _is_strong(value, form)
    if last in ("to", "on", "e"):  # "is" in some languages
        is_foreign = not any(word in source.lower[name.start : name.end] for word in ("pass", "pw", "pin"))
        is_pointed = (len(words) == 1 and (last != "on" or is_strong)) or (is_foreign and name.role is Role.PASSWORD)
        is_pointed |= last == "to" and bool(_CHANGES.search(source.lower, max(name.start - 50, 0), start))
    else:
        is_pointed = last in vocabulary.COPULAS or _POINTS_AT.search(gap) is not None
    if name.role is not Role.PASSWORD:
        most_words = 1 if source.lower[name.start : name.end] == "pass" else 6
        if not (is_pointed or not last) or len(words) > most_words or "," in gap[:-1] or _names_another_thing(words):
            return None
        is_chosen = name.role is Role.SECRET and (is_strong or (len(words) < 2 and _NUMBERED_WORD.fullmatch(value)))
        if not is_chosen and (len(value) < 16 or (name.role is Role.KEY and not is_pointed)):
            return None
        return secret_at(start, value, name.role, values.UNMISTAKABLE if is_chosen else values.RANDOM)
    if is_pointed and len(words) <= 2 and (is_quoted or (form is Form.DIGITS and _is_code_number(source, name, value))):
        return secret_at(start, value, name.role, values.LITERAL - {Form.NUMBERED_NAME})
    if _is_commit(value) or len(value) < 6 or (not is_strong and ("," in gap or _names_another_thing(words))):
        return None
    if is_pointed or not last or (is_strong and last not in vocabulary.PREPOSITIONS):
        return secret_at(start, value, name.role)
    return None


def _names_another_thing(words: list[str]) -> bool:
    """Return True for the words of "the token's id is", where the value isn't the token."""
    return any(word.strip(":").rpartition("_")[2] in _OTHER_THINGS for word in words[-2:])


def _is_code_number(source: Source, name: Name, value: str) -> bool:
    return len(value) >= 6 or source.lower[name.start : name.end] in ("pin", "passcode")


def _is_strong(value: str, form: Form) -> bool:
    """Return True if a value looks like a password even where a user's or a host's name could stand."""
    if form not in values.UNMISTAKABLE or len(value) < 7:
        return False
    is_mixed_case = not value.islower() and not value.isupper()
    return (is_mixed_case and (form is Form.RANDOM or any(map(str.isdigit, value)))) or value[-1] == "!"


def _is_setting(value: str) -> bool:
    """Return True for `name=value` or `name:value`, where the value belongs to that name."""
    return _SETTING.match(value) is not None


def _is_commit(value: str) -> bool:
    return len(value) in (7, 8, 9, 40) and not value.strip("0123456789abcdef")


def _before(source: Source, name: Name) -> Secret | None:
    """Return the secret in "… is the password"."""
    before = source.lower[max(name.start - 40, 0) : name.start]
    if not before.endswith(" ") or not any(
        word in before for word in (" is ", " as ", " for ", " als ", " com", " ist ")
    ):
        return None
    match = _BEFORE_NAME.search(source.text, source.line_start(name.start, _REACH), name.start)
    group = match and match.lastgroup
    if not match or not group or values.is_code(match[group]) or _is_commit(match[group]):
        return None
    return secret_at(match.start(group), match[group], name.role)


def _on_next_line(source: Source, name: Name, line_end: int) -> Secret | None:
    answer = _ANSWER.match(source.text, line_end)
    if not answer or not _ASKS.search(line := source.text[source.line_start(name.start) : line_end]):
        return None
    value = answer["value"]
    has_speaker = ": " in answer[0]
    if (has_speaker and not line.rstrip().endswith("?")) or value[-1] in ",;:{(" or values.is_code(value):
        return None
    return None if _is_setting(value) else secret_at(answer.start("value"), value, name.role)


def _seed_phrases(text: str, start: int, end: int) -> Iterator[Secret]:
    """Yield the runs of twelve or more short words that, unlike a sentence, have hardly any small ones."""
    for run in _SEED.finditer(text, start, end):
        words = run[0].split()
        if sum(word in vocabulary.FUNCTION_WORDS for word in words) * 10 <= len(words) and words.count("the") == 0:
            yield Secret(*run.span(), "seed-phrase")


def _logins(source: Source, word: str) -> Iterator[Secret]:
    """Yield the passwords that follow a user's name, as in "log in with admin / …"."""
    for at in source.places(word):
        if match := (_KNOWN_USER if word in ("admin", "root") else _LOGIN).match(source.lower, at):
            start = match.start("value")
            value = literals.trimmed(source.text[start : match.end("value")], ".,;:")
            is_spaced = source.text[start - 1] in " `\"'"
            if len(value) < 6 or values.is_code(value) or _is_commit(value) or "/" in value:
                continue
            is_likely = is_spaced or value[-2:].isdigit() or _is_strong(value, values.form_of(value))
            if is_likely and (secret := secret_at(start, value, Role.PASSWORD)):
                yield secret

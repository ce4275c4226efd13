"""Secrets known by their name: `DB_PASSWORD=…`, `"apiKey": "…"`, `--token …`, "the password is …".

Code that only passes a secret around (`password = os.environ["X"]`) is left alone.
"""

import re
from collections.abc import Iterator

from memvault.redact.values import Secret, is_placeholder, looks_random

_SUFFIX = r"(?P<suffix>s?+(?:key|base|value|data|hash|\d{1,2})?+(?:[_-][a-z0-9]{1,16}+){0,4}+)"
# A name with one of these suffixes, such as `token_file`, describes a secret and doesn't hold it.
_ABOUT = re.compile(
    r"[_-](?:id|file|path|dir|ur[il]|name|type|count|len(?:gth)?|min|max|size|limit|ttl|expir\w*|timeout|header|field|env"
    r"|var|ref|arn|policy|prefix|format|endpoint|host|port|user(?:name)?|version|label|hint|error|message|prompt|pattern"
    r"|regex|method|mode|provider|enabled|required|stdin|reset|changed?|input|at|ref)s?(?:[_-]|$)"
)
# Skips to a value on the next line, past a diff's sign or a line number.
_NEXT_LINE = r"[ \t]{0,9}+\n[ \t]{0,9}+(?:\d{1,6}[→\t]|[+>-] ){0,2}[ \t]{0,40}+"
_SEPARATOR = (
    rf"(?P<separator>: [>|][+-]?{_NEXT_LINE}"  # a YAML block
    # A name, then its value: in Kubernetes, in JSON and in XML.
    rf"|[\"']?,?(?:{_NEXT_LINE}| ?)\"?value(?:\"?: ?|=)"
    rf"|\":{_NEXT_LINE}(?=\")"
    r"| (?:\|\||\?\?|or) (?=[\"'])| ?\?= ?|:-| \[none\]: "  # a default; a prompt of the AWS command line
    r"| (?:for|of|on|to) [\w .@-]{1,40}? (?:is|was):? "
    r"|[\"'], ?(?=[\"'])"  # define('NAME', 'value')
    r"|(?:\\?[\"']\]?|\*\*|`)?[ \t]{0,30}+(?::[ \t]?(?:str|string|&str)[ \t]?=|:=|=>|=(?!=)|:(?![:/]))"
    r"(?:\*\*(?= ))?[ \t]{0,30}+|[ \t](?:(?:is|was|to):?[ \t])?)"
)
_WORDS = ("pass(?:word|wd|phrase)?", "pwd?", "secret", "token", "key", "auth", "credentials?")
_NAMES = [re.compile(f"(?P<word>{word}){_SUFFIX}{_SEPARATOR}") for word in _WORDS]
_VALUE = re.compile(
    r"""[brf]?\\"(?P<escaped>[^"\\\n]{1,8000}+)"""
    r"""|[brf]?"(?P<double>(?:[^"\\\n]|\\.){1,8000}+)"""
    r"""|[brf]?'(?P<single>[^'\n]{1,8000}+)"""
    r"""|`(?P<ticked>[^`\s]{1,8000}+)`"""
    r"""|(?P<bare>(?:[^\s"'`\\]|\\(?![nrt"]))++)"""
)
_SECRET_KEY = re.compile(
    r"(?:api|access|secret|private|auth|account|app|client|encryption|signing|master|license|service|role|shared|"
    r"subscription|session|deploy|admin|hmac|jwt|aes|consumer)[_. -]?$"
)
_NOT_SECRET = re.compile(
    r"(?:by|com|sur|tres|over|first|second|single|multi|render|page|next|pad|eos|bos|unk|o|old)[_-]?$"
)
_CODE = re.compile(r"[&*!@]?[A-Za-z_$][\w$]*+(?:(?:\??\.|::|->)[A-Za-z_$][\w$]*+)*+(?P<call>[(\[<{].*)?[!?]?")
_NAME_LIKE = re.compile(r"[A-Za-z]+\d{0,3}(?:[_./:-]+[A-Za-z]+\d{0,3})*|[~.]{0,2}/[\w./-]{0,200}|https?://.*")
_MENTION = re.compile(r"(?i)pass(?:word|wd|phrase)|pwd|(?<![a-z])(?:secret|token|key|credential)")
_VERSION = re.compile(r"[\^~<>=v]{0,2}\d+(?:\.[\dx*]+){1,3}(?:[-+][\w.]{1,20})?")
# In an environment file a password runs to the end of its line, whatever it looks like.
_PASSWORD_LINE = re.compile(r"(?:PASSWORD|PASSWD|_PASS|_PW)=(?![\"'`])(\S{6,200}+)[ \t]*$", re.MULTILINE)
_NOT_LITERAL = re.compile(r"environ|getenv|env\.|\(.*\)|REDACTED|\\n")
_NEXT_PARAMETER = re.compile(r"[&;,][\w .-]{1,40}=")
_SETTER = r"""(?:define|setenv|setproperty|setdefault|getenv|environ\.get|env)\(["'][\w.]*$"""
_FLAG = re.compile(r"(?:^|\s)--[\w-]*$|\b(?:env|set) [\w.]*$")
_OWNED = re.compile(r"\b(?:my|the|our|this) (?:(?:api|access|secret) )?$")
_MAX_BARE = 8000


def find(text: str, lower: str) -> Iterator[Secret]:
    """Yield the secrets that follow a telling name. `lower` is the text in lower case, with the same positions."""
    if "PASS" in text or "_PW=" in text:
        for line in _PASSWORD_LINE.finditer(text):
            if not is_placeholder(line[1].rstrip("\"'`,;)")) and not _NOT_LITERAL.search(line[1]):
                yield Secret(line.start(1), line.start(1) + len(line[1].rstrip("\"'`")), "password")
    for pattern in _NAMES:
        done = 0
        for name in pattern.finditer(lower):
            if name.start() < done:
                continue
            strength = _strength(text, lower, name)
            value = strength and _VALUE.match(text, name.end(), name.end() + _MAX_BARE)
            if value:
                if secret := _judge(text, name, value, is_password=strength == "password"):
                    done = secret.end
                    yield secret
                elif len(value[0]) > 200:
                    done = value.end()  # each long run is looked at once


def _strength(text: str, lower: str, name: re.Match[str]) -> str:
    """Return what a name says about its value.

    `password`: any value is a secret. `token`: only a random-looking one is. Empty: the name doesn't hold a secret.
    """
    before = lower[max(name.start() - 60, 0) : name.start()]
    word, separator = name["word"], name["separator"]
    if _ABOUT.search(name["suffix"]) or (word == "pw" and not before.endswith("_")):
        return ""
    if separator in (" ", "\t") and not _is_flag(before):
        return "token" if _OWNED.search(before, len(before) - len("this access \n")) else ""
    if separator[1:2] == "," and "value" not in separator and not re.search(_SETTER, before):
        return ""
    if word == "key":
        in_variable = before.endswith("_") and text[name.start() : name.end("word")].isupper()
        public = before.endswith(("public_", "publishable_", "cache_", "primary_", "foreign_", "sort_", "partition_"))
        in_url = before[-1:] in ("?", "&")
        return "token" if _SECRET_KEY.search(before) or (in_variable and not public) or in_url else ""
    if word in ("pass", "pwd", "pw"):
        # Alone these are also a test result and the working directory.
        joined = before[-1:] in ("_", ";") or before.endswith("--")
        if not joined and text.startswith("PASS:", name.start()):
            return ""
        if _NOT_SECRET.search(before):
            return ""
        return "password" if joined else "token"
    if word.startswith("pass"):
        return "token" if name["suffix"] and not text[name.start() : name.end("suffix")].isupper() else "password"
    if word == "token" and re.search(r"(?:page|next|continuation|pad|eos|bos|unk)[_-]?$", before):
        return ""
    is_variable = text[name.start() : name.end("word")].isupper() and separator == "="
    return "password" if word == "secret" and is_variable else "token"


def _is_flag(before: str) -> bool:
    """Return True if the name is part of a command-line flag, or follows `env` or `set`."""
    # This runs for every mention in prose, so the cheap checks come first.
    return ("--" in before or "env " in before or "set " in before) and _FLAG.search(before) is not None


def _judge(text: str, name: re.Match[str], match: re.Match[str], is_password: bool) -> Secret | None:
    """Return the secret in the value that follows a name, or None if it is harmless."""
    form = match.lastgroup or ""
    value, start = match[form], match.start(form)
    separator = name["separator"]
    last_word = separator.strip(" \t:").rpartition(" ")[2]
    in_prose = last_word in ("is", "was", "to") or (separator == " " and not is_password)
    if form == "bare":
        if parameter := _NEXT_PARAMETER.search(value):
            value = value[: parameter.start()]
        if is_placeholder(value):
            return None
        value = value.rstrip("\\,;)]}." if in_prose else "\\,;:)]}")
    elif value[0] == " " or (
        separator.strip() in ("=", ":") and re.match(r"[,+;] |\+[\w.]+[,)+]|\)[,;:]?(?: |$)", value)
    ):
        return None  # the quote closes a string that ends with the name
    if len(value) < (4 if is_password else 8) or is_placeholder(value) or ("[REDACTED" in value and len(value) < 40):
        return None
    if _VERSION.fullmatch(value):
        return None
    if in_prose:
        found = " " not in value and len(value) >= 6 and looks_random(value) and (is_password or _is_opaque(value))
    elif form == "bare":
        found = _bare_is_secret(text, name, value, is_password)
    elif is_password:
        found = not (_MENTION.search(value) and re.fullmatch(r"[A-Za-z_ .:/'-]+", value)) and "[REDACTED" not in value
    else:
        found = " " not in value and _is_opaque(value)
    return Secret(start, start + len(value), "password" if is_password else "secret") if found else None


def _bare_is_secret(text: str, name: re.Match[str], value: str, is_password: bool) -> bool:
    """Return True if an unquoted value is a secret, and not code, a path or prose."""
    separator = name["separator"]
    if value[0] in "{[(<|>=" or (value[0] == "-" and separator.isspace()):
        return False
    code = _CODE.fullmatch(value)
    is_variable = separator == "=" and text[name.start() : name.end("word")].isupper()
    if code and (code["call"] or not value.replace("_", "").isalnum()) and _is_expression(value, code):
        return False
    if not is_password:
        # After KEY=, words with hyphens are more often a name than a passphrase.
        letters = value.replace("-", "") if name["word"] == "token" else value
        return _is_opaque(value) or (is_variable and len(value) >= 16 and letters.isalpha())
    if is_variable or not code or any(character.isdigit() for character in value):
        is_argument = (
            bool(code) and "_" in value and not is_variable and text[name.end() + len(value) :][:1] in (",", ")")
        )
        return not is_argument and not (value.startswith(("/", "~/", "./")) and not looks_random(value))
    # A plain word: a password in a config file or a flag, a variable in code, or the start of a sentence.
    after = text[name.end() + len(value) : name.end() + len(value) + 2]
    ends = after[:1] in ("", "\n", '"', "'", "&") or after == " #"
    is_setting = separator in ("=", " ") and after[:1] not in (",", ")")
    return not _MENTION.search(value) and (is_setting or (ends and ":" in separator and "=" not in separator))


def _is_expression(value: str, code: re.Match[str]) -> bool:
    """Return True if a value reads as a call or an attribute, such as `config.token`."""
    head = value[: code.start("call")] if code["call"] else value
    names = re.split(r"\??\.|::|->", head.strip("&*!@?"))
    is_path = bool(code["call"]) or len(names) > 1
    return is_path and all(re.fullmatch(r"[A-Za-z_$]+(?:\d{1,3}[A-Za-z_]*)?", part) for part in names)


def _is_opaque(value: str) -> bool:
    """Return True if a value is random enough to be a credential, and is not a name, path or address."""
    if not looks_random(value) or "[REDACTED" in value:
        return False
    return not _NAME_LIKE.fullmatch(value[:300]) or (value.isalnum() and len(value) >= 12)

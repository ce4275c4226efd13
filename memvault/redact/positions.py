"""Secrets at a fixed position in a format: URLs, connection strings, HTTP headers and credential files."""

import base64
import re
from collections.abc import Iterator

from memvault.patterns import lazy
from memvault.redact import values
from memvault.redact.source import MARGIN, Source
from memvault.redact.values import Form, Forms, Secret

_SURE, _LIKELY = values.ANY, values.UNMISTAKABLE
_NOT_PORT = r"(?!\d{1,5}[/?#])"
# The kind, the word or sign without which the rule isn't run, the pattern whose group 1 is the secret, and its forms.
_RULES: list[tuple[str, str, re.Pattern[str], Forms]] = [
    (
        "password",
        "://",
        lazy(rf"""://[^\s:/"'<>\[]{{0,128}}+:{_NOT_PORT}([^\s/"'<>`]{{1,256}})@(?=[\w\[$<{{/])"""),
        _SURE,
    ),
    ("password", "://", lazy(rf"://[\w.-]{{0,128}}+:{_NOT_PORT}([\w+=]{{0,128}}+/[\w+/=]{{1,128}}+)@(?=\w)"), _SURE),
    ("token", "://", lazy(r"://([A-Za-z0-9_-]{20,256}+):?(?:x-oauth-basic)?@"), values.RANDOM),
    ("password", "%2f%2f", lazy(r"%3A%2F%2F[\w.-]{0,60}+%3A([\w%.!*-]{1,200}?)%40"), _SURE),
    ("password", ":\\/\\/", lazy(r":\\/\\/[\w.-]{0,60}+:([^\s/\"]{1,200})@"), _SURE),
    ("password", "jdbc", lazy(r"jdbc:oracle:\w{1,9}:\w{1,60}/(\S{1,100})@"), _SURE),
    ("webhook", "slack", lazy(r"hooks\.slack\.com/(?:services|workflows|triggers)/([\w/]{20,}+)"), values.RANDOM),
    ("webhook", "webhooks", lazy(r"/api/webhooks/\d{10,24}/([\w-]{30,}+)"), _SURE),
    ("webhook", "incomingwebhook", lazy(r"/IncomingWebhook/([\w/-]{30,}+)"), _SURE),
    ("token", "infura", lazy(r"\.infura\.io/(?:ws/)?v3/(\w{32})"), values.RANDOM),
    ("token", "alchemy", lazy(r"\.alchemy\.com/v2/([\w-]{20,}+)"), values.RANDOM),
    ("telegram-token", ":aa", lazy(r"(?<!\d)(\d{8,12}:AA[\w-]{32,}+)"), _SURE),
    ("secret", "appid", lazy(r"[?&](?i:appid)=(\w{20,}+)"), values.RANDOM),
    ("secret", "code", lazy(r"code=(?<=[?&]code=)([\w%./=-]{20,}+)"), values.RANDOM),
    ("private-key", "kty", lazy(r"""\b(?:[dkpq]|d[pq]|qi)\\?["']?: ?\\?["']([\w-]{20,}+)"""), _SURE),
    ("signature", "sig", lazy(r"sig=(?<=[?&;]sig=)([\w%+/=-]{20,}+)"), _SURE),
    ("signature", "signature", lazy(r"Signature=(?<=[?&; -]Signature=)([\w%+/=-]{20,}+)"), _SURE),
    ("password", "machine", lazy(r"machine \S{1,200}+\s{1,9}login \S{1,200}+\s{1,9}password (\S{1,200}+)"), _SURE),
    (
        "password-hash",
        "$",
        lazy(r"\$(?:2[abxy]|apr1|[156y]|argon2i?d?|scrypt|pbkdf2[\w-]{0,9})\$([\w./$=,+-]{20,}+)"),
        _SURE,
    ),
    ("password-hash", ":{s", lazy(r":\{S?SHA\}([\w+/=]{20,}+)"), _SURE),
    ("private-key", "mac", lazy(r"Private-Lines: \d{1,3}\s((?:[\w+/=]{4,64}+\s){1,60}?)Private-MAC"), frozenset(Form)),
]
_TRIGGERS = frozenset(trigger for _, trigger, _, _ in _RULES)
_SIGNS = sorted(trigger for trigger in _TRIGGERS if not trigger.isalnum())
# `user:password@host` with no scheme, read backwards from the at sign.
_AT_HOST = lazy(r"@(?:(?P<driver>(?:tcp[46]?|unix|cloudsql)\(|\(|/\w)|[\w-]{1,60}+(?:[.:/]\w|\s|$))")
_BEFORE_HOST = lazy(r"""(?:^|[\s"'`=(+→]|:\d{1,6}:)[\w.\\/-]{1,60}+:(?!//|\d{1,6}:)([^\s"'`]{4,100})$""")
# `bob@example.com:password`. With a small letter first it may be a path, as scp takes it.
_AFTER_ADDRESS = lazy(
    r"@(?:[a-z0-9-]{1,60}+\.){1,4}[a-z]{2,6}:(?=[^\s/]{0,40}[A-Z!#*])([^\s/\"'`]{8,100}+)(?![^\s\"'`])"
)
# host:port:database:user:password
_PORT_FIELD = lazy(r":(?:\d{4,5}|\*):(?:[A-Za-z_][\w-]{0,62}+|\*):(?:[A-Za-z_][\w.@-]{0,62}+|\*):([^\s\"']{4,200}+)")
# A line of `user:password`, in a text that names a file of logins.
_LOGIN_FILES = frozenset({"htpasswd", "chpasswd", "passwd", "credentials", "creds", "logins", "userlist", "s3fs"})
_LOGIN_LINE = lazy(rf"""(?m)^{MARGIN}(?:[A-Za-z][\w.@-]{{1,40}}+:(?!//)|"[\w.-]{{1,40}}+" ")([^\s:"]{{6,100}}+)"?$""")

_HEADER_WORDS = frozenset({"bearer", "authorization", "basic", "cookie", "curl", "true", "false"})
_BEARER = lazy(r"bearer(?:[ \t]{1,4}|%20)([\w.~+/|:-]{12,}+=*+)")
_BASIC = lazy(r"basic[ \t]{1,4}([a-z0-9+/]{8,}+=*+)")
_HEADER = lazy(r"""authorization\b\\?["']?\]?(?: ?[:=,]| =>)? ?\\?["']?(?:[a-z-]{3,20} )?([\w.~+/:-]{16,}+=*+)""")
_COOKIE_LINE = lazy(r"""cookie(?:["']?: ?["']?| ["'])([^\n"'`]{1,8000}+)""")
_CURL_COOKIE = lazy(r""" -b ["']?([\w.-]{1,60}=[^\n"'`]{1,8000}+)""")
_COOKIE_VALUE = lazy(r"=([^\s;]{16,}+)")
_COOKIE_JAR = lazy(r"\t(?:TRUE|FALSE)\t\d{1,12}\t\S{1,80}\t(\S{16,}+)")


def find(source: Source) -> Iterator[Secret]:
    text = source.text
    if present := (_TRIGGERS & source.words).union([sign for sign in _SIGNS if sign in source.lower]):
        for kind, trigger, pattern, forms in _RULES:
            if trigger in present:
                yield from _matches(pattern, text, kind, forms)
    if ":" in text:
        if "@" in text:
            yield from _before_hosts(source)
            yield from _matches(_AFTER_ADDRESS, text, "password", _LIKELY)
        yield from _matches(_PORT_FIELD, text, "password", _SURE)
        if not _LOGIN_FILES.isdisjoint(source.words):
            yield from _matches(_LOGIN_LINE, text, "password", _LIKELY)
    if not _HEADER_WORDS.isdisjoint(source.words):
        yield from _in_headers(source)


def _matches(pattern: re.Pattern[str], text: str, kind: str, forms: Forms) -> Iterator[Secret]:
    for match in pattern.finditer(text):
        if values.form_of(match[1]) in forms:
            yield Secret(*match.span(1), kind)


def _before_hosts(source: Source) -> Iterator[Secret]:
    for host in _AT_HOST.finditer(source.text):
        before = source.text[(start := source.line_start(host.start(), 160)) : host.start()]
        if ":" not in before[-101:].rpartition(" ")[2] or host[0].startswith("@sha"):
            continue
        login = _BEFORE_HOST.search(before)
        if login and not login[0].lstrip("\"'`=( ").startswith(("mailto:", "sip:", "npm:")):
            is_address = not host["driver"] and login[1].islower() and not login[1][-2:].isdigit()
            if not is_address and values.form_of(login[1]) in (_SURE if host["driver"] else _LIKELY):
                yield Secret(start + login.start(1), host.start(), "password")


def _in_headers(source: Source) -> Iterator[Secret]:
    text, lower = source.text, source.lower
    for word, pattern, kind in (("bearer", _BEARER, "bearer-token"), ("authorization", _HEADER, "auth-token")):
        if word in lower:
            for match in pattern.finditer(lower):
                value = text[match.start(1) : match.end(1)].rstrip(".:")
                if values.looks_random(value) and not values.is_code(value):
                    yield Secret(match.start(1), match.start(1) + len(value), kind)
    if "basic" in source.words:
        for match in _BASIC.finditer(lower):
            if _is_login(text[match.start(1) : match.end(1)]):
                yield Secret(*match.span(1), "basic-auth")
    for word, pattern in (("cookie", _COOKIE_LINE), ("curl", _CURL_COOKIE)):
        if word in source.words:
            for line in pattern.finditer(lower):
                for match in _COOKIE_VALUE.finditer(text, *line.span(1)):
                    if values.looks_random(match[1]):
                        yield Secret(*match.span(1), "cookie")
    if "E\t" in text:
        yield from _matches(_COOKIE_JAR, text, "cookie", values.RANDOM)


def _is_login(encoded: str) -> bool:
    """Return True if base64 text decodes to `user:password`."""
    try:
        login = base64.b64decode(encoded + "==").decode()
    except ValueError:
        return False
    return ":" in login and login.isprintable()

"""Secrets known by their shape: providers' keys, JWTs, and credentials in URLs, headers and commands."""

import base64
import re
import string
from collections.abc import Iterator
from functools import cache

from memvault.redact.values import Secret, is_placeholder, looks_random

# Each shape starts with fixed text, which `re` finds quickly. Those marked True must start a word.
_SHAPES = [
    ("anthropic-key", r"sk-ant-[\w-]{16,}+", False),
    ("openai-key", r"sk-(?:proj|svcacct|admin|or-v1)-[\w-]{16,}+", False),
    ("api-key", r"sk-[A-Za-z0-9]{20,}+[\w-]*+", True),
    ("github-token", r"gh[pousr]_[A-Za-z0-9]{20,}+", False),
    ("github-token", r"github_pat_\w{20,}+", False),
    ("gitlab-token", r"gl(?:pat|dt|rt|ptt|cbt|oas|soat)-[\w-]{18,}+(?:\.[\w-]++)*+", False),
    ("aws-key", r"A(?:KIA|SIA|BIA|CCA)[A-Z0-9]{16}(?![A-Za-z0-9])", True),
    ("google-key", r"AIza[\w-]{30,}+", True),
    ("google-token", r"ya29\.[\w.-]{20,}+", True),
    ("google-token", r"1//0[\w-]{30,}+", True),
    ("google-secret", r"GOCSPX-[\w-]{20,}+", False),
    ("slack-token", r"x(?:ox[abeprscd]|app)-[A-Za-z0-9-]{16,}+", False),
    ("stripe-key", r"sk_(?:live|test)_[A-Za-z0-9]{16,}+", False),
    ("stripe-key", r"rk_(?:live|test)_[A-Za-z0-9]{16,}+", False),
    ("webhook-secret", r"whsec_[A-Za-z0-9+/=]{20,}+", False),
    ("npm-token", r"npm_[A-Za-z0-9]{30,}+", False),
    ("pypi-token", r"pypi-Ag[\w-]{30,}+", False),
    ("rubygems-key", r"rubygems_[a-f0-9]{40,}+", False),
    ("huggingface-token", r"hf_[A-Za-z0-9]{30,}+", True),
    ("sendgrid-key", r"SG\.[\w-]{16,40}+\.[\w-]{16,}+", True),
    ("twilio-key", r"SK[a-f0-9]{32}\b", True),
    ("mailgun-key", r"key-[a-f0-9]{32}\b", True),
    ("digitalocean-token", r"do[opr]_v1_[a-f0-9]{40,}+", False),
    ("docker-token", r"dckr_(?:pat|oat)_[\w-]{20,}+", False),
    ("shopify-token", r"shp(?:at|ca|pa|ss)_[a-fA-F0-9]{30,}+", False),
    ("square-token", r"sq0(?:atp|csp)-[\w-]{20,}+", False),
    ("databricks-token", r"dapi[a-f0-9]{32}(?:-\d)?", True),
    ("vault-token", r"hv[sbr]\.[\w-]{24,}+", True),
    ("groq-key", r"gsk_[A-Za-z0-9]{30,}+", True),
    ("xai-key", r"xai-[A-Za-z0-9]{40,}+", True),
    ("perplexity-key", r"pplx-[A-Za-z0-9]{30,}+", True),
    ("replicate-token", r"r8_[A-Za-z0-9]{30,}+", True),
    ("linear-key", r"lin_(?:api|oauth)_[A-Za-z0-9]{30,}+", False),
    ("notion-token", r"ntn_[A-Za-z0-9]{30,}+", True),
    ("notion-token", r"secret_[A-Za-z0-9]{40,}+", True),
    ("supabase-key", r"sb(?:p_[a-f0-9]{40}|_secret_[\w-]{20,}+)", True),
    ("atlassian-token", r"ATATT3[\w=-]{30,}+", False),
    ("postman-key", r"PMAK-[a-f0-9-]{40,}+", False),
    ("sentry-token", r"sntry[su]_[\w+/=]{30,}+", False),
    ("grafana-token", r"gl(?:sa|c)_[\w+/=]{30,}+", True),
    ("doppler-token", r"dp\.(?:pt|st|sa|ct)\.[\w.-]{30,}+", True),
    ("tailscale-key", r"tskey-[a-z]{3,8}-[\w-]{20,}+", False),
    ("planetscale-token", r"pscale_(?:tkn|pw|oauth)_[\w.=-]{30,}+", False),
    ("age-key", r"AGE-SECRET-KEY-1[A-Z0-9]{50,}+", False),
]
_JWT = re.compile(r"eyJ[\w-]{8,}+(?:\.[\w-]*+){0,4}+", re.ASCII)
# Every key is a run of at least this many of these characters. Such runs are rare, so they are checked first.
SHORTEST_KEY = 20
KEY_CHARACTERS = string.ascii_letters + string.digits + "_-.+/="
_AS_RUNS = bytes(ord("x" if chr(byte) in KEY_CHARACTERS else " ") for byte in range(256))
_RUN = b"x" * SHORTEST_KEY
_ANY_KEY = "|".join(shape for _, shape, _ in _SHAPES)
_INSIDE_WORD = re.compile(r"(?<=[A-Za-z0-9])(?<!\\[nrt])(?<!%[0-9A-F]{2})")

# Group 1 is the secret. A rule runs only on text that holds its word.
_ARGUMENT = r"""(?:(?<=")[^"\n]{1,200}+|(?<=')[^'\n]{1,200}+|[^\s"'`-][^\s"'`]{0,200}+)"""
_IN_CONTEXT = [
    ("password", "://", r"""://[^\s:/@"'<>\[]{0,128}+:(?!\d{1,5}[/?#])([^\s/"'<>`]{1,256})@(?=[\w\[$<{])"""),
    ("password", "://", r"://[\w.-]{0,128}+:(?!\d{1,5}[/?#])([\w+=]{0,128}+/[\w+/=]{1,128}+)@(?=\w)"),
    ("token", "://", r"://([A-Za-z0-9_-]{32,256}+):?@"),
    ("webhook", "hooks.slack.com/", r"hooks\.slack\.com/(?:services|workflows|triggers)/([A-Za-z0-9/]{20,}+)"),
    ("webhook", "/api/webhooks/", r"/api/webhooks/\d{10,24}/([\w-]{30,}+)"),
    ("telegram-token", ":aa", r":(?<=\d{8}:)(AA[\w-]{32,}+)"),
    ("signature", "sig=", r"[?&]sig=([\w%+/=-]{20,}+)"),
    ("signature", "signature=", r"[?&](?:X-(?:Amz|Goog)-)?Signature=([\w%+/=-]{20,}+)"),
    ("password", "curl", r"""curl\b[^\n]{0,300}? (?:-u ?|--user[ =])["']?[^\s:"']{0,100}+:([^\s"'`]{1,200}+)"""),
    ("password", "mysql", rf"""mysql(?:dump|admin)? [^\n|;&]{{0,200}}?(?<= )-p["']?({_ARGUMENT})"""),
    ("password", "sshpass", rf"""sshpass -p ?["']?({_ARGUMENT})"""),
    ("password", " login ", rf"""(?:docker|podman|az|oc) login [^\n|;&]{{0,200}}?(?<= )-p ["']?({_ARGUMENT})"""),
    ("password", "redis-cli", rf"""redis-cli [^\n|;&]{{0,200}}?(?<= )-a ["']?({_ARGUMENT})"""),
    ("password", "machine ", r"machine \S{1,200}+\s{1,9}login \S{1,200}+\s{1,9}password (\S{1,200}+)"),
    ("password", "identified by", r"(?i:identified by) '([^'\n]{1,200}+)'"),
    ("password", "password '", r"(?i:(?:with|encrypted|login) password) '([^'\n]{1,200}+)'"),
    ("password", "</password>", r"(?i:<password>)([^<\n]{1,200}+)</"),
]
_BEARER = re.compile(r"bearer[ \t]{1,4}([\w.~+/|:-]{12,}+=*+)")
_BASIC = re.compile(r"basic[ \t]{1,4}([a-z0-9+/]{8,}+=*+)")
_HEADER = re.compile(
    r"""authorization\\?["']?[:=] ?\\?["']?(?:(?:bearer|basic|token|bot|apikey) )?([\w.~+/-]{16,}+=*+)"""
)
_COOKIE_LINE = re.compile(r"""cookie: ?([^\n"'`]{1,8000}+)""")
_COOKIE_VALUE = re.compile(r"=([^\s;]{16,}+)")


def find(text: str, lower: str) -> Iterator[Secret]:
    if (runs := _long_runs(text, lower)) and _compiled(_ANY_KEY).search(runs):
        for kind, shape, starts_word in _SHAPES:
            for match in _compiled(shape).finditer(text):
                if not (starts_word and _INSIDE_WORD.match(text, match.start())):
                    yield Secret(match.start(), match.start() + len(match[0].rstrip(".")), kind)
    if "eyJ" in text:
        for match in _JWT.finditer(text):
            token = match[0].rstrip(".")
            if "." in token and not _INSIDE_WORD.match(text, match.start()):
                yield Secret(match.start(), match.start() + len(token), "jwt")
    for kind, word, shape in _IN_CONTEXT:
        if word in lower:
            for match in _compiled(shape).finditer(text):
                if not is_placeholder(match[1]):
                    yield Secret(*match.span(1), kind)
    yield from _in_headers(text, lower)


@cache
def _compiled(shape: str) -> re.Pattern[str]:
    return re.compile(shape, re.ASCII)


def _long_runs(text: str, lower: str) -> str:
    """Return the runs of key characters that are long enough to hold a key, joined by spaces."""
    marks = lower.encode().translate(_AS_RUNS) + b" "
    runs, end = set(), 0
    while (start := marks.find(_RUN, end)) >= 0:
        end = marks.find(b" ", start)
        runs.add(text[start:end])
    return " ".join(runs)


def _in_headers(text: str, lower: str) -> Iterator[Secret]:
    if "bearer" in lower:
        for match in _BEARER.finditer(lower):
            value = text[match.start(1) : match.end(1)].rstrip(".:")
            if looks_random(value) and not is_placeholder(value):
                yield Secret(match.start(1), match.start(1) + len(value), "bearer-token")
    if "basic" in lower:
        for match in _BASIC.finditer(lower):
            if _is_login(text[match.start(1) : match.end(1)]):
                yield Secret(*match.span(1), "basic-auth")
    if "authorization" in lower:
        for match in _HEADER.finditer(lower):
            value = text[match.start(1) : match.end(1)]
            if not is_placeholder(value) and (looks_random(value) or (value.isalpha() and value.islower())):
                yield Secret(*match.span(1), "auth-token")
    if "cookie:" in lower:
        for line in _COOKIE_LINE.finditer(lower):
            for match in _COOKIE_VALUE.finditer(text, *line.span(1)):
                if looks_random(match[1]) and not is_placeholder(match[1]):
                    yield Secret(*match.span(1), "cookie")


def _is_login(encoded: str) -> bool:
    """Return True if base64 text decodes to `user:password`."""
    try:
        login = base64.b64decode(encoded + "==").decode()
    except ValueError:
        return False
    return ":" in login and login.isprintable()

"""Secrets known by their shape: providers' keys and JWTs."""

import re
import string
from collections.abc import Iterator
from functools import cache, lru_cache

from memvault.patterns import lazy
from memvault.redact.values import Secret, looks_random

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
    ("age-key", r"age-secret-key-1[a-z0-9]{50,}+", False),
    ("api-key", r"sk_[A-Za-z0-9]{32,}+", True),
    ("airtable-token", r"pat[A-Za-z0-9]{14}\.[a-f0-9]{64}", True),
    ("alibaba-key", r"LTAI[A-Za-z0-9]{16,20}\b", True),
    ("aws-key", r"ABSK[A-Za-z0-9+/=]{100,}+", True),
    ("brevo-key", r"x(?:key|smtp)sib-[\w-]{60,}+", False),
    ("buildkite-token", r"bk(?:ua|ct)_[A-Za-z0-9]{40,}+", True),
    ("circleci-token", r"CCI(?:PAT|PRJ)_\w{40,}+", False),
    ("crates-token", r"cio[A-Za-z0-9]{32}\b", True),
    ("dropbox-token", r"sl\.[\w.-]{120,}+", True),
    ("dynatrace-token", r"dt0[a-z]\d\d\.[A-Z0-9]{24}\.[A-Z0-9]{64}", True),
    ("facebook-token", r"EAA[A-Z][A-Za-z0-9]{90,}+", True),
    ("figma-token", r"figd_[\w-]{30,}+", True),
    ("fly-token", r"f(?:o1|m[12][ar]?)_[\w+/=-]{40,}+", True),
    ("heroku-key", r"HRKU-[\w-]{30,}+", False),
    ("hubspot-token", r"pat-(?:na|eu)\d-[a-f0-9-]{36}", True),
    ("jfrog-key", r"AKCp[A-Za-z0-9]{60,}+", True),
    ("langsmith-key", r"lsv2_(?:pt|sk)_\w{32,}+", False),
    ("netlify-token", r"nf[pcou]_[A-Za-z0-9]{36,}+", True),
    ("newrelic-key", r"NR(?:AK|AA|II|IQ)-[\w-]{27,}+", True),
    ("nvidia-key", r"nvapi-[\w-]{40,}+", True),
    ("onepassword-token", r"ops_eyJ[\w+/=-]{40,}+", True),
    ("prefect-key", r"pnu_[A-Za-z0-9]{36}", True),
    ("pinecone-key", r"pcsk_\w{40,}+", True),
    ("posthog-key", r"phx_[A-Za-z0-9]{40,}+", True),
    ("pulumi-token", r"pul-[a-f0-9]{40}", True),
    ("render-key", r"rnd_[A-Za-z0-9]{24,}+", True),
    ("resend-key", r"re_[A-Za-z0-9]{8}_[A-Za-z0-9]{24}\b", True),
    ("sonar-token", r"sq[apu]_[a-f0-9]{40}", True),
    ("sourcegraph-token", r"sgp_\w{40,}+", True),
    ("tavily-key", r"tvly-[\w-]{30,}+", True),
    ("vercel-token", r"vc[kpi]_[A-Za-z0-9]{24,}+", True),
    ("wallet-key", r"[xyz]prv[A-Za-z0-9]{100,}+", True),
    (
        "private-key",
        r"LS0tLS1CRUdJTiB(?:SU0EgUFJJVkFURS|QUklWQVRFIEtFW|FQyBQUklWQVRF|PUEVOU1NIIFBSSVZB)[\w+/=]{20,}+",
        True,
    ),
    ("private-key", r"b3BlbnNzaC1rZXktdjE[\w+/=]{20,}+", True),
]
# Shapes with no fixed start. They are tried only on whole runs.
_WHOLE_RUNS = [
    ("discord-token", r"[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,40}"),
    ("mailchimp-key", r"[a-f0-9]{32}-us\d{1,2}"),
    ("terraform-token", r"[A-Za-z0-9]{14}\.atlasv1\.[\w=-]{60,200}"),
]
_JWT = lazy(r"eyJ[\w-]{8,}+(?:\.[\w-]*+){0,4}+", re.ASCII)
# Every key is a run of at least this many of these characters. Such runs are rare, so they are checked first.
SHORTEST_KEY = 20
KEY_CHARACTERS = string.ascii_letters + string.digits + "_-.+/="
_AS_RUNS = bytes(ord("x" if chr(byte) in KEY_CHARACTERS else " ") for byte in range(256))
_RUN = b"x" * SHORTEST_KEY
_ANY_KEY = "|".join(shape for _, shape, _ in _SHAPES)
_IN_WHOLE_RUN = r"\.(?:[\w-]{6}\.[\w-]{27}|atlasv1\.)"
# Every key has such a stretch, and few paths and names do.
_KEY_MATTER = r"[0-9A-Z][\w+=-]{11}|[a-z]{16}"
_INSIDE_WORD = lazy(r"(?<=[A-Za-z0-9])(?<!\\[nrt])(?<!%[0-9A-F]{2})")
# Documentation shows a key's prefix and fills up the rest.
_FILLER = lazy(r"(?i)x{8}|0{16}|\*{4}|[_-]your[_-]|[_-]here$|EXAMPLE(?:KEY)?$")


def find(text: str, lower: str) -> Iterator[Secret]:
    if runs := " ".join(filter(_may_hold_key, _long_runs(text, lower))):
        for kind, shape, starts_word in _SHAPES:
            if not _compiled(shape).search(runs):
                continue
            for match in _compiled(shape).finditer(text):
                if not (starts_word and _INSIDE_WORD.match(text, match.start())) and not _FILLER.search(match[0]):
                    yield Secret(match.start(), match.start() + len(match[0].rstrip(".")), kind)
        for kind, shape in _WHOLE_RUNS:
            for match in _compiled(rf"(?<![\w-]){shape}(?![\w-])").finditer(text):
                if looks_random(match[0]):
                    yield Secret(*match.span(), kind)
    if "eyJ" in text:
        for match in _JWT.finditer(text):
            token = match[0].rstrip(".")
            if "." in token and not _INSIDE_WORD.match(text, match.start()):
                yield Secret(match.start(), match.start() + len(token), "jwt")


@cache
def _compiled(shape: str) -> re.Pattern[str]:
    return re.compile(shape, re.ASCII)


def _may_hold_key(run: str) -> bool:
    return _holds_shape(run) if len(run) < 200 else _holds_shape.__wrapped__(run)


@lru_cache(maxsize=4096)  # most runs are paths, which come again and again
def _holds_shape(run: str) -> bool:
    if not _compiled(_KEY_MATTER).search(run):
        return False
    return "-us" in run or any(_compiled(shape).search(run) for shape in (_ANY_KEY, _IN_WHOLE_RUN))


def _long_runs(text: str, lower: str) -> set[str]:
    """Return the runs of key characters that are long enough to hold a key."""
    marks = lower.encode().translate(_AS_RUNS) + b" "
    runs, end = set(), 0
    while (start := marks.find(_RUN, end)) >= 0:
        end = marks.find(b" ", start)
        runs.add(text[start:end])
    return runs

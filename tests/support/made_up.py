"""Made-up secrets, and harmless look-alikes. They are built at run time, so that none is in the repository."""

import base64
import json
import random
import string

from support import secret_cases

ALPHANUMERIC = string.ascii_letters + string.digits
HEX = "0123456789abcdef"
UPPER = string.ascii_uppercase + "234567"
BASE64 = ALPHANUMERIC + "+/"
URL_SAFE = ALPHANUMERIC + "-_"

_random = random.Random(7)


def noise(length, alphabet=ALPHANUMERIC):
    return "".join(_random.choices(alphabet, k=length))


def github_token():
    return "gh" + "p_" + noise(36)


def _encoded(value):
    return base64.urlsafe_b64encode(json.dumps(value).encode()).decode().rstrip("=")


def _key(label, separator="\n", begin=True, end=True):
    lines = [noise(64, BASE64) for _ in range(6)]
    edges = [f"-----{word} {label}-----" for word in ("BEGIN", "END")]
    return separator.join([*edges[:begin], *lines, *edges[1 : 1 + end]]), lines[3]


def secret_forms():
    """Each form's text, and the part of it that must not survive."""

    def shape(prefix, length, alphabet=ALPHANUMERIC):
        value = noise(length, alphabet)
        return f"Try again with {prefix}{value} please.", value

    def within(template, value=None):
        value = value or noise(24)
        return template.replace("@@", value), value

    def password():
        return f"Tr{noise(2, string.digits)}ub{noise(4)}!x"

    def of_family(template):
        return within(template, password()) if "@@" in template else within(template.replace("##", "@@"), noise(32))

    private = "PRIVATE " + "KEY"
    login = base64.b64encode(f"admin:{password()}".encode()).decode()
    jwt = f"{_encoded({'alg': 'HS256', 'typ': 'JWT'})}.{_encoded({'sub': noise(8)})}.@@"
    return {
        "Anthropic key": shape("sk-ant-api03-", 95, URL_SAFE),
        "Anthropic OAuth token": shape("sk-ant-oat01-", 95, URL_SAFE),
        "OpenAI key": within(f"use sk-@@T3Blbk{'FJ'}{noise(20)}", noise(20)),
        "OpenAI project key": shape("sk-proj-", 120, URL_SAFE),
        "OpenRouter key": shape("sk-or-v1-", 64, HEX),
        "GitHub token": shape("ghp_", 36),
        "GitHub app token": shape("ghs_", 36),
        "GitHub fine-grained token": shape(f"github_pat_{noise(22)}_", 59),
        "GitLab token": shape("glpat-", 20),
        "AWS key id": shape("AKIA", 16, UPPER),
        "AWS secret in its config": within("aws_secret_access_key = @@", noise(40, BASE64)),
        "AWS session token in JSON": within('{"SessionToken": "@@"}', noise(300, BASE64)),
        "Google API key": shape("AIza", 35, URL_SAFE),
        "Google access token": shape("ya29.", 90, URL_SAFE),
        "Google client secret": shape("GOCSPX-", 28),
        "Azure storage key": within("AccountName=shop;AccountKey=@@==;EndpointSuffix=x", noise(86, BASE64)),
        "Azure signed URL": within("https://a.blob.core.windows.net/b?sv=2022-11-02&sig=@@%3D", noise(43)),
        "Slack token": shape(f"xoxb-{noise(12, string.digits)}-{noise(13, string.digits)}-", 24),
        "Slack webhook": within(f"https://hooks.slack.com/services/T{noise(8, UPPER)}/B{noise(8, UPPER)}/@@"),
        "Discord webhook": within(f"https://discord.com/api/webhooks/{noise(18, string.digits)}/@@", noise(68)),
        "Telegram bot token": shape(f"{noise(10, string.digits)}:AA", 33),
        "Stripe key": shape("sk_live_", 24),
        "Stripe webhook secret": shape("whsec_", 32),
        "npm token": shape("npm_", 36),
        "npmrc token": within("//packages.example/:_authToken=@@"),
        "PyPI token": shape("pypi-AgEIcHlwaS5vcmc", 80, URL_SAFE),
        "Hugging Face token": shape("hf_", 34),
        "SendGrid key": shape(f"SG.{noise(22)}.", 43),
        "Twilio key": shape("SK", 32, HEX),
        "DigitalOcean token": shape("dop_v1_", 64, HEX),
        "Docker token": shape("dckr_pat_", 27),
        "Docker config": within('{"auths": {"example.com": {"auth": "@@"}}}', login),
        "Shopify token": shape("shpat_", 32, HEX),
        "Vault token": shape("hvs.", 90, URL_SAFE),
        "Groq key": shape("gsk_", 52),
        "age key": shape("AGE-SECRET-KEY-1", 58, UPPER),
        "JWT": within(jwt, noise(43, URL_SAFE)),
        "token after an escaped line end": within("line one\\nsk-@@", noise(48)),
        "bearer header": within("curl -H 'Authorization: Bearer @@' https://example.com"),
        "bearer in JSON": within('{"Authorization": "bearer @@"}', noise(32, HEX)),
        "basic header": within("Authorization: Basic @@", login),
        "token header": within("Authorization: token @@", noise(40, HEX)),
        "API key header": within("X-Api-Key: @@"),
        "cookie header": within("Cookie: theme=dark; sessionid=@@"),
        "RSA key": _key(f"RSA {private}"),
        "OpenSSH key": _key(f"OPENSSH {private}"),
        "PGP key": _key(f"PGP {private} BLOCK"),
        "key in JSON": _key(private, "\\n"),
        "key with line numbers": _key(f"EC {private}", "\n    12→"),
        "key on one line": _key(private, " "),
        "key without its end": _key(f"RSA {private}", end=False),
        "key without its start": _key(f"RSA {private}", begin=False),
        "Postgres URL": within("postgres://shop:@@@db.internal:5432/shop", password()),
        "Redis URL with no user": within("redis://:@@@cache:6379/0"),
        "URL password with an at sign": within("mongodb+srv://app:@@@cluster.example/db", f"p@{noise(10)}"),
        "git remote with a token": within("https://@@@git.example/acme/shop.git", noise(40, HEX)),
        "query parameter": within("https://api.example/v1?user=7&api_key=@@&page=2"),
        "connection string": within("Server=db;User Id=sa;Password=@@;Encrypt=true", password()),
        "env password": within("DB_PASSWORD=@@", password()),
        "env password of letters": within("POSTGRES_PASSWORD=@@", "correcthorse"),
        "env with export and quotes": within('export SERVICE_API_KEY="@@"'),
        "env secret key": within("SECRET_KEY='django-insecure-@@'", noise(50, ALPHANUMERIC + "!#%^&*(-_=+)")),
        "env short name": within("SMTP_PASS=@@", password()),
        "env before a command": within("PGPASSWORD=@@ psql -h db", password()),
        "env with a suffix": within("STRIPE_SECRET_PROD=@@"),
        "env key of an unknown service": within("WEATHER_KEY=@@", noise(32, HEX)),
        "env UUID token": within("HEROKU_API_KEY=@@", "-".join(noise(size, HEX) for size in (8, 4, 4, 4, 12))),
        "env with any suffix": within("API_KEY_OPENAI=@@"),
        "env with a long suffix": within("DB_PASSWORD_PROD_EU=@@", password()),
        "env in the plural": within("API_KEYS=@@"),
        "env abbreviated": within("DB_PW=@@", password()),
        "env password like a path": within("DB_PASSWORD=/@@"),
        "env password like code": within("DB_PASSWORD=@@", "Summer.Rain"),
        "env password with a quote": within("DB_PASSWORD=ab'@@"),
        "Makefile default": within("DB_PASSWORD ?= @@", password()),
        "shell default": within("PASSWORD=${PASSWORD:-@@}"),
        "Python default": within('os.environ.get("API_KEY", "@@")'),
        "JavaScript default": within('process.env.API_KEY || "@@"'),
        "JSON name and value": within('{"name":"DB_PASSWORD","value":"@@"}', password()),
        "JSON value on the next line": within('"password":\n  "@@"', password()),
        "XML attributes": within('<add key="ApiKey" value="@@"/>'),
        "password that holds the word key": within('{"password": "@@"}', "turkey-monkey-donkey"),
        "URL password with a slash": within("postgres://bob:a/@@@db/x"),
        "AWS prompt": within("AWS Secret Access Key [None]: @@", noise(40, BASE64)),
        "password in a longer sentence": within("my password for the staging db is @@", password()),
        "key with no verb": within("here is my api key @@"),
        "Dockerfile": within("ENV API_TOKEN @@"),
        "JSON password": within('{"user": "bob", "password": "@@"}', password()),
        "JSON passphrase": within('{"passphrase": "@@"}', "correct horse battery staple"),
        "JSON in camel case": within('{"clientSecret":"@@"}'),
        "JSON inside a string": within('curl -d "{\\"access_token\\": \\"@@\\"}"'),
        "YAML password": within("db:\n  password: @@\n  port: 5432", password()),
        "YAML password of letters": within("  password: @@", "swordfish"),
        "YAML token": within("api_token: '@@'"),
        "YAML block": within("client_secret: >-\n  @@\nscope: read"),
        "Kubernetes variable": within("- name: DB_PASSWORD\n  value: @@", password()),
        "TOML": within('[registry]\ntoken = "@@"'),
        "Python": within('connect(host="db", password="@@")', password()),
        "Python with a type": within('API_KEY: str = "@@"'),
        "Python environment": within('os.environ["AUTH_TOKEN"] = "@@"'),
        "Go": within('apiKey := "@@"'),
        "PHP": within("'db_password' => '@@',", password()),
        "PHP constant": within("define('DB_PASSWORD', '@@');", password()),
        "XML": within("<password>@@</password>", password()),
        "flag with equals": within("deploy --api-key=@@ --force"),
        "flag with a space": within("deploy --token @@ --force"),
        "password flag": within("mongosh --password @@ --quiet", password()),
        "curl user": within("curl -s -u admin:@@ https://example.com", password()),
        "mysql": within("mysql -u root -p@@ shop", password()),
        "docker login": within("docker login -u bob -p @@ example.com", password()),
        "netrc": within("machine example.com login bob password @@", password()),
        "SQL": within("CREATE USER app WITH PASSWORD '@@';", password()),
        "password in a sentence": within("The staging password is @@, don't share it.", password()),
        "key in a sentence": within("my api key is @@"),
        "markdown": within("**Password:** `@@`", password()),
        "private tag": within("Before <private>@@</private> after", "my diagnosis\nand more"),
        "bare key with no name or prefix": within("Use @@ to log in.", noise(40)),
        "seed phrase": within("my seed phrase is @@", " ".join(noise(5, "bcdlmnaeo") for _ in range(12))),
        "Discord token": within('bot = "@@"', f"M{noise(25)}.{noise(6)}.{noise(38)}"),
        "htpasswd": within("bob:$2y$05$@@", noise(53)),
        **{
            f"{family}: {template}": of_family(template)
            for family, templates in secret_cases.SECRETS.items()
            for template in templates
        },
    }


HARMLESS = [
    "git@github.com:acme/shop.git",
    "ssh://git@github.com:22/acme/shop.git",
    "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
    "id: 123e4567-e89b-12d3-a456-426614174000",
    'password = os.environ["X"]',
    "password = getpass.getpass()",
    "max_tokens=4096",
    '"input_tokens": 1234567890',
    "token = self.next_token",
    "connect(user=user, password=password)",
    "connect(password=db_password, port=5432)",
    "def login(password: str, token: Optional[str] = None):",
    "password: string;",
    "const apiKey = process.env.API_KEY;",
    "API_KEY=$API_KEY",
    "DB_PASSWORD=${DB_PASSWORD}",
    "token: ${{ secrets.GITHUB_TOKEN }}",
    "API_KEY=your_api_key_here",
    "Authorization: Bearer <token>",
    "Authorization: Bearer $TOKEN",
    "postgres://user:password@localhost/db",
    "http://localhost:3000/@scope/name",
    "PASSWORD_FILE=/run/secrets/db",
    "PWD=/home/dev/shop",
    "--- PASS: TestRun_Ssh2Docker (0.24s)",
    "if password == expected:",
    'print("Password: " + shown)',
    'input("Password: ")',
    '"password": "Password is required"',
    "The password is stored in the keychain.",
    "Password: the one you chose at sign-up",
    "Use basic authentication with a bearer token.",
    "task-management-system-for-large-teams",
    "sk-learn-is-not-the-name-of-the-package",
    "A key starts with -----BEGIN RSA PRIVATE KEY----- and goes on.",
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIB8q2Zk4 dev@laptop",
    'key: "user-123-profile"',
    "Wrap it in a `<private>` tag to hide it.",
    "integrity sha512-3f2a9c1b7d04e5f6a7b8c9d0e1f2a3b4c5d6e7f8==",
    '"next-auth": "5.0.0-beta.25"',
    '"jsonwebtoken": "^9.0.2-beta"',
    "def f(password: SecretStr):",
    "connect(password=db_pw1)",
    "PASSWORD_MIN_LENGTH=1000",
    "TOKEN_URL=https://example.com/oauth2/token",
    "The type Key<Private> is wrong.",
    'run("-e", "API_KEY_B64="+encodedKey64, image)',
    "Write to bob@example.com",
    *(text for texts in secret_cases.LOOK_ALIKES.values() for text in texts),
]

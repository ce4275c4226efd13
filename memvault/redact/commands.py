"""Secrets in the arguments of commands, where only the tool says what a flag or a position means."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import chain

from memvault.patterns import lazy
from memvault.redact import literals, values
from memvault.redact.names import Name, Role, secret_at
from memvault.redact.source import Source
from memvault.redact.values import Forms, Secret

# In a rule, `~` stands for other arguments, `WORD` for one argument, and `SECRET` for the one that is the secret.
_PARTS = {
    "~": r"(?:[^\n|;&]|\\\n|(?<=\S)[|;&](?=\S)){0,300}?(?<=\s)",
    "WORD": r"""(?:"[^"\n]{0,200}+"|'[^'\n]{0,200}+'|[^\s"'-]\S{0,200}+) ++""",
    "USER": r"""["']?[^\s:%"'/]{0,100}+""",
    "FLAGS": r"(?:--?[\w=-]{1,30}+ ++){0,6}",
    "SECRET": r"(?P<secret>)(?![\s<>|-])",
}
_SURE, _LIKELY = values.ANY, values.UNMISTAKABLE
# The names of the tools, what follows them, and the forms that the secret may have.
_RULES: list[tuple[str, str, Forms]] = [
    ("mysql mysqldump mysqladmin mysqlimport mysqlsh mysqlcheck mariadb 7z 7za 7zz rar unrar", " ~-pSECRET", _SURE),
    ("mariadb", "-\\w+ ~-pSECRET", _SURE),
    ("mysqladmin", " ~password SECRET", _LIKELY),
    ("sshpass", " FLAGS-p ?SECRET", _SURE),
    ("login", " ~-p[ =]SECRET", values.LITERAL - {values.Form.DIGITS}),
    (
        "mongo mongosh mongodump mongorestore mongoexport mongoimport cqlsh shell influx rabbitmqadmin"
        " rdesktop ncftpput ncftpget az useradd usermod security twine winrm nxc",
        " ~-p ?SECRET",
        _LIKELY,
    ),
    ("sqlcmd bcp osql isql tsql ipmitool zip unzip pub sub mosquitto keygen steghide", " ~-[PN] ?SECRET", _LIKELY),
    ("redis valkey keydb", "-(?:cli|benchmark) ~(?:-a|(?i:auth)(?: default)?) SECRET", _SURE),
    ("ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldappasswd security", " ~-w ?SECRET", values.LITERAL),
    ("ldappasswd slappasswd", " ~-s SECRET", _SURE),
    ("security", " (?:unlock|create|set|import)\\S* ~-[kP] SECRET", _LIKELY),
    ("snmpwalk snmpget snmpset snmpbulkwalk", " ~-[cA] ?SECRET", _LIKELY),
    ("snmpwalk snmpget snmpset snmpbulkwalk", " ~-X ?SECRET", _LIKELY),
    ("curl", "(?:.exe)? ~(?:-[a-zA-Z]{0,4}[uU] ?|--(?:proxy-)?user[ =])USER:SECRET", _SURE),
    ("http https xh ab siege etcdctl newman wrk hey", " ~(?:-[aA]|--auth|--user)[ =]USER:SECRET", values.LITERAL),
    ("smbclient rpcclient smbget net winexe", " ~(?:-U ?|--user=)USER%SECRET", _SURE),
    ("lftp", " ~-u [\"']?[\\w.@-]{1,60},SECRET", _SURE),
    ("xfreerdp wfreerdp cmdkey signtool schtasks", " ~/(?:p|pass|rp)[: ]SECRET", _SURE),
    ("plink pscp psftp putty psexec", "(?:.exe)? ~-pw? SECRET", _LIKELY),
    ("net", " use(?:r WORD| ~/user:\\S+ )SECRET", _LIKELY),
    ("net", " use ~SECRET(?=\\S+ /user:)", _LIKELY),
    ("openssl", " ~(?:-k|-K|-hmac) SECRET", _LIKELY),
    ("openssl", " passwd FLAGS(?:(?<=-salt )WORD)?SECRET", _LIKELY),
    ("passin passout pass password passphrase", " [\"']?pass:SECRET", _SURE),
    (
        "htpasswd",
        " (?=(?:-\\w+ )*-\\w*b)FLAGS(?:\\d+ )?(?:WORD){1,2}SECRET(?=\\S+[ \\t]*(?:$|\\n|[|>&;)`]))",
        values.LITERAL,
    ),
    ("passwd", " (?=(?:-\\w+ )*-\\w*b)FLAGSWORDWORDSECRET", _LIKELY),
    ("rabbitmqctl", " ~(?:add_user|change_password|authenticate_user) WORDSECRET", _SURE),
    ("vault bao", " (?:operator unseal|login|unwrap) FLAGSSECRET", _LIKELY),
    ("mc", " (?:alias set|config host add) WORDWORDWORDSECRET", _SURE),
    ("mc", " admin user add WORDWORDSECRET", _SURE),
    ("securestring", " (?:FLAGS)SECRET", _LIKELY),
    ("wpa", "_passphrase WORDSECRET", _SURE),
    ("networksetup", " -setairportnetwork WORDWORDSECRET", _SURE),
    ("sqlplus expdp impdp sqlldr rman connect conn", " FLAGS(?:target |userid=)?\\w{1,40}/SECRET", _LIKELY),
    ("bw", " (?:unlock |login WORD)SECRET", _LIKELY),
    ("cargo", " login SECRET", _LIKELY),
    ("nuget", " ~(?:-k|setapikey) SECRET", _LIKELY),
    ("gpg", " ~--passphrase SECRET", _SURE),
    ("neo4j", "-admin ~set-initial-password SECRET", _SURE),
    ("mkpasswd vncpasswd chpasswd", " ~<<< ?(?:USER:)?SECRET", _SURE),
    ("sudo", " -S ~<<< ?SECRET", _SURE),
    ("login", " ~<<< ?SECRET", _LIKELY),
    ("secret secrets secretsmanager", " ~(?:-b|--body|--value|--secret-string|--data|--plain-text)[ =]SECRET", _LIKELY),
    ("secret", " ~--from-literal[= ][\"']?[\\w.-]{1,60}=SECRET", _LIKELY),
    ("ssm", " put-parameter (?=~--type[ =][\"']?SecureString)~--value[ =]SECRET", _SURE),
    ("auth", "(?<=AUTH) (?:[a-z]{1,20} |PLAIN |LOGIN )?SECRET", _LIKELY),
    ("pass", "(?<=PASS) SECRET(?=\\S+\\r?(?:\\n|$))", _LIKELY),
    (
        "expect",
        "[^\\n]{0,40}(?i:assword|phrase)[^\\n]{0,40}?\\s{1,40}(?:\\{ ?|\\w{1,20}\\.)?send(?:line\\(| (?:-- )?)SECRET",
        _SURE,
    ),
    # SQL, and the settings of network devices
    ("identified", " (?i:(?:with \\w{1,40} (?:by|as)|by)(?: password)?) (?=[\"'])SECRET", _LIKELY),
    ("identified", " (?:WITH \\w{1,40} )?BY SECRET", _SURE),
    ("identified", " (?i:by) SECRET", _LIKELY),
    ("password", " (?i:for) \\S{1,100} ?= ?(?i:password\\()?(?=')SECRET", _SURE),
    ("secret password", " [05789] SECRET", _LIKELY),
    ("community", "(?<=server community) SECRET", _LIKELY),
]
_TOOLS = frozenset(tool for tools, _, _ in _RULES for tool in tools.split())

# `echo SECRET | sudo -S …`
_PIPED = (
    r"""(?: -[ne]{1,2}| ["']%s(?:\\n)?["'])? """
    r"""(?P<value>"[^"\n]{1,400}+"|'[^'\n]{1,400}+'|[^\s|]{1,400}+)"""
    r" ?\| ?(?P<reader>[^\n]{0,200})"
)
_WRITERS = {writer: lazy(writer + _PIPED) for writer in ("echo", "printf", "yes")}  # `re` finds fixed text quickly
_READS_SECRET = lazy(
    r"sudo (?:-\w+ )*-\w*S|passw|passphrase|--with-token|secret|login|kinit|cryptsetup|\bsu\b|keyring"
    r"|pass insert|unlock|encrypt_string|(?i:token|api.?key)"
)
_PIPED_PART = lazy(r"(?:^[\w.-]{1,40}:(?=.))?((?:[^\\]|\\(?!n))++)(?:\\n)?")
# `--name db-password --value SECRET`, `config set api_key SECRET`
_AFTER_NAME = lazy(
    r"""["']? (?:(?P<flag>(?:[^\n|;&\\-]{0,100}+(?:-|\\\n)){0,12}?(?i:-?(?:secret-?)?value|-body)[ =])"""
    r"""|(?![-a-z][a-z]*+\s))"""
)
_SETS = lazy(r"""\b(?:set|add|put|create|setx|config|write|SET) (?:\S{1,60} ){0,3}["']?[\w/:@]{0,100}$""")


def find(source: Source, names: list[Name]) -> Iterator[Secret]:
    for tool in sorted(_TOOLS & source.words):
        yield from _after_tool(source, tool)
    if "|" in source.text and not source.words.isdisjoint(_WRITERS):
        yield from _piped(source.text)
    for name in names:
        if name.role >= Role.TOKEN and (secret := _after_name(source, name)):
            yield secret


def _after_name(source: Source, name: Name) -> Secret | None:
    match = _AFTER_NAME.match(source.text, name.end)
    if match and (match["flag"] or _SETS.search(source.text, source.line_start(name.start, 100), name.start)):
        return _argument(source.text, match.end(), name.role, _LIKELY)
    return None


def _after_tool(source: Source, tool: str) -> Iterator[Secret]:
    for at in source.places(tool):
        for pattern, forms in _rules_of(tool):
            match = pattern.match(source.text, at + len(tool))
            if match and (secret := _argument(source.text, match.start("secret"), Role.PASSWORD, forms)):
                yield secret


@cache
def _rules_of(tool: str) -> list[tuple[re.Pattern[str], Forms]]:
    return [
        (re.compile(re.sub("|".join(_PARTS), lambda part: _PARTS[part[0]], rule)), forms)
        for tools, rule, forms in _RULES
        if tool in tools.split()
    ]


def _argument(text: str, position: int, role: Role, forms: Forms) -> Secret | None:
    literal = literals.read(text, position)
    if not literal:
        return None
    value = literal.value
    if not literal.is_quoted:
        if text[position - 1] == "/":
            value = value.rpartition("@")[0] or value  # `user/password@database`
        if not value or values.is_code(value) or re.match(r"[A-Za-z_.-]+=[^=]", value):
            return None
    return secret_at(literal.start, value, role, forms)


def _piped(text: str) -> Iterator[Secret]:
    for match in chain.from_iterable(pattern.finditer(text) for pattern in _WRITERS.values()):
        if _READS_SECRET.search(match["reader"]) and not match["reader"].startswith(("grep", "jq", "sed", "tee")):
            start, value = literals.unquoted(match, "value")
            forms = _SURE if re.match(r"sudo -S|(?:sudo )?chpasswd", match["reader"]) else _LIKELY
            for part in _PIPED_PART.finditer(value):
                if secret := secret_at(start + part.start(1), part[1], Role.PASSWORD, forms):
                    yield secret

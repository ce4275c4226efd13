"""Secrets that follow their name: `DB_PASSWORD=…`, `"apiKey": "…"`, `--token …`, `setPassword("…")`."""

from collections.abc import Iterator

from memvault.patterns import lazy
from memvault.redact import literals, values
from memvault.redact.literals import QUOTE, Literal
from memvault.redact.names import Name, Role, secret_at
from memvault.redact.source import MARGIN, Source
from memvault.redact.values import Form, Forms, Secret

_SPACE = r"[ \t]{0,40}+"
_TYPE = r"(?:\??: ?[&\w][\w.:<>\[\]|?&' ]{0,40}?| (?:string|text|\[\]byte|(?i:as string))|\[\w{0,30}\](?: PROGMEM)?)"
# What stands between a name and its value. The name of the group says how sure that makes us.
_SEPARATOR = lazy(
    rf"(?P<block>: [>|][+-]?{_SPACE}\n{MARGIN}|{QUOTE}?{_SPACE}[:=]{_SPACE}(?:[(\[]{_SPACE})?\n{MARGIN}(?=[\"']))"
    rf"|(?P<compared>{QUOTE}?[\])]?{_SPACE}(?:[=!]==?|\|\||\?\?|\?:|or|-eq|-ne){_SPACE}(?={QUOTE})"
    rf"|(?:{QUOTE}?\])?{QUOTE}?\)?\s{{0,20}}\.(?:(?:clear|click)\(\)\.)?"
    r"(?:equals|unwrap_or|orElse|toBe|toEqual|[sS]end_?[kK]eys|type|fill|setValue|val|value ?=)"
    rf" ?\(?(?={QUOTE})"
    rf"|{QUOTE}\) ?(?:\{{|\.value ?=) ?(?={QUOTE}))"
    rf"|(?P<default>:[-=](?=\S)| \[(?:None|[*\w]{{1,24}})\]: )"
    rf"|(?P<assigned>(?:{QUOTE}\]?|\]|\*\*|`)?(?:{_TYPE}(?= ?=))?{_SPACE}"
    rf"(?::=|=>|<-|(?:\?\??|\|\|)?=(?![=~])|:(?!:|//)|：|＝|%3[AD])(?:\*\*(?= ))?{_SPACE})"
    rf"|(?P<argument>(?:{QUOTE}?\])?{QUOTE}, ?(?={QUOTE}))"
    rf"|(?P<called>\( ?(?={QUOTE}))"
    r"""|(?P<element>["']?(?: [\w:]{1,30}="[^"\n]{0,200}+"){0,4}>(?:<!\[CDATA\[)?)"""
    rf"|(?P<spaced>[ \t]{{1,40}}+(?:\\\n{MARGIN})?)"
)
# Calls and brackets around a string: `String::from(`, `[]byte(`, `getenv("NAME", `, `process.env.X || `.
_WRAPPER = lazy(
    rf"(?:(?:new |await )?(?:\[\w{{0,9}}\])?(?:[\w.:$&!<>]{{1,60}}+(?![\[])|vec!)?[(\[{{] ?"
    rf"(?:{QUOTE}[\w.:-]{{1,60}}{QUOTE}, ?(?:default ?[=:] ?)?)?){{1,3}}"
    rf"(?=[b@]?{QUOTE})|[\w.$]{{1,60}}+(?:[(\[][^\n()]{{1,60}}?[)\]])? (?:\|\||\?\?|\?:|or) (?={QUOTE})"
)
_READER = lazy(
    r"(?i)(?:get|read|fetch|load|find|lookup|require|ask|prompt|has|is|delete|remove|env|input|select|query)"
)
_LAST_CALL = lazy(r"([\w$]{1,60})[(\[]\W{0,9}$")
_SETTER = lazy(r"""(?i)(?:define|(?:set|put)\w{0,20}|getenv|environ\.get|env|fetch|fill|type)\(["'][#\w.]*$""")
_DIRECTIVE = lazy(r"(?:\b(?:ENV|ARG|SetEnv|setenv|setx|set(?: -\w{1,3})?|define) +|^[ \t>]*)$")
_DIRECTIVES = ("requirepass", "masterauth", "rootpw", "bindpw", "auth_pass")
_ENDS_LINE = lazy(r"""[ \t]*+(?:$|\n|#|\\n|["'`]|&)""")
_NEXT_ITEM = lazy(rf"{QUOTE},\s{{0,40}}+(?={QUOTE})")
# In an environment file a password runs to the end of its line, whatever it looks like.
_REST_OF_LINE = lazy(r"(?![\"'`])(\S{6,200}+)[ \t]*+(?![^\n])")
_NOT_LITERAL = lazy(r"environ|getenv|env\.|\(.*\)|\\n|^~?/(?:[a-z.]+/)+|=.*/.*=")
_LONG = 200
_MOST_ITEMS = 20


def find(source: Source, names: list[Name]) -> Iterator[Secret]:
    text, done = source.text, 0
    for name in names:
        separator = name.end > done and _SEPARATOR.match(text, name.end)
        if not separator:
            continue
        how, start = separator.lastgroup or "", separator.end()
        if how == "spaced" and not _takes_a_value(source, name, start):
            continue
        literal = literals.read(text, start)
        secret = _to_line_end(source, name, start) if separator[0] == "=" else None
        if secret := secret or (literal and _judge(source, name, how, separator[0], literal)):
            done = secret.end
            yield secret
        elif how == "assigned":
            yield from _wrapped(text, name, start)
        if literal and literal.end - start > _LONG and not (literal.is_quoted and len(literal.value) < 10 * _LONG):
            done = max(done, literal.start + len(literal.value))  # each long run is looked at once


def _takes_a_value(source: Source, name: Name, start: int) -> bool:
    """Return True if a name with only a space after it is a flag or a directive, and not a word in a sentence."""
    word = source.text[name.start : name.end]
    if word[0] == "-" or word in _DIRECTIVES:
        return True
    if source.text[start : start + 1] in ("'", '"'):
        return name.role >= Role.SECRET
    is_compound = "_" in word or "." in word or word.isupper()
    return is_compound and _DIRECTIVE.search(source.text[source.line_start(name.start, 40) : name.start]) is not None


def _to_line_end(source: Source, name: Name, start: int) -> Secret | None:
    if name.role is not Role.PASSWORD or not source.text[name.start : name.end].isupper():
        return None
    line = _REST_OF_LINE.match(source.text, start)
    if not line or _NOT_LITERAL.search(line[1]) or line[1][-1] in ",;":
        return None
    value = line[1].rstrip("\"'`")
    return secret_at(start, value, name.role, values.ANY) if not values.is_placeholder(value.rstrip(")/.")) else None


def _judge(source: Source, name: Name, how: str, separator: str, literal: Literal) -> Secret | None:
    value = literal.value
    if how == "element":
        if "<" in value or source.text[name.start - 1 : name.start] == "/":
            return None
        if not source.text.startswith(("</", "]]>"), literal.start + len(value := value.removesuffix("]]>"))):
            return None
        return secret_at(literal.start, value, name.role, values.LITERAL)
    if how == "called" and _READER.match(source.text[name.start : name.end].rpartition(".")[2]):
        return None
    if separator == "=" and value[0] + value[-1] == "{}" and source.text[name.start - 1 : name.start] == ";":
        return secret_at(literal.start + 1, value[1:-1], name.role)  # ODBC quotes with braces
    if literal.is_quoted:
        forms = _quoted_forms(source, name, how, separator)
    elif values.is_code(value) or (value[0] == "-" and how == "spaced"):
        return None
    else:
        value = value.removesuffix(".")
        forms = _bare_forms(source, name, how, separator, literal)
    return secret_at(literal.start, value, _role(source, name), forms)


def _role(source: Source, name: Name) -> Role:
    """Return a name's role, given that `PASS=` is no test result, and that `key` in a URL's query is an API key."""
    if source.text.startswith(("PASS=", "PWD="), name.start):
        return Role.SECRET
    in_query = name.role is Role.KEY and source.text[name.start - 1 : name.start] in ("?", "&")
    return Role.TOKEN if in_query else name.role


def _quoted_forms(source: Source, name: Name, how: str, separator: str) -> Forms:
    word = source.text[name.start : name.end]
    if how == "argument":
        is_setter = _SETTER.search(source.text, max(name.start - 40, 0), name.start) or word.startswith("--")
        return values.LITERAL if is_setter else values.UNMISTAKABLE
    if how == "called":
        return values.LITERAL if "set" in word else values.UNMISTAKABLE
    if how == "compared":
        return values.UNMISTAKABLE
    if separator == "=" and word.isupper():
        return values.ANY
    # One word with a capital is a label, perhaps in a language that we don't know.
    literal = literals.read(source.text, name.end + len(separator))
    is_label = literal and literal.value.istitle() and literal.value.isalpha()
    return values.UNMISTAKABLE if is_label else values.LITERAL


def _bare_forms(source: Source, name: Name, how: str, separator: str, literal: Literal) -> Forms:
    """Return the forms that an unquoted value may have. A plain word may also be a variable, or begin a sentence."""
    word, value, end = source.text[name.start : name.end], literal.value, literal.start + len(literal.value)
    after = source.text[end : end + 1]
    if after in (",", ")") or (after == ";" and separator != "="):
        is_variable = value.isidentifier() and not value[-2:].isdigit() and values.form_of(value) is not Form.RANDOM
        return frozenset() if is_variable else values.UNMISTAKABLE
    if (separator == "=" and word.isupper()) or how == "default":
        return values.ANY
    is_setting = separator == "=" or (how == "spaced" and word[0] == "-")
    ends_line = _ENDS_LINE.match(source.text, end) is not None
    in_sentence = how == "spaced" and not ends_line and not source.text.startswith(" -", end)
    is_word = value.istitle() or word.istitle() or value.endswith(("ed", "ing")) or in_sentence or separator == ":"
    if value.isalpha() and is_word:
        return values.UNMISTAKABLE
    if value.isidentifier() and not value.islower() and value[0].islower() and not word.startswith("-"):
        return values.UNMISTAKABLE  # camel case
    if is_setting or (ends_line and ("=" not in separator or not value.isidentifier())):
        return values.LITERAL if value.islower() or not value.isidentifier() or is_setting else values.UNMISTAKABLE
    return values.UNMISTAKABLE


def _wrapped(text: str, name: Name, start: int) -> Iterator[Secret]:
    """Yield the strings inside a call or a list that is assigned to a name, unless they say what to look up."""
    wrapper = _WRAPPER.match(text, start)
    if not wrapper:
        return
    call = _LAST_CALL.search(wrapper[0])
    if call and "," not in call[0] and (_READER.match(call[1]) or call[0][len(call[1])] == "["):
        return
    position = wrapper.end()
    for _ in range(_MOST_ITEMS):
        literal = literals.read(text, position)
        if not literal:
            return
        if secret := secret_at(literal.start, literal.value, name.role):
            yield secret
        if call or not (following := _NEXT_ITEM.match(text, literal.end)):
            return
        position = following.end()

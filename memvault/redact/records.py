"""Secrets in a record that names them in another field: `{"Name": "db/password", "Value": "…"}`, Kubernetes Secrets."""

from collections.abc import Iterator

from memvault.patterns import lazy
from memvault.redact import literals, values
from memvault.redact.literals import QUOTE
from memvault.redact.names import Name, Role, secret_at
from memvault.redact.source import MARGIN, Source
from memvault.redact.values import Secret

_NAME_FIELD = r"(?:name|key|id|variable|parameter|path|label|title|field|option|setting|purpose|type)"
_IS_NAME = lazy(rf"{_NAME_FIELD}{QUOTE}?(?: {{0,30}}[:=]>? {{0,9}}|>| ){QUOTE}?[\w/:.@ -]{{0,120}}$")
_OPENS_BLOCK = lazy(rf"{QUOTE}?(?: ?[:=]? ?\{{|:[ \t]*\n)")
_ENDS_NAME = lazy(rf"{QUOTE}|[<,\n/]|$|[ \t]+(?:\n|value)")
_VALUE_FIELD = (
    r"(?<![a-z_-])(?:(?:parameter|option|secret|string|default|plaintext|current)_?)?(?:value|default|val|content|result)"
    rf"{QUOTE}?(?: {{0,30}}[:=]>? {{0,9}}|>)"
)
_NEXT_VALUE = lazy(rf"{_VALUE_FIELD}|(?<=</key>)\s{{0,40}}<string>")
_NEXT_RECORD = lazy(rf"[}}]|/>|</(?:prop|entry|item)|- \w+:|\n\n|(?<![a-z_-])(?:name|key){QUOTE}? *[:=>]")
_STARTS_ITEM = lazy(r"\s- $")
_EMPTY_OR_NESTED = lazy(r"""(?:tags|attributes|validation)["']?:? ?\{[^{}]*\}""")
_VALUE_FIRST = lazy(
    rf"""{_VALUE_FIELD}(?P<value>["']?[^\s"']{{4,200}}+["']?),?"""
    rf"""(?:\n{MARGIN}| +){QUOTE}?(?:name|key){QUOTE}? ?[:=] ?\S*$"""
)
_MARKED = lazy(r"""securestring|keyname": "(?:key\d|primary|secondary)|issecret": true""")
_REACH = 400

_MANIFEST = lazy(r"""kind\\?"?: ?\\?["']?Secret\b""")
_YAML_DATA = lazy(rf"(?m)^(?P<margin>{MARGIN})(?:data|stringData):[ \t]*\n")
_YAML_ENTRY = lazy(rf"(?P<margin>{MARGIN})(?P<key>[\w.-]{{1,100}}+: ++)?(?P<value>[^\n]*+)\n?")
_JSON_DATA = lazy(r"""(?:data|stringData)\\?": ?\{([^{}]{0,20000}+)""")
_JSON_ENTRY = lazy(r"""": ?\\?"([^"\\]++)""")
_KIND = lazy(r"""kind\\?"?: ?\\?["']?(\w+)|\n---""")
_BASE64 = lazy(r"[A-Za-z0-9+/]++={0,2}")
_MANIFEST_REACH = 3000


def find(source: Source, names: list[Name]) -> Iterator[Secret]:
    words = source.words
    if names and ("value" in source.lower or "default" in words or "string" in words or "result" in words):
        for name in names:
            if name.role >= Role.TOKEN and (secret := _in_record(source, name)):
                yield secret
    if (
        ("data" in words or "stringdata" in words)
        and ("secret" in words or "opaque" in words)
        and ("type: Opaque" in source.text or _MANIFEST.search(source.text))
    ):
        yield from _in_manifests(source.text)
    if "securestring" in words or "keyname" in words or "issecret" in words:
        yield from _marked_secret(source)


def _in_record(source: Source, name: Name) -> Secret | None:
    lower = source.lower
    is_block = _OPENS_BLOCK.match(lower, name.end)
    if not is_block:
        if not _ENDS_NAME.match(lower, name.end):
            return None
        if not _IS_NAME.search(lower, source.line_start(name.start, 140), name.start):
            return None
    if field := _NEXT_VALUE.search(lower, name.end, name.end + _REACH):
        between = _EMPTY_OR_NESTED.sub("", lower[name.end : field.start()].replace("</name>", "").replace("</key>", ""))
        if not _NEXT_RECORD.search(between) and not _STARTS_ITEM.search(between):
            return _value_at(source, field.end(), name.role)
    if not is_block and (first := _VALUE_FIRST.search(lower, max(name.start - 260, 0), name.start)):
        return _value_at(source, first.start("value"), name.role)
    return None


def _value_at(source: Source, position: int, role: Role) -> Secret | None:
    literal = literals.read(source.text, position)
    if not literal or (not literal.is_quoted and values.is_code(literal.value)):
        return None
    is_label = literal.value.isalpha() and literal.value.istitle()
    return secret_at(literal.start, literal.value, role, values.UNMISTAKABLE if is_label else values.LITERAL)


def _marked_secret(source: Source) -> Iterator[Secret]:
    """Yield the values of records whose type says that they are secret, whatever their name."""
    for mark in _MARKED.finditer(source.lower):
        field = _NEXT_VALUE.search(source.lower, mark.end(), mark.end() + _REACH)
        if not field or _NEXT_RECORD.search(source.lower, mark.end(), field.start()):
            continue
        if secret := _value_at(source, field.end(), Role.PASSWORD):
            yield secret


def _in_manifests(text: str) -> Iterator[Secret]:
    """Yield each value under `data` or `stringData` in a Kubernetes Secret."""
    done = 0
    for data in _YAML_DATA.finditer(text):
        if data.start() < done or not _is_in_secret(text, data.start()):
            continue
        done = data.end()
        while (entry := _YAML_ENTRY.match(text, done)) and len(entry["margin"]) > len(data["margin"]):
            done = entry.end()
            start, value = literals.unquoted(entry, "value")
            if (entry["key"] or value.isalnum()) and (secret := _entry(start, value)):
                yield secret
    for data in _JSON_DATA.finditer(text):
        if _is_in_secret(text, data.start()):
            found = (_entry(entry.start(1), entry[1]) for entry in _JSON_ENTRY.finditer(text, *data.span(1)))
            yield from filter(None, found)


def _entry(start: int, value: str) -> Secret | None:
    is_encoded = len(value) % 4 == 0 and _BASE64.fullmatch(value) and not value.islower() and not value.istitle()
    if is_encoded and len(value) >= 8 and not values.is_placeholder(value):
        return Secret(start, start + len(value), "secret")
    return secret_at(start, value, Role.SECRET)


def _is_in_secret(text: str, position: int) -> bool:
    """Return True if the manifest around a position is a Secret. `kubectl` prints the kind after the data."""
    floor = max(position - _MANIFEST_REACH, 0)
    before = _KIND.findall(text, max(floor, text.rfind("apiVersion", floor, position)), position)
    if before and before[-1]:
        return bool(before[-1] == "Secret")
    after = _KIND.search(text, position, position + 2 * _MANIFEST_REACH)
    return not after or after[1] == "Secret"

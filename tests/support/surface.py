"""Everything that an outside program may rely on, one fact to a line."""

import dataclasses
import inspect
import re

import click

import memvault
from memvault import config
from memvault.cli.main import cli
from support.agent import serving
from support.machine import CHECKOUT, MEMVAULT
from support.server import listening

# Their keys are data, such as the names of projects.
_MAPS = {
    *(f"{command}.{key}" for command in ("status", "stats", "import") for key in ("notes", "projects", "added")),
    *("graph.counts.entities", "graph.counts.relations"),
}
_INTERNAL_VARIABLES = {"MEMVAULT_INTERNAL", "MEMVAULT_OPENCODE_SESSION"}


def commands(command=cli, name="memvault"):
    yield f"command {name}"
    for parameter in command.params:
        is_option = isinstance(parameter, click.Option)
        for word in [*parameter.opts, *parameter.secondary_opts] if is_option else [f"argument {parameter.name}"]:
            yield f"command {name} {word}" + " VALUE" * (is_option and not parameter.is_flag)
        if parameter.required:
            yield f"command {name} requires {parameter.name}"
        yield from (f"command {name} {parameter.name}={each}" for each in getattr(parameter.type, "choices", ()))
    for child in command.list_commands(None) if isinstance(command, click.Group) else ():
        yield from commands(command.get_command(None, child), f"{name} {child}")


def settings():
    return (f"setting {key}" for key in config.KEYS)


def variables():
    files = [*(CHECKOUT / "memvault").rglob("*.py"), CHECKOUT / "install.sh"]
    names = {name for file in files for name in re.findall(r"MEMVAULT_[A-Z_]+", file.read_text())}
    return (f"variable {name}" for name in names - _INTERNAL_VARIABLES)


def json_keys(prefix, value):
    if isinstance(value, list):
        for item in value:
            yield from json_keys(f"{prefix}[]", item)
    elif isinstance(value, dict) and prefix not in _MAPS:
        for key, inner in value.items():
            yield f"json {prefix}.{key}"
            yield from json_keys(f"{prefix}.{key}", inner)


def tools(machine):
    for label, options in (("tool", ()), ("claude-memory tool", ("--tools", "claude-memory"))):
        with serving(machine, (*MEMVAULT, "mcp", *options)) as agent:
            for tool in agent.tools():
                yield f"{label} {tool.name}"
                yield from _fields(f"{label} {tool.name}", tool.input_schema)


def routes(machine):
    with listening(machine) as server:
        document = server.send("GET", "/openapi.json").json()
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            yield (route := f"route {method.upper()} {path}")
            for parameter in operation.get("parameters", ()):
                yield f"{route} {'requires ' * parameter['required']}{parameter['name']}"
    for name, schema in document["components"]["schemas"].items():
        yield from (f"schema {name} {field}" for field in schema.get("properties", ()))


def python():
    for name in memvault.__all__:
        yield f"python {name}"
        thing = getattr(memvault, name)
        if dataclasses.is_dataclass(thing):
            yield from (f"python {name}.{field.name}" for field in dataclasses.fields(thing))
        elif inspect.isfunction(thing):
            yield from _parameters(name, thing)
        elif inspect.isclass(thing):
            for method, function in inspect.getmembers(thing, inspect.isfunction):
                yield from _parameters(f"{name}.{method}", function) if method[0] != "_" else ()


def _fields(owner, schema):
    for name, field in schema.get("properties", {}).items():
        yield f"{owner} {'requires ' * (name in schema.get('required', ()))}{name}: {field.get('type', 'any')}"
        yield from (f"{owner} {name}={choice}" for choice in field.get("enum", ()))


def _parameters(name, function):
    yield f"python {name}()"
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        place = "" if each.kind is each.KEYWORD_ONLY else f" at {position}"
        taken = f"requires {each.name}" if each.default is each.empty else f"{each.name}={each.default!r}"
        if each.name != "self":
            yield f"python {name}() {taken}{place}"

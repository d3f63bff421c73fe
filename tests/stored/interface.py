"""Lists what threadle offers its users, in the form of a release's `interface.txt`.

An entry has a name and words: parameters, flags, keys or values. `word?` may be left out, and in
Python the words before `*` may be given by position.
"""

import inspect
import json
import pkgutil
import re
import subprocess
import sys

from threadle import hookspecs
from threadle.actions.config import setting_owners
from threadle.api import Arguments
from threadle.cli.command import load_command
from threadle.sdk.json_schema import schema_of


def offered(app):
    return dict([*_hooks(), *_commands(app), *_routes(), *_settings(app), *_node_types(app)])


def read_interface(path):
    lines = (line for line in path.read_text().splitlines() if line and line[0] != "#")
    return {name: words.split() for name, _, words in (line.partition(":") for line in lines)}


def breaks(promised, now):
    """Why a use of an entry with the words `promised` may fail on one with the words `now`."""
    if now is None:
        return ["it is gone"]
    old, new = ({word.rstrip("?"): word for word in words} for words in (promised, now))
    found = [f"{name} is gone" for name in old if name not in new]
    found += [f"{w} is now required" for w in new if new[w] == w and old.get(w) != w]
    if "*" in old and "*" in new:
        by_position = list(old)[: list(old).index("*")]
        if list(new)[: len(by_position)] != by_position:
            found.append("the order of its parameters has changed")
    return found


def members(cls):
    """Public ones, with those that only its instances have."""
    names = set(dir(cls))
    for base in cls.__mro__:
        if base.__module__.startswith("threadle"):
            names.update(inspect.get_annotations(base))
            names.update(re.findall(r"self\.(\w+)(?=[^=\n(]* = )", inspect.getsource(base)))
    inherited = {*dir(tuple), *dir(Exception)}
    return sorted(name for name in names - inherited if name[0] != "_")


def python_words(name):
    """The parameters of a name such as `threadle.Step.log`. None if there is no such name."""
    owner, _, last = name.rpartition(".")
    try:
        owner = pkgutil.resolve_name(owner)
    except (ImportError, AttributeError):
        return None
    if not (hasattr(owner, last) or (inspect.isclass(owner) and last in members(owner))):
        return None
    found = getattr(owner, last, None)
    is_record = hasattr(found, "_fields") or hasattr(found, "__attrs_attrs__")
    has_init = inspect.isclass(found) and inspect.isfunction(found.__init__)
    return _parameters(found) if is_record or has_init or inspect.isfunction(found) else []


def _parameters(function):
    by_position, by_name = [], ["await"] if inspect.iscoroutinefunction(function) else []
    for each in inspect.signature(function).parameters.values():
        word = _word(each.name, each.default is each.empty)
        if each.kind is each.VAR_KEYWORD:
            is_run = "Arguments" in str(each.annotation)
            by_name += [f"{key}?" for key in Arguments.__annotations__] if is_run else ["**?"]
        elif each.kind is each.VAR_POSITIONAL:
            by_position.append("...?")
        elif each.name != "self":
            (by_name if each.kind is each.KEYWORD_ONLY else by_position).append(word)
    return [*by_position, "*", *by_name]


def _word(name, is_required):
    return name if is_required else f"{name}?"


def _hooks():
    for name, hook in vars(hookspecs).items():
        if name.startswith("threadle_"):
            yield f"hook {name}", [f"{each}?" for each in inspect.signature(hook).parameters]


def _commands(app):
    for name, entry in app.registry.commands.items():
        words, count = [], 0
        for each in load_command(app, name).all_words():
            if hasattr(each, "shortcut"):
                value = "" if each.is_flag() else "=..." if each.is_list() else "="
                words += [f"--{each.name}{value}?", *([f"-{each.shortcut}?"] * bool(each.shortcut))]
                continue
            words.append(_word(f"ARGUMENT{(count := count + 1)}", each.is_required()))
            if each.name == "action":
                actions = set(re.findall(r"\b[a-z-]+", each.description))
                actions -= {"of", "or", "the", "default", "by", "is"}
                yield f"actions {name}", [f"{action}?" for action in sorted(actions)]
        for spelling in (name, *entry.aliases):
            yield f"command {spelling}", words


def _routes():
    argv = [sys.executable, "-m", "threadle_web.api_document"]
    document = json.loads(subprocess.run(argv, check=True, capture_output=True).stdout)

    def schema_in(message):
        schema = next(iter(message["content"].values()))["schema"]
        schema = schema.get("items", schema)
        return document["components"]["schemas"].get(schema.get("$ref", "").split("/")[-1], schema)

    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            name = f"route {method.upper()} {re.sub(r'{.*?}', '{}', path)}"
            query = [each for each in operation["parameters"] if each["in"] == "query"]
            yield name, [_word(each["name"], each["required"]) for each in query]
            if "requestBody" in operation:
                yield from _keys(f"{name} body", schema_in(operation["requestBody"]))
            status, reply = next(iter(operation["responses"].items()))
            keys = schema_in(reply).get("properties", ())
            yield f"{name} reply", [status, *(f"{key}?" for key in keys)]


def _settings(app):
    owners = setting_owners(app)
    schemas = {key: schema_of(section)["properties"][key] for key, section in owners.items()}
    yield from _keys("settings", {"properties": schemas})


def _node_types(app):
    for name, node_type in app.registry.node_types.items():
        options = [option.config for option in node_type.options(app.registry)]
        schema = schema_of(node_type.config)
        for option in map(schema_of, options):
            schema["properties"] |= option["properties"]
        for key in sorted(node_type.data_keys(app.registry)):
            schema["properties"].setdefault(key, {})
        yield from _keys(f"node {name}", schema)
        if node_type.outputs:
            yield f"ports {name}", [f"{port}?" for port in node_type.outputs]
    for name, tripwire in app.registry.tripwires.items():
        yield from _keys(f"tripwire {name}", schema_of(tripwire.config))


def _keys(name, schema):
    """An entry for the keys or the values that a JSON Schema allows, and for those inside it."""
    for inner in (schema.get("items"), schema.get("additionalProperties")):
        if isinstance(inner, dict):
            yield from _keys(name, inner)
    if "enum" in schema:
        yield name, [f"{value}?" for value in schema["enum"] if value is not None]
    if "properties" in schema:
        yield name, [_word(key, key in schema.get("required", ())) for key in schema["properties"]]
        for key, inner in schema["properties"].items():
            yield from _keys(f"{name} {key}", inner)

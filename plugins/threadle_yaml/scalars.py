"""Gives scalars their types. Where text is expected, they stay as they were typed."""

from __future__ import annotations

import functools
import math
import re
import types
from collections.abc import Hashable, Iterator
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import attrs

from threadle.graph.node_type import NodeType
from threadle.registry import Registry
from threadle.structuring import json_keys
from threadle_yaml.tree import Item, Mapping, Scalar, Sequence

_NULLS = ("null", "Null", "NULL", "~")
_TRUTHS = {"true": True, "false": False}
_OLD_TRUTHS = {"yes": True, "on": True, "no": False, "off": False}
_WHOLE = re.compile(r"[-+]?(?:0|[1-9][0-9]{0,99})")
_NUMBER = re.compile(r"[-+]?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")


def plain(item: Item, expected: Any = Any) -> Any:
    """JSON data. `expected` is a type that `structure` takes; a value need not fit it."""
    choices = _choices(expected)
    if isinstance(item, Scalar):
        return item.text if item.style else typed(item.text, choices)
    if isinstance(item, Sequence):
        inner = next((get_args(each)[0] for each in choices if get_origin(each) is list), Any)
        return [plain(each, inner) for each in item.items]
    assert isinstance(item, Mapping)
    return {key: plain(e.value, field_type(expected, key)) for key, e in item.entries.items()}


def typed(text: str, choices: tuple[Any, ...] = (Any,)) -> Any:
    """What an unquoted scalar means."""
    takes_text = str in choices
    if not text or text in _NULLS:
        return text if takes_text and types.NoneType not in choices else None
    if bool in choices or not takes_text:
        truths = _TRUTHS | _OLD_TRUTHS if bool in choices and not takes_text else _TRUTHS
        if text.lower() in truths:
            return truths[text.lower()]
    if takes_text and int not in choices and float not in choices:
        return text
    if _WHOLE.fullmatch(text):
        return int(text)
    if _NUMBER.fullmatch(text) and math.isfinite(number := float(text)):
        # With a choice, 3.10 is more likely a version than the number 3.1.
        return text if takes_text and repr(number) != text else number
    return text


def field_type(expected: Any, key: str) -> Any:
    """What is expected under `key`, in a mapping where `expected` is."""
    for each in _choices(expected):
        if get_origin(each) is dict:
            return get_args(each)[1]
        if attrs.has(each) and key in (fields := field_types(each)):
            return fields[key]
    return Any


def data_type(node_type: NodeType, registry: Registry, key: str) -> Any:
    """What is expected under `key`, in the data of a node of that type."""
    if node_type.from_file and key == f"{node_type.from_file}File":
        return str

    def configs() -> Iterator[type]:
        yield node_type.config
        yield from (option.config for option in node_type.options(registry))
        yield from node_type.variants.configs(registry).values() if node_type.variants else ()

    found = (field_type(config, key) for config in configs())
    return next((each for each in found if each is not Any), Any)


@functools.cache
def field_types(cls: type) -> dict[str, Any]:
    """The types of a class's fields, by JSON key."""
    attrs.resolve_types(cls, include_extras=True)
    keys = json_keys(cls)
    return {keys[field.name]: field.type for field in attrs.fields(cls)}


@functools.cache
def _choices(expected: Hashable) -> tuple[Any, ...]:
    origin, args = get_origin(expected), get_args(expected)
    if origin is Annotated:
        return _choices(args[0])
    if origin in (Union, types.UnionType):
        return tuple(choice for member in args for choice in _choices(member))
    return tuple(map(type, args)) if origin is Literal else (expected,)

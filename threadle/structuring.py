"""Strict conversion of users' JSON to attrs classes, with errors that name their place."""

from __future__ import annotations

import difflib
import functools
import json
import math
import re
import types
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import (
    Annotated,
    Any,
    Literal,
    NamedTuple,
    TypeVar,
    Union,
    dataclass_transform,
    get_args,
    get_origin,
)

import attrs
import cattrs
import cattrs.cols
import cattrs.gen

from threadle.errors import Missing, Problem, Refused

T = TypeVar("T")
Hook = Callable[[Any, Any], Any]


class Between(NamedTuple):
    """In `Annotated`: a number from `low` to `high`, both included."""

    low: float
    high: float = math.inf

    def problem(self, value: float) -> str | None:
        if self.low <= value <= self.high:
            return None
        if self.high == math.inf:
            return f"must be at least {self.low}"
        return f"must be from {self.low} to {self.high}"


class Above(NamedTuple):
    """In `Annotated`: a number greater than `low`."""

    low: float

    def problem(self, value: float) -> str | None:
        return None if value > self.low else f"must be above {self.low}"


class Matches(NamedTuple):
    """In `Annotated`: text that matches `pattern` whole; `meaning` puts that in words."""

    pattern: str
    meaning: str

    def problem(self, value: str) -> str | None:
        return None if re.fullmatch(self.pattern, value) else f"must be {self.meaning}"


@dataclass_transform(field_specifiers=(attrs.field,))
def config(cls: type[T]) -> type[T]:
    """`attrs.define` at half the cost to import, for a class that `structure` builds."""
    return attrs.define(cls, slots=False, eq=False, repr=False, on_setattr=attrs.setters.NO_OP)


@config
class NoConfig:
    pass


def structure(data: object, cls: type[T], json_path: str = "") -> T:
    """Build the attrs class `cls` from JSON, or raise `Refused` with each `place.key: why`.

    A field `max_items` is read from the key `maxItems`. Other keys are passed over, unless
    one looks like a slip for a field: ignoring that would drop a setting in silence.
    """
    try:
        return _converter().structure(data, cls)
    except (cattrs.BaseValidationError, ValueError) as error:
        raise Refused(*_problems(error, json_path)) from None


def json_keys(cls: type) -> dict[str, str]:
    """The JSON key of each field of an attrs class."""
    return _json_keys(cls)


@functools.cache
def _json_keys(cls: type) -> dict[str, str]:
    return {
        field.name: re.sub(r"_(.)", lambda letter: letter[1].upper(), field.name.rstrip("_"))
        for field in attrs.fields(cls)
    }


def suggest(word: str, known: Iterable[str]) -> str:
    """The closest known word as ` — did you mean "x"?`, else a full stop."""
    meant = _closest(word, known)
    return "." if meant is None else f' — did you mean "{meant}"?'


def unknown_name(opening: str, word: str, known: Collection[str], advice: str) -> Problem:
    """A slip for a known name is a fault of the graph. Any other name is `Missing` here."""
    kind = Missing if _closest(word, known) is None else Problem
    return kind(f"{opening}{suggest(word, known)} {advice}")


def _closest(word: str, known: Iterable[str]) -> str | None:
    lowered = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word[:100].lower(), lowered, n=1, cutoff=0.7)
    return lowered[close[0]] if close else None


def _problems(error: BaseException, json_path: str) -> Iterator[str]:
    if isinstance(error, cattrs.IterableValidationError):
        items, others = error.group_exceptions()
        inner = [(item, f"{json_path}[{json.dumps(note.index)}]") for item, note in items]
    elif isinstance(error, cattrs.ClassValidationError):
        fields, others = error.group_exceptions()
        keys = json_keys(error.cl)
        inner = [(field, f"{json_path}.{keys[note.name]}".lstrip(".")) for field, note in fields]
    else:
        why = "is missing; add it" if isinstance(error, KeyError) else str(error)
        yield Problem.at(json_path, why)
        return
    for cause, at in [*inner, *((other, json_path) for other in others)]:
        yield from _problems(cause, at)


def _wrong(problem: str, value: object) -> ValueError:
    shown = json.dumps(value, ensure_ascii=False, default=repr)
    return ValueError(f"{problem}, not {shown if len(shown) <= 40 else shown[:40] + '…'}")


def _exactly(cls: type, meaning: str) -> Hook:
    def hook(value: Any, _: Any) -> Any:
        if type(value) is not cls:
            raise _wrong(f"must be {meaning}", value)
        return value

    return hook


def _whole_number(value: Any, _: Any) -> int:
    if type(value) is int or (type(value) is float and value.is_integer()):
        return int(value)
    raise _wrong("must be a whole number", value)


def _number(value: Any, _: Any) -> Any:
    if type(value) in (int, float) and -1e300 < value < 1e300:
        return value
    raise _wrong("must be a number", value)


def _choice(value: Any, cls: Any) -> Any:
    # In Python, True equals 1.
    if value in (choices := get_args(cls)) and type(value) is type(choices[choices.index(value)]):
        return value
    raise _wrong(f"must be one of {', '.join(map(json.dumps, get_args(cls)))}", value)


def _union(cls: Any) -> Hook:
    """The first member that fits. Every hook here is strict, so none takes another's value."""
    members = [member for member in get_args(cls) if member is not type(None)]
    hooks = [(member, _converter().get_structure_hook(member)) for member in members]
    takes_null = type(None) in get_args(cls)

    def hook(value: Any, _: Any) -> Any:
        if value is None and takes_null:
            return None
        reasons: list[str] = []
        for member, inner in hooks:
            try:
                return inner(value, member)
            except (cattrs.BaseValidationError, ValueError) as error:
                if len(hooks) == 1:
                    raise
                reasons += _problems(error, "")
        raise ValueError("; or ".join(dict.fromkeys(reasons)))

    return hook


def _constrained(cls: Any) -> Hook:
    base, rule = get_args(cls)[:2]
    inner = _converter().get_structure_hook(base)

    def hook(value: Any, _: Any) -> Any:
        if problem := rule.problem(converted := inner(value, base)):
            raise _wrong(problem, value)
        return converted

    return hook


def _container(cls: Any, shape: type, meaning: str, inner: Hook) -> Hook:
    check = _exactly(shape, meaning)
    return lambda value, _: inner(check(value, None), cls)


def _list(cls: Any) -> Hook:
    return _container(cls, list, "a list", cattrs.cols.list_structure_factory(cls, _converter()))


def _dict(cls: Any) -> Hook:
    if get_args(cls)[1] is Any:
        return _exactly(dict, "an object")
    inner = cattrs.cols.mapping_structure_factory(cls, _converter())
    return _container(cls, dict, "an object", inner)


def _record(cls: type) -> Hook:
    attrs.resolve_types(cls, include_extras=True)
    keys = json_keys(cls)
    known = frozenset(keys.values())
    harmless = set(known)

    # Generating the code takes a millisecond, which a class that is never met need not pay.
    @functools.cache
    def generated() -> Hook:
        renames: dict[str, Any] = {n: cattrs.gen.override(rename=key) for n, key in keys.items()}
        return cattrs.gen.make_dict_structure_fn(cls, _converter(), **renames)

    def hook(value: Any, _: Any) -> Any:
        if type(value) is not dict:
            raise _wrong("must be an object", value)
        if not value.keys() <= harmless:
            for key in value.keys() - harmless:
                if meant := next((name for name in known if _is_slip(key, name)), None):
                    raise ValueError(f'unknown field "{key}" — did you mean "{meant}"?')
                harmless.add(key)
        return generated()(value, cls)

    return hook


def _is_slip(key: str, name: str) -> bool:
    """Whether `key` is `name` in another case style or, for a long name, one keystroke off."""
    typed, meant = key.lower().replace("_", "").replace("-", "").strip(), name.lower()
    if typed == meant:
        return True
    if len(meant) < 6 or abs(len(typed) - len(meant)) > 1:
        return False
    at = next((i for i, (a, b) in enumerate(zip(typed, meant, strict=False)) if a != b), None)
    if at is None:
        return True
    typed, meant = typed[at:], meant[at:]
    swapped = typed[1::-1] + typed[2:]
    return meant in (typed[1:], swapped) or meant[1:] in (typed, typed[1:])


@functools.cache
def _converter() -> cattrs.BaseConverter:
    converter = cattrs.BaseConverter()
    converter.register_structure_hook(str, _exactly(str, "text in quotes"))
    converter.register_structure_hook(bool, _exactly(bool, "true or false"))
    converter.register_structure_hook(int, _whole_number)
    converter.register_structure_hook(float, _number)
    converter.register_structure_hook_factory(attrs.has, _record)
    factories: dict[Any, Callable[[Any], Hook]] = {
        Literal: lambda _: _choice,
        Union: _union,
        types.UnionType: _union,
        Annotated: _constrained,
        list: _list,
        dict: _dict,
    }
    converter.register_structure_hook_factory(
        lambda cls: get_origin(cls) in factories, lambda cls: factories[get_origin(cls)](cls)
    )
    return converter

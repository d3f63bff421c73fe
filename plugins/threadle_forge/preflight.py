"""Checks a node's data: before the run where it is known by then, and else as the step begins."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, TypeVar

import attrs

from threadle import Problem, Refused, Setup, shortened
from threadle.graph.durations import seconds_in
from threadle.structuring import json_keys

Config = TypeVar("Config")
_LISTS = ("answers", "comments")


def check(config: Any, setup: Setup) -> None:
    def check_known(fill: Callable[[str], str]) -> None:
        for name, value in attrs.asdict(config).items():
            if name in _READERS and name not in _LISTS and setup.is_known(str(value)):
                _read(config, name, fill(str(value)))

    setup.check_with_params(check_known)


def filled(config: Config, fill: Callable[[str], str], evaluate: Callable[[str], Any]) -> Config:
    def filled_in(name: str, value: Any) -> Any:
        if isinstance(value, list):
            return [filled_in("", each) for each in value]
        if isinstance(value, dict):
            return {key: filled_in("", each) for key, each in value.items()}
        if isinstance(value, str):
            return evaluate(value) if name in _LISTS else fill(value)
        return value

    fields = attrs.asdict(config).items()  # type: ignore[arg-type]
    return type(config)(**{k: _read(config, k, filled_in(k, value)) for k, value in fields})


def _read(config: Any, name: str, value: Any) -> Any:
    try:
        return _READERS[name](value) if name in _READERS else value
    except ValueError as error:
        why = f'{error}, not "{shortened(str(value), 100)}"'
        raise Refused(Problem.at(f"data.{json_keys(type(config))[name]}", why)) from None


def _number(value: Any) -> int:
    if not re.fullmatch(r"#?[1-9][0-9]{0,9}", str(value).strip()):
        raise ValueError("must be the number of an issue or a pull request")
    return int(str(value).strip().removeprefix("#"))


def _duration(value: str) -> str:
    seconds_in(value)
    return value


def _ids(value: Any) -> list[str]:
    if not (isinstance(value, list) and all(re.fullmatch(r"[a-z]+-\d+", str(v)) for v in value)):
        raise ValueError("must be the `comments` of a watch_pr step")
    return value


def _line_comments(value: Any) -> list[dict[str, Any]]:
    def is_one(each: Any) -> bool:
        has_keys = isinstance(each, dict) and each.keys() >= {"path", "line", "body"}
        return has_keys and bool(re.fullmatch(r"-?[0-9]+", str(each["line"])))

    if not (isinstance(value, list) and all(map(is_one, value))):
        raise ValueError("must be a list of {path, line, body}")
    return value


_READERS: dict[str, Callable[[Any], Any]] = {
    **{"number": _number, "wait": _duration, "start_within": _duration},
    **{"answers": _ids, "comments": _line_comments},
}

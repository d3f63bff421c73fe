"""Picks values out of JSON by a path. A string comes out bare, anything else as JSON."""

import json
import re
import sys
from typing import Any

from threadle import canonical_text

STEP = re.compile(r'\.?([\w$@-]+)|\.?\[\s*(-?[0-9]+|"(?:[^"\\]|\\.)*"|\*?)\s*\]')


def steps_of(path: str) -> list[str | int | None]:
    """Keys and indexes; None stands for every item."""
    steps: list[str | int | None] = []
    rest = re.sub(r"^\$(?=[.\[]|$)", "", path.strip())
    while rest not in ("", "."):
        if not (step := STEP.match(rest)):
            sys.exit(f'cannot read the path from "{rest}": use .key, ["any key"], [0] or []')
        steps.append(step[1] or (None if step[2] in ("", "*") else json.loads(step[2])))
        rest = rest[step.end() :]
    return steps


def follow(value: Any, step: str | int | None) -> list[Any]:
    if step is None and isinstance(value, list | dict):
        return list(value.values() if isinstance(value, dict) else value)
    if isinstance(value, dict) and step in value:
        return [value[step]]
    if isinstance(value, list) and isinstance(step, int) and -len(value) <= step < len(value):
        return [value[step]]
    wanted = "list of items" if step is None else json.dumps(step, ensure_ascii=False)
    sys.exit(f"there is no {wanted} in {json.dumps(value, ensure_ascii=False)[:200]}")


class JsonQuery:
    def run(self, text: str, ctx: Any) -> Any:
        found, steps = [json.loads(canonical_text(text, "json"))], steps_of(ctx.params["path"])
        for step in steps:
            found = [inner for value in found for inner in follow(value, step)]
        result = found if None in steps else found[0]
        return "null" if result is None else result

"""Finds JSON in prose. A piece of a broken value is never passed off as the whole."""

import json
import re
import sys
from collections.abc import Iterator
from typing import Any

FENCE = re.compile(
    r"(?ims)^[ \t]*```(json)?[ \t\r]*$(.*?)^[ \t]*```[ \t\r]*$|^[ \t]*```.*?^[ \t]*```"
)
OPENING = re.compile(r'\{\s*["}]|\[\s*(?:[\[\]{"0-9-]|true|false|null)')
TOKEN = re.compile(r'"(?:[^"\\\n]|\\.)*"|[\[\]{}]')


def bracketed(text: str) -> Iterator[str]:
    """The outermost stretches that open as JSON does, each to its closing bracket or the end."""
    end = 0
    while opening := OPENING.search(text, end):
        depth, end = 0, len(text)
        for token in TOKEN.finditer(text, opening.start()):
            depth += (token[0] in "[{") - (token[0] in "]}")
            if not depth:
                end = token.end()
                break
        yield text[opening.start() : end]


class ExtractJson:
    def run(self, text: str, ctx: Any) -> Any:
        fenced = [
            block[2].strip()
            for block in FENCE.finditer(text)
            if block[2] and (block[1] or OPENING.match(block[2].strip()))
        ]
        if not (found := fenced or list(bracketed(text))):
            sys.exit(f'there is no JSON object or array in "{text[:200]}"')
        pick = ctx.params["pick"]
        chosen = {"longest": max(found, key=len), "first": found[0], "last": found[-1]}
        try:
            if pick == "all":
                return [json.loads(each) for each in found]
            return json.dumps(json.loads(chosen[pick]), separators=(",", ":"), ensure_ascii=False)
        except json.JSONDecodeError as error:
            sys.exit(f"the JSON is broken: {error}, in {error.doc[:200]}")

"""Finds JSON in prose. A piece of a broken value is never passed off as the whole."""

import sys
from typing import Any

from threadle import JsonInText, compact_json, parse_json


class ExtractJson:
    def run(self, text: str, ctx: Any) -> str:
        found, pick = JsonInText(text), ctx.params["pick"]
        if not (values := found.all()):
            sys.exit(f'there is no JSON object or array in "{text[:200]}"')
        if pick == "all":
            return compact_json([parsed(each) for each in values])
        if pick != "only":
            chosen = {"longest": max(values, key=len), "first": values[0], "last": values[-1]}
            return compact_json(parsed(chosen[pick]))
        try:
            return compact_json(parsed(found.only(in_prose=True) or ""))
        except ValueError as error:
            sys.exit(f"the text is {error}. Ask for one, or set the param pick.")


def parsed(text: str) -> Any:
    try:
        return parse_json(text)
    except ValueError as error:
        sys.exit(f"the JSON is broken: {error}, in {text[:200]}")

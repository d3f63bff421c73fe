"""A server's entry without what may be secret, as a backup holds it."""

from __future__ import annotations

import re
from typing import Any

from threadle_mcp.client.definitions import LEFT_OUT, Definition
from threadle_mcp.client.masking import MASK, QUERY_VALUE, Masks

_HARMLESS = (
    "type",
    "cwd",
    "envFile",
    "enabled",
    "disabled",
    "tools",
    "disabled_tools",
    "description",
    "env_vars",
    "env_http_headers",
    "bearer_token_env_var",
)
_TABLES = ("env", "environment", "headers", "http_headers")
_VARIABLE = re.compile(r"\$\{(?:env:)?\w+\}")
_ONLY_VARIABLES = re.compile(rf"(?:(?i:bearer|basic|token) )?(?:{_VARIABLE.pattern})*")
_DEFAULT = re.compile(r"\$\{\w+:-[^}]+\}")
_LONG_WORD = re.compile(r"[\w-]{20,}", re.ASCII)
_LETTERS_AND_DIGITS = re.compile(r"(?<![A-Za-z\d])(?=[A-Za-z]*+\d)(?=\d*+[A-Za-z])[A-Za-z\d]{12}")


def redacted(entry: Any) -> Any:
    """The entry without its secrets. Of `env` and `headers` only names stay, and values that merely
    name a variable."""
    if not isinstance(entry, dict):
        return _blanked(entry)
    result = {key: value if key in _HARMLESS else _blanked(value) for key, value in entry.items()}
    words = [word for key in ("command", "args") for word in _listed(entry.get(key))]
    given = {
        f"{key}.{name}": value
        for key in _TABLES
        if isinstance(entry.get(key), dict)
        for name, value in entry[key].items()
        if isinstance(value, str) and not _ONLY_VARIABLES.fullmatch(value)
    }
    url = entry["url"] if isinstance(entry.get("url"), str) else ""
    literal = tuple("" if _ONLY_VARIABLES.fullmatch(str(word)) else str(word) for word in words)
    try:
        masks = Masks(Definition("stdio", literal, url=url, env=given))
    except ValueError:  # The URL is none.
        return result

    def masked(word: Any) -> Any:
        if isinstance(word, dict | list):
            return _blanked(word)
        shown = masks.word(text := str(word))
        shown = QUERY_VALUE.sub(_unless_a_variable, shown) if "://" in text else shown
        shown = _DEFAULT.sub(MASK, shown)
        if not text.startswith(("/", "~", ".")):
            shown = _LONG_WORD.sub(_unless_random, shown)
        return word if shown == text else shown.replace(MASK, LEFT_OUT)

    for key in entry.keys() & {"command", "args", "url"}:
        value = entry[key]
        result[key] = [*map(masked, value)] if isinstance(value, list) else masked(value)
    return result


def _unless_a_variable(pair: re.Match[str]) -> str:
    return pair[0] if _ONLY_VARIABLES.fullmatch(pair[2]) else pair[1] + MASK


def _unless_random(word: re.Match[str]) -> str:
    return MASK if _LETTERS_AND_DIGITS.search(word[0]) else word[0]


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _blanked(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _blanked(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_blanked(inner) for inner in value]
    tells_nothing = (
        value is None or isinstance(value, bool) or _ONLY_VARIABLES.fullmatch(str(value))
    )
    return value if tells_nothing else LEFT_OUT

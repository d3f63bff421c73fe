"""Keeps what a config holds in confidence out of all that is shown or stored."""

from __future__ import annotations

import base64
import json
import re
import shlex
from collections.abc import Iterable, Iterator
from itertools import pairwise
from urllib.parse import quote, unquote, urlsplit

from threadle_mcp.client.definitions import Definition

MASK = "***"
QUERY_VALUE = re.compile(r"(?<=[?&])([^=&]*=)([^&]*)")
_SHORTEST = 4
_SECRET_NAME = re.compile(
    r"key|token|secret|passw|auth(?!or(?!iz))|cred|cookie|bearer|(?<![a-z])(pat|pass|pwd|sig)$",
    re.IGNORECASE,
)
_LOOKS_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+=.-]{20,}", re.ASCII)
# Such as PROJECT_KEY=ACME, the password "postgres", KEY_FILE=/etc/key.pem or an AUTH_URL.
_ORDINARY = re.compile(r".{,7}|[A-Z]?[a-z]{,12}|[A-Z]{,12}|(~|\.{,2}|https?:/)(/[\w.:-]{,19})+")
_USER_INFO = re.compile(r"://([^/@\s]+)@")
_NAMED_VALUE = re.compile(r"(?<![\w-])([\w-]++)(?:=|: *+)(?:(?:Bearer|Basic) )?([\w+/=.~%-]+)")


class Masks:
    def __init__(self, definition: Definition) -> None:
        named = [*definition.env.items(), *definition.headers.items(), *definition.taken.items()]
        texts = [definition.url, *definition.argv, *(value for _, value in named)]
        flags = [(flag, value) for flag, value in pairwise(definition.argv) if _is_flag(flag)]
        secrets = [
            *(part for pair in named if _is_secret(*pair) for part in _parts(pair[1])),
            *(value for flag, value in flags if _SECRET_NAME.search(flag) and not _is_flag(value)),
            *(found for text in texts for found in _inside(text)),
            *filter(_LOOKS_RANDOM.fullmatch, urlsplit(definition.url).path.split("/")),
        ]
        self._definition = definition
        self._secrets = _any_of(secrets)
        self._in_data = _any_of(each for each in secrets if not _ORDINARY.fullmatch(each))
        self._values = _any_of([*secrets, *(value.strip() for _, value in named)])

    def message(self, text: str) -> str:
        """Mask a text. For errors and the server's stderr: without any value of `env` or
        `headers`."""
        return self._values.sub(MASK, text)

    def data(self, text: str) -> str:
        """Mask a text. For a result, where a path or a word that is also in `env` must stay as it
        is."""
        return self._in_data.sub(MASK, text)

    @property
    def target(self) -> str:
        """The command or the address, as it was written."""
        words = [*map(self.word, self._definition.written)]
        if self._definition.transport == "stdio":
            return shlex.join(words)
        return QUERY_VALUE.sub(rf"\1{MASK}", words[0])

    def word(self, written: str) -> str:
        return _USER_INFO.sub(f"://{MASK}@", self._secrets.sub(MASK, written))


def _is_flag(word: str) -> bool:
    return word.startswith("-") and "=" not in word


def _is_secret(name: str, value: str) -> bool:
    from_a_file = name.startswith("/")
    looks_it = _SECRET_NAME.search(name) or _LOOKS_RANDOM.fullmatch(value)
    return from_a_file or (bool(looks_it) and value.lower() not in ("true", "false", "none"))


def _parts(value: str) -> list[str]:
    """A server may quote a token without its scheme."""
    return [value.strip(), re.sub(r"(?i)^(bearer|basic|token) +", "", value.strip())]


def _inside(text: str) -> Iterator[str]:
    """The secrets in texts such as `postgres://me:word@host`, `?key=word` or `Bearer word`."""
    for login in _USER_INFO.findall(text):
        word = login.partition(":")[2] or login
        basic = base64.b64encode(unquote(login).encode(errors="replace")).decode()
        yield from (word, unquote(word), basic)
    for name, value in _NAMED_VALUE.findall(text.replace("://", " ")):
        if _is_secret(name, value):
            yield from (value, unquote(value))


def _any_of(values: Iterable[str]) -> re.Pattern[str]:
    spellings = {
        spelling
        for value in values
        if len(value) >= _SHORTEST
        for spelling in (value, json.dumps(value)[1:-1], quote(value, safe="", errors="replace"))
    }
    longest_first = sorted(spellings, key=len, reverse=True)
    return re.compile("|".join(map(re.escape, longest_first)) or r"\A(?!)")

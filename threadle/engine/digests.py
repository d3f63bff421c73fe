"""The hashes by which a step is known again."""

from __future__ import annotations

import functools
import hashlib
import json
from collections.abc import Mapping
from typing import Any

from threadle.engine.plan import PlannedNode
from threadle.graph.params import names_in
from threadle.graph.values import Input, Value

# None of these bears on a result that has been had.
_NO_EDIT = ("label", "size", "color", "type", "timeoutMs", "rerun")
_LONG_CHARS = 10_000
_TEXTS_KEPT = 8
_encode = json.JSONEncoder(sort_keys=True, check_circular=False).encode


def digest(*facts: object) -> str:
    return hashlib.sha256(_encode(facts).encode()).hexdigest()[:32]


def settings_digest(node: PlannedNode, params: Mapping[str, str]) -> str:
    node_type, data = node.type, node.node.data
    ignored = (*_NO_EDIT, *(node_type.keeps.keys if node_type.keeps else ()))
    ignored += ("fallback",) if node.agent else ()
    used = [params.get(name) for key in node_type.templates for name in names_in(data.get(key))]
    settings = {key: value for key, value in data.items() if key not in ignored}
    return digest(node_type.id, node.code, settings, used)


class Digester:
    """The hashes for one run. A long text that passes many nodes, or goes with many items, is
    hashed once."""

    def __init__(self, params: Mapping[str, str], owner: str | None = None) -> None:
        self.owner = owner
        """For steps that a dynamic node has asked for: that node's settings."""
        self.settings = functools.cache(lambda node: settings_digest(node, params))
        self._hash_of = functools.lru_cache(_TEXTS_KEPT)(_text_hash)

    def inputs(self, inputs: list[Input], previous: Value | None) -> str:
        facts = [(self._facts(each.value), each.source_type, each.port) for each in inputs]
        return digest(facts, previous and self._facts(previous))

    def _facts(self, value: Value) -> dict[str, Any]:
        facts = value.to_json()
        if value.text and len(value.text) > _LONG_CHARS:
            facts["text"] = {"sha256": self._hash_of(value.text)}
        return facts


def _text_hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()

"""The hashes by which a step is known again."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping

from threadle.engine.plan import PlannedNode
from threadle.graph.params import names_in

# None of these bears on a result that has been had.
_NO_EDIT = ("label", "size", "color", "type", "timeoutMs")
_encode = json.JSONEncoder(sort_keys=True, check_circular=False).encode


def digest(*facts: object) -> str:
    return hashlib.sha256(_encode(facts).encode()).hexdigest()[:32]


def settings_digest(node: PlannedNode, params: Mapping[str, str]) -> str:
    node_type, data = node.type, node.node.data
    ignored = (*_NO_EDIT, *(node_type.keeps.keys if node_type.keeps else ()))
    used = [params.get(name) for key in node_type.templates for name in names_in(data.get(key))]
    settings = {key: value for key, value in data.items() if key not in ignored}
    return digest(node_type.id, node.code, settings, used)

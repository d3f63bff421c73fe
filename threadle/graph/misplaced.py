"""Tells a key that is misspelt or in the wrong place from one that is merely not ours."""

from __future__ import annotations

import difflib
from collections.abc import Collection, Iterator

from threadle.errors import Problem
from threadle.graph.model import EDGE_KEYS, GRAPH_KEYS, NODE_KEYS, SETTINGS_KEYS, Stray

_WHERE = {
    "graph": "at the top level",
    "settings": 'in "settings", at the top level',
    "node": 'on the node, beside "data"',
    "data": 'in the node\'s "data"',
}
# Where a key that strays into each of these may have been meant to go.
_NEIGHBOURS = {
    "graph": ("settings",),
    "settings": ("node", "graph"),
    "node": ("data", "settings"),
    "data": ("node", "settings"),
    "data.ref": ("data", "node"),
}
_HARMLESS = {"id", "type", "name", "label", "position", "status"}
_SYNONYMS = {
    "retries": "retry",
    "maxSpend": "spendTripwireUsd",
    "parent": "subOf",
    "sourcePort": "sourceHandle",
    "targetPort": "targetHandle",
    "port": "sourceHandle",
}


def slips(strays: Collection[Stray]) -> Iterator[tuple[Stray, str]]:
    """The stray keys that would drop a setting in silence, each with its message."""
    fixes: dict[tuple[str, str, frozenset[str]], str | None] = {}
    for stray in strays:
        kind = (stray.within, stray.key, stray.data_keys)
        if kind not in fixes:
            fixes[kind] = _fix(stray)
        if fixes[kind]:
            yield stray, Problem.at(stray.json_path, f'unknown field "{stray.key}" — {fixes[kind]}')


def _fix(stray: Stray) -> str | None:
    if stray.key in _HARMLESS or stray.is_a_remark:
        return None
    keys = {"graph": GRAPH_KEYS, "settings": SETTINGS_KEYS, "node": NODE_KEYS, "edge": EDGE_KEYS}
    keys["data"] = stray.data_keys
    places = [stray.within, *_NEIGHBOURS.get(stray.within, ())]
    homes = {key: place for place in reversed(places) for key in keys.get(place, ())}
    lowered = {key.lower(): key for key in homes.keys() - _HARMLESS}
    typed = _SYNONYMS.get(stray.key, stray.key)[:100].lower().replace("_", "").replace("-", "")
    close = difflib.get_close_matches(typed, lowered, n=1, cutoff=0.8)
    if not close:
        return None
    meant = lowered[close[0]]
    if homes[meant] == stray.within:
        return f'did you mean "{meant}"?'
    return f'"{meant}" goes {_WHERE[homes[meant]]}'

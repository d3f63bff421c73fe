"""The manifest of a node with no `node.json`: the fields of its class.

Only a run may instantiate the class. What it learns is kept by the hash of the code, so that
later listings and preflights know it too.
"""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Any

from threadle import App, Refused, json_bytes, private_folder, write_atomically
from threadle_custom_nodes.folder import NodeFolder, read_json
from threadle_custom_nodes.library import own_folder
from threadle_custom_nodes.manifest import Manifest, manifest_from

_FIELDS = (
    "label",
    "glyph",
    "description",
    "input",
    "output",
    "inputs",
    "outputs",
    "params",
    "timeoutMs",
)


def known_manifest(app: App, node: NodeFolder, code: str) -> Manifest | None:
    """The node's manifest, or None if only running the node can tell. `code` is the hash of its
    code."""
    if node.has_manifest:
        return node.manifest
    with contextlib.suppress(OSError, Refused):
        return manifest_from(read_json(_note(app, code)))
    return None


def learn_manifest(app: App, node: NodeFolder, code: str, fields: dict[str, Any]) -> Manifest:
    document = {key: fields[key] for key in _FIELDS if fields.get(key) not in (None, [])}
    for param in document["params"] if isinstance(document.get("params"), list) else ():
        if isinstance(param, dict):
            param.setdefault("type", "text")
    manifest = manifest_from(document, f"class fields of {node.id}")
    private_folder(_note(app, code).parent)
    write_atomically(_note(app, code), json_bytes(document))
    return manifest


def _note(app: App, code: str) -> Path:
    return own_folder(app) / "class-fields-1" / f"{code}.json"

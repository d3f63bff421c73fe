"""List, enable, disable and remove nodes. None of this runs a node's code."""

from __future__ import annotations

import contextlib
import shutil
import tempfile
from pathlib import Path
from typing import Any, Literal, NamedTuple

from threadle import App, Port, Refused, json_bytes, locked, private_folder, write_atomically
from threadle_custom_nodes.class_fields import known_manifest
from threadle_custom_nodes.content import code_and_loose_files
from threadle_custom_nodes.folder import NodeFolder
from threadle_custom_nodes.launch import launch_of
from threadle_custom_nodes.library import Library, disabled_file, installed_folder, own_folder
from threadle_custom_nodes.manifest import Manifest


class Listed(NamedTuple):
    id: str
    path: Path
    in_project: bool
    status: Literal["ready", "disabled", "invalid", "unavailable"]
    """A node is unavailable if this machine lacks its program."""
    error: str | None
    manifest: Manifest | None
    """The manifest is None for an invalid node, and for one with no `node.json` until it has
    run."""

    def to_json(self) -> dict[str, Any]:
        manifest = self.manifest or Manifest()
        glyph = (manifest.glyph or "⌁").encode("utf-16-le", "replace")
        return {
            "id": self.id,
            "label": manifest.label or self.id,
            "glyph": glyph[:4].decode("utf-16-le", "ignore"),
            "description": manifest.description,
            "status": self.status,
            "error": self.error,
            "origin": "project" if self.in_project else "installed",
            "path": str(self.path),
            "inputs": self.manifest and _ports_json(manifest.input_ports),
            "outputs": self.manifest and _ports_json(manifest.output_ports),
            "params": [vars(p) | {"default": p.unset} for p in manifest.params or ()],
        }


def list_nodes(app: App, directory: str | None = None) -> list[Listed]:
    library = Library(app, directory)
    return [_listed(app, library, node) for node in library.nodes]


def set_enabled(app: App, name: str, enabled: bool, directory: str | None = None) -> str:
    """Returns the node's id."""
    with locked(installed_folder(app)):
        library = Library(app, directory)
        node_id = library.find(name).id
        _store_disabled(
            app, library.disabled - {node_id} if enabled else {*library.disabled, node_id}
        )
    return node_id


def remove_node(app: App, name: str, directory: str | None = None) -> Path:
    """Returns where its files are now: they may be the only copy, so they are not deleted."""
    with locked(installed_folder(app)):
        library = Library(app, directory)
        # A folder's name comes first, to reach one whose id another has taken.
        named = (n for n in library.nodes if n.path.name == name and library.problem(n))
        node = next(named, None) or library.find(name)
        if node.in_project:
            raise Refused(
                f'"{name}" belongs to the project. Delete {node.path} there, or disable the node.'
            )
        if node.path.is_symlink():
            place = node.path.resolve()
            node.path.unlink()
        else:
            removed = private_folder(own_folder(app) / "removed")
            place = Path(shutil.move(node.path, tempfile.mkdtemp(prefix="", dir=removed)))
        if node.id in library.disabled and sum(n.id == node.id for n in library.nodes) == 1:
            _store_disabled(app, library.disabled - {node.id})
    return place


def _listed(app: App, library: Library, node: NodeFolder) -> Listed:
    facts = (node.id or node.path.name, node.path, node.in_project)
    if problem := library.problem(node):
        return Listed(*facts, "invalid", problem, None)
    manifest = node.manifest if node.has_manifest else None
    with contextlib.suppress(Refused):
        manifest = manifest or known_manifest(app, node, code_and_loose_files(node)[0])
    if node.id in library.disabled:
        return Listed(*facts, "disabled", None, manifest)
    try:
        launch_of(app, node)
    except Refused as refusal:
        return Listed(*facts, "unavailable", str(refusal), manifest)
    return Listed(*facts, "ready", None, manifest)


def _ports_json(ports: list[Port]) -> list[dict[str, Any]]:
    return [
        {"name": name, "type": type_, "required": required, "maxConnections": max_wires}
        for name, type_, required, max_wires in ports
    ]


def _store_disabled(app: App, ids: set[str]) -> None:
    write_atomically(disabled_file(app), json_bytes(sorted(ids)))

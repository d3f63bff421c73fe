"""The nodes that a project can use: the installed ones, then its own."""

from __future__ import annotations

import os
from pathlib import Path

from threadle import App, Refused, suggest
from threadle.errors import Missing
from threadle_custom_nodes.folder import NodeFolder, folders_in, read_json
from threadle_custom_nodes.manifest import clean_id


class Library:
    """As the folders were when it was made."""

    def __init__(self, app: App, directory: str | None = None) -> None:
        self.nodes = folders_in(installed_folder(app))
        if directory and (own := project_folder(directory)) != installed_folder(app):
            self.nodes += folders_in(own, in_project=True)
        self.disabled = _read_disabled(disabled_file(app))

    def holder(self, node_id: str) -> NodeFolder | None:
        """The node that has this id: the first valid one that asks for it."""
        return next((n for n in self.nodes if n.id == node_id and not n.problem), None)

    def problem(self, node: NodeFolder) -> str | None:
        holder = self.holder(node.id)
        taken = holder and holder is not node and f'the id "{node.id}" is taken by {holder.path}'
        return node.problem or taken or None

    def get(self, name: str) -> NodeFolder | None:
        """Valid or not, by its id or else by its folder's name."""
        node_id = clean_id(name)
        others = (node for node in self.nodes if name == node.path.name or node_id == node.id != "")
        return self.holder(node_id) or next(others, None)

    def find(self, name: str) -> NodeFolder:
        if found := self.get(name):
            return found
        meant = suggest(clean_id(name), [node.id for node in self.nodes])
        raise Refused(
            Missing(
                f'custom node "{name}" is not installed or is disabled{meant} Choose another, '
                "or import it under Settings (in a terminal: `threadle nodes import`)."
                if name
                else "it names no custom node. Choose one (in a terminal: `threadle nodes`)."
            )
        )

    def runnable(self, name: str) -> NodeFolder:
        node = self.find(name)
        if problem := self.problem(node):
            raise Refused(f'custom node "{name}" in {node.path} cannot run: {problem}')
        if node.id in self.disabled:
            raise Refused(
                Missing(
                    f'custom node "{name}" is not installed or is disabled. It is disabled: enable '
                    f"it under Settings (in a terminal: `threadle nodes enable {node.id}`)."
                )
            )
        return node

    def refuse_if_taken(self, folder: Path) -> None:
        """For a new node, whose folder is named after its id."""
        taken = next((node.path for node in self.nodes if node.id == folder.name), folder)
        if os.path.lexists(taken):
            raise Refused(f'"{folder.name}" already exists in {taken}. Remove that one first.')


def installed_folder(app: App) -> Path:
    return app.home / "nodes"


def project_folder(directory: str) -> Path:
    return Path(directory, ".threadle", "nodes").absolute()


def disabled_file(app: App) -> Path:
    return installed_folder(app) / ".disabled.json"


def own_folder(app: App) -> Path:
    return app.plugin_folder("custom-nodes")


def _read_disabled(path: Path) -> set[str]:
    # Passing over a damaged list would run what the user has switched off.
    try:
        ids = read_json(path)
        if not (isinstance(ids, list) and all(isinstance(each, str) for each in ids)):
            raise Refused(f"invalid {path.name} — it must be a list of ids")
    except FileNotFoundError:
        return set()
    except Refused as refusal:
        raise Refused(f"{refusal}. Correct or delete {path}.") from None
    return set(map(clean_id, ids))

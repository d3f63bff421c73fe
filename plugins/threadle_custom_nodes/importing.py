"""Installs nodes from a folder, a git repository or a bundled pack, running none of their code."""

from __future__ import annotations

import importlib.metadata
import importlib.resources
import os
import re
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from threadle import App, Refused, capture, locked, private_folder, suggest
from threadle_custom_nodes.content import VIRTUAL_ENVIRONMENTS, paths_in
from threadle_custom_nodes.folder import NodeFolder, folders_in
from threadle_custom_nodes.library import Library, installed_folder

PACKS_GROUP = "threadle.node_packs"
_GIT_URL = re.compile(r"(https?|ssh|git|file)://|\w[\w.-]*@\w[\w.-]*:")
_CLONE_S = 60


class Imported(NamedTuple):
    id: str
    path: Path | None
    error: str | None
    """Why this node was left out. The others of a pack still come in."""
    warnings: list[str]
    """What of it was not copied."""


async def import_nodes(app: App, source: str) -> list[Imported]:
    """Raises `Refused` if there is no node at `source`."""
    folder = Path(os.path.expanduser(source)).absolute()  # noqa: PTH111 (takes any name)
    if _GIT_URL.match(source) or _is_bare_repository(folder):
        with tempfile.TemporaryDirectory(prefix="threadle-") as scratch:
            url = source if _GIT_URL.match(source) else folder.as_uri()
            return _install_all(app, source, _nodes_at(await _clone(url, Path(scratch))))
    is_folder = bool(source) and os.path.isdir(folder)  # noqa: PTH112
    if is_folder and (nodes := _nodes_at(folder)):
        return _install_all(app, source, nodes)
    bundled = bundled_nodes()
    if source not in bundled and not is_folder:
        raise Refused(
            f'nothing to import at "{source}"{suggest(source, bundled)} Give a git URL, a folder, '
            f"or one of {', '.join(bundled)}."
        )
    return _install_all(app, source, bundled.get(source, []))


def bundled_nodes() -> dict[str, list[NodeFolder]]:
    """The packs that installed Python packages offer, and each node in them, by name."""
    packs = {
        entry.name: _nodes_at(Path(str(importlib.resources.files(entry.module))))
        for entry in importlib.metadata.entry_points(group=PACKS_GROUP)
    }
    singles = {node.id: [node] for pack in packs.values() for node in pack}
    return packs | {name: node for name, node in singles.items() if name not in packs}


def _nodes_at(folder: Path) -> list[NodeFolder]:
    if (single := NodeFolder(folder.resolve())).looks_like_node:
        return [single]
    for parent in (folder, folder / "nodes"):
        # Like any other link, one to a node is not followed: it could lead anywhere.
        found = [n for n in folders_in(parent) if n.looks_like_node and not n.path.is_symlink()]
        if found and not (parent != folder and parent.is_symlink()):
            return found
    return []


def _install_all(app: App, source: str, nodes: list[NodeFolder]) -> list[Imported]:
    if not nodes:
        raise Refused(
            f"import rejected — {source} holds no node. One has a node.json or a node.ts or "
            "node.py at its root; a pack is a folder of those."
        )
    results = []
    for node in nodes:
        warnings: list[str] = []
        try:
            results.append(Imported(node.id, _install(app, node, warnings), None, warnings))
        except Refused as refusal:
            results.append(Imported(node.id or node.path.name, None, str(refusal), warnings))
    return results


def _install(app: App, node: NodeFolder, warnings: list[str]) -> Path:
    root = private_folder(installed_folder(app))
    with tempfile.TemporaryDirectory(prefix=".import-", dir=root) as staging:
        copy = Path(staging, node.path.name)
        _copy(node, copy, warnings)
        staged = NodeFolder(copy)
        if staged.problem:
            raise Refused(f"import rejected — {staged.problem}")
        with locked(root):
            Library(app).refuse_if_taken(root / staged.id)
            return copy.rename(root / staged.id)


def _copy(node: NodeFolder, copy: Path, warnings: list[str]) -> None:
    skipped = (".git", "__pycache__", *VIRTUAL_ENVIRONMENTS)
    # Listed first, so that a folder past the limits is refused before any copying.
    paths = list(paths_in(node.path, skipped, follow_links=False))
    copy.mkdir()
    links = []
    for path in paths:
        name = path.relative_to(node.path)
        if path.is_symlink():
            links.append(str(name))
        elif path.is_dir():
            (copy / name).mkdir()
        else:
            shutil.copyfile(path, copy / name)
            (copy / name).chmod(0o755 if os.access(path, os.X_OK) else 0o644)
    if links:
        shown = ", ".join(links[:3]) + (f" and {len(links) - 3} more" if links[3:] else "")
        warnings.append(
            f"{node.id}: links are not copied: {shown}. Make them again if it needs them."
        )
    for folder in VIRTUAL_ENVIRONMENTS:
        if (node.path / folder).is_dir():
            warnings.append(
                f"{node.id}: its {folder} is not copied, as it cannot move. Make it again there."
            )


def _is_bare_repository(folder: Path) -> bool:
    return all(os.path.exists(folder / name) for name in ("HEAD", "objects", "refs"))  # noqa: PTH110


async def _clone(url: str, scratch: Path) -> Path:
    if not shutil.which("git"):
        raise Refused("importing a repository needs git, which is not on PATH. Install it.")
    # Our own template has no hooks, and overrides the filters that the repository asks for.
    (scratch / "template/info").mkdir(parents=True)
    (scratch / "template/info/attributes").write_text("* -filter\n")
    name = re.split("[/:]", unquote(url).rstrip("/").removesuffix(".git").rstrip("/"))[-1]
    clone = scratch / "clone" / (name.strip(".") or "node")
    env = {k: v for k, v in os.environ.items() if k not in ("GIT_WORK_TREE", "GIT_INDEX_FILE")}
    done = await capture(
        [
            "git",
            "-c",
            f"core.hooksPath={os.devnull}",
            "-c",
            "core.fsmonitor=false",
            "clone",
            "--quiet",
            "--depth=1",
            f"--template={scratch / 'template'}",
            "--",
            url,
            str(clone),
        ],
        cwd=str(scratch),
        env=env | {"GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never"},
        timeout=_CLONE_S,
    )
    if done.exit_code:
        raise Refused(f"cannot clone it: {done.stderr.decode(errors='replace').strip()}")
    return clone

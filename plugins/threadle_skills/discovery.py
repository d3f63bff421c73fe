"""Finds the skills and rules that hold in a directory. Opens none of them."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from threadle import App
from threadle_skills import places
from threadle_skills.artifact import Artifact, Kind, Scope

SKILL_FILE = "SKILL.md"
_TEXT_ENDINGS = (".md", ".mdc", ".markdown", ".txt", ".cursorrules")
_INSTALLED = ("node_modules", "__pycache__", "site-packages", "vendor")
_MOST_LISTED = 5000
_MOST_DEPTH = 6


def discover(app: App, directory: str, kind: Kind) -> list[Artifact]:
    """The skills or rules that apply, in order of precedence."""
    folders = places.project_folders(directory)
    found: list[Artifact] = []
    for height, folder in enumerate(folders):
        here = (
            _skills(places.project_shelves(folder), folders[-1])
            if kind == "skill"
            else _project_rules(folder, folders[-1])
        )
        found += [
            each._replace(source="../" * height + each.source, barred=_bar(each, folders[-1]))
            for each in here
        ]
    if kind == "rules":
        return _without_aliases([*found, *_global_rules()])
    found += _skills(places.global_shelves(app), None)
    # A package's skills are meant for that package, so they shadow nothing.
    found += [
        each._replace(barred=_bar(each, folders[-1]))
        for each in _skills(_package_shelves(folders[0]), folders[-1])
    ]
    return _without_aliases(found)


def file_in(folder: Path, name: str) -> Path | None:
    """The file with this name, in any letter case; as it is spelt if there are several."""
    spellings = [path for path in _entries(folder) if path.name.lower() == name.lower()]
    spellings.sort(key=lambda path: path.name != name)
    return next(filter(os.path.isfile, spellings), None)


def is_inside(path: Path, root: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(root)


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError:
        return []


def _folders_below(top: Path, may_follow: Callable[[Path], bool]) -> Iterator[Path]:
    """The nearest first. It enters no hidden folder, and a link only if `may_follow` agrees."""
    waiting = deque([(top, 1)])
    for _ in range(_MOST_LISTED):
        if not waiting:
            return
        parent, depth = waiting.popleft()
        for name in sorted(next(os.walk(parent), ("", [], []))[1]):
            yield (folder := parent / name)
            is_entered = depth < _MOST_DEPTH and not name.startswith(".") and name not in _INSTALLED
            if is_entered and (not os.path.islink(folder) or may_follow(folder)):  # noqa: PTH114 (never raises)
                waiting.append((folder, depth + 1))


def _skills(shelves: Iterable[places.Shelf], root: Path | None) -> Iterator[Artifact]:
    """`root` is that of the project which holds the shelves, if one does."""
    for shelf in shelves:
        for folder in _folders_below(shelf.folder, lambda link: not root or is_inside(link, root)):
            if not folder.name.startswith(".") and (path := file_in(folder, SKILL_FILE)):
                source = "/".join([shelf.source, *folder.parent.relative_to(shelf.folder).parts])
                scope: Scope = "project" if root else "global"
                yield Artifact("skill", folder.name, path, scope, shelf.origin, source)


def _package_shelves(directory: Path) -> Iterator[places.Shelf]:
    """The skill folders in its subfolders, as a monorepo has them."""
    for folder in _folders_below(directory, lambda link: False):
        if folder.name.startswith(".") and (package := folder.parent) != directory:
            for shelf in places.project_shelves(package):
                if shelf.folder.is_relative_to(folder):
                    yield shelf._replace(source=f"{package.relative_to(directory)}/{shelf.source}")


def _project_rules(project: Path, root: Path) -> Iterator[Artifact]:
    files = {
        name: file_in((project / name).parent, Path(name).name) for name in places.PROJECT_RULES
    }
    for folder in (project / name for name in places.PROJECT_RULE_FOLDERS):
        for parent, _, names in sorted(os.walk(folder)) if is_inside(folder, root) else ():
            for path in (Path(parent, name) for name in sorted(names)):
                if not path.name.startswith(".") and os.path.isfile(path):  # noqa: PTH113 (never raises)
                    files[str(path.relative_to(project))] = path
    for name, found in files.items():
        if found:
            yield Artifact("rules", name, found, "project", "project", "project")


def _global_rules() -> Iterator[Artifact]:
    for path, source in places.global_rules():
        if found := file_in(path.parent, path.name):
            yield Artifact("rules", path.name, found, "global", "global", source)


def _bar(artifact: Artifact, root: Path) -> str | None:
    """A project may be a stranger's, and what its links lead to would be sent to a model."""
    path, real = artifact.path, artifact.real_path
    if not (is_inside(path, root) and is_inside(path.parent, root)):
        return f"{path} leads out of the project by a link, so it is not read. Copy it in."
    if real != str(path) and not real.lower().endswith(_TEXT_ENDINGS):
        return f"{path} is a link to a file that is not Markdown, so it is not read. Copy it in."
    return None


def _without_aliases(found: list[Artifact]) -> list[Artifact]:
    """People link one skill into several tools' folders. It does not shadow itself."""
    first: dict[tuple[str, str], Artifact] = {}
    for each in sorted(found, key=lambda each: bool(each.barred)):
        first.setdefault((each.name, each.real_path), each)
    kept = set(first.values())
    return [each for each in dict.fromkeys(found) if each in kept]

"""List, read, import and toggle: what the command and the routes both do."""

from __future__ import annotations

import re
import stat
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from threadle import App, Conflict, NotFound, Refused, locked, private_folder, write_atomically
from threadle.sdk.front_matter import FrontMatter
from threadle_skills import places
from threadle_skills.artifact import Artifact, Kind, Scope, text_of
from threadle_skills.discovery import SKILL_FILE, discover, file_in, is_inside
from threadle_skills.invocation import is_manual, with_manual
from threadle_skills.lookup import by_name, by_path

Row = dict[str, Any]

EXPORT_ENDING = f".{SKILL_FILE}"
_MOST_NAME_CHARS = 64
_MOST_FOLDER_BYTES = 50 << 20


def list_rows(app: App, directory: str, kind: Kind) -> list[Row]:
    """The rows, sorted by name and then by precedence, with those that cannot be used."""
    found = discover(app, directory, kind)
    first = {each.name.lower(): each for each in reversed(found)}
    ordered = sorted(found, key=lambda each: each.name.lower())
    return [_row(each, first[each.name.lower()]) for each in ordered]


def read_file(app: App, directory: str, path: str) -> Row:
    found = [*discover(app, directory, "skill"), *discover(app, directory, "rules")]
    if not (artifact := by_path(found, path, directory)):
        raise NotFound(f"{path[:500]} is no skill or rules file that was found for this project")
    return {**_identity(artifact), "text": artifact.text()}


def find_skill(app: App, directory: str, name_or_path: str) -> Artifact:
    found = discover(app, directory, "skill")
    return by_path(found, name_or_path, directory) or by_name(found, "skill", name_or_path)


def toggle_skill(app: App, directory: str, name_or_path: str, *, auto: bool) -> Row:
    skill = find_skill(app, directory, name_or_path)
    with locked(app.home):
        content = skill.content()
        text_of(content, skill.path)
        changed = with_manual(content.decode(), not auto, skill.path).encode()
        if changed != content:
            mode = stat.S_IMODE(skill.path.stat().st_mode)
            write_atomically(skill.path, changed, mode)
            skill.path.chmod(mode)  # The umask had its say.
    return _row_at(app, directory, skill.path)


def import_skill(
    app: App,
    directory: str,
    content: bytes,
    file: Path,
    *,
    name: str | None,
    scope: Scope,
    location: places.Location,
    force: bool,
    beside: Sequence[Path] = (),
) -> Row:
    """`content` came from `file`, which is not opened here. The files `beside` it are copied."""
    front = FrontMatter.of(text_of(content, file))
    if not front.body.strip():
        raise Refused(f"{file} has no instructions, so it is no skill")
    if sum(path.stat().st_size for path in beside) > _MOST_FOLDER_BYTES:
        raise Refused(f"{file.parent} holds over {_MOST_FOLDER_BYTES >> 20} MiB. Name just {file}.")
    folder = _shelf(app, directory, scope, location) / _folder_name(name, front, file)
    root = places.project_folders(directory)[-1]
    with locked(app.home):
        target = file_in(folder, SKILL_FILE) or folder / SKILL_FILE
        copies = {folder / path.relative_to(file.parent): path for path in beside}
        for path in [target, *copies]:
            if scope == "project" and not is_inside(path, root):
                raise Refused(f"{path} leads out of the project by a link, so it is not written")
        contents = {target: content} | {to: path.read_bytes() for to, path in copies.items()}
        for path, new in () if force else contents.items():
            if path.exists() and path.read_bytes() != new:
                raise Conflict(
                    f"{path} has other content. Replace it, or choose another name "
                    "(in a terminal: --force, --name)."
                )
        if folder.is_relative_to(app.home):
            private_folder(folder)
        # The skill's own file comes last: until it is there, nothing finds the folder.
        for path, new in reversed(contents.items()):
            path.parent.mkdir(parents=True, exist_ok=True)
            runs = path in copies and copies[path].stat().st_mode & stat.S_IXUSR
            write_atomically(path, new, 0o777 if runs else 0o666)
    return _row_at(app, directory, target)


def _shelf(app: App, directory: str, scope: Scope, location: places.Location) -> Path:
    here = places.project_shelves(Path(directory).resolve())
    shelves = here if scope == "project" else places.global_shelves(app)
    return next(shelf.folder for shelf in shelves if shelf.location == location)


def _folder_name(given: str | None, front: FrontMatter, file: Path) -> str:
    if given is not None:
        name = given
    elif file.name.lower().endswith(EXPORT_ENDING.lower()):
        name = file.name[: -len(EXPORT_ENDING)]
    else:
        is_bare = file.name.lower() == SKILL_FILE.lower()
        name = front.text("name") or (file.parent.name if is_bare else file.stem)
    plain = re.sub(r"[^\w.-]+", "-", name).strip("-.")
    fits = plain and len(plain) <= _MOST_NAME_CHARS and len(plain.encode()) < 200
    if not fits or given not in (None, plain):
        raise Refused(
            f'"{name[:100]}" cannot name a skill. Give a name of up to {_MOST_NAME_CHARS} '
            "letters, digits and hyphens (in a terminal: --name)."
        )
    return plain


def _row_at(app: App, directory: str, path: Path) -> Row:
    found = discover(app, directory, "skill")
    if not (skill := by_path(found, str(path), directory)):
        raise NotFound(f"{path} was written, but is no longer there")
    return _row(skill, next(each for each in found if each.name.lower() == skill.name.lower()))


def _identity(artifact: Artifact) -> Row:
    return {"kind": artifact.kind, "name": artifact.name, "path": str(artifact.path)}


def _row(artifact: Artifact, winner: Artifact) -> Row:
    try:
        text, error = artifact.text(), None
    except Refused as refusal:
        text, error = "", str(refusal)
    front = FrontMatter.of(text)
    return {
        **_identity(artifact),
        **{"scope": artifact.scope, "origin": artifact.origin, "source": artifact.source},
        "description": front.text("description") or None,
        "autoInvoke": not is_manual(front) if artifact.kind == "skill" and not error else None,
        "shadowedBy": None if winner == artifact else winner.source,
        "characters": len(text),
        "error": error,
    }

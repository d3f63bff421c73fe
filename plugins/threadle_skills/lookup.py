"""Picks the file that a node or a command means."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from threadle import NotFound, Refused
from threadle.sdk.front_matter import FrontMatter
from threadle.structuring import unknown_name
from threadle_skills.artifact import Artifact, Kind

_MOST_NAMED = 8
_ADVICE = {
    "skill": (
        "Choose another, or import it (in a terminal: `threadle skills` lists them, "
        "and `threadle skill --install` adds threadle's own)."
    ),
    "rules": "See `threadle skills rules`.",
}


def by_path(found: Sequence[Artifact], path: str, directory: str) -> Artifact | None:
    if not path:
        return None
    with contextlib.suppress(ValueError):  # No file has such a name.
        given = Path(directory, os.path.expanduser(path))  # noqa: PTH111 (takes an unknown user)
        real = os.path.realpath(given)
        same = [each for each in found if each.path == given]
        same += [each for each in found if not each.barred and each.real_path == real]
        return next(iter(same), None)
    return None


def by_name(
    found: Sequence[Artifact],
    kind: Kind,
    name: str,
    origin: str | None = None,
    source: str | None = None,
) -> Artifact:
    """`origin` and then `source` narrow the choice, each only if that leaves any."""
    named = [each for each in found if each.name.lower() == _plain(name)]
    named = named or [each for each in found if is_called(each, name)]
    if not named:
        raise NotFound(_not_found(found, kind, name))
    preferences: list[Callable[[Artifact], bool]] = [
        lambda each: each.origin == origin,
        lambda each: (source or "").lower() in each.source.lower(),
        lambda each: each.source == source,
    ]
    for preferred in preferences:
        named = list(filter(preferred, named)) or named
    # Letter case only decides between neighbours: it does not undo precedence.
    exact = (each for each in named if each.name == name and each.source == named[0].source)
    return next(exact, named[0])


def is_called(artifact: Artifact, name: str) -> bool:
    return _plain(name) in filter(None, (artifact.name.lower(), *_other_names(artifact)))


def _plain(name: str) -> str:
    return name.strip().removeprefix("/").lower()


def _other_names(artifact: Artifact) -> tuple[str, ...]:
    if artifact.kind == "rules":
        return artifact.path.name.lower(), artifact.path.stem.lower()
    # As Claude Code names a package's skill: apps/web:deploy.
    qualified = f"{artifact.source.partition('/.')[0]}:{artifact.name}".lower()
    try:
        return qualified, FrontMatter.of(artifact.text()).text("name").lower()
    except Refused:
        return (qualified,)


def _not_found(found: Sequence[Artifact], kind: Kind, name: str) -> str:
    names = list(dict.fromkeys(each.name for each in found))
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    known = f"There are: {', '.join(names[:_MOST_NAMED])}{more}" if names else "There are none"
    opening = f'no {kind} named "{name[:200]}" found in the project or your home'
    return unknown_name(opening, name, names, f"{known}. {_ADVICE[kind]}")

"""Undoes an agent's edits of `node_modules`, or tests would pass by what the user never gets."""

from __future__ import annotations

import re

from threadle import Step
from threadle_git.changes import Changes
from threadle_git.git import listed
from threadle_git.packages import Packages
from threadle_git.repository import Repository

_GIVES_PACKAGES = re.compile(
    r"(.*/)?(package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-[^/]*\.yaml|(yarn|bun|deno)\.lockb?)"
    r"|.*\.patch"
)


async def undo_package_edits(
    step: Step, repository: Repository, packages: Packages, began: Changes, result: Changes
) -> None:
    """Undo a step's edits to installed packages. They stay if an install from the diff's files
    could make them."""
    if not (edited := await packages.edited_since(began)):
        return
    changed = await repository.changed_files(result.base, result.tree)
    if any(_GIVES_PACKAGES.fullmatch(file.path) for file in changed):
        return
    for modules, names in edited.items():
        await modules.put_back(names)
    shown = sorted({f"node_modules/{name}" for names in edited.values() for name in names})
    step.log(
        f"⚠ {step.title}: its changes to {listed(shown)} are undone, since its diff has no "
        "package.json, lock file or patch that would give them to you"
    )

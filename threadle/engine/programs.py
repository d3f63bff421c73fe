"""The programs that steps run on this machine, such as commands and custom nodes.

Each has a folder under `programs/` in its job's folder, from its start until the step's result is
in the journal. So a folder that a resume finds holds a program that a crash has left: the step
attaches to it, whether it still runs or has ended, and does not start it again.
"""

from __future__ import annotations

import contextlib
import json
import shutil
from collections import defaultdict
from collections.abc import Container
from pathlib import Path
from typing import NamedTuple

from threadle.engine.budget import Budget, Limits
from threadle.engine.budget_file import BudgetFile
from threadle.engine.digests import settings_digest
from threadle.engine.key import StepKey
from threadle.engine.plan import Plan
from threadle.process.file_backed import FileBackedProcess


class StartedFor(NamedTuple):
    """The step that a program belongs to."""

    node: str
    identity: str
    settings: str
    fingerprint: str


def stored_programs(job_folder: Path) -> dict[Path, StartedFor]:
    found = {}
    for path in job_folder.glob("programs/*/step.json"):
        with contextlib.suppress(OSError, ValueError, TypeError):
            found[path.parent] = StartedFor(**json.loads(path.read_bytes()))
    return found


async def end_unwanted(job_folder: Path, plan: Plan, finished: Container[str]) -> None:
    """Before a resume, end all programs but those that a step may yet collect."""
    from threadle.process.tree import end_piped

    (file := BudgetFile(job_folder)).read(budget := Budget(Limits()))
    budget.limits = file.limits
    # A runner would have stopped a step whose nested run met a limit, and not let it fail.
    met_a_limit = file.has_nested and budget.forbids_a_call()
    wanted = {}
    for folder, step in stored_programs(job_folder).items():
        process, node = FileBackedProcess(folder), plan.owner_of(step.node)
        if met_a_limit and process.exit_code:
            continue
        is_current = node and settings_digest(node, plan.params) == step.settings
        # Edited code may well ask for it again, and one that has ended is in nobody's way.
        is_current = is_current or (node and node.type.dynamic and bool(process.outcome))
        if is_current and step.fingerprint not in finished and process.can_be_collected:
            wanted[folder] = process.mark
    await end_piped(job_folder.name, but=wanted.values())
    for folder in set(job_folder.glob("programs/*")) - wanted.keys():
        shutil.rmtree(folder, ignore_errors=True)


class Programs:
    """One for each run."""

    def __init__(self, job_folder: Path) -> None:
        self._folder = job_folder / "programs"
        self._used: dict[str, list[Path]] = defaultdict(list)
        self.earlier: dict[str, dict[Path, StartedFor]] = defaultdict(dict)
        """By step identity: those that a crash has left, and that no step has taken yet."""
        for folder, step in stored_programs(job_folder).items():
            self.earlier[step.identity][folder] = step

    def has_earlier(self, key: StepKey) -> bool:
        earlier = self.earlier.get(key.identity, {})
        return any(each.fingerprint == key.fingerprint for each in earlier.values())

    def take_folder(self, key: str, facts: StartedFor) -> tuple[Path, bool]:
        """The folder for the step's next program with this key, and whether a crash has left it."""
        used = self._used[facts.identity]
        folder = self._folder / f"{key}-{sum(each.name.startswith(key) for each in used)}"
        used.append(folder)
        if self.earlier.get(facts.identity, {}).pop(folder, None):
            return folder, True
        folder.mkdir(mode=0o700, parents=True)
        (folder / "step.json").write_text(json.dumps(facts._asdict()))
        return folder, False

    def count(self, key: StepKey) -> int:
        """How many programs this attempt of the step has had."""
        return len(self._used[key.identity])

    def discard(self, key: StepKey) -> None:
        """The step's result is stored, or its attempt has failed, so the next one starts anew."""
        for folder in self._used.pop(key.identity, ()) if self._used else ():
            shutil.rmtree(folder, ignore_errors=True)

    async def end_earlier(self, key: StepKey, *, but_current: bool) -> None:
        """A program for an older version of the step must not work beside the new one."""
        earlier = self.earlier.get(key.identity, {})
        for folder, facts in list(earlier.items()):
            process = FileBackedProcess(folder)
            is_current = facts.fingerprint == key.fingerprint
            if not (but_current and is_current and process.can_be_collected):
                earlier.pop(folder, None)
                await process.end()
                shutil.rmtree(folder, ignore_errors=True)

"""What threadle knows about git: worktrees, `apply-patch`, `threadle diff`, a project's state."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from threadle import (
    AttachmentKind,
    BackupSection,
    CommandEntry,
    JobCleaner,
    NodeOption,
    RunOption,
    Service,
    SettingsSection,
    StepWrapper,
    hookimpl,
)

if TYPE_CHECKING:
    from threadle import App, Evidence, NodeType, Route
    from threadle.sdk.branches import Branches
    from threadle.sdk.repo_sync import Mirror, Origin
    from threadle_git.repository import Repository


@hookimpl
def threadle_node_types() -> Iterable[NodeType]:
    from threadle_git.apply_node import NODE_TYPE
    from threadle_git.branch_nodes import CHECKOUT, MERGE

    return [NODE_TYPE, CHECKOUT, MERGE]


@hookimpl
def threadle_run_options() -> Iterable[RunOption]:
    def settle(ref: str, app: App, directory: str) -> str:
        from threadle_git.preflight import repository_root
        from threadle_git.starting import commit_named

        return commit_named(repository_root(Path(directory), "--base"), ref)

    description = "REF: start worktrees from this branch or commit, and not from your files."
    return [RunOption("base", description, takes_value=True, settle=settle)]


@hookimpl
def threadle_node_options() -> Iterable[NodeOption]:
    from threadle_git.options import NODE_TYPES, Isolation, prepare

    return [NodeOption("isolation", Isolation, NODE_TYPES, prepare)]


@hookimpl
def threadle_step_wrappers() -> Iterable[StepWrapper]:
    from threadle_git.wrapper import in_worktree, keeping_reused, naming_branches, noting_products

    return [
        StepWrapper("keep-changes", keeping_reused, 5),
        StepWrapper("branches", naming_branches, 6),
        StepWrapper("worktree", in_worktree, 90),
        StepWrapper("products", noting_products, 95),
    ]


@hookimpl
def threadle_attachments() -> Iterable[AttachmentKind]:
    from threadle_git.reports import REPORT, describe_report

    async def describe(app: App, attachment: Any) -> list[Evidence]:
        from threadle_git.diffs import evidence

        return await evidence(app, attachment)

    def builds_on(new: Any, old: Any) -> bool:
        from threadle_git.changes import Changes

        return Changes.from_json(new).contains(Changes.from_json(old))

    def files(attachment: Any) -> object:
        return [attachment["base"], attachment["tree"], attachment.get("copies", [])[-1:]]

    return [
        AttachmentKind("git", describe, builds_on, files=files),
        AttachmentKind(REPORT, describe_report, source=lambda report: report["agent"]),
    ]


@hookimpl
def threadle_job_cleaners() -> Iterable[JobCleaner]:
    from threadle_git.places import ledger_folder

    async def release(app: App, job_id: str, keep_built: bool = False) -> None:
        if ledger_folder(app, job_id).exists():
            from threadle_git import cleaning

            await cleaning.release(app, job_id, keep_built)

    async def remove(app: App, job_id: str) -> None:
        from threadle_git import cleaning

        await cleaning.remove(app, job_id)

    return [JobCleaner("git", release, remove, partial(release, keep_built=True))]


@hookimpl
def threadle_backup_sections() -> Iterable[BackupSection]:
    from threadle_git.backup import restore, save

    return [BackupSection("changes", save, restore)]


@hookimpl
def threadle_settings() -> Iterable[SettingsSection]:
    from threadle_git.settings import WorktreeSettings

    return [SettingsSection("worktrees", WorktreeSettings, granting=("worktreeSetup",))]


@hookimpl
def threadle_commands() -> Iterable[CommandEntry]:
    diff = "Show what a job has changed in its worktrees."
    takeover = "Open a step's session in the agent's own CLI, with its files."
    return [
        CommandEntry("diff", diff, "threadle_git.command:Diff", group="Jobs"),
        CommandEntry("takeover", takeover, "threadle_git.takeover_command:TakeOver", group="Jobs"),
    ]


@hookimpl
def threadle_routes() -> Iterable[Route]:
    from threadle_git.routes import ROUTES

    return ROUTES


@hookimpl
def threadle_services() -> Iterable[Service]:
    from threadle import Mirrors, Patches
    from threadle.sdk.branches import Repositories
    from threadle.sdk.services import ProjectStates

    return [
        Service(ProjectStates, _States()),
        Service(Patches, _Patches()),
        Service(Mirrors, _Mirrors()),
        Service(Repositories, _Repositories()),
    ]


# These import late: a command that only looks for another service must not load trio.
class _States:
    def __init__(self) -> None:
        self._roots: dict[Path, Repository] = {}

    async def state_of(
        self, directory: Path, without: Collection[Path], files_only: bool = False
    ) -> str:
        from threadle_git.states import GitStates

        return await GitStates(self._roots).state_of(directory, without, files_only)


class _Patches:
    async def of_steps(self, app: App, job_id: str) -> dict[str, bytes]:
        from threadle_git.patches import patches_of_steps

        return await patches_of_steps(app, job_id)

    async def apply(self, app: App, directory: Path, patch: bytes) -> None:
        from threadle_git.patches import apply_in_worktree

        await apply_in_worktree(app, directory, patch)


class _Repositories:
    async def branches(self, directory: str) -> Branches:
        from threadle_git.branches import GitBranches
        from threadle_git.preflight import repository_root
        from threadle_git.repository import Repository

        return GitBranches(Repository(repository_root(Path(directory), "a task")))


class _Mirrors:
    def check(self, directory: Path) -> None:
        from threadle_git.preflight import repository_root

        repository_root(directory, "sending files to another machine")

    def origin(self, app: App) -> Origin:
        from threadle_git.origin import GitOrigin

        return GitOrigin(app)

    def mirror(self, folder: Path) -> Mirror:
        from threadle_git.mirror import GitMirror

        return GitMirror(folder)

    def remove(self, folder: Path) -> None:
        from threadle_git.worktree import remove_folder

        remove_folder(folder)

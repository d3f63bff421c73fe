"""Starts workflows on a schedule, on a changed file or by a webhook, and tells how jobs end."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable
from typing import TYPE_CHECKING

from threadle import CommandEntry, JobListener, StepWrapper, hookimpl
from threadle_triggers.labels import LABEL, WATCHES

if TYPE_CHECKING:
    from threadle import (
        App,
        BackupSection,
        FileSchema,
        JobNews,
        Route,
        RunDriver,
        RunOptions,
        SettingsSection,
        Step,
        Value,
        Watcher,
    )
    from threadle.cli.foreground import ForegroundCommand


@hookimpl
def threadle_commands() -> Iterable[CommandEntry]:
    summary = "List, add or fire what starts workflows: schedules, changed files and webhooks."
    return [CommandEntry("triggers", summary, f"{__name__}.command:Triggers", group="Server")]


@hookimpl
def threadle_watchers() -> Iterable[Watcher]:
    from threadle import Watcher
    from threadle_triggers.watcher import keep_triggers

    return [Watcher("triggers", keep_triggers)]


@hookimpl
def threadle_routes() -> Iterable[Route]:
    from threadle_triggers.routes import ROUTES

    return ROUTES


@hookimpl
def threadle_schemas() -> Iterable[FileSchema]:
    from threadle import FileSchema
    from threadle_triggers.trigger import TriggersFile

    return [FileSchema("triggers", TriggersFile)]


@hookimpl
def threadle_settings() -> Iterable[SettingsSection]:
    from threadle import SettingsSection
    from threadle_triggers.notifiers import NotifySettings

    return [SettingsSection("notify", NotifySettings, secret=("notify",), granting=("notify",))]


@hookimpl
def threadle_backup_sections() -> Iterable[BackupSection]:
    from threadle import BackupSection
    from threadle_triggers.backup import restore, save

    return [BackupSection("triggers", save, restore, on_request=True)]


@hookimpl
def threadle_run_drivers() -> Iterable[RunDriver]:
    from threadle import RunDriver

    return [RunDriver("watch", "Run again whenever the graph or the project changes.", _watch)]


@hookimpl
def threadle_job_listeners() -> Iterable[JobListener]:
    return [JobListener("notify", _hear)]


@hookimpl
def threadle_step_wrappers() -> Iterable[StepWrapper]:
    return [StepWrapper("note-editing", _note_editing, order=0)]


async def _note_editing(
    step: Step, proceed: Callable[[Step], Awaitable[Value | None]]
) -> Value | None:
    changes = WATCHES.get(step.options.label)
    return await (changes.run_step(step, proceed) if changes else proceed(step))


def _watch(command: ForegroundCommand, target: str, options: RunOptions) -> int:
    from threadle_triggers.rerunning import watch

    return watch(command, target, options)


async def _hear(app: App, news: JobNews) -> None:
    """Every job comes here, and most must import nothing."""
    label = news.job.data["label"]
    trigger_id = label.removeprefix(LABEL) if label.startswith(LABEL) else None
    if (trigger_id or "notify" in map(str.lower, app.settings.values)) and not news.job.data[
        "rehearsal"
    ]:
        from threadle_triggers.listener import hear

        await hear(app, news, trigger_id)

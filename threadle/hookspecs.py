"""The hooks that plugins implement.

Hooks are synchronous, do no I/O and return descriptions. Each is called at most once in a
process, when its results are first needed, so an implementation should import what it returns
inside its body. Results are merged. If two plugins give one id, the built-in or else the first by
name keeps it, and the clash is reported. A plugin that raises is reported and skipped.

Each hook returns a class of its own, by which `Registry.all` asks for its results.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from threadle.actions.extensions import CatalogEntry, JobListener, WorkflowFormat
    from threadle.agents.contract import Provider
    from threadle.app import App
    from threadle.cli.command_entry import CommandEntry
    from threadle.cli.foreground import RunDriver
    from threadle.engine.attachment_kind import AttachmentKind
    from threadle.engine.cleaning import JobCleaner
    from threadle.engine.run_option import RunOption
    from threadle.engine.wrapper import StepWrapper
    from threadle.extensions import BackupSection, FileSchema, Route, Tripwire, Watcher
    from threadle.graph.node_type import NodeOption, NodeType
    from threadle.registry import Service
    from threadle.store.settings import SettingsSection

hookspec = pluggy.HookspecMarker("threadle")


@hookspec
def threadle_node_types() -> Iterable[NodeType]:
    """Return node types: each is a config class, its ports and an async `run`."""
    raise NotImplementedError


@hookspec
def threadle_providers(app: App) -> Iterable[Provider]:
    """Return ways to call an agent. Not called for a graph that has no agent.

    Take `app` only if a provider needs it later, for its settings or its folder.
    """
    raise NotImplementedError


@hookspec
def threadle_tripwires() -> Iterable[Tripwire]:
    """Return modes for the tripwire node: run facts and input in, a verdict out."""
    raise NotImplementedError


@hookspec
def threadle_watchers() -> Iterable[Watcher]:
    """Return async tasks that live as long as the server. One that crashes is restarted."""
    raise NotImplementedError


@hookspec
def threadle_routes() -> Iterable[Route]:
    """Return routes of the server's API. They get its checks and a place in its OpenAPI."""
    raise NotImplementedError


@hookspec
def threadle_step_wrappers() -> Iterable[StepWrapper]:
    """Return async layers round each attempt at a costly step. The lowest `order` is outermost."""
    raise NotImplementedError


@hookspec
def threadle_node_options() -> Iterable[NodeOption]:
    """Return keys that this plugin reads from the data of nodes. Every run calls this hook."""
    raise NotImplementedError


@hookspec
def threadle_attachments() -> Iterable[AttachmentKind]:
    """Return how gates show the attachments that this plugin puts on values."""
    raise NotImplementedError


@hookspec
def threadle_job_cleaners() -> Iterable[JobCleaner]:
    """Return what tidies this plugin's files for a job: when it has ended, and on a prune."""
    raise NotImplementedError


@hookspec
def threadle_job_listeners() -> Iterable[JobListener]:
    """Return what hears that a job waits or has ended, in the process that runs it.

    Every run calls this hook. A listener that raises costs a warning, and nothing else.
    """
    raise NotImplementedError


@hookspec
def threadle_backup_sections() -> Iterable[BackupSection]:
    """Return what puts this plugin's data into a backup, and merges it in on a restore."""
    raise NotImplementedError


@hookspec
def threadle_services() -> Iterable[Service]:
    """Return what this plugin offers to others, each under the Protocol that it implements."""
    raise NotImplementedError


@hookspec
def threadle_commands() -> Iterable[CommandEntry]:
    """Return CLI commands. A command's module is imported only when it is run."""
    raise NotImplementedError


@hookspec
def threadle_run_options() -> Iterable[RunOption]:
    """Return flags of `threadle run`. Their values are stored with the job."""
    raise NotImplementedError


@hookspec
def threadle_run_drivers() -> Iterable[RunDriver]:
    """Return flags of `threadle run` that take over when, and how often, the target is run."""
    raise NotImplementedError


@hookspec
def threadle_settings() -> Iterable[SettingsSection]:
    """Return classes whose fields are keys of `settings.json`, for `threadle config` to check."""
    raise NotImplementedError


@hookspec
def threadle_schemas() -> Iterable[FileSchema]:
    """Return the classes of files that users write, for `threadle schema` to describe."""
    raise NotImplementedError


@hookspec
def threadle_formats() -> Iterable[WorkflowFormat]:
    """Return ways to write a workflow beside JSON. A file's suffix picks one."""
    raise NotImplementedError


@hookspec
def threadle_catalog() -> Iterable[CatalogEntry]:
    """Return templates and recipes. They run without confirmation, like the plugin's own code."""
    raise NotImplementedError

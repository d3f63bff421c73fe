"""Confines the agents and programs that work in a worktree, with bubblewrap or Seatbelt.

`sandbox` works out a `view` of the files, an `environment` and the hosts for each program.
`bubblewrap` or `seatbelt` turns those into a command, whose first process also serves the `proxy`.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable
from typing import TYPE_CHECKING

from threadle import AttachmentKind, RunOption, Service, SettingsSection, hookimpl

if TYPE_CHECKING:
    from threadle import App, Step, Value
    from threadle.sdk.sandboxes import Area


@hookimpl
def threadle_run_options() -> Iterable[RunOption]:
    description = "Make every worktree of the run a sandbox."
    return [RunOption("sandbox", description, settle=lambda value, app, directory: value)]


@hookimpl
def threadle_settings() -> Iterable[SettingsSection]:
    from threadle_sandbox.settings import SandboxSettings

    widening = ("sandboxHosts", "sandboxReadable", "sandboxWritable", "sandboxEnv")
    return [SettingsSection("sandbox", SandboxSettings, granting=widening)]


@hookimpl
def threadle_attachments() -> Iterable[AttachmentKind]:
    from threadle_sandbox.refusals import KEY, describe

    return [AttachmentKind(KEY, describe)]


@hookimpl
def threadle_services() -> Iterable[Service]:
    from threadle.sdk.sandboxes import Sandboxes

    return [Service(Sandboxes, _Sandboxes())]


class _Sandboxes:
    def probe(self, app: App) -> str:
        from threadle_sandbox.probe import probe

        return probe(app)

    async def run(
        self, step: Step, area: Area, work: Callable[[], Awaitable[Value | None]]
    ) -> Value | None:
        from threadle_sandbox.steps import run

        return await run(step, area, work)

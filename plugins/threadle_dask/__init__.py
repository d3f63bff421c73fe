"""`--cluster`: sends agent calls and commands to the workers of a Dask cluster.

At home, `launcher` answers preflight, and in a run `worker_pool` keeps a `link` to each worker. On
a worker, `relay` passes their `messages` to a `host` process, which does the work.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from threadle import RunOption, SettingsSection, hookimpl

if TYPE_CHECKING:
    from threadle import App, Launcher


def _site(address: object, app: App, directory: str) -> Launcher:
    from threadle_dask.launcher import survey

    return survey(str(address), app, directory)


@hookimpl
def threadle_run_options() -> Iterable[RunOption]:
    description = "ADDRESS: send agent and command steps to this Dask scheduler's workers."
    return [RunOption("cluster", description, takes_value=True, site=_site)]


@hookimpl
def threadle_settings() -> Iterable[SettingsSection]:
    from threadle_dask.settings import ClusterSettings

    return [SettingsSection("cluster", ClusterSettings)]

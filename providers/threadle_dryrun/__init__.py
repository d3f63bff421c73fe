"""`--dry-run`: the real executor, with a stand-in for every agent."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from threadle import RunOption, hookimpl

if TYPE_CHECKING:
    from threadle import App, Provider


def _stand_in(value: object, app: App) -> Provider:
    from threadle_dryrun.provider import DryRunProvider

    return DryRunProvider()


@hookimpl
def threadle_run_options() -> Iterable[RunOption]:
    description = "Show the workflow running, with a stand-in for every agent. Starts no process."
    return [RunOption("dry-run", description, stand_in=_stand_in, inert=True)]

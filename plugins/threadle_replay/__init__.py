"""`threadle record` and `--replay`: any run as an offline test."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from threadle import CommandEntry, RunOption, hookimpl

if TYPE_CHECKING:
    from threadle import App, Provider


def _stand_in(folder: str, app: App) -> Provider:
    from threadle_replay.provider import ReplayProvider

    return ReplayProvider(Path(folder), app)


@hookimpl
def threadle_run_options() -> Iterable[RunOption]:
    description = "DIR: answer every agent call from what `threadle record` wrote."
    return [RunOption("replay", description, takes_value=True, stand_in=_stand_in, is_path=True)]


@hookimpl
def threadle_commands() -> Iterable[CommandEntry]:
    summary = "Write a job's agent streams to a folder, for --replay."
    return [CommandEntry("record", summary, "threadle_replay.command:Record", group="Jobs")]

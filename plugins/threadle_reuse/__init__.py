"""Whether earlier results still hold: `--reuse`, `threadle plan`, and checks on a resume."""

from collections.abc import Iterable

from threadle import CommandEntry, NodeOption, RunOption, StepWrapper, hookimpl


@hookimpl
def threadle_run_options() -> Iterable[RunOption]:
    return [
        RunOption("reuse", "Take a step's earlier result where nothing that it saw has changed.")
    ]


@hookimpl
def threadle_step_wrappers() -> Iterable[StepWrapper]:
    from threadle_reuse.rechecking import recheck
    from threadle_reuse.wrapper import reuse

    return [StepWrapper("reuse", reuse, order=10, recheck=recheck)]


@hookimpl
def threadle_node_options() -> Iterable[NodeOption]:
    from threadle_reuse.options import Rerun

    return [NodeOption("rerun", Rerun, ("command",))]


@hookimpl
def threadle_commands() -> Iterable[CommandEntry]:
    summary = "Show what a run with --reuse would do, why, and what it cost last time."
    return [CommandEntry("plan", summary, "threadle_reuse.plan:Plan", group="Jobs")]

"""Which states a step has been handed."""

from __future__ import annotations

from threadle import Step, StepError
from threadle.graph.values import Input
from threadle_git.changes import Changes, in_value, newest
from threadle_git.git import listed


def all_handed(step: Step) -> list[Changes]:
    return newest(state for each in _deciding(step) for state in in_value(each.value))


def the_one_handed(step: Step) -> Changes | None:
    states = all_handed(step)
    if len(states) > 1:
        sources = [
            f'"{each.source}"' if each.source else "its loop" if step.item is None else "its item"
            for each in _deciding(step)
            if any(state in states for state in in_value(each.value))
        ]
        fix = (
            "Give each its own copy of this node, pick one at a gate, or merge them with "
            'apply-patch; or set "isolation": "none"'
            if step.node.flow is None
            else "Have them run one after the other, or put `approve` before this step to pick "
            "one, or `apply` to merge them; or give it `isolation: none`"
        )
        raise StepError(
            f"it works in one tree, but got {len(states)} with different changes, from "
            f"{listed(list(dict.fromkeys(sources)))}. {fix} to have it work in the project.",
            retry=False,
        )
    return states[0] if states else None


def _deciding(step: Step) -> list[Input]:
    """What a loop brings back stands in for all that the wires bring again."""
    wired = step.inputs if step.item is None else step.inputs[:-1]
    looped = any(step.rounds) and wired and not wired[-1].source_type
    if looped and any(in_value(wired[-1].value)):
        return step.inputs[len(wired) - 1 :]
    return step.inputs

"""Issues, pull requests and checks on GitHub, Gitea and Forgejo."""

from __future__ import annotations

import os
from collections.abc import Awaitable, Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from threadle import JobListener, StepWrapper, hookimpl

if TYPE_CHECKING:
    from threadle import App, CatalogEntry, JobNews, NodeType, Service, Step, Value

_RECIPES = {
    "issue-to-pr": "Turn an issue into a tested draft pull request.",
    "review-pr": "Review a pull request, with comments on its lines.",
    "look-after-pr": "Fix a pull request's checks, comments and conflicts until it is green.",
}
_NEEDS = "an agent CLI, the sandbox, a token for the forge"


@hookimpl
def threadle_node_types() -> Iterable[NodeType]:
    from threadle_forge.nodes import NODE_TYPES

    return NODE_TYPES


@hookimpl
def threadle_step_wrappers() -> Iterable[StepWrapper]:
    # The innermost, so that it sees the step's folder and its sandbox.
    return [StepWrapper("forge", _guard, order=99)]


@hookimpl
def threadle_services() -> Iterable[Service]:
    from threadle import Service
    from threadle.sdk.forges import Forges
    from threadle_forge.service import ForgeService

    return [Service(Forges, ForgeService())]


@hookimpl
def threadle_catalog() -> Iterable[CatalogEntry]:
    from threadle import CatalogEntry

    for name, summary in _RECIPES.items():
        path = Path(__file__).parent / f"recipes/{name}.yaml"
        yield CatalogEntry(name, "recipe", path, summary, needs=_NEEDS)


@hookimpl
def threadle_job_listeners() -> Iterable[JobListener]:
    return [JobListener("step-summary", _summarise)]


async def _summarise(app: App, news: JobNews) -> None:
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        from threadle_forge.summary import add_summary

        add_summary(Path(path), news)


async def _guard(step: Step, proceed: Callable[[Step], Awaitable[Value | None]]) -> Value | None:
    """Every costly step comes here, and most must import nothing."""
    plan = step.run.plan
    has_steps = any(node.type.id.startswith("forge-") for node in plan.nodes)
    if not (step.is_real and (has_steps or plan.is_dynamic)):
        return await proceed(step)
    from threadle_forge.guarding import guard

    return await guard(step, proceed, hides_tokens=has_steps)

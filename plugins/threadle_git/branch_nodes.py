"""The node types `checkout` and `merge`. Every run imports this, so the rest loads when needed."""

from __future__ import annotations

from typing import TYPE_CHECKING

from threadle import Look, NodeType, ShortForm, config

if TYPE_CHECKING:
    from threadle import Setup, Step, Value


@config
class CheckoutConfig:
    ref: str
    """A branch, a tag or a commit of the project's repository."""
    label: str | None = None


@config
class MergeConfig:
    ref: str
    """The branches, tags or commits to merge in, with spaces between them."""
    label: str | None = None


def _prepare(config: CheckoutConfig | MergeConfig, setup: Setup) -> CheckoutConfig | MergeConfig:
    from threadle_git.preflight import check_repository

    check_repository(setup)
    setup.executes(f"runs git {setup.node.type} of {config.ref} in a worktree")
    return config


async def _check_out(config: CheckoutConfig, step: Step) -> Value:
    from threadle_git.branch_steps import check_out

    return await check_out(step.fill(config.ref).strip(), step)


async def _merge(config: MergeConfig, step: Step) -> Value:
    from threadle_git.branch_steps import merge

    return await merge(step.fill(config.ref).split(), step)


CHECKOUT = NodeType(
    "checkout",
    "Has the nodes after it work in a worktree of a commit, without your uncommitted work.",
    CheckoutConfig,
    _check_out,
    _prepare,
    title=lambda config: config.label or "checkout",
    outputs=("err",),
    templates=("ref",),
    uses_folder=False,
    look=Look("Check out", "⎇", "Code", card=("ref",), start={"ref": "HEAD"}),
    short_forms=(ShortForm("checkout", {"checkout": "ref"}),),
)
MERGE = NodeType(
    "merge",
    "Merges a branch into a worktree, and gives the files that have conflicts.",
    MergeConfig,
    _merge,
    _prepare,
    title=lambda config: config.label or "merge",
    outputs=("err",),
    templates=("ref",),
    uses_folder=False,
    look=Look("Merge branch", "⎇", "Code", card=("ref",), start={"ref": "main"}),
    short_forms=(ShortForm("merge", {"merge": "ref"}),),
)

"""What can be told about a project before any money is spent."""

from __future__ import annotations

import itertools
import shutil
from collections.abc import Callable
from pathlib import Path

from threadle import NodeType, Refused, Setup
from threadle.errors import Missing
from threadle.graph.model import Node
from threadle.sdk.patches import BASE_OPTION, base_of
from threadle_git.apply_config import ApplyConfig
from threadle_git.git import Git, root_of
from threadle_git.repository import not_in_git
from threadle_git.settings import WorktreeSettings
from threadle_git.to_branch import check_branch_name, taken
from threadle_git.wrapper import is_dry_run

_NEW_JOB = "job_of_this_run"


def check_repository(setup: Setup) -> Path:
    return repository_root(Path(setup.options.directory).absolute(), "a worktree")


def repository_root(directory: Path, what: str) -> Path:
    if not shutil.which("git"):
        raise Refused(Missing(f"{what} needs git, and there is no `git` on PATH. Install it."))
    if (root := root_of(directory)) is None:
        raise Refused(Missing(not_in_git(directory, what)))
    return root


def check_worktrees(setup: Setup) -> None:
    if setup.node.data.get("ignoreLocalMarkdown"):
        raise Refused(
            "with ignoreLocalMarkdown it works in an empty folder, and so in no worktree. Remove "
            "that or isolation."
        )
    check_repository(setup)
    setup.option(BASE_OPTION)
    setup.app.settings.section(WorktreeSettings)


def check_applying(config: ApplyConfig, setup: Setup) -> None:
    git = Git(check_repository(setup))
    if setup.node.flow is not None and not setup.sources:
        setup.has_own_input()
        above = itertools.takewhile(lambda node: node.id != setup.node.id, setup.graph.nodes)
        if not any(_may_edit_in_a_worktree(node, setup) for node in above):
            raise Refused(
                "it has nothing to apply: no step above it edits in a worktree. Give one "
                "`isolation: worktree`, with `access: edit` for an agent or `edits: true` for a "
                "program."
            )

    def check(fill: Callable[[str], str]) -> None:
        if setup.is_known(config.branch or "") and (branch := config.branch_of(fill, _NEW_JOB)):
            _check_branch(git, branch, config, setup)

    if not is_dry_run(setup.app, setup.options):
        setup.check_with_params(check)


def _may_edit_in_a_worktree(node: Node, setup: Setup) -> bool:
    """A block's `isolation` counts, since it holds for its steps."""
    kind = setup.app.registry.all(NodeType).get(node.type)
    if node.type in ("checkout", "merge") or (kind and kind.dynamic):
        return True
    data = node.data
    only_looks = node.flow and (data.get("access") == "read" or node.type == "command")
    is_apart = data.get("isolation") in ("worktree", "sandbox")
    return is_apart and bool(data.get("edits", not only_looks))


def _check_branch(git: Git, branch: str, config: ApplyConfig, setup: Setup) -> None:
    shown = branch.replace(_NEW_JOB, "{{job}}")
    check_branch_name(git, branch, shown)
    others = git.at_once("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads") or ""
    for other in others.splitlines():
        if other == branch and not (setup.resumed or config.append):
            raise Refused(Missing(taken(branch)))
        if other.startswith(f"{branch}/") or branch.startswith(f"{other}/"):
            why = f'git allows no branch "{shown}" beside the branch "{other}". Name another.'
            raise Refused(Missing(why))
    starts_at_a_commit = base_of(setup.options) or any(
        n.type == "checkout" for n in setup.graph.nodes
    )
    if not starts_at_a_commit and git.at_once("status", "--porcelain"):
        setup.warn(
            "you have uncommitted work. Agents and tests see it, but the branch will not hold it, "
            "and changes that build on it cannot be applied until you commit it."
        )

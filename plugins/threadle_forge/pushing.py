"""The step `push`."""

from __future__ import annotations

import re

from threadle import Step, StepError, ThreadleError, first_few
from threadle_forge.api import Json
from threadle_forge.configs import PushConfig
from threadle_forge.forge import Forge

# A push runs these on the forge's machines with its secrets, and a merge runs them on the user's.
_NEEDS_A_PERSON = re.compile(
    r"""(?ix)
    (\.github(/workflows|/actions)? | .*\.threadle) $
    | (\.github/(workflows|actions) | .*\.threadle) /
    | \.(gitea|forgejo|ci|circleci|buildkite|woodpecker) (/|$)
    | (\.(gitlab-ci|travis|drone|woodpecker) | azure-pipelines | (.*/)?action) \.ya?ml $
    | Jenkinsfile $""",
    re.S,
)


async def push(forge: Forge, config: PushConfig, step: Step) -> Json:
    remote, name = forge.remote, config.to or config.branch
    commit, ref = await remote.local_branch(config.branch), f"refs/heads/{name}"
    tip = await remote.fetch(ref)
    # After a crash the forge may have the commit already, and even others on top of it.
    if not (tip and await remote.contains(tip, commit)):
        if tip and not await remote.contains(commit, tip):
            raise ThreadleError(
                f'"{name}" on {remote.name} has commits that "{config.branch}" lacks, and threadle '
                f'never pushes by force. Merge them into "{config.branch}".'
            )
        await _ask_about_ci_files(forge, step, commit, tip)
        await remote.push_large_files(commit)
        if (refusal := await remote.push(commit, ref)) and await remote.tip(ref) != commit:
            raise ThreadleError(
                f'{remote.name} refused the push to "{name}" ({refusal}). The commits are on your '
                f'branch "{config.branch}". Allow the push, or name another branch.'
            )
    step.log(f"± {step.title}: {name} on {remote.name} has {commit[:10]}")
    return {"branch": name, "commit": commit}


async def _ask_about_ci_files(forge: Forge, step: Step, commit: str, tip: str | None) -> None:
    """What comes from the default branch, or is on the forge's branch already, has been seen."""
    remote = forge.remote
    seen = filter(None, (tip, await remote.fetch(f"refs/heads/{forge.default_branch}")))
    changed = [await remote.changed(each, commit) for each in seen] or [set()]
    if paths := sorted(filter(_NEEDS_A_PERSON.match, set.intersection(*changed))):
        question = (
            f"The push changes what CI or threadle runs: {first_few(paths, 50)}. "
            f"`git show {commit[:10]}` and `threadle diff {step.job_id}` show the changes."
        )
        choices = {
            "push it": "CI may run these files with the repository's secrets.",
            "keep it here": "The step fails, and the commits stay on your branch.",
        }
        if await step.choose(question, choices, commit) != "push it":
            raise StepError(
                f"you chose not to push the changes to {first_few(paths, 5)}", retry=False
            )

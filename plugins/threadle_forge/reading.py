"""The steps that read from a forge. What they give is a stranger's text."""

from __future__ import annotations

from threadle import Step, StepError, Value
from threadle_forge import issues, pulls
from threadle_forge.api import Json
from threadle_forge.checks import Verdict, Wait
from threadle_forge.configs import ChecksConfig, IssueConfig, PullConfig, WatchConfig
from threadle_forge.forge import Forge
from threadle_forge.guarding import note_untrusted
from threadle_forge.text import instructions, paragraphs, quoted, visible


async def issue(forge: Forge, config: IssueConfig, step: Step) -> Json:
    number, base = int(config.number), forge.default_branch
    if config.labelled:
        found = await issues.read_approved(step.app, forge, number, config.labelled)
    else:
        found = await issues.read_issue(forge, number)
    base_commit = await forge.remote.fetch_branch(base)
    await note_untrusted(step, forge, base_commit)
    step.log(f"⎇ {step.title}: {found.url}")
    own = {"number": number, "title": found.title, "url": found.url, "text": found.text}
    return {**own, "base": base, "base_commit": base_commit}


async def read_pr(forge: Forge, config: PullConfig, step: Step) -> Json:
    row = await forge.pull(int(config.number))
    pull = await pulls.fetched(forge, row)
    await note_untrusted(step, forge, pull.base_commit)
    comments = await instructions(forge, await pulls.discussion(forge, pull.number))
    step.log(f"⎇ {step.title}: {pull.url}")
    return {
        **pull._asdict(),
        "state": pulls.state_of(row),
        "text": paragraphs(pull.title, visible(row["body"]), *quoted(comments)),
        "diff": await forge.remote.diff(pull.base_commit, pull.commit),
    }


async def watch_pr(forge: Forge, config: WatchConfig, step: Step) -> Json:
    wait = Wait(config)
    step.log(f"⎇ {step.title}: watching #{config.number}")
    while True:
        row = await forge.pull(int(config.number))
        pull, is_open = await pulls.fetched(forge, row), row["state"] == "open"
        pulls.refuse_fork(pull)
        verdict = await wait.verdict(forge, pull.commit) if is_open else Verdict("")
        comments = await pulls.unanswered(forge, pull.number) if is_open else []
        conflicts = is_open and await forge.remote.conflicts(pull.commit, pull.base_commit)
        if verdict or comments or conflicts:
            break
        await wait.pause()
    await note_untrusted(step, forge, pull.base_commit)
    checked, failures = verdict or Verdict("Its checks have not ended.")
    conflict = f'It conflicts with the branch "{pull.base}".' * conflicts
    facts = (checked, f"{len(comments)} comment(s) to answer." * bool(comments), conflict)
    step.log(
        f"⎇ {step.title}: {pull.url} is {pulls.state_of(row)}. {' '.join(filter(None, facts))}"
    )
    return {
        **pull._asdict(),
        **{"state": pulls.state_of(row), "checks": checked, "failures": failures},
        **{"comments": [each.id for each in comments], "conflicts": conflicts},
        "todo": paragraphs(conflict, failures, *quoted(comments)),
    }


async def checks(forge: Forge, config: ChecksConfig, step: Step) -> Value:
    wait, commit = Wait(config), await forge.remote.fetch_branch(config.branch)
    step.log(f"⎇ {step.title}: waiting for the checks of {commit[:10]}")
    while not (verdict := await wait.verdict(forge, commit)):
        await wait.pause()
    step.log(f"⎇ {step.title}: {verdict.summary}")
    if not verdict.failures:
        return Value(verdict.summary, ports={})
    await note_untrusted(step, forge, await forge.remote.fetch_branch(forge.default_branch))
    if not step.wired("fail"):
        raise StepError(verdict.failures)
    return Value(None, ports={"fail": verdict.failures})

# Finds the commit that broke a test, and has an agent say why. Each result decides which commit
# is tried next, which is why this recipe is Python. Your checkout stays as it is.

from typing import Annotated

import threadle

# The commit's files go to a folder of their own, with nothing that git ignores.
TRY_COMMIT = """
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
git archive "$COMMIT" | tar -x -C "$folder"
cd "$folder"
bash -c "$TEST"
"""


@threadle.workflow(name="Bisect and explain", budget=5)
def bisect_and_explain(
    flow: threadle.Flow,
    good: Annotated[str, "A commit at which the test passes."],
    test: Annotated[str, "A shell command that passes or fails."],
    bad: Annotated[str, "A later commit, at which it fails."] = "HEAD",
) -> str:
    """Find the first commit at which a test fails, and explain it."""

    def git(*words: str) -> threadle.Result[str]:
        return flow.run(["git", *words], label=f"git {words[0]}")

    def commit_of(name: str) -> str:
        return git("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}").text

    def tested(commit: str) -> threadle.Result[str]:
        env = {"COMMIT": commit, "TEST": test}
        return flow.shell(TRY_COMMIT, env=env, check=False, label=f"test {commit[:8]}")

    first, last = commit_of(good), commit_of(bad)
    commits = [first, *git("rev-list", "--reverse", "--first-parent", f"{first}..{last}").lines]
    if not (at_good := tested(first)).ok:
        raise threadle.StepError(f"the test fails at {good} too:\n{at_good.text[-2000:]}")
    if (failure := tested(last)).ok and not flow.is_dry_run:
        raise threadle.StepError(f"the test passes at {bad}, so there is nothing to find")
    if len(commits) < 2 and not flow.is_dry_run:
        raise threadle.StepError(f"{bad} must come after {good}")

    passing, failing = 0, len(commits) - 1
    while failing - passing > 1:
        middle = (passing + failing) // 2
        if (result := tested(commits[middle])).ok:
            passing = middle
        else:
            failing, failure = middle, result

    change = git("show", "--first-parent", commits[failing]).text[:60_000]
    why = flow.agent(
        f"`{test}` passes before this commit and fails with it. Say why, and how to mend it.\n\n"
        f"{change}\n\nThe test prints:\n\n{failure.text[-20_000:]}"
    )
    return f"The first bad commit is {commits[failing]}.\n\n{why.text}"

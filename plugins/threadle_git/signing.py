"""Makes a commit as the user would: in their name, and signed if `commit.gpgsign` says so."""

from __future__ import annotations

import shlex
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import trio

from threadle import StepError
from threadle_git.git import Git, GitFailed
from threadle_git.repository import NOBODY, Repository

# For a signer that waits for something that we cannot switch off, such as a touch of a key.
SIGNING_LIMIT_S = 20


async def commit(
    repository: Repository,
    tree: str,
    parents: Sequence[str],
    message: str,
    author: Mapping[str, str] | None = None,
) -> str:
    git = (await _with_a_name(repository.git)).with_env(**author or {})
    words = (*(word for parent in parents for word in ("-p", parent)), tree)
    text = f"{message}\n".replace("\0", "").encode(errors="replace")
    if (await git.ask("config", "--type=bool", "commit.gpgsign"))[1] != "true":
        return await git("commit-tree", *words, stdin=text)
    why = f"the signer gave no answer within {SIGNING_LIMIT_S} s"
    with tempfile.TemporaryDirectory(dir=repository.store.folder) as scratch:
        git = await _without_prompts(git, Path(scratch))
        with trio.move_on_after(SIGNING_LIMIT_S):
            try:
                return await git("commit-tree", "-S", *words, stdin=text)
            except GitFailed as error:
                why = str(error)
    raise StepError(
        f"commit.gpgsign is set, and the commit cannot be signed without a prompt ({why}). No "
        "commit was made. Unlock your key in gpg-agent or ssh-agent.",
        retry=False,
    )


async def _without_prompts(git: Git, scratch: Path) -> Git:
    """Git has no terminal here, but gpg's agent and ssh's askpass would find another way to ask."""
    _, named = await git.ask("config", "--get-regexp", r"^gpg\.(openpgp\.)?program$")
    program = named.rpartition("\n")[2].partition(" ")[2] or "gpg"
    if Path(program).name in ("gpg", "gpg2"):
        # Git passes a program no options of ours.
        wrapper = scratch / "gpg"
        command = shlex.quote(str(Path(program).expanduser()))
        wrapper.write_text(f'#!/bin/sh\nexec {command} --batch --pinentry-mode error "$@"\n')
        wrapper.chmod(0o700)
        git = git.with_config(f"gpg.openpgp.program={wrapper}")
    return git.with_env(SSH_ASKPASS_REQUIRE="never", SSH_ASKPASS="false")


async def _with_a_name(git: Git) -> Git:
    """A CI machine often has no user.name."""
    try:
        for role in ("AUTHOR", "COMMITTER"):
            await git("var", f"GIT_{role}_IDENT")
    except GitFailed:
        return git.with_env(**NOBODY)
    return git

"""The git directory that a sandbox has in place of its worktree's.

It borrows the user's objects, and has its own config, hooks, refs and index. The sandbox may write
anything there, so our own git never reads it.
"""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from threadle_git.repository import NOBODY, Repository


async def make_private_git(repository: Repository, folder: Path, head: str, index: Path) -> None:
    git, common = repository.git, repository.common_dir
    names = ("refs/heads", "refs/tags", "refs/remotes")
    refs = await git.raw("for-each-ref", "--format=%(objectname) %(refname)", *names)
    name = (await git.ask("config", "user.name"))[1] or NOBODY["GIT_AUTHOR_NAME"]
    email = (await git.ask("config", "user.email"))[1] or NOBODY["GIT_AUTHOR_EMAIL"]
    config = (
        "[core]\nrepositoryFormatVersion = 1\nbare = false\n[gc]\nauto = 0\n"
        f"[extensions]\nobjectFormat = {'sha256' if len(head) == 64 else 'sha1'}\n"
        f"[user]\nname = {_quoted(name)}\nemail = {_quoted(email)}\n"
    )
    files = {
        "HEAD": f"{head}\n".encode(),
        "config": os.fsencode(config),
        "packed-refs": refs,
        "info/exclude": await repository.own_excludes(),
        "objects/info/alternates": b"%s\n" % bytes(common / "objects"),
    }
    if (shallow := common / "shallow").is_file():
        files["shallow"] = shallow.read_bytes()
    for each in ("refs", "info", "hooks", "objects/info"):
        (folder / each).mkdir(parents=True)
    for each, content in files.items():
        (folder / each).write_bytes(content)
    shutil.copy2(index, folder / "index")


def _quoted(text: str) -> str:
    return '"{}"'.format(text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", " "))

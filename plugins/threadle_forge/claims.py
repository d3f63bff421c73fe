"""Claims an issue with a git ref on the forge, which only one of those who try can create."""

from __future__ import annotations

import secrets

from threadle import App, ThreadleError, locked, private_folder, write_atomically
from threadle.engine.digests import digest
from threadle.sdk.forges import Issue
from threadle_forge.remote import Remote


async def claim(app: App, remote: Remote, issue: Issue, owner: str) -> bool:
    ref = f"refs/threadle/claims/{issue.number}-{issue.approval or 0}"
    own = await _commit_of(remote, digest(_installation(app), owner))
    if holder := await remote.tip(ref):
        return holder == own
    # An empty lease: the ref must not exist.
    refusal = await remote.push(own, ref, f"--force-with-lease={ref}:")
    if refusal and not (holder := await remote.tip(ref)):
        raise ThreadleError(f"issue #{issue.number} cannot be claimed: {refusal}")
    return not refusal or holder == own


async def _commit_of(remote: Remote, owner: str) -> str:
    """The same commit each time, so an owner knows its claim after a restart."""
    tree = await remote.git("hash-object", "-w", "-t", "tree", "--stdin")
    who = "threadle <threadle@localhost> 1 +0000"
    commit = f"tree {tree}\nauthor {who}\ncommitter {who}\n\nClaimed by {owner}\n"
    return await remote.git("hash-object", "-w", "-t", "commit", "--stdin", stdin=commit.encode())


def _installation(app: App) -> str:
    path = private_folder(app.plugin_folder("forge")) / "installation"
    with locked(path.parent):
        if not path.exists():
            write_atomically(path, secrets.token_hex(16).encode())
        return path.read_text()

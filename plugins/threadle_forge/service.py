"""The `Forges` service. It imports late: a command that wants another must not load httpx."""

from __future__ import annotations

from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING

from threadle import ThreadleError

if TYPE_CHECKING:
    from threadle import App
    from threadle.sdk.forges import Issue, Labelled
    from threadle_forge.forge import Forge


class ForgeService:
    async def check(self, directory: str) -> None:
        async with _connected(directory) as forge:
            # Deleting a ref that does not exist, as a dry run, needs write access and no more.
            if refusal := await forge.remote.push("", "refs/threadle/none", "--dry-run"):
                raise ThreadleError(f"the token may not push to {forge.api.repository}: {refusal}")

    async def issue(self, directory: str, number: int) -> Issue:
        from threadle_forge.issues import read_issue

        async with _connected(directory) as forge:
            return await read_issue(forge, number)

    async def labelled(self, app: App, directory: str, label: str) -> Labelled:
        from threadle_forge.issues import labelled

        async with _connected(directory) as forge:
            return await labelled(app, forge, label)

    async def claim(self, app: App, directory: str, issue: Issue, owner: str) -> bool:
        from threadle_forge.claims import claim

        async with _connected(directory) as forge:
            return await claim(app, forge.remote, issue, owner)


def _connected(directory: str) -> AbstractAsyncContextManager[Forge]:
    from threadle_forge.connecting import connected

    return connected(directory)

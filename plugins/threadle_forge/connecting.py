"""Opens the forge of a project's repository."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncIterator, Callable

import httpx
import trio

import threadle
from threadle_forge.api import Api
from threadle_forge.forge import Forge
from threadle_forge.gitea import Gitea
from threadle_forge.github import GitHub
from threadle_forge.locating import locate
from threadle_forge.remote import Remote

_TIME_LIMIT_S = 60


@contextlib.asynccontextmanager
async def connected(
    directory: str, log: Callable[[str], None] = lambda line: None
) -> AsyncIterator[Forge]:
    remote = await Remote.of(directory)
    location = await locate(remote.url, directory)
    remote.sign_in(location)
    headers = {
        "Authorization": f"Bearer {location.token}",
        "User-Agent": f"threadle/{threadle.__version__}",
    }
    if location.kind == "github":
        headers |= {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
    # In a thread, since it reads the certificates.
    async with await trio.to_thread.run_sync(
        lambda: httpx.AsyncClient(headers=headers, timeout=_TIME_LIMIT_S)
    ) as client:
        api = Api(client, location, log)
        repository = await api.get("")
        # It may have been renamed, and only a GET follows the redirect.
        api.repository = repository["full_name"]
        kind = GitHub if location.kind == "github" else Gitea
        yield kind(api, remote, location, repository["default_branch"])

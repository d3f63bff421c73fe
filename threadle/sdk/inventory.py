"""What the providers on this machine offer."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

import trio

from threadle.agents.contract import Provider, unknown_provider, why_missing
from threadle.app import App
from threadle.errors import UsageError
from threadle.services import ServerClient

Row = dict[str, Any]
PROVIDER_COLUMNS = {
    "id": "id",
    "avail": lambda row: "yes" if row["available"] else "no",
    "version": "version",
    "storage": lambda row: row["storage"]["path"],
}


class Listing(NamedTuple):
    rows: list[Row]
    problems: list[str]


def server_inventory(server: ServerClient, what: str, directory: str, only: str | None) -> Listing:
    """The same list as `take_inventory` makes, of a server's machine."""
    reply = server.call("GET /api/inventory", what=what, projectDir=directory, provider=only)
    return Listing(**reply)


async def take_inventory(app: App, what: str, directory: str, only: str | None) -> Listing:
    if what == "providers":
        return await providers(app)
    return await {"agents": agents, "models": models}[what](app, directory, only)


async def providers(app: App) -> Listing:
    async def version(provider: Provider) -> list[Row]:
        return [{"version": await provider.version()}]

    found = await _ask_installed(app, None, version)
    versions = {row["provider"]: row["version"] for row in found.rows}
    rows = [
        {"id": name, "available": why_missing(provider) is None, "version": versions.get(name)}
        | {"storage": {"path": provider.storage()}, "missing": why_missing(provider)}
        for name, provider in app.registry.all(Provider).items()
    ]
    return Listing(rows, found.problems)


async def agents(app: App, directory: str, only: str | None) -> Listing:
    async def ask(provider: Provider) -> list[Row]:
        return [agent._asdict() for agent in await provider.agents(directory)]

    return await _ask_installed(app, only, ask)


async def models(app: App, directory: str, only: str | None) -> Listing:
    async def ask(provider: Provider) -> list[Row]:
        return [{"id": model} for model in await provider.models(directory)]

    return await _ask_installed(app, only, ask)


async def _ask_installed(
    app: App, only: str | None, ask: Callable[[Provider], Awaitable[list[Row]]]
) -> Listing:
    known = app.registry.all(Provider)
    if only and only not in known:
        raise UsageError(unknown_provider(app.registry, only))
    answers: dict[str, list[Row]] = {name: [] for name in known}
    problems = []

    async def one(provider: Provider) -> None:
        try:
            answers[provider.id] = await ask(provider)
        except Exception as error:
            problems.append(f"{provider.id}: {error}")

    async with trio.open_nursery() as nursery:
        for provider in [known[only]] if only else known.values():
            if (why := why_missing(provider)) is None:
                nursery.start_soon(one, provider)
            elif only:
                problems.append(why)
    rows = [{"provider": name, **row} for name, found in answers.items() for row in found]
    return Listing(rows, problems)

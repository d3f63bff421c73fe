"""What this machine and its plugins offer."""

from __future__ import annotations

from typing import Any, Literal

import attrs
import trio

from threadle import App, InProject, Route, config, project_directory
from threadle.sdk.editing import list_graphs
from threadle.sdk.inventory import Listing, take_inventory
from threadle_web.routes import node_types

Row = dict[str, Any]


@config
class Storage:
    path: str | None


@config
class ProviderRow:
    id: str
    available: bool
    version: str | None
    storage: Storage
    missing: str | None
    """Why it cannot be used, with the fix."""


@config
class ModelRow:
    provider: str
    id: str


@config
class AgentRow:
    provider: str
    name: str
    source: str
    scope: str
    kind: str
    model: str


@config
class Inventory:
    rows: list[dict[str, Any]]
    problems: list[str]


@config
class OfProvider(InProject):
    provider: str | None = None


@config
class InventoryQuery(OfProvider):
    what: Literal["providers", "agents", "models", "graphs"] = attrs.field(kw_only=True)


async def list_providers(app: App) -> list[Row]:
    """Providers, and whether each is installed."""
    return (await _take(app, "providers", OfProvider())).rows


async def list_models(app: App, query: OfProvider) -> list[Row]:
    """The installed providers' models."""
    return (await _take(app, "models", query)).rows


async def list_agents(app: App, query: OfProvider) -> list[Row]:
    """The agents that a project can use."""
    return (await _take(app, "agents", query)).rows


async def get_inventory(app: App, query: InventoryQuery) -> Row:
    """One of the lists, together with what went wrong in making it."""
    if query.what == "graphs":
        rows, problems = await trio.to_thread.run_sync(list_graphs, app)
        return {"rows": rows, "problems": problems}
    return (await _take(app, query.what, query))._asdict()


async def _take(app: App, what: str, query: OfProvider) -> Listing:
    directory = project_directory(app, query.project_dir)
    return await take_inventory(app, what, directory, query.provider)


ROUTES = [
    Route("GET /api/providers", list_providers, list[ProviderRow]),
    Route("GET /api/models", list_models, list[ModelRow]),
    Route("GET /api/agents", list_agents, list[AgentRow]),
    Route("GET /api/inventory", get_inventory, Inventory),
    *node_types.ROUTES,
]

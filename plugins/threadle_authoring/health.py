"""Whether threadle can work on this machine."""

from __future__ import annotations

import platform
import tempfile
from collections.abc import Callable
from typing import NamedTuple

import trio

import threadle
from threadle import CatalogEntry, SettingsSection
from threadle.actions.formats import read_workflow
from threadle.agents.cli_provider import CliProvider
from threadle.agents.contract import Provider, why_missing
from threadle.agents.settings import AgentSettings
from threadle.agents.versions import why_too_old
from threadle.app import App
from threadle.errors import ThreadleError
from threadle.sdk.sandboxes import Sandboxes
from threadle.sdk.services import Canvas
from threadle.store.files import private_folder


class Check(NamedTuple):
    id: str
    ok: bool
    detail: str
    required: bool = True


async def check_setup(app: App, *, flags: bool = False) -> list[Check]:
    """With `flags`, each CLI's help is searched for the flags that calls need."""
    rows = [
        Check(
            "runtime", True, f"threadle {threadle.__version__}, Python {platform.python_version()}"
        ),
        _tried("config", lambda: _config(app)),
        _tried("templates", lambda: _templates(app)),
    ]
    if canvas := app.registry.service(Canvas):
        rows.append(_tried("canvas", canvas.locate)._replace(required=False))
    if sandboxes := app.registry.service(Sandboxes):
        rows.append(_tried("sandbox", lambda: sandboxes.probe(app))._replace(required=False))
    providers: dict[str, Check] = {}

    async def ask(provider: Provider) -> None:
        providers[provider.id] = await _provider(provider, flags=flags)

    async with trio.open_nursery() as nursery:
        for provider in app.registry.all(Provider).values():
            nursery.start_soon(ask, provider)
    rows += [providers[name] for name in app.registry.all(Provider)]
    usable = ", ".join(name for name in app.registry.all(Provider) if providers[name].ok)
    rows.append(Check("agents", bool(usable), usable or "no agent CLI works here; install one"))
    app.registry.call_every_hook()
    return [*rows, *(Check("plugins", False, why, False) for why in app.registry.problems)]


def _tried(name: str, look: Callable[[], str]) -> Check:
    try:
        return Check(name, True, look())
    except (ThreadleError, OSError) as error:
        return Check(name, False, str(error))


def _config(app: App) -> str:
    tempfile.TemporaryFile(dir=private_folder(app.home)).close()
    for section in app.registry.all(SettingsSection).values():
        app.settings.section(section.config)
    app.settings.section(AgentSettings)
    return str(app.home)


def _templates(app: App) -> str:
    graphs = [read_workflow(app, entry.path) for entry in app.registry.all(CatalogEntry).values()]
    return f"{len(graphs)} graphs"


async def _provider(provider: Provider, *, flags: bool) -> Check:
    if why := why_missing(provider):
        return Check(provider.id, False, why, required=False)
    try:
        version = await provider.version() or "installed"
        lacking = await provider.missing_flags() if flags else []
    except Exception as error:
        return Check(provider.id, False, str(error), required=flags)
    if isinstance(provider, CliProvider) and (why := why_too_old(provider, version)):
        return Check(provider.id, False, why, required=flags)
    if lacking:
        return Check(provider.id, False, f"{version} lacks {', '.join(lacking)}; update it")
    if flags and isinstance(provider, CliProvider) and provider.minimum_version:
        version += f" (minimum {provider.minimum_version})"
    return Check(provider.id, True, version, required=False)

"""Providers for agents that speak the Agent Client Protocol, as the settings name them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from threadle import hookimpl

if TYPE_CHECKING:
    from threadle import App, Provider, SettingsSection


@hookimpl
def threadle_providers(app: App | None) -> list[Provider]:
    if not (app and app.settings.values.get("acpAgents")):
        return []
    from threadle_acp.configured import provider_for
    from threadle_acp.settings import AcpSettings

    agents = app.settings.section(AcpSettings).acp_agents
    return [provider_for(name, agent) for name, agent in agents.items()]


@hookimpl
def threadle_settings() -> list[SettingsSection]:
    from threadle import SettingsSection
    from threadle_acp.settings import AcpSettings

    return [SettingsSection("acp", AcpSettings, secret=("acpAgents",), granting=("acpAgents",))]

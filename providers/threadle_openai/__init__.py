"""A provider for servers that speak OpenAI's chat completions."""

from __future__ import annotations

from typing import TYPE_CHECKING

from threadle import SettingsSection, hookimpl

if TYPE_CHECKING:
    from threadle import App, Provider


@hookimpl
def threadle_providers(app: App | None) -> list[Provider]:
    from threadle import App
    from threadle_openai.provider import OpenAiCompatible

    return [OpenAiCompatible(app or App())]


@hookimpl
def threadle_settings() -> list[SettingsSection]:
    from threadle_openai.settings import ServerSettings

    return [SettingsSection("openai-compatible", ServerSettings, granting=("openaiBaseUrl",))]

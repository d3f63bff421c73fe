"""The provider for Claude Code."""

from __future__ import annotations

from typing import TYPE_CHECKING

from threadle import hookimpl

if TYPE_CHECKING:
    from threadle import Provider, SettingsSection


@hookimpl
def threadle_providers() -> list[Provider]:
    from threadle_claude.provider import ClaudeCode

    return [ClaudeCode()]


@hookimpl
def threadle_settings() -> list[SettingsSection]:
    from threadle import SettingsSection
    from threadle_claude.settings import ClaudeSettings

    return [SettingsSection("claude-code", ClaudeSettings)]

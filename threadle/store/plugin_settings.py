"""The key of `settings.json` that says which plugins load."""

import attrs

from threadle.structuring import config


@config
class PluginSettings:
    disabled_plugins: list[str] = attrs.field(factory=list)

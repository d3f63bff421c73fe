"""This plugin's keys in `settings.json`."""

from typing import Annotated

from threadle import Matches, config

_URL = Matches(r"(?i)https?://[^\s/?#@]+(/[^\s?#]*)?", "a URL such as http://localhost:11434/v1")
_VARIABLE = Matches(r"[A-Z_][A-Z0-9_]*", "the name of an environment variable, in capitals")


@config
class ServerSettings:
    openai_base_url: Annotated[str, _URL] | None = None
    openai_key_variable: Annotated[str, _VARIABLE] | None = None
    """Names the key rather than holding it, since `threadle config` prints every setting."""

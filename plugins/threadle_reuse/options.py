"""The key that this plugin adds to the data of a command."""

from typing import Literal

from threadle import config


@config
class Rerun:
    rerun: Literal["always", "ask", "never"] | None = None
    """Whether a resume runs it again if it passed on files that have changed since. By default,
    a known test runner, linter or build tool runs again, and you are asked about anything else."""

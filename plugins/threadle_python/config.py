from __future__ import annotations

import attrs

from threadle import config


@config
class WorkflowConfig:
    file: str
    """A Python file, from the project's folder."""
    function: str
    """The name of a function in it that has @threadle.workflow."""
    params: dict[str, str] = attrs.field(factory=dict)
    """Its arguments, as text."""
    optional: list[str] = attrs.field(factory=list)
    """The params for which a blank text means the function's own default."""
    digest: str | None = None
    """Of the file as it was read, so that a confirmation holds for just that code."""
    object: str | None = None
    """Set by threadle.run for a function of the calling process."""
    label: str | None = None

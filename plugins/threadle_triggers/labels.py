"""How a job is traced to the trigger, or the watch, that started it."""

from typing import Any

LABEL = "trigger:"
"""With its id after it, the label by which a trigger's jobs are known."""
WATCHES: dict[str | None, Any] = {}
"""The `Changes` that this process follows, by the label of their jobs."""

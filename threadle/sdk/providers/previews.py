"""What a user is shown of an agent's request."""

from collections.abc import Mapping
from typing import Any

from threadle.agents.user import Question


def edit_preview(old: str, new: str) -> str:
    """The lines that go and those that come, marked as in a diff."""
    lines = [f"-{line}" for line in old.splitlines()] + [f"+{line}" for line in new.splitlines()]
    return "\n".join(lines)


def question_of(name: str, asked: Mapping[str, Any]) -> Question:
    """From a `question` with `options`, each a `label` and a `description`, as the CLIs have it."""
    options = asked.get("options") or ()
    meanings = [f"{o['label']}: {o['description']}" for o in options if o.get("description")]
    text = "\n\n".join(filter(None, [asked["question"], "\n".join(meanings)]))
    return Question(name, text, [str(option["label"]) for option in options])

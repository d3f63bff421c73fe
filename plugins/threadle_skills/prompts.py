"""What a model gets of a skill or a rules file."""

from __future__ import annotations

import re
import uuid

from threadle import BLANK_LINE, Step
from threadle.sdk.front_matter import FrontMatter
from threadle_skills.artifact import Artifact
from threadle_skills.placeholders import filled

_INLINE_COMMAND = re.compile(r"(?<!\S)!`([^`\n]+)`|^```!(.*\n.*)", re.MULTILINE)


def injection(artifact: Artifact, text: str) -> str:
    heading = f"# {artifact.kind.capitalize()}: {artifact.name} ({artifact.source})"
    return f"{heading}{BLANK_LINE}{text.strip()}\n"


def inline_commands(body: str) -> list[str]:
    """The commands whose output the skill wants to begin with. Of a block, only the first."""
    return [(line or block).strip() for line, block in _INLINE_COMMAND.findall(body)]


def folder_variables(skill: Artifact, directory: str) -> dict[str, str]:
    """The variables that `allowed-tools` may hold too."""
    return {"CLAUDE_SKILL_DIR": str(skill.path.parent), "CLAUDE_PROJECT_DIR": directory}


def invocation(skill: Artifact, text: str, step: Step) -> str:
    """The skill itself, not `/name`.

    A CLI that does not know the name hands it to the model as plain text and reports success,
    and Claude Code would take the home's skill of that name before the project's.
    """
    front = FrontMatter.of(text)
    # A CLI names its session only after it has the prompt. Skills use the id to name files.
    session = uuid.uuid5(uuid.NAMESPACE_OID, f"{step.job_id}/{step.key.fingerprint}")
    variables = folder_variables(skill, step.directory)
    variables |= {"CLAUDE_SESSION_ID": str(session), "CLAUDE_EFFORT": "medium"}
    parts = [
        f'Carry out the skill "{skill.name}" now. All of its instructions are below, so do not '
        f"load it by name. Files that it names are in {skill.path.parent}",
        filled(front, BLANK_LINE.join(step.texts), variables),
    ]
    if inline_commands(front.body):
        parts.insert(1, "A command marked with ! has not been run yet. Run it, and use its output.")
    return BLANK_LINE.join(parts)

"""The bundled graphs: recipes do a job, and templates each show one idea."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from threadle import CommandEntry, hookimpl

if TYPE_CHECKING:
    from threadle import CatalogEntry

_AGENT = "an agent CLI"
_REPOSITORY = f"{_AGENT}, a git repository, a test command"
_SESSION = "a session"

# id: (summary, needs)
_RECIPES = {
    "diff-review-panel": (
        "Review a change for correctness, security and performance.",
        f"{_AGENT}, a git repository",
    ),
    "repo-brief": ("Brief a newcomer on architecture, build and risks.", _AGENT),
    "best-of-n": ("Answer a task in three ways, and merge the answers.", _AGENT),
    "test-triage": ("Diagnose each test failure, in one session.", f"{_AGENT}, test output"),
    "second-opinion": ("Have a fresh agent check a session's work.", f"{_AGENT}, {_SESSION}"),
    "handover-brief": (
        "Turn a session into a brief for whoever takes over.",
        f"{_AGENT}, {_SESSION}",
    ),
    "fix-until-green": ("Fix in a worktree until the tests pass, then apply.", _REPOSITORY),
    "race-and-pick": ("Three agents try a task; you pick the diff to apply.", _REPOSITORY),
    "migrate-files": ("Edit and test each of many files, onto a branch.", _REPOSITORY),
    "task-list": ("Do a list of tasks, each with a fresh agent and a commit.", _REPOSITORY),
    "focused-review": (
        "Review a diff with the specialists that it calls for.",
        f"{_AGENT}, a git repository",
    ),
    "interview-to-spec": ("Answer an agent's questions, and get a spec.", _AGENT),
}
_PYTHON_RECIPES = {
    "split-and-solve": ("Split a task until its parts are small, and do each.", _REPOSITORY),
    "bisect-and-explain": ("Find the commit that broke a test, and say why.", _REPOSITORY),
}

_TEMPLATES = {
    "beginner": {
        "hello-wire": ("A prompt wired to an output.", ""),
        "splice-gate": ("A gate where you approve, edit or reject a text.", ""),
        "one-shot-agent": ("One agent call that describes your project.", _AGENT),
        "param-prompt": ("A param fills a prompt.", ""),
        "prompt-convert": ("A converter wraps its input in a template.", ""),
    },
    "intermediate": {
        "detached-delay": ("A one-minute job to watch or stop.", ""),
        "knot-concat": ("A knot joins two texts.", ""),
        "knot-first": ("A knot takes the first input that has text.", ""),
        "iterator-lines": ("An iterator makes an item of each line.", ""),
        "mute-bypass": ("A muted node beside a bypassed one.", ""),
        "content-tripwire": ("Parks when a line starts with ERROR.", ""),
        "min-chars-tripwire": ("Parks on a text under 40 characters.", ""),
        "judge-branch": ("A judge branches to pass, fail or unsure.", ""),
        "until-reenter": ("A loop that re-enters three times.", ""),
        "wait-idle-gate": ("Waits 15 s for a session to go idle, then parks.", _SESSION),
        "spend-tripwire": ("Skips a branch at $0.25, and stops the run at $0.50.", _AGENT),
    },
    "advanced": {
        "plan-implement-review": ("Plans, edits your files, waits for you, reviews.", _AGENT),
        "cross-tool-distill": ("One agent's session is summarised for another.", _AGENT),
        "session-autopsy": ("A post-mortem of a session, behind a gate.", f"{_AGENT}, {_SESSION}"),
        "skill-invoke-judge": (
            "A judge routes the verdict of a skill.",
            f"{_AGENT}, threadle's own skill",
        ),
        "ply-fan-knot": ("Two agents vote, within three minutes.", _AGENT),
        "iterator-agent": ("An agent call for each line, in one session.", _AGENT),
        "iterator-parallel": ("An agent call for each line, side by side.", _AGENT),
        "agent-err-fallback": ("An agent's error port leads to a fallback.", _AGENT),
        "token-tripwire": ("Skips a branch at 50 tokens.", ""),
    },
    "expert": {
        "expert-guarded-fan": ("Two agents that may fail, two tripwires and a gate.", _AGENT),
        "complex-delay-pipeline": ("Five linked frames of delays, 20 s in all.", ""),
    },
}


@hookimpl
def threadle_commands() -> Iterable[CommandEntry]:
    summary = "Print or install the skill with which a coding agent writes workflows."
    return [CommandEntry("skill", summary, f"{__name__}.skill:Skill", group="Workflows")]


@hookimpl
def threadle_catalog() -> Iterable[CatalogEntry]:
    from threadle import CatalogEntry

    here = Path(__file__).parent
    for name, (summary, needs) in _RECIPES.items():
        yield CatalogEntry(name, "recipe", here / f"recipes/{name}.yaml", summary, needs=needs)
    for name, (summary, needs) in _PYTHON_RECIPES.items():
        path = here / f"recipes/{name.replace('-', '_')}.py"
        yield CatalogEntry(name, "recipe", path, summary, needs=needs)
    for level, templates in _TEMPLATES.items():
        for name, (summary, needs) in templates.items():
            path = here / f"workflows/{name}.json"
            yield CatalogEntry(name, "template", path, summary, level, needs)

"""What may finish a command line: commands, flags, workflows, jobs and providers."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from cleo.io.inputs.argument import Argument
from cleo.io.inputs.option import Option

from threadle import CatalogEntry, Command, CommandEntry, Provider
from threadle.actions.formats import workflow_suffixes
from threadle.actions.targets import project_workflows
from threadle.cli.command import load_command

Candidate = tuple[str, str]
"""A word, and its description."""

_MOST_JOBS = 30


def candidates(asker: Command, words: Sequence[str]) -> list[Candidate]:
    """The last of `words` is the unfinished one, and may be empty."""
    *before, start = words
    found = _after(asker, before, start) if before else _commands(asker, start)
    return [each for each in found if each[0].startswith(start) and each[0].isprintable()]


def _after(asker: Command, before: list[str], start: str) -> Iterable[Candidate]:
    declared = load_command(asker.app, before[0]).all_words()
    options = {f"--{word.name}": word for word in declared if isinstance(word, Option)}
    with_value = {name for name, option in options.items() if option.requires_value()}
    if before[-1] in with_value:
        name = before[-1].removeprefix("--")
    elif start.startswith("-"):
        return [(name, option.description or "") for name, option in options.items()]
    else:
        pairs = itertools.pairwise(before)
        given = sum(not word.startswith("-") and last not in with_value for last, word in pairs)
        arguments = [word for word in declared if isinstance(word, Argument)]
        left = arguments[given:] or [word for word in arguments[-1:] if word.is_list()]
        name = left[0].name if left else ""
    return _BY_NAME[name](asker, start) if name in _BY_NAME else ()


def _commands(asker: Command, _: str) -> Iterator[Candidate]:
    for entry in asker.app.registry.all(CommandEntry).values():
        yield entry.id, entry.summary


def _workflows(asker: Command, start: str) -> Iterator[Candidate]:
    # A path is for the shell to complete.
    if start.startswith((".", "/", "~")):
        return
    for name in project_workflows(asker.app, "."):
        yield name, "this project's"
    suffixes = workflow_suffixes(asker.app)
    for path in sorted(Path().iterdir()):
        if path.suffix.lower() in suffixes:
            yield path.name, "file"
    for entry in asker.app.registry.all(CatalogEntry).values():
        yield entry.id, entry.summary


def _jobs(asker: Command, _: str) -> Iterator[Candidate]:
    yield "last", "the newest job"
    for row in asker.jobs_client.jobs("recent")[:_MOST_JOBS]:
        yield row["id"], f"{row['status']}: {row['label']}"


def _providers(asker: Command, _: str) -> Iterator[Candidate]:
    for name in asker.app.registry.all(Provider):
        yield name, ""


_BY_NAME: dict[str, Callable[[Command, str], Iterable[Candidate]]] = {
    **dict.fromkeys(("target", "workflow", "graph"), _workflows),
    **dict.fromkeys(("job", "jobs", "continue"), _jobs),
    **dict.fromkeys(("provider", "fallback"), _providers),
    "command": _commands,
}
"""By the name of the argument or the flag, so a plugin's commands are completed too."""

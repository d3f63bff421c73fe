"""Tells commands that only read, check or build from those that may act on the world."""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence

# Each runs the command that follows it.
_RUNNER = (
    r"(?:(?:uv|poetry|pdm|hatch|pipenv) run(?: --(?:frozen|locked|no-sync|all-extras))*"
    r"|(?:bundle|pnpm) exec|npx|uvx|python[\d.]* -m) "
)
_WITH_ANY_ARGUMENTS = (
    r"true|false|test|\[|cd|echo|printf|seq|sleep|cat|ls|wc|head|tail|grep|jq|cmp|diff"
    r"|git (?:diff|status|log|show|grep|ls-files|rev-parse)|gh (?:issue|pr) (?:view|list|diff)"
    r"|pytest|unittest|mypy|pyright|ruff|flake8|pylint|tsc|eslint|biome|jest|vitest|mocha"
    r"|node --test|rspec|rubocop|phpunit|ctest|shellcheck|golangci-lint"
    r"|cargo (?:test|nextest|check|clippy|build)|go (?:test|vet|build)|dotnet (?:test|build)"
)
# A further word could name another target, as in `make test deploy`.
_TASK = r"(?:tests?|check|lint|typecheck|build)"
_TASKS = rf"(?: (?:{_TASK}|-[qs]|-j\d*))*"
_WITH_NO_MORE = (
    rf"(?:make|just|mvn|gradlew?){_TASKS} {_TASK}{_TASKS}"
    rf"|(?:npm|pnpm|yarn|bun)(?: run)? {_TASK}(?: --silent)?(?: -- .*)?|npm ci"
)
_COMMAND = rf"(?:{_RUNNER})*(?:(?:{_WITH_ANY_ARGUMENTS})(?: .*)?|{_WITH_NO_MORE})"
# Nothing in it redirects, substitutes or starts a line, and it has not been shortened.
_PLAIN_SCRIPT = r"[\w ./=:,@%+*'\"&|;\[\]-]+"


def is_repeatable(argv: Sequence[str]) -> bool:
    """A script file is not: its name says nothing sure about what it does."""
    program, *words = argv
    if re.fullmatch(r".*/\.?bin/[^/]+|/bin/[^/]+|\./gradlew", program):
        program = program.rpartition("/")[2]
    if program in ("sh", "bash") and len(words) == 2 and words[0] == "-c":
        commands = _commands_in(words[1])
        return bool(commands) and all(map(is_repeatable, commands))
    # No argument may pass for several words.
    line = " ".join(word.replace(" ", "_") for word in (program, *words))
    return bool(re.fullmatch(_COMMAND, line, re.DOTALL))


def _commands_in(script: str) -> list[list[str]]:
    """The commands that `&&`, `|` and the like join. Empty if the script is more than such a
    chain."""
    script = re.sub(r" 2>&1(?!\S)", "", script)
    if not re.fullmatch(_PLAIN_SCRIPT, script):
        return []
    try:
        # A quoted operator leaves a quote open, which counts as not understood.
        return list(filter(None, map(shlex.split, re.split(r"[&|;]+", script))))
    except ValueError:
        return []

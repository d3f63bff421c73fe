"""Tells commands that only check or build from those that may act on the world."""

from __future__ import annotations

import re
from collections.abc import Sequence

# Each runs the command that follows it.
_RUNNER = r"(?:(?:uv|poetry|pdm|hatch|pipenv) run|(?:bundle|pnpm) exec|npx|python[\d.]* -m) "
_WITH_ANY_ARGUMENTS = (
    r"true|false|test|\[|cat|ls|wc|head|tail|grep|cmp|diff|git (?:diff|status|log|grep|ls-files)"
    r"|pytest|unittest|mypy|pyright|ruff|flake8|pylint|tsc|eslint|biome|jest|vitest|mocha"
    r"|node --test|rspec|rubocop|phpunit|ctest|shellcheck|golangci-lint"
    r"|cargo (?:test|nextest|check|clippy|build)|go (?:test|vet|build)|dotnet (?:test|build)"
)
# A further word could name another target, as in `make test deploy`.
_TASK = r"(?:tests?|check|lint|typecheck|build)"
_WITH_NO_MORE = rf"(?:make|just|mvn|gradlew?|(?:npm|pnpm|yarn|bun)(?: run)?) {_TASK}|npm ci"


def is_repeatable(argv: Sequence[str]) -> bool:
    """A script is not: its name says nothing sure about what it does."""
    program, *words = argv
    if re.fullmatch(r".*/\.?bin/[^/]+|\./gradlew", program):
        program = program.rpartition("/")[2]
    # No argument may pass for several words.
    line = " ".join(word.replace(" ", "_") for word in (program, *words))
    pattern = rf"(?:{_RUNNER})*(?:(?:{_WITH_ANY_ARGUMENTS})(?: .*)?|{_WITH_NO_MORE})"
    return bool(re.fullmatch(pattern, line, re.DOTALL))

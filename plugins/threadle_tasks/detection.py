"""Finds a project's test and set-up commands from its files. It runs none of them."""

from __future__ import annotations

import json
import re
from pathlib import Path

from threadle_tasks.project import ProjectConfig

_NODE_INSTALLS = {
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    "yarn.lock": "yarn install --frozen-lockfile",
    "bun.lock": "bun install --frozen-lockfile",
    "bun.lockb": "bun install --frozen-lockfile",
    "package-lock.json": "npm ci",
}
_BY_FILE = {
    "Cargo.toml": ProjectConfig("cargo test"),
    "go.mod": ProjectConfig("go test ./..."),
    "gradlew": ProjectConfig("./gradlew test"),
    "mvnw": ProjectConfig("./mvnw test"),
    "pom.xml": ProjectConfig("mvn test"),
    "mix.exs": ProjectConfig("mix test", "mix deps.get"),
    ".rspec": ProjectConfig("bundle exec rspec", "bundle install"),
}
_PYTHON_TESTS = ("tests/**/test*.py", "test/**/test*.py", "test_*.py", "*/tests/test*.py")


def detect(project: Path) -> ProjectConfig:
    """A project in several languages has the tests of each. Its Makefile has the last word."""
    others = (config for name, config in _BY_FILE.items() if (project / name).is_file())
    found = [each for each in (_python(project), _node(project), next(others, None)) if each]
    test, setup = (" && ".join(filter(None, (each[n] for each in found))) for n in (0, 1))
    if re.search(r"(?m)^test\s*:(?!=)", _text(project / "Makefile")):
        test = "make test"
    return ProjectConfig(test, setup)


def _python(project: Path) -> ProjectConfig | None:
    if not any(any(project.glob(pattern)) for pattern in _PYTHON_TESTS):
        return None
    # A worktree gets a virtualenv that sees the project's, so this needs no set-up.
    for name in (".venv", "venv"):
        if (project / name / "bin/pytest").exists():
            return ProjectConfig(f"{name}/bin/python -m pytest")
    if (project / "uv.lock").is_file():
        return ProjectConfig("uv run pytest", "uv sync --frozen")
    if (project / "poetry.lock").is_file():
        return ProjectConfig("poetry run pytest", "poetry install")
    return ProjectConfig("python3 -m pytest")


def _node(project: Path) -> ProjectConfig | None:
    try:
        manifest = json.loads(_text(project / "package.json"))
        script = str(manifest["scripts"]["test"])
    except (ValueError, LookupError, TypeError):
        return None
    if "no test specified" in script:
        return None
    locked = (command for name, command in _NODE_INSTALLS.items() if (project / name).is_file())
    install = next(locked, "npm install --no-package-lock")
    has_packages = manifest.get("dependencies") or manifest.get("devDependencies")
    # A worktree gets a copy of the project's node_modules.
    needs_install = has_packages and not (project / "node_modules").is_dir()
    return ProjectConfig(f"{install.split()[0]} run test", install if needs_install else "")


def _text(path: Path) -> str:
    return path.read_text("utf-8-sig", errors="replace") if path.is_file() else ""

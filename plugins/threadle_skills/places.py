"""Where skills and rules are kept, in order of precedence."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Literal, NamedTuple

from threadle import App
from threadle.sdk.repositories import up_to_repository_root
from threadle_skills.artifact import Origin

Location = Literal["claude", "agents", "cursor", "opencode", "threadle-custom", "threadle-imported"]

PROJECT_RULES = (
    "CLAUDE.md",
    "CLAUDE.local.md",
    "AGENTS.md",
    ".cursorrules",
    ".github/copilot-instructions.md",
    ".claude/CLAUDE.md",
)
PROJECT_RULE_FOLDERS = (".cursor/rules", ".claude/rules")


class Shelf(NamedTuple):
    """A folder of skills."""

    location: str
    folder: Path
    origin: Origin
    source: str


def project_shelves(project: Path) -> list[Shelf]:
    return [
        *(
            Shelf(tool, project / f".{tool}/skills", "project", f".{tool}/skills")
            for tool in ("claude", "agents", "cursor", "opencode")
        ),
        *_own_shelves(project / ".threadle", ""),
        Shelf("codex", project / ".codex/skills", "project", ".codex/skills"),
        Shelf("opencode", project / ".opencode/skill", "project", ".opencode/skill"),
    ]


def global_shelves(app: App) -> list[Shelf]:
    homes = _tool_homes()
    return [
        *_own_shelves(app.home, ", global"),
        *(
            Shelf(tool, home / "skills", "global", f"{usual}/skills")
            for tool, (home, usual) in homes.items()
        ),
        Shelf("opencode", homes["opencode"][0] / "skill", "global", "~/.config/opencode/skill"),
        *(
            Shelf("opencode", Path.home() / name, "global", f"~/{name}")
            for name in (".opencode/skills", ".opencode/skill")
        ),
    ]


def global_rules() -> list[tuple[Path, str]]:
    """Each file with its source."""
    homes = _tool_homes()
    files = {"claude": "CLAUDE.md", "opencode": "AGENTS.md", "codex": "AGENTS.md"}
    return [(homes[tool][0] / name, f"{homes[tool][1]}, global") for tool, name in files.items()]


def project_folders(directory: str) -> list[Path]:
    """The directory and, inside a repository, its parents up to the root."""
    start, home = Path(directory).resolve(), Path.home().resolve()
    folders = up_to_repository_root(start)
    # A repository of dotfiles does not make the whole home a project.
    return folders if folders and not home.is_relative_to(folders[-1]) else [start]


def _own_shelves(home: Path, suffix: str) -> list[Shelf]:
    origins: tuple[Origin, ...] = ("custom", "imported")
    return [
        Shelf(f"threadle-{origin}", home / "skills" / origin, origin, f"threadle {origin}{suffix}")
        for origin in origins
    ]


def _tool_homes() -> dict[str, tuple[Path, str]]:
    """Where each is, and where it is unless a variable moves it."""

    def home(variable: str, usual: str) -> Path:
        return Path(os.environ.get(variable) or usual).expanduser().absolute()

    return {
        "claude": (home("CLAUDE_CONFIG_DIR", "~/.claude"), "~/.claude"),
        "agents": (Path.home() / ".agents", "~/.agents"),
        "cursor": (Path.home() / ".cursor", "~/.cursor"),
        "opencode": (home("XDG_CONFIG_HOME", "~/.config") / "opencode", "~/.config/opencode"),
        "codex": (home("CODEX_HOME", "~/.codex"), "~/.codex"),
    }

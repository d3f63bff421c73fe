"""A project's `.threadle/config.yaml`."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import yaml

from threadle import Refused, suggest
from threadle.store.files import read_at_most

CONFIG_FILE = ".threadle/config.yaml"
_MOST_BYTES = 1 << 20


class ProjectConfig(NamedTuple):
    test: str = ""
    """The bash command that tests the project."""
    setup: str = ""
    """The bash command that prepares a new worktree."""


def read_config(directory: str) -> ProjectConfig:
    path = Path(directory, CONFIG_FILE)
    try:
        root = yaml.compose(read_at_most(path, _MOST_BYTES), yaml.SafeLoader)
    except FileNotFoundError:
        return ProjectConfig()
    except (OSError, ValueError, RecursionError, yaml.YAMLError) as error:
        raise Refused(f"{path} cannot be read: {error}") from None
    if root is not None and not isinstance(root, yaml.MappingNode):
        raise Refused(f"{path} must hold lines such as `test: pytest`.")
    found: dict[str, str] = {}
    for key, value in root.value if root else ():
        place, name = f"{path}:{key.start_mark.line + 1}", str(key.value).lower()
        if name not in ProjectConfig._fields:
            meant = suggest(name, ProjectConfig._fields)
            raise Refused(f'{place}: unknown key "{name[:80]}"{meant} The keys are test and setup.')
        if name in found:
            raise Refused(f"{place}: {name} is given twice. Join the commands with &&.")
        if not isinstance(value, yaml.ScalarNode):
            raise Refused(f"{place}: {name} must be one command. Join several with &&.")
        found[name] = "" if value.tag.endswith(":null") else value.value.strip()
    return ProjectConfig(**found)


def config_text(config: ProjectConfig) -> str:
    test, setup = (yaml.safe_dump({k: v}, width=1000) for k, v in config._asdict().items())
    return (
        "# Bash commands for `threadle do` and `threadle land`, which run them in a worktree.\n\n"
        f"# A task is done when this passes. Without it, the work is untested.\n{test}\n"
        f"# Installs what the tests need.\n{setup}"
    )

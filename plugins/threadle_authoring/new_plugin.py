"""Starts a plugin package from the files in `plugin_template`."""

from __future__ import annotations

import importlib.util
import re
from pathlib import Path
from string import Template

from threadle import NodeType
from threadle.app import App
from threadle.errors import Refused, UsageError

_TEMPLATES = Path(__file__).parent / "plugin_template"
_MOST_CHARS = 40


def new_plugin(app: App, name: str, parent: Path) -> Path:
    """Write the package `threadle-NAME` under `parent`, and return its folder."""
    short = re.sub(r"[ _]", "-", name.strip().lower()).removeprefix("threadle-")
    if len(short) > _MOST_CHARS or not re.fullmatch(r"[a-z][a-z0-9]*(-[a-z0-9]+)*", short):
        raise UsageError(
            f'"{name[:60]}" is no plugin name. Use up to {_MOST_CHARS} letters from a to z, '
            "digits and dashes, starting with a letter."
        )
    module = f"threadle_{short.replace('-', '_')}"
    folder = parent / f"threadle-{short}"
    if folder.exists():
        raise Refused(f"{folder} exists already. Choose another name, or another --dir.")
    taken = {*(plugin.name for plugin in app.registry.plugins), *app.registry.all(NodeType)}
    if short in taken or importlib.util.find_spec(module):
        raise Refused(f'an installed plugin or node type is named "{short}". Choose another name.')
    for template in _TEMPLATES.rglob("*.template"):
        place = template.relative_to(_TEMPLATES).with_suffix("")
        file = folder.joinpath(*(module if part == "package" else part for part in place.parts))
        file.parent.mkdir(parents=True, exist_ok=True)
        text = Template(template.read_text(encoding="utf-8"))
        file.write_text(text.substitute(name=short, module=module), encoding="utf-8")
    return folder

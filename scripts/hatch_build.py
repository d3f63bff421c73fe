"""The package build's hook: makes what needs npm, unless it is there for these sources.

That is the canvas's bundle, and a copy of the compiler with which TypeScript nodes are run.
"""

from __future__ import annotations

import hashlib
import shutil
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

BUNDLE = "plugins/threadle_web/static"
COMPILER = "plugins/threadle_custom_nodes/typescript"
_COMPILER_FILES = ("lib/typescript.js", "LICENSE.txt", "ThirdPartyNoticeText.txt")
_SOURCES = ("src/**/*", "public/*", "index.html", "package*.json", "tsconfig.json", "vite.*")
_NOT_BUNDLED = (".d.ts", ".test.ts", ".test.tsx")


class CanvasHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        bundle, compiler = Path(self.root, BUNDLE), Path(self.root, COMPILER)
        canvas, stamp = bundle.with_name("canvas"), bundle / "sources.sha256"
        digest = sources_digest(canvas)
        if not (stamp.exists() and stamp.read_text() == digest and compiler.exists()):
            # One that was made from other sources may not fit the server's API.
            shutil.rmtree(bundle, ignore_errors=True)
            try:
                _build(canvas)
                _copy_compiler(canvas / "node_modules/typescript", compiler)
            except (OSError, subprocess.CalledProcessError) as error:
                lost = "no canvas and no TypeScript compiler"
                self.app.display_warning(f"threadle gets {lost}, since npm failed: {error}")
                return
            stamp.write_text(digest)
        for made in (BUNDLE, COMPILER) if version != "editable" else ():
            place = made if self.target_name == "sdist" else made.removeprefix("plugins/")
            build_data["force_include"][str(Path(self.root, made))] = place


def sources_digest(canvas: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(path for pattern in _SOURCES for path in canvas.glob(pattern)):
        if path.is_file() and not path.name.endswith(_NOT_BUNDLED):
            digest.update(f"{path.relative_to(canvas)}\0".encode() + path.read_bytes())
    return digest.hexdigest()


def _build(canvas: Path) -> None:
    # The linters are not needed here, but a developer who has them keeps them.
    tools = "--include=dev" if (canvas / "node_modules").exists() else "--omit=dev"
    subprocess.run(["npm", "install", "--no-save", tools], cwd=canvas, check=True)
    subprocess.run(["npm", "run", "build"], cwd=canvas, check=True)


def _copy_compiler(package: Path, target: Path) -> None:
    target.mkdir(exist_ok=True)
    for name in _COMPILER_FILES:
        shutil.copy(package / name, target)
    # Node would otherwise go by any package.json further up.
    (target / "package.json").write_text('{"type": "commonjs"}\n')

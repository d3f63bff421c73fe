"""How a node's process is started: its arguments and its environment."""

from __future__ import annotations

import os
import shlex
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from threadle import App, Refused, Step, compact_json
from threadle.errors import Missing
from threadle.process.program import SandboxNeeds
from threadle_custom_nodes.folder import NodeFolder
from threadle_custom_nodes.library import own_folder
from threadle_custom_nodes.manifest import Manifest

_HOSTS = Path(__file__).with_name("hosts")
_COMPILER = Path(__file__).with_name("typescript") / "typescript.js"
"""Microsoft's, copied from npm when the package is built."""
_PASSED_ON = (
    "PATH",
    "HOME",
    "LANG",
    "LC_ALL",
    "TERM",
    "SHELL",
    "TMPDIR",
    "TEMP",
    "TMP",
    "USERPROFILE",
    "USERNAME",
    "USERDOMAIN",
    "HOMEDRIVE",
    "HOMEPATH",
    "APPDATA",
    "LOCALAPPDATA",
    "PATHEXT",
    "SystemRoot",
    "COMSPEC",
    "THREADLE_MCP_DEPTH",
    "THREADLE_MCP_STACK",
)
_FOR_A_WORKTREE = ("PYTHONPATH", "PYTHONUSERBASE")
_OF_AN_OUTER_NODE = ("THREADLE_PARAM", "THREADLE_INPUTS_JSON", "THREADLE_RESULT_FD")


class Launch(NamedTuple):
    argv: list[str]
    """The command line. For a class, its host's; `run` or `describe` follows."""
    shown: str
    is_class: bool = True
    on_path: str | None = None
    """The program's name, if it was found on PATH."""

    def argv_for(self, step: Step) -> list[str]:
        """The command line for a step. In a worktree, PATH leads to that tree's programs."""
        path = step.env.get("PATH")
        found = self.on_path and path and shutil.which(self.on_path, path=path)
        return [str(Path(found).absolute()), *self.argv[1:]] if found else self.argv


def launch_of(app: App, node: NodeFolder) -> Launch:
    """Raises `Refused` if this machine cannot start it."""
    if command := node.manifest.command:
        argv = [*_program(node, command[0]), *command[1:]]
        return Launch(argv, shlex.join(command), False, None if "/" in command[0] else command[0])
    entry = str(node.manifest.entry)
    if entry.endswith(".py"):
        own = node.path / ".venv/bin/python"
        python = str(own) if own.exists() else sys.executable
        return Launch([python, "-B", str(_HOSTS / "python_host.py"), entry], f"python {entry}")
    if not (runtime := shutil.which("node")):
        raise Refused(
            Missing(
                f"{node.id}: {entry} needs Node.js, and there is no `node` on PATH. Install Node "
                "20 or later, or mute the node."
            )
        )
    if entry.endswith("ts") and not _COMPILER.exists():
        raise Refused(
            Missing(
                f"{node.id}: {entry} needs the TypeScript compiler, and threadle was built without "
                "it. Install threadle again with `npm` on PATH, or mute the node."
            )
        )
    host = [str(Path(runtime).absolute()), str(_HOSTS / "node_host.mjs")]
    return Launch(
        [*host, str(_COMPILER), str(own_folder(app) / "stripped"), entry], f"node {entry}"
    )


def environment(
    node: NodeFolder, manifest: Manifest, params: Mapping[str, str], step: Step
) -> dict[str, str]:
    if manifest.env == "inherit":
        env = {k: v for k, v in os.environ.items() if not k.startswith(_OF_AN_OUTER_NODE)}
        env |= step.env
    else:
        env = _minimal_environment(step)
    env |= {"THREADLE_NODE": node.id, "THREADLE_NODE_DIR": str(node.path)}
    env["THREADLE_PROJECT_DIR"] = step.directory
    if params:
        env["THREADLE_PARAMS"] = compact_json(params)
    for name, value in params.items():
        env[f"THREADLE_PARAM_{name.upper().replace('-', '_')}"] = value
    if manifest.inputs:
        env["THREADLE_INPUTS_JSON"] = "1"
    if node.in_project:
        # A __pycache__ would change the folder that the user has confirmed.
        env["PYTHONDONTWRITEBYTECODE"] = "1"
    return env


def sandbox_needs(app: App, node: NodeFolder) -> SandboxNeeds:
    return SandboxNeeds(
        readable=[node.path, _HOSTS, _COMPILER],
        private=[own_folder(app) / "stripped"],
        variables=[
            "THREADLE_NODE*",
            "THREADLE_PARAM*",
            "THREADLE_INPUTS_JSON",
            "THREADLE_RESULT_FD",
        ],
    )


def _minimal_environment(step: Step) -> dict[str, str]:
    whole = {**os.environ, **step.env}
    env = {name: whole[name] for name in _PASSED_ON if name in whole}
    for name in step.env.keys() & _FOR_A_WORKTREE:
        # Only what the worktree adds: the user's own entries do not reach it in the project either.
        env[name] = step.env[name].removesuffix(os.pathsep + os.environ.get(name, ""))
    return env


def _program(node: NodeFolder, word: str) -> list[str]:
    word = word.replace("\\", "/") if word.startswith((".\\", "..\\")) else word
    if "/" not in word:
        if found := shutil.which(word):
            return [str(Path(found).absolute())]
        raise Refused(
            Missing(
                f'{node.id}: there is no program "{word[:80]}" on PATH. Install it, or write '
                '"./NAME" for a file of the node. No shell reads "command": give each word apart.'
            )
        )
    path = node.path / word
    if not os.path.isfile(path):  # noqa: PTH113 (takes any name)
        raise Refused(f'{node.id}: there is no program {path}. Correct "command" in node.json.')
    if not os.access(path, os.X_OK):
        raise Refused(f"{node.id}: {path} is not executable. Run chmod +x on it.")
    if not os.access(path, os.R_OK):
        return [str(path)]
    with path.open("rb") as file:
        head = file.read(256)
    first = head.partition(b"\n")[0]
    if first.startswith(b"\xef\xbb\xbf#!") or (first[:2] == b"#!" and b"\r" in first):
        raise Refused(
            f"{node.id}: the #! line of {path} cannot work with a BOM or a Windows line "
            "ending. Save it as plain UTF-8 with LF."
        )
    if first[:2] != b"#!":
        # As execvp does, so as Node's spawn does: text with no #! line is a shell script.
        return [str(path)] if b"\0" in head else ["/bin/sh", str(path)]
    for interpreter in map(os.fsdecode, first[2:].split()[:1]):
        if not os.path.exists(node.path / interpreter):  # noqa: PTH110 (takes any name)
            why = f"the #! line of {path} names {interpreter}, which is not here"
            raise Refused(Missing(f"{node.id}: {why}. Install it, or correct that line."))
    return [str(path)]

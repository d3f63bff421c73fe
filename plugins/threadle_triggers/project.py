"""What `--watch` looks at: the graph, and each file of the project that git does not ignore."""

from __future__ import annotations

import os
from pathlib import Path

from threadle import App, NodeType, ThreadleError, capture, find_target
from threadle.graph.portable import graph_digest
from threadle.sdk.own_logs import own_logs
from threadle.sdk.repositories import up_to_repository_root
from threadle.sdk.services import ProjectStates
from threadle_triggers.contents import Contents, State
from threadle_triggers.globs import Globs

GRAPH = "the graph"
_GIT = ("git", "--no-optional-locks", "-c", "core.fsmonitor=false")
_SUBMODULE = "160000"


class Project:
    def __init__(self, app: App, target: str, directory: Path) -> None:
        self.root = directory
        """Where the names in a state start from."""
        self._app = app
        self._target = target
        self._directory = directory
        self._without = [path.resolve() for path in (app.home, *own_logs())]
        self._contents = Contents(Globs(["."]), directory, self._without)
        self._states: ProjectStates | None = None

    async def find_repository(self) -> None:
        """A folder that its repository ignores is watched as one outside git is."""
        folders = up_to_repository_root(self._directory)
        states = self._app.registry.service(ProjectStates)
        if folders and states and not (folders[1:] and await self._git("check-ignore", ".")):
            self.root, self._states = folders[-1], states
            self._contents = Contents(Globs(["."]), self.root, self._without)

    async def look(self) -> State:
        files = await (self._look_in_git(self._states) if self._states else self._contents.look())
        return {**files, GRAPH: self._graph()}

    async def _look_in_git(self, states: ProjectStates) -> State:
        """Git's index stands for the files that match it, so only the others are read."""
        entries = (line.partition("\t") for line in await self._git("ls-files", "-z", "--stage"))
        staged = {name: entry for entry, _, name in entries}
        listed = await self._git("ls-files", "-z", "--modified", "--others", "--exclude-standard")
        left_out = tuple(f"{path}/" for path in self._without)
        differing = [name for name in listed if not f"{self.root}/{name}/".startswith(left_out)]
        read = await self._contents.look_at(differing)
        state = staged | {name: f"{staged.get(name)} {read.get(name)}" for name in differing}
        for name, entry in state.items():
            is_repository = name.endswith("/") or entry.startswith(_SUBMODULE)
            if is_repository and (self.root / name / ".git").exists():
                state[name] += await states.state_of(self.root / name, self._without)
        return state | {
            "git's HEAD": "".join(await self._git("rev-parse", "-q", "--verify", "HEAD"))
        }

    async def _git(self, *args: str) -> list[str]:
        code, output, complaint = await capture([*_GIT, *args], cwd=str(self.root))
        if code not in (0, 1):
            why = complaint.decode(errors="replace").strip()[:600]
            raise ThreadleError(f"git {args[0]} failed in {self.root}: {why}")
        return list(filter(None, os.fsdecode(output).split("\0")))

    def _graph(self) -> str:
        """A hash of the graph, with the files that it takes in, and without the results that a run
        writes into it."""
        try:
            graph = find_target(self._app, self._target, str(self._directory)).graph
        except (ThreadleError, OSError) as error:
            return str(error)
        return graph_digest(graph, self._app.registry.all(NodeType))

"""Runs git."""

from __future__ import annotations

import contextlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from threadle import ThreadleError, capture

_TIME_LIMIT_S = 1800
# In a git hook these point at the repository that called the hook.
_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
SUBMODULE_MODE = "160000"
NO_MODE = "000000"
_CONFIG = (
    "core.fsmonitor=false",
    f"core.hooksPath={os.devnull}",
    "core.splitIndex=false",
    "core.safecrlf=false",
    "core.ignoreStat=false",
    "core.quotePath=false",
    "submodule.recurse=false",
    "merge.directoryRenames=false",
    "merge.renormalize=false",
)
_GIT = ("git", "--no-optional-locks", *(word for pair in _CONFIG for word in ("-c", pair)))


class GitFailed(ThreadleError):
    pass


class Entry(NamedTuple):
    """A file in a tree or an index."""

    mode: str
    id: str


class Git(NamedTuple):
    """No hook of the user's runs."""

    cwd: Path
    env: Mapping[str, str] = {}
    options: tuple[str, ...] = ()

    def with_env(self, **variables: str | Path) -> Git:
        return self._replace(env={**self.env, **{k: str(v) for k, v in variables.items()}})

    def with_config(self, *pairs: str) -> Git:
        return self._replace(options=(*self.options, *(w for pair in pairs for w in ("-c", pair))))

    def with_index(self, index: Path) -> Git:
        return self.with_env(GIT_INDEX_FILE=index)

    def working_in(self, folder: Path) -> Git:
        """A git that works on that folder's files, whether or not they are a sparse checkout. Needs
        GIT_DIR."""
        git = self._replace(cwd=folder).with_env(GIT_WORK_TREE=folder)
        return git.with_config("core.sparseCheckout=false", "index.sparse=false")

    @contextlib.contextmanager
    def scratch_index(self, copy_of: Path | None = None) -> Iterator[Git]:
        """A copy keeps its date, which tells git which files it must read again."""
        with tempfile.TemporaryDirectory() as scratch:
            if copy_of and copy_of.exists():
                shutil.copy2(copy_of, Path(scratch, "index"))
            yield self.with_index(Path(scratch, "index"))

    async def __call__(self, *args: str, stdin: bytes = b"") -> str:
        return os.fsdecode(await self.raw(*args, stdin=stdin)).removesuffix("\n")

    async def raw(self, *args: str, stdin: bytes = b"") -> bytes:
        return (await self._run(args, stdin, most=0))[1]

    async def ask(self, *args: str, stdin: bytes = b"") -> tuple[bool, str]:
        """Run git, for a command whose exit code 1 means no."""
        code, output = await self._run(args, stdin, most=1)
        return code == 0, os.fsdecode(output).removesuffix("\n")

    async def names(self, *args: str) -> list[str]:
        """The names that git prints, for a command that ends each name with a NUL."""
        return (await self(*args)).split("\0")[:-1]

    async def entries(self) -> dict[str, Entry]:
        """The entries of the index."""
        lines = (line.partition("\t") for line in await self.names("ls-files", "--stage", "-z"))
        return {path: Entry(facts[:6], facts[7:-2]) for facts, _, path in lines}

    async def set_entries(self, entries: Mapping[str, Entry]) -> None:
        """Set these entries in the index. One with NO_MODE is removed."""
        ordered = sorted(entries.items(), key=lambda pair: pair[1].mode != NO_MODE)
        lines = [f"{entry.mode} {entry.id}\t{path}" for path, entry in ordered]
        await self.update_index("--index-info", lines)

    async def update_index(self, options: str, paths: Collection[str]) -> None:
        if paths:
            source = () if options == "--index-info" else ("--stdin",)
            await self("update-index", "-z", *options.split(), *source, stdin=nul_joined(paths))

    async def write_tree(self) -> str:
        """A partial clone may lack the files that it has not checked out."""
        return await self("write-tree", "--missing-ok")

    async def ignored(self) -> list[str]:
        """A folder of which all is ignored is one name, which ends in a slash."""
        which = ("--others", "--ignored", "--exclude-standard", "--directory")
        return await self.names("ls-files", "-z", *which)

    def at_once(self, *args: str) -> str | None:
        """Run git and block, for preflight, which cannot await. None if git says no."""
        env = {**own_environment(), **self.env}
        argv = [*_GIT, *self.options, *args]
        done = subprocess.run(argv, cwd=self.cwd, env=env, capture_output=True)
        return None if done.returncode else os.fsdecode(done.stdout)

    async def _run(self, args: tuple[str, ...], stdin: bytes, most: int) -> tuple[int, bytes]:
        env = {**own_environment(), **self.env}
        argv = [*_GIT, *self.options, *args]
        code, output, complaint = await capture(
            argv, cwd=str(self.cwd), env=env, stdin=stdin, timeout=_TIME_LIMIT_S
        )
        if not 0 <= code <= most:
            why = complaint.decode(errors="replace").strip()[:600]
            raise GitFailed(f"git {args[0]} failed in {self.cwd}: {why}")
        return code, output


def own_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _INHERITED}


def is_repository(folder: Path) -> bool:
    # Codex's sandbox leaves empty `.git` folders behind, in /tmp for one.
    return (folder / ".git").is_file() or (folder / ".git/HEAD").exists()


def root_of(directory: Path) -> Path | None:
    return next((path for path in (directory, *directory.parents) if is_repository(path)), None)


def git_dir_of(root: Path) -> Path:
    if (dot_git := root / ".git").is_file():
        named = dot_git.read_bytes().removeprefix(b"gitdir: ").rstrip(b"\r\n")
        return (root / os.fsdecode(named)).resolve()
    return dot_git.resolve()


def ignores_case(root: Path) -> bool:
    """Whether the file system does. `core.ignoreCase` may have come from another machine."""
    return (root / ".GIT").exists()


def nul_joined(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


def listed(paths: list[str], most: int = 20) -> str:
    return ", ".join(paths[:most]) + (f" and {len(paths) - most} more" if paths[most:] else "")

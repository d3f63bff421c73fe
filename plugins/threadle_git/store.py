"""A git directory of our own, `.git/threadle`, which holds the states of all jobs.

No push reaches its refs or objects, and its git converts no file on the way in or out. It borrows
the objects of the user's last commit, and has a copy of every other object that a job needs.
"""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
import time
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from pathlib import Path

from threadle.sdk.locks import lock_of
from threadle_git.git import Git

_ATTRIBUTES = "* -text !eol -filter -ident !working-tree-encoding merge=text\n"
_EXACT = (
    "core.bare=false",
    "core.autocrlf=false",
    "core.fileMode=true",
    "core.symlinks=true",
    "core.trustctime=true",
    "core.checkStat=default",
    "core.sparseCheckout=false",
    # Every object is a file of its own, and is on disk before a job counts on it.
    "core.bigFileThreshold=1024g",
    "core.fsync=loose-object",
    "core.fsyncMethod=batch",
)
_OBJECT_FOLDERS = ("objects", "copies")
# Another job may be about to keep a newer object.
_UNKEPT_OBJECTS_LAST_S = 3600
_COMMITTED = "committed-"


class Store:
    def __init__(self, users_git: Git, common_dir: Path) -> None:
        self._users_git = users_git
        self._folder = common_dir / "threadle"

    @property
    def exists(self) -> bool:
        return (self._folder / "HEAD").exists()

    @cached_property
    def folder(self) -> Path:
        if not self.exists:
            self._create()
        return self._folder

    @cached_property
    def git(self) -> Git:
        root = self._users_git.cwd
        return Git(root).with_env(GIT_DIR=self.folder, GIT_WORK_TREE=root).with_config(*_EXACT)

    def stat_cache(self, name: str) -> Path:
        """The place for an index that spares reading files again."""
        return self.folder / f"index-{name}"

    async def keep(self, job_id: str, trees: Collection[str]) -> None:
        """Safe from the user's `git gc` until `let_go`."""
        async with lock_of(self.folder):
            await self._keep({job_id: trees})

    async def adopt_old_refs(self) -> None:
        """Threadle 0.1.0 kept states under the user's own refs, which `git push --mirror` sends."""
        async with lock_of(self.folder):
            refs = await self._users_git("for-each-ref", "--format=%(refname)", "refs/threadle/*/*")
            if old := [ref for ref in refs.split() if f"/{_COMMITTED}" not in ref]:
                by_job: dict[str, list[str]] = {}
                for *_, job_id, tree in (ref.split("/") for ref in old):
                    by_job.setdefault(job_id, []).append(tree)
                await self._keep(by_job)
                await _update_refs(self._users_git, (f"delete {ref}" for ref in old))

    async def let_go(self, job_id: str) -> None:
        listing = ("for-each-ref", "--format=delete %(refname)", f"refs/threadle/{job_id}/")
        await _update_refs(self._users_git, (await self._users_git(*listing)).splitlines())
        if self.exists:
            async with lock_of(self.folder):
                if orders := await self.git(*listing):
                    await _update_refs(self.git, orders.splitlines())
                    self._remove_all_but(set(await _objects(self.git, ["--all"])))

    async def copy_in(self, source: Git, trees: Iterable[str], *excluded: str) -> None:
        """Have a copy of the trees' objects, except those in the `excluded` trees."""
        ids = await _objects(source, [*trees, *(f"^{tree}" for tree in excluded)])
        copies = self.git.with_env(GIT_OBJECT_DIRECTORY=self.folder / "copies")
        await _copy(source, copies, [each for each in ids if not self._holds(each)])

    async def copy_out(self, tree: str, *excluded: str) -> None:
        """Give the user's repository a tree that is in the form in which git commits files."""
        ids = await _objects(self.git, [tree, *(f"^{each}" for each in excluded)])
        await _copy(self.git, self._users_git, ids)

    async def _keep(self, by_job: Mapping[str, Collection[str]]) -> None:
        users = self._users_git
        committed = (await users.ask("rev-parse", "-q", "--verify", "HEAD^{tree}"))[1].split()
        await _update_refs(
            users,
            (f"update refs/threadle/{j}/{_COMMITTED}{t} {t}" for j in by_job for t in committed),
        )
        await self.copy_in(self.git, {t for trees in by_job.values() for t in trees}, *committed)
        await _update_refs(
            self.git,
            (f"update refs/threadle/{j}/{t} {t}" for j, trees in by_job.items() for t in trees),
        )

    def _holds(self, object_id: str) -> bool:
        name = f"{object_id[:2]}/{object_id[2:]}"
        return any((self.folder / each / name).exists() for each in _OBJECT_FOLDERS)

    def _remove_all_but(self, needed: set[str]) -> None:
        """`git prune` would also remove our copies of what the user has in a pack."""
        for cache in self.folder.glob("index-*"):
            cache.unlink(missing_ok=True)
        limit = time.time() - _UNKEPT_OBJECTS_LAST_S
        for left_by_a_crash in self.folder.glob("tmp*"):
            with contextlib.suppress(OSError):
                if left_by_a_crash.stat().st_mtime < limit:
                    shutil.rmtree(left_by_a_crash)
        for folder in _OBJECT_FOLDERS:
            for path in (self.folder / folder).glob("??/*"):
                if path.parent.name + path.name not in needed and path.stat().st_mtime < limit:
                    path.unlink()

    def _create(self) -> None:
        hashing = self._users_git.at_once("rev-parse", "--show-object-format") or "sha1"
        files = {
            "HEAD": "ref: refs/heads/none\n",
            "config": (
                "[include]\npath = ../config\n[core]\nrepositoryFormatVersion = 1\nbare = true\n"
                f"[extensions]\nobjectFormat = {hashing.strip()}\n"
            ),
            "info/attributes": _ATTRIBUTES,
            "objects/info/alternates": "../copies\n../../objects\n",
        }
        draft = Path(tempfile.mkdtemp(prefix="threadle-", dir=self._folder.parent))
        for name in ("refs", "info", "objects/info", "copies"):
            (draft / name).mkdir(parents=True)
        for name, text in files.items():
            (draft / name).write_text(text)
        (draft / "info/exclude").symlink_to("../../info/exclude")
        try:
            draft.rename(self._folder)
        except OSError:
            shutil.rmtree(draft)
            if not self.exists:  # Otherwise another process was quicker.
                raise


async def _objects(git: Git, revisions: list[str]) -> list[str]:
    """A partial clone lacks some, which its remote has."""
    listing = ("rev-list", "--objects", "--no-object-names", "--missing=allow-any")
    return (await git(*listing, *revisions)).split()


async def _copy(source: Git, target: Git, ids: list[str]) -> None:
    if ids:
        wanted = "".join(f"{each}\n" for each in ids).encode()
        pack = await source.raw("pack-objects", "--stdout", "-q", "--window=0", stdin=wanted)
        await target("unpack-objects", "-q", stdin=pack)


async def _update_refs(git: Git, orders: Iterable[str]) -> None:
    if text := "".join(f"{order}\n" for order in orders):
        await git("update-ref", "--stdin", stdin=os.fsencode(text))

"""The git side of a forge: fetching, pushing, and what a push would change."""

from __future__ import annotations

import base64
import os
from pathlib import Path
from urllib.parse import urlsplit

from threadle import ThreadleError, capture, one_line
from threadle.process.short import Completed
from threadle.sdk.repositories import up_to_repository_root
from threadle_forge.locating import Location

_TIME_LIMIT_S = 1800
# A hook may be a file of the project's, and would be handed the token.
_GIT = ("git", "-c", f"core.hooksPath={os.devnull}", "-c", "core.quotePath=false")


class Remote:
    """The remote `origin`, or the only one."""

    def __init__(self, directory: str, name: str = "", url: str = "") -> None:
        self.name = name
        self.url = url
        self._directory = directory
        self._env = {**os.environ, "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}

    @classmethod
    async def of(cls, directory: str) -> Remote:
        if not (folders := up_to_repository_root(Path(directory).absolute())):
            raise ThreadleError(f"{directory} is in no git repository, so it has no forge")
        local = cls(str(folders[-1]))
        names = (await local.git("remote")).split()
        if "origin" not in names and len(names) != 1:
            raise ThreadleError(
                'the repository has no remote "origin". Add one with `git remote add origin URL`.'
            )
        name = "origin" if "origin" in names else names[0]
        return cls(local._directory, name, await local.git("remote", "get-url", "--", name))

    def with_env(self, **variables: str) -> Remote:
        other = Remote(self._directory, self.name, self.url)
        other._env = self._env | variables
        return other

    def sign_in(self, location: Location) -> None:
        """Git gets the token in its environment, and sends it to that server alone."""
        secret = base64.b64encode(f"x-access-token:{location.token}".encode()).decode()
        first = int(self._env.get("GIT_CONFIG_COUNT") or 0)
        # The empty value drops a header that the user's config would add.
        for number, value in enumerate(("", f"Authorization: Basic {secret}"), first):
            self._env[f"GIT_CONFIG_KEY_{number}"] = f"http.{location.server}/.extraHeader"
            self._env[f"GIT_CONFIG_VALUE_{number}"] = value
        self._env["GIT_CONFIG_COUNT"] = str(first + 2)

    async def has_stored_credentials(self) -> bool:
        """Whether the repository's own config holds any, where an agent could read them."""
        config = (await self.git("config", "--local", "--includes", "--list")).lower()
        in_url = self.url.startswith("http") and urlsplit(self.url).password
        return "extraheader=authorization" in config or bool(in_url)

    async def tip(self, ref: str) -> str | None:
        """The commit that a ref has on the remote."""
        lines = (await self.git("ls-remote", "--", self.name, ref)).splitlines()
        return next((line.split()[0] for line in lines if line.split()[1] == ref), None)

    async def fetch(self, ref: str) -> str | None:
        """Returns the ref's commit. No ref of the user's changes, so jobs can fetch at once."""
        if commit := await self.tip(ref):
            quiet = (
                "--no-tags",
                "--no-write-fetch-head",
                "--no-recurse-submodules",
                "--no-auto-gc",
            )
            await self.git("fetch", *quiet, "--", self.name, commit)
        return commit

    async def fetch_branch(self, branch: str) -> str:
        if commit := await self.fetch(f"refs/heads/{branch}"):
            return commit
        raise ThreadleError(f'{self.name} has no branch "{branch}"')

    async def push(self, commit: str, ref: str, *options: str) -> str | None:
        """Returns why the remote did not take it, or None."""
        alone = ("--porcelain", "--no-follow-tags", "--no-recurse-submodules")
        done = await self._run("push", *alone, *options, "--", self.name, f"{commit}:{ref}")
        if not done.exit_code:
            return None
        refusals = [line for line in done.stdout.splitlines() if line.startswith(b"!")]
        lines = [*done.stderr.splitlines(), *(line.split(b"\t")[-1] for line in refusals)]
        return _said(b" ".join(line.removeprefix(b"remote:") for line in lines))

    async def push_large_files(self, commit: str) -> None:
        """Git LFS would do this in a hook."""
        uses_lfs = await self.says_yes("grep", "-qF", "filter=lfs", commit, "--", "*.gitattributes")
        if uses_lfs:
            await self.git("lfs", "push", self.name, commit)

    async def local_branch(self, branch: str) -> str:
        done = await self._run("show-ref", "--verify", "--hash", f"refs/heads/{branch}")
        if done.exit_code:
            raise ThreadleError(f'the repository has no branch "{branch}" to push')
        return done.stdout.decode().strip()

    async def contains(self, commit: str, ancestor: str) -> bool:
        return await self.says_yes("merge-base", "--is-ancestor", ancestor, commit)

    async def conflicts(self, one: str, other: str) -> bool:
        return not await self.says_yes("merge-tree", "--write-tree", one, other)

    async def diff(self, base: str, commit: str, *options: str) -> str:
        """What the commit has changed since it left the base, whatever the user's config says."""
        plain = ("--no-color", "--no-ext-diff", "--no-textconv", "--no-relative")
        prefixes = ("--src-prefix=a/", "--dst-prefix=b/", "--inter-hunk-context=0")
        return await self.git("diff", *plain, *prefixes, *options, f"{base}...{commit}")

    async def changed(self, base: str, commit: str) -> set[str]:
        names = await self.diff(base, commit, "--name-only", "--no-renames", "-z")
        return set(names.split("\0")[:-1])

    async def git(self, *args: str, stdin: bytes = b"") -> str:
        return (await self.raw(*args, stdin=stdin)).decode(errors="replace").removesuffix("\n")

    async def raw(self, *args: str, stdin: bytes = b"") -> bytes:
        return (await self._checked(args, stdin, most=0)).stdout

    async def says_yes(self, *args: str) -> bool:
        return not (await self._checked(args, b"", most=1)).exit_code

    async def _checked(self, args: tuple[str, ...], stdin: bytes, most: int) -> Completed:
        done = await self._run(*args, stdin=stdin)
        if not 0 <= done.exit_code <= most:
            raise ThreadleError(f"git {args[0]} failed: {_said(done.stderr)}")
        return done

    async def _run(self, *args: str, stdin: bytes = b"") -> Completed:
        return await capture(
            [*_GIT, *args], cwd=self._directory, env=self._env, stdin=stdin, timeout=_TIME_LIMIT_S
        )


def _said(output: bytes) -> str:
    return one_line(output.decode(errors="replace"), 600)

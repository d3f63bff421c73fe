"""Tells which new ignored files are a step's work, and which are build products or caches."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path

import trio

from threadle_git.git import Git

_TOOL_FOLDER = re.compile(
    r"\.(?!github$).*|__pycache__|.*_(modules|components)|site-packages|dist|htmlcov|Pods"
    r"|.*\.(egg|dist)-info|CMakeFiles|cmake-build-.*|bazel-.*|storybook-static|playwright-report"
)
_TOOL_MARKERS = (
    "CACHEDIR.TAG",
    "pyvenv.cfg",
    "CMakeCache.txt",
    "conda-meta",
    "build.ninja",
    ".git",
)
# Build output at the top of a package, but further down, as in src/build, as often source.
_OUTPUT_FOLDER = re.compile(
    r"_?(build|site)|target|out|output|obj|bin|coverage|vendor|deps|public|te?mp|logs?|cache|var"
    r"|reports?|test-results|gen|generated|debug|release",
    re.IGNORECASE,
)
_MANIFEST = re.compile(
    r"package\.json|pyproject\.toml|setup\.py|conf\.py|Cargo\.toml|go\.mod|pom\.xml|Makefile"
    r"|CMakeLists\.txt|build\.(gradle.*|sbt)|.*\.[cf]sproj|composer\.json|Gemfile|mix\.exs"
)
_CODE = re.compile(
    r".*\.(py[ix]?|ipynb|[cm]?[jt]sx?|vue|svelte|astro|(ba|z|fi)?sh|ps1|bat|rb|erb|php|p[lm]|lua|go"
    r"|rs|[ch](pp|xx)?|cc|hh|cu|mm?|swift|java|kts?|scala|groovy|gradle|clj[sc]?|[cf]s|vb|dart|exs?"
    r"|erl|hs|mli?|nim|zig|jl|r|sql|proto|graphql|tf|nix|cmake|mk|s[ac]ss|less|css|html?|j2|jinja2?"
    r"|tmpl|tpl|hbs|json[c5]?|ya?ml|toml|ini|cfg|conf|properties|spec|mdx?|rst)"
    r"|(Make|Docker|Rake|Gem|Just)file|\.env(\..*)?",
    re.IGNORECASE,
)
_BYPRODUCT = re.compile(
    r".*\.(log|py[co]|[oad]|so|dll|dylib|exe|class|map|tmp|bak|orig|swp|pid|lock|out|prof|db"
    r"|sqlite3?|tsbuildinfo|min\.\w+)|.*[-.]lock\.\w+|_version\.py|next-env\.d\.ts"
    r"|\.?(coverage|junit|lcov|report|test-results)\b.*(?<!\.py)(?<![jt]s)|compile_commands\.json"
)
# A compiler makes these from a source with the same name.
_COMPILED = re.compile(r"(.*?)(\.d\.[cm]?ts|\.[cm]?js|\.css|\.html|\.c|\.cpp)")
_COMPILES = re.compile(r"(.*)\.([cm]?[jt]sx?|vue|coffee|s[ac]ss|less|pyx|md|rst|[yl])")
_GENERATED = re.compile(
    rb"@generated|do not edit|auto-?generated|generated (by|from)", re.IGNORECASE
)
_SELDOM_BUILT = (".py", ".sh", ".rb", ".go", ".rs", ".ts", ".tsx", ".php")
_MOST_BYTES = 1 << 20
_HEAD_BYTES = 1000


async def new_ignored_sources(git: Git, since_ns: int, checkout: Path) -> list[str]:
    """Those written since then in git's worktree, which the user's `checkout` does not have."""
    ignored = await git.ignored()
    new = await trio.to_thread.run_sync(list, _new_files(git.cwd, ignored, since_ns))
    if not (new := [path for path in new if not os.path.lexists(checkout / path)]):
        return []
    others = await git.names("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    classifier = _Classifier(git.cwd, others, since_ns)
    return await trio.to_thread.run_sync(sorted, filter(classifier.is_source, set(new)))


def _new_files(root: Path, names: list[str], since_ns: int) -> Iterator[str]:
    @cache
    def is_a_tools(folder: Path) -> bool:
        if folder == root:
            return False
        is_marked = any(os.path.lexists(folder / marker) for marker in _TOOL_MARKERS)
        return is_marked or bool(_TOOL_FOLDER.fullmatch(folder.name)) or is_a_tools(folder.parent)

    paths = [root / name for name in names]
    while paths:
        path = paths.pop()
        # It may be gone by now, or closed to us.
        with contextlib.suppress(OSError):
            if path.is_symlink() or is_a_tools(path.parent):
                continue
            if path.is_dir():
                paths += [] if is_a_tools(path) else path.iterdir()
            elif not _BYPRODUCT.fullmatch(path.name) and _is_small_and_new(path, since_ns):
                yield str(path.relative_to(root))


def _is_small_and_new(path: Path, since_ns: int) -> bool:
    info = path.stat() if path.is_file() else None
    return bool(info and info.st_ctime_ns >= since_ns and info.st_size <= _MOST_BYTES)


def _is_built_into(source: Path, output: Path) -> bool:
    """As `a/src/b` is into `a/lib/esm/b`, or a folder into itself."""
    if "src" not in source.parts:
        return source == output
    at = source.parts.index("src")
    above, below = source.parts[:at], source.parts[at + 1 :]
    is_beside = output.parts[:at] == above and output.parts[at : at + 1] != ("src",)
    return source == output or (is_beside and output.parts[::-1][: len(below)] == below[::-1])


class _Classifier:
    def __init__(self, root: Path, others: list[str], since_ns: int) -> None:
        """`others` are the files that git does not ignore."""
        self._root, self._others, self._since_ns = root, others, since_ns

    def is_source(self, name: str) -> bool:
        path = Path(name)
        try:
            head = (self._root / name).read_bytes()[:_HEAD_BYTES]
        except OSError:
            return False
        if _GENERATED.search(head):
            return False
        is_script = head.startswith(b"#!")
        if not (is_script or _CODE.fullmatch(path.name)):
            # Data, such as a test's fixture, counts if the step's code names it.
            is_named = bool(path.suffix) and os.fsencode(path.name) in self._changed_code
            return is_named and not self._is_in_output_folder(path)
        if self._is_compiled(path):
            return self._is_imported(path)
        if self._is_in_output_folder(path):
            is_handwritten = is_script or "".join(path.suffixes) in _SELDOM_BUILT
            return (is_handwritten and path.parent.parent in self._packages) or self._is_imported(
                path
            )
        return True

    def _is_compiled(self, path: Path) -> bool:
        """Two files such as `index.js` may be strangers, so their folders must match too."""
        compiled = _COMPILED.fullmatch(path.name)
        sources = self._compilable.get(compiled[1], ()) if compiled else ()
        return any(_is_built_into(source.parent, path.parent) for source in sources)

    def _is_in_output_folder(self, path: Path) -> bool:
        return any(
            _OUTPUT_FOLDER.fullmatch(folder.name) and folder.parent in self._packages
            for folder in path.parents[:-1]
        )

    def _is_imported(self, path: Path) -> bool:
        folder, stem = path.parent.name, path.stem
        ways = (f"{folder}/{stem}", f"{folder}.{stem}", f"{folder} import {stem}")
        return bool(folder) and any(os.fsencode(way) in self._changed_code for way in ways)

    @cached_property
    def _packages(self) -> set[Path]:
        manifests = (name for name in self._others if _MANIFEST.fullmatch(name.rpartition("/")[2]))
        return {Path(), *(Path(name).parent for name in manifests)}

    @cached_property
    def _compilable(self) -> dict[str, list[Path]]:
        found: dict[str, list[Path]] = {}
        for name in self._others:
            if source := _COMPILES.fullmatch(name.rpartition("/")[2]):
                found.setdefault(source[1], []).append(Path(name))
        return found

    @cached_property
    def _changed_code(self) -> bytes:
        """What the step wrote, without the manifests, which name build products."""
        names = (name for name in self._others if _CODE.fullmatch(name.rpartition("/")[2]))
        paths = (self._root / name for name in names)
        return b"\0".join(
            path.read_bytes()
            for path in paths
            if not _MANIFEST.fullmatch(path.name) and _is_small_and_new(path, self._since_ns)
        )

"""Tells which new ignored files are a step's work, and which are build products or caches."""

from __future__ import annotations

import contextlib
import filecmp
import os
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path

import trio

from threadle_git.git import Git
from threadle_git.submodules import FIRST_HEAD

_TOOL_FOLDER = re.compile(
    r"__pycache__|.*_(modules|components)|site-packages|htmlcov|Pods|.*\.(egg|dist)-info|CMakeFiles"
    r"|cmake-build-.*|bazel-.*|storybook-static|playwright-report|lcov-report"
    r"|\.(.*cache.*|.*-work|.*_(tool|output|checkpoints)|[nt]ox|eggs|hypothesis|pixi|pdm-build|git"
    r"|next|nuxt|output|svelte-kit|astro|angular|docusaurus|expo|turbo|nx|vite.*|yarn|pnpm.*|npm"
    r"|vercel|netlify|wrangler|serverless|terraform|gradle|kotlin|idea|bundle|build|deps|libs)"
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
_FIXTURES = re.compile(
    r"(^|/)(_*(fixtures?|snapshots)_*|golden|test[-_]?data|(tests?|spec)/(data|resources))/"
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
    r"|sqlite3?|tsbuildinfo|min\.\w+)|.*[-.]lock\.(json|ya?ml|hcl)|_version\.py|next-env\.d\.ts"
    r"|\.?(coverage|junit|lcov|report|test-results)\b.*\.(xml|json|html|info|txt|md)"
    r"|\.coverage(\..*)?|compile_commands\.json"
)
# By suffix: those of the sources from which a compiler makes a file with the same name.
_SCRIPTS = "ts tsx mts cts js jsx mjs cjs vue coffee"
_BUILT_FROM = {
    **dict.fromkeys(("js", "mjs", "cjs", "d.ts", "d.mts", "d.cts"), _SCRIPTS),
    **dict.fromkeys(("c", "cpp"), "pyx y l"),
    "css": "css scss sass less",
    "html": "html md rst pyx",
}
_COMPILED = re.compile(rf"(.*?)\.({'|'.join(map(re.escape, _BUILT_FROM))})")
_GENERATED = re.compile(
    rb"@generated|do not edit|^\W*((this )?(file|code) (is |was |has been )?)?"
    rb"(auto(matically)?[- ]?generated|generated (automatically|by|from|with))",
    re.IGNORECASE | re.MULTILINE,
)
_SELDOM_BUILT = (".py", ".sh", ".rb", ".go", ".rs", ".ts", ".tsx", ".php")
_MOST_BYTES = 1 << 20
_HEAD_BYTES = 1000
# A hidden folder that gains more files than this is taken for a tool's output.
_MOST_HIDDEN_FILES = 20


async def new_ignored_sources(git: Git, since_ns: int, checkout: Path) -> list[str]:
    """The ignored source files that were written since then in git's worktree. `checkout` is the
    user's."""
    ignored = await git.ignored()

    def new_files() -> set[str]:
        written = _new_files(git.cwd, ignored, since_ns)
        return {name for name in written if _is_news_to(checkout / name, git.cwd / name)}

    if not (ignored and (new := await trio.to_thread.run_sync(new_files))):
        return []
    others = await git.names("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    return await trio.to_thread.run_sync(_Classifier(git.cwd, new, others, since_ns).sources)


def editable_files(root: Path, names: list[str]) -> set[str]:
    """The files at and below these paths that a person might edit, and no build writes."""
    files = _new_files(root, [name for name in names if not _may_be_output(name)], 0)
    return {name for name in files if not _may_be_output(name)}


def _may_be_output(name: str) -> bool:
    return any(part == "dist" or _OUTPUT_FOLDER.fullmatch(part) for part in name.split("/"))


def _is_news_to(users: Path, file: Path) -> bool:
    """A file that the user has too is each checkout's own, as `.env` is, unless it is code."""
    if not os.path.lexists(users):
        return True
    is_code = "".join(file.suffixes) in (*_SELDOM_BUILT, ".js", ".jsx")
    return is_code and users.is_file() and not filecmp.cmp(users, file, shallow=False)


def _new_files(root: Path, names: list[str], since_ns: int) -> Iterator[str]:
    @cache
    def is_a_tools(folder: Path) -> bool:
        if folder == root:
            return False
        is_marked = any(os.path.lexists(folder / marker) for marker in _TOOL_MARKERS)
        is_marked = is_marked and not (folder / FIRST_HEAD).exists()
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
            elif _is_small_and_new(path, since_ns):
                name = str(path.relative_to(root))
                if _FIXTURES.search(name) or not _BYPRODUCT.fullmatch(path.name):
                    yield name


def _is_small_and_new(path: Path, since_ns: int) -> bool:
    info = path.stat() if path.is_file() else None
    return bool(info and info.st_ctime_ns >= since_ns and info.st_size <= _MOST_BYTES)


def _is_built_into(source: Path, output: Path) -> bool:
    """Whether one folder is built into the other, as `a/src/b` is into `a/lib/esm/b`, or a folder
    into itself."""
    if "src" not in source.parts:
        return source == output
    at = source.parts.index("src")
    above, below = source.parts[:at], source.parts[at + 1 :]
    is_beside = output.parts[:at] == above and output.parts[at : at + 1] != ("src",)
    return source == output or (is_beside and output.parts[::-1][: len(below)] == below[::-1])


class _Classifier:
    def __init__(self, root: Path, new: set[str], others: list[str], since_ns: int) -> None:
        """`others` are the files that git does not ignore."""
        self._root, self._others, self._since_ns = root, others, since_ns
        self._new = [Path(name) for name in new]
        self._counts = Counter(folder for path in self._new for folder in path.parents[:-1])

    def sources(self) -> list[str]:
        heads = {path: self._head(path) for path in self._new}
        written = {p: h for p, h in heads.items() if h is not None and not self._is_built(p, h)}
        code = {p for p, h in written.items() if h.startswith(b"#!") or _CODE.fullmatch(p.name)}
        sources = {path for path in code if self._is_source(path, written[path])}
        folders = {path.parent for path in sources} - self._with_other_files
        sources |= {path for path in written.keys() - code if self._is_data(path, folders)}
        return sorted(map(str, sources))

    def _head(self, path: Path) -> bytes | None:
        try:
            with (self._root / path).open("rb") as file:
                return file.read(_HEAD_BYTES)
        except OSError:
            return None

    def _is_source(self, path: Path, head: bytes) -> bool:
        if not (output := self._output_folder(path)):
            # An agent's CLI installs its own packages in such a place.
            return not (path.name == "package.json" and path.parent.name.startswith("."))
        is_script = head.startswith(b"#!") and not path.suffix
        is_handwritten = is_script or "".join(path.suffixes) in _SELDOM_BUILT
        return (is_handwritten and path.parent == output) or self._is_imported(path)

    def _is_data(self, path: Path, source_folders: set[Path]) -> bool:
        """Whether the file is a test's fixture, or lies among new sources, or the step's code names
        it."""
        if self._output_folder(path):
            return False
        if _FIXTURES.search(str(path)):
            return True
        is_named = os.fsencode(path.name) in self._changed_code or self._is_imported(path)
        return bool(path.suffix) and (is_named or path.parent in source_folders)

    def _is_built(self, path: Path, head: bytes) -> bool:
        """Two files such as `index.js` may be strangers, so their folders must match too."""
        if _GENERATED.search(head):
            return True
        compiled = _COMPILED.fullmatch(path.name)
        return compiled is not None and any(
            _is_built_into(source.parent, path.parent)
            for suffix in _BUILT_FROM[compiled[2]].split()
            for source in map(Path, self._by_name.get(f"{compiled[1]}.{suffix}", ()))
        )

    def _output_folder(self, path: Path) -> Path | None:
        for folder in reversed(path.parents[:-1]):
            is_at_top = _OUTPUT_FOLDER.fullmatch(folder.name) and folder.parent in self._packages
            is_large = folder.name[0] == "." and self._counts[folder] > _MOST_HIDDEN_FILES
            if is_at_top or is_large or folder.name == "dist":
                return folder
        return None

    def _is_imported(self, path: Path) -> bool:
        folder, stem = path.parent.name, path.stem
        ways = (f"{folder}/{stem}", f"{folder}.{stem}", f"{folder} import {stem}")
        return bool(folder) and any(os.fsencode(way) in self._changed_code for way in ways)

    @cached_property
    def _packages(self) -> set[Path]:
        manifests = (name for name in self._others if _MANIFEST.fullmatch(name.rpartition("/")[2]))
        return {Path(), *(Path(name).parent for name in manifests)}

    @cached_property
    def _with_other_files(self) -> set[Path]:
        return {Path(), *map(Path, {name.rpartition("/")[0] for name in self._others})}

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name in self._others:
            found.setdefault(name.rpartition("/")[2], []).append(name)
        return found

    @cached_property
    def _changed_code(self) -> bytes:
        """What the step wrote, without manifests and documents, which name build products."""
        names = (name for name in self._others if _CODE.fullmatch(name.rpartition("/")[2]))
        paths = (self._root / name for name in names if not name.endswith((".md", ".rst")))
        return b"\0".join(
            path.read_bytes()
            for path in paths
            if not _MANIFEST.fullmatch(path.name) and _is_small_and_new(path, self._since_ns)
        )

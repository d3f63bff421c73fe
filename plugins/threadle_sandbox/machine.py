"""What every sandbox may read of this machine: the system, and the toolchains on PATH."""

from __future__ import annotations

import contextlib
import os
import stat
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from threadle_sandbox.view import View

_SYSTEM = ("usr", "bin", "sbin", "lib", "lib32", "lib64", "etc", "opt", "sys", "nix/store")
_OF_MACOS = (
    *("System/Library", "System/Cryptexes", "System/Volumes/Preboot/Cryptexes", "Library/Apple"),
    *("Library/Developer", "Library/Frameworks", "Library/Java", "Applications/Xcode.app"),
    *("var/db/timezone", "var/db/xcode_select_link", "var/select"),
)
_TRUST_STORES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE")
# With those in which a version manager, often a git clone itself, keeps its toolchains.
_PROGRAM_FOLDERS = ("bin", "lib", "libexec", "shims", "versions", "version", "installs", "plugins")
# Where the programs in these folders find the real ones.
_MANAGERS = {".cargo/bin": ".rustup", ".volta/bin": ".volta", ".local/bin": ".local/lib"}


def machine_view(hidden: Sequence[Path]) -> View:
    """It goes by threadle's own PATH, since a step's leads to files that a sandbox can change."""
    view, home = View(), Path.home()
    for name in (*_SYSTEM, *(_OF_MACOS if sys.platform == "darwin" else ())):
        view.readable(Path("/", name))
    for path in _closed_to_others("/etc") if os.geteuid() == 0 else ():
        view.hidden(path)
    for path in (Path("/tmp"), Path("/var/tmp"), home):
        if path != Path("/"):
            view.private(path)
    for path in hidden:
        view.hidden(path)
    secret = [_real(path) for path in hidden]
    too_wide = [*secret, _real(home / ".local"), Path("/tmp")]
    stores = [Path(os.environ[name]) for name in _TRUST_STORES if os.environ.get(name)]
    for path in dict.fromkeys([*_toolchains(view, secret), *stores]):
        real = _real(path)
        if not any(each.is_relative_to(real) for each in too_wide):
            view.readable(path)
    return view


def _toolchains(view: View, secret: list[Path]) -> Iterator[Path]:
    yield from map(Path, (sys.prefix, sys.base_prefix, sys.executable))
    for folder in filter(Path.is_absolute, map(Path, os.get_exec_path())):
        if any(map(_real(folder).is_relative_to, secret)):
            continue
        yield from (folder, *_parts_of(_installation_of(folder)))
        for programs, rest in _MANAGERS.items():
            if folder == Path.home() / programs:
                yield Path.home() / rest
        if view.shows(folder) != "readable":
            with contextlib.suppress(OSError):
                for link in filter(Path.is_symlink, folder.iterdir()):
                    if _real(link).is_file() and os.access(link, os.X_OK):
                        yield from _with_interpreter(link)


def _with_interpreter(link: Path) -> Iterator[Path]:
    """A link on PATH leads into an installation, which may be a virtualenv of another Python."""
    yield link
    if (root := _installation_of(folder := _real(link).parent)) != folder:
        yield from _parts_of(root)
        if (python := root / "bin/python").is_symlink():
            yield from (python, _installation_of(_real(python).parent))


def _installation_of(folder: Path) -> Path:
    """What the programs in this folder belong to; the folder itself if that cannot be told."""
    for parent in folder.parents[::-1]:
        if parent.name == "node_modules":
            return parent
    has_libraries = any(os.path.isdir(folder.parent / name) for name in ("lib", "libexec"))  # noqa: PTH112
    is_within = folder.name == "shims" or (folder.name == "bin" and has_libraries)
    return folder.parent if is_within else folder


def _parts_of(root: Path) -> list[Path]:
    """A project of the user's may look like an installation. Only its programs are shown."""
    is_project = any(os.path.lexists(root / name) for name in (".git", ".env"))
    return [root / name for name in _PROGRAM_FOLDERS] if is_project else [root]


def _closed_to_others(folder: str) -> Iterator[Path]:
    """Root owns /etc/shadow and the host's keys, and so needs no privilege to read them."""
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_symlink():
                continue
            if not entry.stat().st_mode & stat.S_IROTH:
                yield Path(entry.path)
            elif entry.is_dir():
                yield from _closed_to_others(entry.path)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))

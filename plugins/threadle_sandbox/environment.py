"""Which environment variables enter a sandbox."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from threadle import Program

_ALLOWED = (
    *("PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "LANG", "LANGUAGE", "LC_*", "TZ"),
    *("CI", "NO_COLOR", "DO_NOT_TRACK", "LD_LIBRARY_PATH", "PKG_CONFIG_PATH", "CC", "CXX"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE"),
    *("VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "PYENV_ROOT", "PYENV_VERSION", "NODE_PATH"),
    *("JAVA_HOME", "GOROOT", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "THREADLE_MARK_*"),
    *("npm_config_offline", "PIP_NO_INDEX", "UV_OFFLINE", "AWS_EC2_METADATA_DISABLED"),
)
_REGISTRIES = ("PIP_INDEX_URL", "UV_DEFAULT_INDEX", "npm_config_registry", "GOPROXY")
_CACHES = {"npm_config_cache": "npm", "CARGO_HOME": "cargo", "GOMODCACHE": "go-modules"}


def environment_of(program: Program, more: Sequence[str], cache: Path) -> dict[str, str]:
    """Of the user's own variables only the listed ones; and all that were set for this program."""
    allowed = (*_ALLOWED, *more, *program.needs.variables)
    prefixes = tuple(name[:-1] for name in allowed if name.endswith("*"))

    def enters(name: str, value: str) -> bool:
        has_no_password = name in _REGISTRIES and "@" not in value
        return name in allowed or name.startswith(prefixes) or has_no_password

    users = {name: value for name, value in program.whole_env.items() if enters(name, value)}
    own = {
        name: value
        for name, value in program.env.items()
        if program.inherits_env or os.environ.get(name) != value
    }
    private = {name: str(cache / folder) for name, folder in _CACHES.items()}
    private |= {"XDG_CACHE_HOME": str(cache), "TMPDIR": "/tmp", "THREADLE_SANDBOX": "1"}
    return users | private | own | dict(program.needs.env) | {"PWD": program.cwd}

"""Which forge a repository's remote is on, and the token for it.

A token goes only to the host that it is for, so a host is never guessed to be of some kind.
"""

from __future__ import annotations

import os
import re
import shutil
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from threadle import ThreadleError, capture

_GITHUB = ("GH_TOKEN", "GITHUB_TOKEN")
_ENTERPRISE = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
_GITEA = ("GITEA_TOKEN", "FORGEJO_TOKEN", "GITEA_SERVER_TOKEN")
TOKEN_VARIABLES = (*_GITHUB, *_ENTERPRISE, *_GITEA)
_SCP_LIKE = re.compile(r"(?:[^@/]+@)?([^:/]+):(?!//)(.+)")


class Location(NamedTuple):
    kind: Literal["github", "gitea"]
    server: str
    api: str
    repository: str
    """`owner/name`."""
    token: str


async def locate(remote_url: str, directory: str) -> Location:
    host, repository = _host_and_repository(remote_url)
    for prefix in ("GITEA", "FORGEJO"):
        if server := _server_in(f"{prefix}_SERVER_URL", host):
            names = tuple(sorted(_GITEA, key=lambda name: not name.startswith(prefix)))
            token = _token_in(names) or _no_token(server, f"Set {names[0]}.")
            return Location("gitea", server, f"{server}/api/v1", repository, token)
    if host in ("github.com", "ssh.github.com") or host.endswith(".ghe.com"):
        host = host.removeprefix("ssh.")
        server, api, names = f"https://{host}", f"https://api.{host}", _GITHUB
    elif server := _server_in("GITHUB_SERVER_URL", host):
        api, names = f"{server}/api/v3", (*_ENTERPRISE, *_GITHUB)
    elif server := _server_in("GH_HOST", host):
        api, names = f"{server}/api/v3", _ENTERPRISE
    else:
        raise ThreadleError(
            f"the remote is on {host}, and threadle does not know which forge that is. For Gitea "
            f"or Forgejo, set GITEA_SERVER_URL=https://{host} and GITEA_TOKEN. For GitHub "
            f"Enterprise, set GH_HOST={host}."
        )
    token = (
        _token_in(names)
        or await _token_of_gh(urlsplit(server).netloc, directory)
        or _no_token(server, f"Set {names[0]}, or run `gh auth login`.")
    )
    return Location("github", server, api, repository, token)


def _host_and_repository(url: str) -> tuple[str, str]:
    if like_scp := _SCP_LIKE.fullmatch(url):
        host, path = like_scp.groups()
    else:
        host, path = urlsplit(url).hostname or "", urlsplit(url).path
    found = re.search(r"([\w.-]+/[\w.-]+)$", path.rstrip("/").removesuffix(".git"))
    if not (host and found):
        raise ThreadleError(
            f"the remote {host}{path} is not a repository on a forge. Set its address with "
            "`git remote set-url origin URL`."
        )
    return host.lower(), found[1]


def _server_in(variable: str, host: str) -> str:
    """The variable's address, if it is that of this host."""
    address = os.environ.get(variable, "").strip().rstrip("/")
    address = address if "://" in address else f"https://{address}"
    return address if urlsplit(address).hostname == host else ""


def _token_in(variables: tuple[str, ...]) -> str:
    for name in variables:
        if token := os.environ.get(name, "").strip():
            if not re.fullmatch(r"[!-~]+", token):
                raise ThreadleError(f"{name} holds a space or a character that no token has")
            return token
    return ""


async def _token_of_gh(host: str, directory: str) -> str:
    if not shutil.which("gh"):
        return ""
    done = await capture(["gh", "auth", "token", "--hostname", host], cwd=directory)
    return "" if done.exit_code else done.stdout.decode().strip()


def _no_token(server: str, fix: str) -> str:
    raise ThreadleError(f"there is no token for {server}. {fix}")

"""What the core's commands ask of plugins, with `app.registry.service(protocol)`."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from threadle.actions.jobs_client import JobsClient
    from threadle.actions.target import Target
    from threadle.app import App
    from threadle.graph.values import Session


class Sessions(Protocol):
    """The index of all providers' stored sessions. Its methods block, and bring it up to date."""

    def listed(
        self,
        app: App,
        *,
        query: str | None = None,
        provider: str | None = None,
        directory: str | None = None,
        by_hand: bool = False,
        limit: int = 40,
    ) -> list[dict[str, Any]]:
        """Newest first, as `threadle sessions --json`. `by_hand` leaves out workflows' own."""

    def named(self, app: App, name: str, directory: str) -> Session:
        """The session for `PROVIDER:ID`, an id, its unique start, or `last` in `directory`.

        `last` is the newest that no workflow began. Raises `NotFound` or `UsageError`.
        """

    def search(self, app: App, text: str, limit: int = 20) -> list[dict[str, Any]]:
        """The messages that hold `text`, as the `results` of `threadle search --json`."""

    def keep_usage(self, app: App) -> None:
        """Take in what jobs have spent, before they are removed from the journal."""


class PluginScaffold(Protocol):
    def write(self, app: App, name: str, parent: Path) -> Path:
        """Write the package of a new plugin under `parent`, and return its folder."""


class ServerClient(Protocol):
    """Asks a running server. Its refusals are raised as the errors that they were there."""

    url: str
    jobs_client: JobsClient

    def call(self, route: str, body: object = None, /, **query: object) -> Any:
        """Ask a route, such as `GET /api/health`."""

    def start(self, target: Target, fields: Mapping[str, Any]) -> dict[str, Any]:
        """Start a detached job. `fields` are those of `RunOptions`."""

    def resume(self, job_id: str, fields: Mapping[str, Any]) -> dict[str, Any]: ...


class ServerClients(Protocol):
    def connect(self, app: App, url: str | None, port: int | None) -> ServerClient:
        """Connect to `url`, else to `port`, else to the default port."""

"""Backs up the user's part of the config dir as one file, and merges such a file back in."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from threadle import Service, hookimpl

if TYPE_CHECKING:
    from threadle import Command, Route


class _Backups:
    def make(self, command: Command, *, with_secrets: bool) -> dict[str, Any]:
        from threadle_backup.reporting import make_and_report

        return make_and_report(command, with_secrets=with_secrets)

    def restore(self, command: Command, backup: dict[str, Any], also: list[str]) -> None:
        from threadle_backup.reporting import restore_and_report

        restore_and_report(command, backup, also)


@hookimpl
def threadle_services() -> Iterable[Service]:
    from threadle.sdk.services import Backups

    return [Service(Backups, _Backups())]


@hookimpl
def threadle_routes() -> Iterable[Route]:
    from threadle_backup.routes import ROUTES

    return ROUTES

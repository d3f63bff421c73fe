"""What the forge plugin offers others. Ask with `app.registry.service(Forges)`."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, Protocol

if TYPE_CHECKING:
    from threadle.app import App


class Issue(NamedTuple):
    number: int
    title: str
    url: str
    text: str
    """The title, the body, and the comments of people with write access. A stranger may have
    written it, so an agent that reads it must work in a sandbox."""
    approval: str = ""
    """Differs each time that the label is put on. Empty if it was not asked for by label."""


class Labelled(NamedTuple):
    issues: list[Issue]
    """The open issues that a person with write access has labelled, the oldest first."""
    refused: dict[int, str]
    """Why each of the others may not be started, by its number."""


class Forges(Protocol):
    """Each method works on the forge of the repository round `directory`, and raises a
    `ThreadleError` that names the cause and the fix."""

    async def check(self, directory: str) -> None:
        """Raises unless there is a remote, and a token that may push to it."""

    async def issue(self, directory: str, number: int) -> Issue: ...

    async def labelled(self, app: App, directory: str, label: str) -> Labelled: ...

    async def claim(self, app: App, directory: str, issue: Issue, owner: str) -> bool:
        """Whether the issue is this owner's to work on. Of all who ask, on any machine, one gets
        True, and gets it again whenever it asks from the same config dir."""

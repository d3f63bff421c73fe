"""What threadle knows about git."""

from collections.abc import Collection, Iterable
from pathlib import Path

from threadle import Service, hookimpl


class _States:
    def __init__(self) -> None:
        self._roots: dict[Path, Path] = {}

    async def state_of(self, directory: Path, without: Collection[Path]) -> str:
        # Not at the top: a command that only looks for another service must not load trio.
        from threadle_git.states import GitStates

        return await GitStates(self._roots).state_of(directory, without)


@hookimpl
def threadle_services() -> Iterable[Service]:
    from threadle import ProjectStates

    return [Service(ProjectStates, _States())]

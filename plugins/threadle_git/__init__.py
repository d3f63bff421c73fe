"""What threadle knows about git."""

from collections.abc import Iterable

from threadle import Service, hookimpl


@hookimpl
def threadle_services() -> Iterable[Service]:
    from threadle import ProjectStates
    from threadle_git.states import GitStates

    return [Service(ProjectStates, GitStates())]

"""What is settled about a plan's agent CLIs before it runs: their versions, and folder trust."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterator

import attrs

from threadle.agents.cli_provider import CliProvider
from threadle.agents.contract import Provider
from threadle.agents.folder_trust import folder_to_trust, trust_in
from threadle.app import App
from threadle.engine.agent_choice import AgentChoice
from threadle.engine.plan import Plan
from threadle.errors import Missing

AskToTrust = Callable[[str, list[str]], Awaitable[bool | None]]
"""Given a folder and what needs trust: True or False to store, or None to store nothing."""


async def outdated_clis(app: App, plan: Plan) -> list[str]:
    used = dict.fromkeys(provider for provider, _ in _local_calls(app, plan))
    reasons = [await provider.outdated(app.home) for provider in used]
    return [Missing(why) for why in reasons if why]


async def offer_trust(app: App, plan: Plan, ask: AskToTrust) -> bool:
    """Ask, if trust would change a call and the user has not decided. True if it was given."""
    directory, settings = plan.options.directory, app.settings.values
    if trust_in(directory, settings) is not None:
        return False
    folder = str(folder_to_trust(directory))
    refusals: list[str] = []
    left_out: list[str] = []
    for provider, choice in _local_calls(app, plan):
        request = choice.sample(directory, settings)
        trusted = attrs.evolve(request, settings={**settings, "trustedFolders": {folder: True}})
        refusals += sorted(set(provider.check(request)) - set(provider.check(trusted)))
        left_out += provider.left_out(request)
    # `--approve-all` marks a run that nobody attends, so it waits only if it could not start.
    if not refusals and (not left_out or plan.options.approve_all or plan.problems):
        return False
    if (answer := await ask(folder, list(dict.fromkeys(left_out or refusals)))) is None:
        return False
    with app.settings.editing() as stored:
        stored.setdefault("trustedFolders", {})[folder] = answer
    settings["trustedFolders"] = stored["trustedFolders"]
    return answer


def _local_calls(app: App, plan: Plan) -> Iterator[tuple[CliProvider, AgentChoice]]:
    agents = () if plan.stand_in else (node.agent for node in plan.nodes if node.executes)
    for choice in dict.fromkeys(c for agent in agents if agent for c in agent.by_pause().values()):
        provider = app.registry.all(Provider).get(choice.provider)
        if isinstance(provider, CliProvider) and (choice.link or plan.launcher.is_local):
            yield provider, choice

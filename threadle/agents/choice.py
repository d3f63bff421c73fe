"""Decides, before a run, which provider, model and access each agent node gets."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from threadle.agents.cli_provider import CliProvider
from threadle.agents.contract import Provider, cannot_fork, unknown_provider
from threadle.agents.settings import AgentSettings
from threadle.engine.agent_choice import DEFAULT, AgentChoice, SessionLink
from threadle.engine.local_launcher import LOCAL, why_not_in_sandbox
from threadle.engine.plan import Action, PlannedNode
from threadle.engine.preflight import Preflight
from threadle.errors import Missing, Problem, Refused, UsageError
from threadle.graph.node_type import Access, AgentSpec
from threadle.process.launcher import Launcher
from threadle.structuring import suggest, unknown_name

AUTO = "auto"
_LATER_AUTO = re.compile(r"auto-([2-9])")
"""The second installed provider, the third and so on, round and round."""
_DRY_RUN = "try a dry run (in a terminal: --dry-run)"


def choose_agents(preflight: Preflight) -> None:
    registry, wanted = preflight.app.registry, preflight.options.provider
    if wanted and wanted != AUTO and wanted not in registry.all(Provider):
        raise UsageError(unknown_provider(registry, wanted))
    for given in preflight.options.fallback:
        if (name := given.partition(":")[0]) != AUTO and name not in registry.all(Provider):
            raise UsageError(f"fallback: {unknown_provider(registry, name)}")
    if not preflight.agents:
        return
    turns = {}
    for index, (node, spec) in enumerate(preflight.agents):
        if later := _LATER_AUTO.fullmatch(spec.provider):
            turns[node] = int(later[1]) - 1
            preflight.agents[index] = node, spec._replace(provider=AUTO)
    chooser = _Chooser(preflight, preflight.is_rehearsal, turns)
    for node, spec in preflight.agents:
        choice = chooser.choose(node, spec)
        node.agent = choice = choice._replace(fallbacks=chooser.fallbacks(node, spec, choice))
        what = f"{choice}, in a sandbox" if choice.sandboxed else str(choice)
        if others := [*choice.by_pause()][1:]:
            what += f", falling back to {', '.join(others)}"
        elevated = choice.access == "full" and not choice.sandboxed
        preflight.actions.append(Action(node.node, what, elevated))


class _Chooser:
    def __init__(
        self, preflight: Preflight, rehearsal: bool, turns: dict[PlannedNode, int]
    ) -> None:
        self._turns = turns
        self._preflight = preflight
        self._rehearsal = rehearsal
        self._options = preflight.options
        self._providers = preflight.app.registry.all(Provider)
        self._with_tools = [name for name, each in self._providers.items() if each.has_tools]
        self._settings = preflight.app.settings.section(AgentSettings)
        self._missing: dict[tuple[Launcher, str], str | None] = {}
        self._checked: dict[AgentChoice, list[str]] = {}
        used = {self._destination(node, spec) for node, spec in preflight.agents if node.executes}
        self._one_provider = len(used) <= 1

    def choose(self, node: PlannedNode, spec: AgentSpec) -> AgentChoice:
        destination = self._destination(node, spec)
        provider = self._providers.get(destination)
        moved = spec.provider not in (destination, AUTO)
        access = self._access(spec, moved)
        name = None if moved or spec.name == DEFAULT or self._names_a_mode(spec) else spec.name
        model = self._model(spec, destination, moved)
        choice = AgentChoice(
            destination,
            name,
            None if model == DEFAULT else model,
            access,
            access or (provider.default_access if provider else "ask"),
            tuple(dict.fromkeys([*spec.allowed_tools, *self._options.allowed_tools])),
            (spec.timeout_ms or self._settings.agent_timeout_ms) / 1000,
            self._settings.agent_silence_ms / 1000,
            spec.empty_workspace,
            self._preflight.links.get(node),
            node in self._preflight.sandboxed and not spec.empty_workspace,
            effort=spec.effort,
            system=spec.system,
            mcp_servers=spec.mcp_servers,
        )
        if choice.link:
            self._check_link(node, spec, choice.link)
        if node in self._preflight.may_not_call or not node.executes:
            return choice
        if provider and not provider.has_tools and spec.provider == AUTO:
            self._warn(f"{provider.id} has no tools: it sees each prompt, but not the project")
        if provider and spec.effort and "effort" not in provider.supports:
            self._warn(f"{provider.id} has no setting for effort, and uses its own")
        if provider:
            self._warn_of_late_spend(provider)
        if not self._rehearsal:
            for problem in self._problems(provider, choice, has_model=model is not None):
                self._preflight.block(node, problem)
            return choice
        if model is None:
            warning = Problem(f"{node.node.label} has no model: a real run needs one", node=node.id)
            self._preflight.warnings.append(warning)
        for problem in self._check(provider, choice) if provider else ():
            self._warn(f"a real run would be refused: {problem}")
        return choice

    def fallbacks(
        self, node: PlannedNode, spec: AgentSpec, first: AgentChoice
    ) -> tuple[AgentChoice, ...]:
        """Those that can do the node's work here. Any other is left out, with a warning."""
        # A session of the user's cannot move, and an empty list keeps the step to its own agent.
        if first.link or spec.fallback == () or not node.executes:
            return ()
        wanted = self._options.fallback or spec.fallback or self._settings.fallback
        found = {(first.provider, first.model): first}
        for name, model in self._named(
            node, first, [wanted] if isinstance(wanted, str) else wanted
        ):
            model = model or self._settings.models.get(name, DEFAULT)
            choice = first.moved_to(name)._replace(model=None if model == DEFAULT else model)
            provider = self._providers[name]
            if (name, choice.model) in found:
                continue
            if not provider.has_tools and self._needs_files(node, spec):
                self._warn(f"{name} is no fallback for a step that needs files: it has no tools")
            elif problems := self._problems(provider, choice, has_model=True):
                self._warn(f"{name} is left out as a fallback: {problems[0]}")
            else:
                self._warn_of_late_spend(provider)
                found[name, choice.model] = choice
        return () if self._rehearsal else tuple(found.values())[1:]

    def _named(
        self, node: PlannedNode, first: AgentChoice, fallback: Sequence[str]
    ) -> Iterator[tuple[str, str]]:
        """Each fallback's provider, and its model if it names one."""
        for name, _, model in (each.partition(":") for each in fallback):
            if name == AUTO:
                others = (each for each in self._with_tools if each != first.provider)
                yield from ((each, "") for each in others if not self._why_missing(each))
            elif name in self._providers:
                yield name, model
            else:
                why = unknown_provider(self._preflight.app.registry, name)
                is_own = "fallback" in node.node.data
                at = Problem.at("data.fallback", why) if is_own else f"the setting fallback: {why}"
                self._preflight.block(node, at)

    def _warn_of_late_spend(self, provider: Provider) -> None:
        own = self._preflight.graph.settings.spend_tripwire_usd
        ceilings = (own, self._options.max_spend, self._options.max_tokens)
        if not provider.meters_live and ceilings != (None, None, None):
            late = "reports its spend only when a call ends"
            self._warn(f"{provider.id} {late}, so the ceiling holds only between its calls")

    def _check_link(self, node: PlannedNode, spec: AgentSpec, link: SessionLink) -> None:
        home = link.session.provider
        if spec.provider not in (home, AUTO):
            self._preflight.block(
                node,
                f"it is a {spec.provider} agent, so it cannot work in a session of {home}. Set its "
                f"provider to {home} or auto, or carry the session over with a context node.",
            )
        elif link.fork and home in self._providers and not self._providers[home].can_fork:
            self._preflight.block(node, cannot_fork(home))
        elif self._options.provider not in (None, AUTO, home) and node.executes:
            why = f"stays with {home} despite the run's provider: its session is there"
            self._preflight.warnings.append(Problem(f"{node.node.label} {why}", node=node.id))

    def _destination(self, node: PlannedNode, spec: AgentSpec) -> str:
        if link := self._preflight.links.get(node):
            return link.session.provider
        wanted = self._options.provider or spec.provider
        if wanted != AUTO:
            return wanted
        first = self._first_choice(self._needs_files(node, spec))
        if turn := self._turns.get(node):
            others = (name for name in self._with_tools if not self._why_missing(name))
            usable = list(dict.fromkeys([first, *others]))
            return usable[turn % len(usable)]
        return first

    def _needs_files(self, node: PlannedNode, spec: AgentSpec) -> bool:
        """Whether the node says that it looks at files or uses tools."""
        reads = spec.access or node.node.data.get("isolation") in ("worktree", "sandbox")
        uses_tools = spec.allowed_tools or self._options.allowed_tools
        acts = uses_tools or spec.access in ("edit", "full") or spec.name not in (None, DEFAULT)
        return bool(acts or (reads and not spec.empty_workspace))

    def _first_choice(self, needs_files: bool) -> str:
        able = self._with_tools if needs_files else list(self._providers)
        preferred = self._settings.preferred_provider
        if preferred and preferred != AUTO:
            if preferred not in self._providers:
                raise Refused(
                    f'the setting preferredProvider names no provider: "{preferred}"'
                    f"{suggest(preferred, self._providers)}"
                )
            if preferred in able:
                return preferred
        return next((name for name in able if not self._why_missing(name)), AUTO)

    def _why_missing(self, name: str, launcher: Launcher | None = None) -> str | None:
        launcher = launcher or self._preflight.launcher
        if (launcher, name) not in self._missing:
            self._missing[launcher, name] = launcher.missing(self._providers[name])
        return self._missing[launcher, name]

    def _names_a_mode(self, spec: AgentSpec) -> bool:
        """Whether a node for any provider names what is a read-only agent on some."""
        return spec.provider == AUTO and any(
            spec.name in provider.read_only_agents for provider in self._providers.values()
        )

    def _access(self, spec: AgentSpec, moved: bool) -> Access | None:
        home = self._providers.get(spec.provider)
        if (home and spec.name in home.read_only_agents) or self._names_a_mode(spec):
            return "read"
        if spec.access or (home and not moved):
            return spec.access
        # Elsewhere, the new provider's default might allow more than the node had.
        return home.default_access if home else "ask"

    def _model(self, spec: AgentSpec, destination: str, moved: bool) -> str | None:
        own = DEFAULT if spec.model and moved else spec.model
        # A model belongs to one provider, so with several it only fills gaps.
        is_for_here = self._options.provider in (None, AUTO, destination)
        if self._options.model and is_for_here and (self._one_provider or own in (None, DEFAULT)):
            return self._options.model
        if own is None or (moved and spec.model != DEFAULT):
            return self._settings.models.get(destination) or own
        return own

    def _problems(
        self, provider: Provider | None, choice: AgentChoice, *, has_model: bool
    ) -> list[str]:
        known = ", ".join(self._providers)
        # A session of the user's is on this machine, and so its agent works here.
        launcher = LOCAL if choice.link else self._preflight.launcher
        if choice.provider == AUTO:
            where = "" if launcher.is_local else " on any worker"
            none = f"no agent CLI is installed{where} ({', '.join(self._with_tools)})."
            return [Missing(f"{none} Install one, or {_DRY_RUN}.")]
        if provider is None:
            advice = (
                f"Install its plugin, or choose one of {known} (in a terminal: --provider)."
                f"{self._preflight.app.registry.disabled_hint}"
            )
            opening = f'unknown provider "{choice.provider}"'
            return [unknown_name(opening, choice.provider, self._providers, advice)]
        problems = []
        if why := self._why_missing(provider.id, launcher):
            problems.append(
                f"{why} Or choose another provider (in a terminal: --provider), or {_DRY_RUN}."
            )
        if not has_model:
            problems.append(
                "no model is set. Choose one for the node or for the run (in a terminal: --model), "
                f"or in the settings (in a terminal: `threadle config models.{provider.id} "
                "MODEL`). `default` is the CLI's own choice."
            )
        if choice.mcp_servers and "mcp_servers" not in provider.supports:
            problems.append(f"{provider.id} cannot be given mcpServers. Choose another provider.")
        elif choice.mcp_servers and not launcher.is_local:
            problems.append(
                "its mcpServers are set up for this machine, and may hold keys, so they are not "
                "sent to a worker. Set them up in the agent CLI there instead."
            )
        checked = self._check(provider, choice)
        return [
            *map(Missing, problems),
            *(p for p in checked if launcher.is_local or not isinstance(p, Missing)),
        ]

    def _check(self, provider: Provider, choice: AgentChoice) -> list[str]:
        """The provider's own objections. What it would leave out becomes a warning."""
        if choice not in self._checked:
            directory = self._options.directory
            sample = choice.sample(directory, self._preflight.app.settings.values)
            self._checked[choice] = list(provider.check(sample))
            if choice.sandboxed and (why := why_not_in_sandbox(provider, sample)):
                self._checked[choice].append(why)
            is_here = self._preflight.launcher.is_local
            if is_here and isinstance(provider, CliProvider) and (out := provider.left_out(sample)):
                self._warn(provider.left_out_remark(out, directory))
        return self._checked[choice]

    def _warn(self, warning: str) -> None:
        if warning not in self._preflight.warnings:
            self._preflight.warnings.append(warning)

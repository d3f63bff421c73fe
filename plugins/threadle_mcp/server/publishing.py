"""Which workflows are offered as tools."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from threadle import (
    App,
    CatalogEntry,
    NotFound,
    Refused,
    RunOptions,
    ThreadleError,
    find_target,
    suggest,
)
from threadle.actions.formats import located, split_entry
from threadle.actions.frontend import Frontend
from threadle.actions.running import clear_to_run, plan_for
from threadle.actions.target import Target
from threadle.actions.targets import file_target
from threadle.actions.trust import mark_trusted
from threadle.engine.plan import Plan
from threadle.sdk.catalog import bundled_target
from threadle.sdk.editing import saved_target
from threadle_mcp.settings import McpSettings

_KEY = "mcpPublishAllowlist"
_LONGEST_NAME = 64


class Published(NamedTuple):
    entry: str
    """A saved graph's id, a bundled graph's id, or a file's whole path."""

    @property
    def is_file(self) -> bool:
        return self.entry.startswith("/")

    @property
    def id(self) -> str:
        file = Path(self.entry)
        name = (file.suffix.partition(":")[2] or file.stem) if self.is_file else self.entry
        return re.sub(r"[^A-Za-z0-9_-]", "_", name)

    @property
    def tool(self) -> str:
        return f"wf_{self.id}"[:_LONGEST_NAME]

    def target(self, app: App, directory: str) -> Target:
        """The workflow, as it is now."""
        if self.is_file:
            # Not "file", which would be consent to whatever the calling agent writes into it.
            written = file_target(app, "project", *split_entry(app, self.entry))
        elif self.entry in app.registry.all(CatalogEntry) and not app.graphs.has(self.entry):
            written = bundled_target(app, self.entry)
        else:
            written = saved_target(app, self.entry)
        return find_target(app, written, directory)


class Offer(NamedTuple):
    published: Published
    target: Target | None
    error: str | None = None

    def row(self) -> dict[str, Any]:
        name = self.target and self.target.graph.name
        entry, tool = self.published.entry, self.published.tool
        return {"tool": tool, "workflow": entry, "name": name, "error": self.error}


def published(app: App) -> list[Published]:
    listed = app.fresh().settings.section(McpSettings).mcp_publish_allowlist
    return list(map(Published, app.graphs.ids() if listed is None else dict.fromkeys(listed)))


def offer(app: App, each: Published, directory: str) -> Offer:
    try:
        target = each.target(app, directory)
        _refuse_subgraph(target)
    except ThreadleError as error:
        return Offer(each, None, str(error))
    return Offer(each, target)


async def publish(app: App, name: str, options: RunOptions, frontend: Frontend) -> Published:
    """Asks for the user's word where `threadle run` would, since no call can."""
    target = find_target(app, name, options.directory)
    _refuse_subgraph(target)
    plan = plan_for(app, target, options, lambda node: True)
    refuse_gates(plan)
    if plan.malformed:
        raise Refused(*located(target.graph.source, plan.malformed))
    # Params come with each call, and what this machine lacks may be there by then.
    await clear_to_run(app, target, plan._replace(problems=[]), frontend)
    new = Published(f"{target.ref}:{target.entry}" if target.entry else target.ref)
    with _editing(app) as entries:
        if rival := next((e for e in entries if Published(e).tool == new.tool), None):
            if rival != new.entry:
                raise Refused(f"{rival} is published as {new.tool} already. Rename one of them.")
        else:
            entries.append(new.entry)
        if new.is_file:
            mark_trusted(app, target.graph)
    return new


def unpublish(app: App, name: str) -> Published:
    """Withdraw a workflow, named by its tool's name or as it was published; it need not exist any
    more."""
    with _editing(app) as entries:
        for each in map(Published, entries):
            if name in (each.entry, each.id, each.tool) or os.path.realpath(name) == each.entry:
                entries[:] = [entry for entry in entries if entry != each.entry]
                return each
        known = [Published(entry).id for entry in entries]
        raise NotFound(
            f'"{name}" is not published{suggest(name, known)} See `threadle mcp published`.'
        )


def refuse_gates(plan: Plan) -> None:
    if gates := [n.node.label for n in plan.nodes if n.type.asks_user and n.executes]:
        raise Refused(
            f'"{plan.graph.name}" has {len(gates)} interactive gate(s), which nobody can answer '
            f"in an MCP call: {', '.join(gates)}. Bypass or remove them."
        )


def _refuse_subgraph(target: Target) -> None:
    if target.graph.kind == "subgraph":
        raise Refused(f'"{target.graph.name}" is a sub-workflow, and cannot be published')


@contextlib.contextmanager
def _editing(app: App) -> Iterator[list[str]]:
    with app.settings.editing() as values:
        entries = app.fresh().settings.section(McpSettings).mcp_publish_allowlist
        if entries is None:
            raise Refused(
                f"{_KEY} is null, which publishes every saved workflow. To pick some, first run "
                f"`threadle config unset {_KEY}`."
            )
        yield entries
        values[_KEY] = entries

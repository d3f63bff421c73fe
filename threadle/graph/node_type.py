"""How a plugin describes a node type."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import attrs

from threadle.structuring import json_keys

if TYPE_CHECKING:
    from threadle.graph.value_types import ValueType
    from threadle.graph.values import Value
    from threadle.registry import Registry

Access = Literal["read", "ask", "edit", "full"]
"""What an agent may do, narrowest first.

read  look only; a denied edit is expected, and is only listed
ask   nothing is granted; nobody is there to ask, so a denied edit fails the call
edit  change the project's files; other tools only as `allowed_tools` says
full  no permission checks and no sandbox
"""


Effort = Literal["low", "medium", "high", "xhigh", "max"]


class McpServer(NamedTuple):
    """A server that an agent is given. Its `env`, `url` and `headers` may hold keys."""

    name: str
    transport: Literal["stdio", "http", "sse"]
    argv: tuple[str, ...] = ()
    cwd: str = "/"
    env: tuple[tuple[str, str], ...] = ()
    url: str = ""
    headers: tuple[tuple[str, str], ...] = ()
    tools: tuple[str, ...] | None = None
    """Those that are granted; None for all. The request's `allowed_tools` has rules for them."""


class AgentSpec(NamedTuple):
    """The agent that a node asks for. The run's flags and the settings have their say later."""

    provider: str
    name: str | None = None
    model: str | None = None
    access: Access | None = None
    allowed_tools: tuple[str, ...] = ()
    timeout_ms: int | None = None
    empty_workspace: bool = False
    effort: Effort | None = None
    system: str | None = None
    mcp_servers: tuple[McpServer, ...] = ()
    fallback: tuple[str, ...] | None = None
    """Each is `PROVIDER` or `PROVIDER:MODEL`. None leaves it to the settings."""


class Port(NamedTuple):
    """A port that one node has, for `Setup.ports`."""

    name: str | None = None
    """The name is None for the only port on its side."""
    type: ValueType = "text"
    required: bool = False
    max_wires: int | None = None


class Keeps(NamedTuple):
    """What of a node's result is copied into its data in the saved graph."""

    keys: tuple[str, ...]
    write: Callable[[str], dict[str, Any]]
    authored_if_unwired: bool = False
    attachment: str | None = None
    """`write` gets the result's attachment under this key, in place of its text."""


class Wires(NamedTuple):
    """What a canvas allows on a type's main ports, and `threadle check` reports. None is any."""

    max_in: int | None = None
    max_out: int | None = None
    fed_by: tuple[str, ...] | None = None
    never_feeds: tuple[str, ...] = ()
    role_in: str | None = None
    role_out: str | None = None
    """The `data.role` that a canvas gives a new wire. The target's comes first."""


class Picker(NamedTuple):
    """Lets users choose a value from the rows of an API route. Keys may be paths, as `ref.name`."""

    route: str
    """The path of a GET route, with any query. If no plugin serves it, users type the value."""
    fills: Mapping[str, str]
    """For each key of `data` that a choice sets, the key of the row that it comes from."""
    label: tuple[str, ...] = ("name",)
    """The keys that may name a row; the first that it has does."""
    detail: tuple[str, ...] = ()
    rows: str | None = None
    """The key of the reply that has the rows, if the reply is not itself a list."""
    extra: tuple[Mapping[str, Any], ...] = ()
    """Rows that come before the route's."""
    narrowed_by: str | None = None
    """A key of `fills`. Rows that agree with the node there are the only ones shown, if any do."""
    palette: str | None = None
    """A heading under which the palette offers a node for each row."""
    defines: bool = False
    """The chosen row has the node's `label`, `glyph`, `inputs`, `outputs` and `params`."""


class Look(NamedTuple):
    """How a canvas draws a type. What is left out is worked out from its id and its config."""

    name: str | None = None
    glyph: str | None = None
    category: str | None = None
    card: tuple[str, ...] | None = None
    """The keys of `data` that are widgets on the card. The inspector has them all."""
    multiline: tuple[str, ...] = ()
    advanced: tuple[str, ...] = ()
    """The keys that the inspector folds away while they are not set."""
    labels: Mapping[str, str] = {}
    pickers: Mapping[str, Picker] = {}
    start: Mapping[str, Any] = {}
    """A new node's `data`."""


class Variants(NamedTuple):
    """One key of `data` picks a second config class, which is read from `data` too."""

    key: str
    configs: Callable[[Registry], Mapping[str, type]]


class ShortForm(NamedTuple):
    """How a step of a workflow file spells a node. Values pass unchanged, in both directions."""

    key: str
    """The step's key that selects this form, such as `agent`."""
    fields: Mapping[str, str]
    """For each key of the step, its key in `data`. Either may be a path, as `ref.provider`."""
    implied: Mapping[str, Any] = {}
    """By key of `data`: its value where the step gives none."""
    summary: str | None = None
    """The type's summary otherwise."""
    takes_defaults: bool = False
    """The file's `defaults` apply to it."""


class NodeOption(NamedTuple):
    """Keys that one plugin reads from the data of another's nodes, as a step wrapper does."""

    id: str
    config: type
    """An attrs class whose fields all have defaults."""
    node_types: tuple[str, ...]
    prepare: Callable[[Any, Any], None] | None = None
    """The preflight check of a node that sets one of the keys, after the node's own."""


class NodeType(NamedTuple):
    id: str
    summary: str
    config: type
    """An attrs class, built from the node's `data` before the run starts."""
    run: Callable[[Any, Any], Awaitable[Value | str | None]] | None
    """Gets the config and a `Step`. None for what is only drawn. A result of None is idle."""
    prepare: Callable[[Any, Any], Any] | None = None
    """Gets the config and a `Setup`. It raises `Refused`, or returns the config for `run`."""
    title: Callable[[Any], str] | None = None
    """The node's name in the log, from its config; the type's id otherwise."""
    outputs: tuple[str, ...] = ()
    """Named ports, beside the main one. `err` is the error port; `reenter` closes a loop."""
    failure_ports: tuple[str, ...] = ()
    """The `outputs` that a bypassed node leaves empty."""
    templates: tuple[str, ...] = ()
    """The keys of `data` that `run` passes through `step.fill`."""
    needs_wire: bool = False
    needs_text: bool = False
    """Idle, without being run, if no text arrives."""
    per_item: bool = False
    """If items arrive, `run` is called once for each."""
    pure: bool = False
    """Quick, with a result that config and inputs alone decide; it is redone, not stored."""
    asks_user: bool = False
    is_output: bool = False
    is_frame: bool = False
    keeps: Keeps | None = None
    value_type: Callable[[Any], ValueType] | None = None
    """The type of its result, from its config; text otherwise."""
    wires: Wires = Wires()
    variants: Variants | None = None
    from_file: str | None = None
    """A key of `data` whose text may be in a file: with `text`, `textFile` names that."""
    complete: Callable[[dict[str, Any]], dict[str, Any]] | None = None
    """For export: its `data`, with what the file format requires and we let users leave out."""
    look: Look = Look()
    read_only: bool = False
    """The node is not pure, yet changes nothing. Like a pure node, it runs beside an arm not
    taken."""
    merges: bool = False
    """The node's wires are alternatives: one that passed a decision makes up for an arm not
    taken."""
    picks: Callable[[Any], bool | None] | None = None
    """For a gate: the `pick` that it gives `step.review`, from its config."""
    markers: Mapping[str, tuple[str, ...]] = {}
    """By key of `data`: what `run` fills in there beside params, such as `input` for {{input}}."""
    verbatim: Mapping[str, str] = {}
    """The keys of `data` that are no templates in a step, each with the advice for who tries."""
    returns: Callable[[Any], Mapping[str, Any] | None] | None = None
    """The JSON Schema of its result, from its config. The text is JSON, or bare for a string."""
    names_steps: tuple[str, ...] = ()
    """The keys of `data` that hold the id of a step, whose result `step.named` gives."""
    short_forms: tuple[ShortForm, ...] = ()
    uses_folder: bool = True
    """False if it works in no `step.directory`, and so needs no worktree."""

    def options(self, registry: Registry) -> list[NodeOption]:
        """The keys that other plugins read from the data of such a node."""
        return [each for each in registry.all(NodeOption).values() if self.id in each.node_types]

    dynamic: bool = False
    """It runs the user's code, which asks for steps as it goes. Those are stored, and it is not.

    The id of each begins with the node's own and a dot.
    """

    def data_keys(self, registry: Registry) -> frozenset[str]:
        configs = [
            self.config,
            *(option.config for option in self.options(registry)),
            *(self.variants.configs(registry).values() if self.variants else ()),
        ]
        keys = [key for cls in configs if attrs.has(cls) for key in json_keys(cls).values()]
        keys += [f"{self.from_file}File"] if self.from_file else []
        return frozenset([*keys, *(self.keeps.keys if self.keeps else ())])

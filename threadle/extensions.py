"""The small descriptions that hooks return. Node types and providers have their own modules."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    from threadle.agents.contract import Provider
    from threadle.app import App
    from threadle.cli.foreground import ForegroundCommand
    from threadle.engine.options import RunOptions
    from threadle.engine.setup import Setup
    from threadle.engine.step import Step
    from threadle.graph.source import Loaded, WorkflowFile
    from threadle.graph.values import Value
    from threadle.process.launcher import Launcher
    from threadle.store.events import Spend
    from threadle.store.journal.jobs import Job


class RunFacts(NamedTuple):
    spend_usd: float
    elapsed_ms: float
    failures: int
    """Nodes that failed without ending the run."""


class Verdict(NamedTuple):
    tripped: bool
    reason: str


class Tripwire(NamedTuple):
    id: str
    """The node's `mode`."""
    config: type
    """An attrs class, read from the node's data."""
    evaluate: Callable[[Any, RunFacts, Value], Awaitable[Verdict]]
    warning: Callable[[Any], str | None] | None = None
    """Says before the run if a config cannot work as its author meant."""


class StepWrapper(NamedTuple):
    id: str
    wrap: Callable[[Step, Callable[[Step], Awaitable[Value | None]]], Awaitable[Value | None]]
    """Gets the step and the next layer inward, which it may call, or answer in place of."""
    order: int = 50
    recheck: Callable[[Step, Value], Awaitable[None]] | None = None
    """Gets a finished step and its result before the job builds on that again: on a resume, and
    after a gate. It raises `StepError` if the result no longer holds, which fails the job."""


class NodeOption(NamedTuple):
    """Keys that one plugin reads from the data of another's nodes, as a step wrapper does."""

    id: str
    config: type
    """An attrs class whose fields all have defaults."""
    node_types: tuple[str, ...]
    prepare: Callable[[Any, Setup], None] | None = None
    """The preflight check of a node that sets one of the keys, after the node's own."""


class JobCleaner(NamedTuple):
    """Both get the app and a job's id."""

    id: str
    release: Callable[[App, str], Awaitable[None]]
    """The job's processes have ended. It may be resumed later."""
    remove: Callable[[App, str], Awaitable[None]]
    """The job is being pruned."""
    suspend: Callable[[App, str], Awaitable[None]] | None = None
    """Takes the place of `release` for a job that is not done, to keep what a resume needs."""


class JobNews(NamedTuple):
    job: Job
    """With its new status."""
    detail: str | None
    """The error, or what it waits for."""
    spend: Spend
    outputs: Mapping[str, str]
    """Empty until it has ended."""


class JobListener(NamedTuple):
    id: str
    hear: Callable[[App, JobNews], Awaitable[None]]


class BackupPart(NamedTuple):
    name: str
    content: bytes | None
    """None if all of it is left out."""
    left_out: str | None = None
    """What the backup lacks of it, and why."""


class BackupSection(NamedTuple):
    id: str
    """Its parts are `ID/NAME` in a backup. It answers for `ID` and `ID.json` in the config dir."""
    save: Callable[[App, bool], Iterable[BackupPart]]
    """Gets the app, and whether the user has asked for secrets too."""
    restore: Callable[[App, bytes], str | None]
    """Merges one part in, replacing nothing. Returns what the user should know, if anything.

    Raises `Refused` if it takes nothing, as it must the second time. The caller holds the lock
    on the config dir.
    """
    on_request: bool = False
    """It holds code or steers what runs, so it comes back only with `--with ID`."""


class Evidence(NamedTuple):
    kind: Literal["diff", "text"]
    title: str
    text: str


class AttachmentKind(NamedTuple):
    id: str
    """Its key in `Value.attachments`."""
    describe: Callable[[App, Any], Awaitable[list[Evidence]]]
    """What a gate shows of one such attachment."""
    builds_on: Callable[[Any, Any], bool] | None = None
    """Whether the first of two includes the second. With this, inputs of which neither builds on
    the other are rivals: a gate has the user pick one."""
    source: Callable[[Any], str] | None = None
    """Who made it, in a few words: a gate adds that to a candidate's label."""


class Watcher(NamedTuple):
    id: str
    watch: Callable[[App, Callable[[str, dict[str, Any]], None]], Awaitable[None]]
    """Gets the app and `publish(type, data)`, which sends an event to the server's listeners."""


class Route(NamedTuple):
    id: str
    """The method and the path, such as `GET /api/graphs/{graph_id}`."""
    handle: Callable[..., Any]
    """Gets the app, then by name the path's parts and, if it declares them, `query` and `body`.

    Those two are built by `structure` from the classes that they are annotated with. A plain
    function runs in a thread, an async one on the event loop. Its docstring goes into the
    OpenAPI document. It returns JSON data, or raises a `ThreadleError`.
    """
    returns: Any
    """The type that describes what `handle` returns: an attrs class, or a list of one."""
    status: int = 200
    admits: Callable[..., bool] | None = None
    """Checks a request in place of the server's token, which then does not open this route.

    It gets the app, then by name the path's parts and `raw`, a `RawRequest`. So may `handle`.
    """
    most_bytes: int | None = None
    """A limit on the body. It may be above the server's own only if the path has no `{part}`."""


class Service(NamedTuple):
    id: type
    """The Protocol by which others ask for it."""
    implementation: object


class CommandEntry(NamedTuple):
    id: str
    summary: str
    target: str
    """The `threadle.Command` subclass, as `module:Class`."""
    aliases: tuple[str, ...] = ()


class RunOption(NamedTuple):
    id: str
    """The flag without its dashes. Steps find its value in `step.options.extra`."""
    description: str
    takes_value: bool = False
    stand_in: Callable[[Any, App], Provider] | None = None
    """Makes, from the flag's value, the provider that answers every agent call of the run.

    Such a run is a rehearsal: it is never taken for real results, and leaves saved graphs alone.
    """
    inert: bool = False
    """The run starts no child process: such a node passes its input on."""
    is_path: bool = False
    """The value is made absolute, since the server or a resume may work elsewhere."""
    settle: Callable[[Any, App, str], Any] | None = None
    """Turns the value, given the run's directory, into one that means the same on a resume.

    That is what is stored, and settled again. Nodes ask for it with `setup.option`.
    """
    site: Callable[[Any, App, str], Launcher] | None = None
    """Finds, from the value and the run's directory, the machines that take the run's agent calls
    and commands. Preflight calls it, except for a rehearsal. It may block, and raise `Refused`."""


class RunDriver(NamedTuple):
    id: str
    """The flag without its dashes."""
    description: str
    drive: Callable[[ForegroundCommand, str, RunOptions], int]
    """Gets the command, the target and the options, in place of the run; returns the exit code."""


class SettingsSection(NamedTuple):
    id: str
    config: type
    """An attrs class whose fields all have defaults."""
    secret: tuple[str, ...] = ()
    """The keys that go into a backup only with `--with-secrets`."""
    granting: tuple[str, ...] = ()
    """The keys that give trust or start programs. A restore shows them, and does not set them."""


class FileSchema(NamedTuple):
    id: str
    """The name that `threadle schema` takes."""
    config: type
    """The attrs class that the file is read into."""


class WorkflowFormat(NamedTuple):
    id: str
    suffixes: tuple[str, ...]
    """In lower case, with the dot."""
    load: Callable[[App, WorkflowFile], Loaded]
    """Raises `Refused`. It runs none of the file's code: the user may not have agreed to that."""
    dump: Callable[[App, dict[str, Any], bytes | None], bytes] | None = None
    """Gets a graph's document, and what the file holds now if it exists. Returns its content."""
    entries: Callable[[bytes], list[str]] | None = None
    """For files that may hold several workflows, or none: their names, for `FILE:NAME`."""
    schema: Callable[[App], dict[str, Any]] | None = None
    """The JSON Schema that `threadle schema ID` prints."""


class CatalogEntry(NamedTuple):
    id: str
    kind: Literal["template", "recipe"]
    path: Path
    summary: str
    level: str = ""
    needs: str = ""

"""What hooks return for other plugins to use. The core reads none of these."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from threadle.app import App
    from threadle.engine.facts import RunFacts
    from threadle.graph.values import Value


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


class BackupPart(NamedTuple):
    name: str
    content: bytes | None
    """The part's bytes, or None if all of it is left out."""
    left_out: str | None = None
    """What the backup lacks of it, and why."""


class BackupSection(NamedTuple):
    id: str
    """The section's parts are `ID/NAME` in a backup. It answers for `ID` and `ID.json` in the
    config dir."""
    save: Callable[[App, bool], Iterable[BackupPart]]
    """Gets the app, and whether the user has asked for secrets too."""
    restore: Callable[[App, bytes], str | None]
    """Merges one part in, replacing nothing. Returns what the user should know, if anything.

    Raises `Refused` if it takes nothing, as it must the second time. The caller holds the lock
    on the config dir.
    """
    on_request: bool = False
    """The section holds code or steers what runs, so it comes back only with `--with ID`."""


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
    OpenAPI document. It returns its reply, or raises a `ThreadleError`.
    """
    returns: Any = None
    """For a `handle` that returns JSON data: the config class that describes it, or a list of one.

    One that returns instances of such a class names it in its return annotation instead.
    """
    status: int = 200
    admits: Callable[..., bool] | None = None
    """Checks a request in place of the server's token, which then does not open this route.

    It gets the app, then by name the path's parts and `raw`, a `RawRequest`. So may `handle`.
    """
    most_bytes: int | None = None
    """A limit on the body. It may be above the server's own only if the path has no `{part}`."""


class FileSchema(NamedTuple):
    id: str
    """The name that `threadle schema` takes."""
    config: type
    """The attrs class that the file is read into."""

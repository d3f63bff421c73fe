"""How a plugin describes a flag of `threadle run`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from threadle.app import App
from threadle.process.launcher import Launcher, Provider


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

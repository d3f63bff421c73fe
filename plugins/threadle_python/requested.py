"""A step that a workflow's code has asked for."""

from __future__ import annotations

from typing import Any

from threadle import Step
from threadle.engine.digests import digest
from threadle.engine.key import StepKey
from threadle.engine.plan import PlannedNode
from threadle.graph.values import Input
from threadle_python.scopes import Name


class _Key(StepKey):
    """It is known by its request, and never by the steps that came before it."""

    def __init__(self, host: Step, planned: PlannedNode, inputs: list[Input], name: Name) -> None:
        super().__init__(host.run.digester, planned, inputs, (), None)
        self._host = host.key
        self._name = name
        self.identity = name.identity
        self.fingerprint = digest(name.identity, planned.code)

    @property
    def path(self) -> str:
        return self._name.path

    @property
    def settings_digest(self) -> str:
        return self._host.settings_digest

    def follows(self, other: StepKey) -> bool:
        """Any step that has finished may be what the code went by."""
        return other is not self


class RequestedStep(Step):
    takes_failure = False
    """Whether the code wants a result that leaves by a failure port, in place of an error."""

    def __init__(self, host: Step, planned: PlannedNode, inputs: list[Input], name: Name) -> None:
        super().__init__(host.run, planned, inputs, ())
        self.key = _Key(host, planned, inputs, name)

    def fill(self, text: str) -> str:
        """The code has made its texts already, so nothing in them is a template."""
        return text

    def evaluate(self, text: str) -> Any:
        return text

    def wired(self, port: str) -> bool:
        kind = self.planned.type
        is_last = kind.asks_user or self.attempt > self.node.retry
        return self.takes_failure and is_last and port in kind.failure_ports

"""Checks the wires of a node against the ports that it declared in `prepare`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from threadle.engine.plan import PlannedNode, Wire
from threadle.engine.setup import Declarations
from threadle.errors import Unwired
from threadle.graph.model import REENTER
from threadle.graph.node_type import Port
from threadle.graph.value_types import FITS, ValueType


def check_ports(preflight: Declarations, node: PlannedNode) -> None:
    for problem in (*_input_problems(node), *_output_problems(node)):
        preflight.block(node, problem)


def unproven_types(node: PlannedNode) -> Iterator[str]:
    """The wires that preflight lets by, though their types do not match."""
    for wire in node.sources:
        port, carried = _port(node.own_inputs, wire.target_port), _carried(wire)
        if port and _fits(carried, port.type) and port.type not in FITS[carried]:
            yield (
                f"{_title('input', port)} expects {port.type} and {wire.source.node.label} gives "
                f"{carried}, so only a run can tell whether it fits"
            )


def _input_problems(node: PlannedNode) -> Iterator[str]:
    if not node.own_inputs:
        return
    arrivals = [(wire, _port(node.own_inputs, wire.target_port)) for wire in node.sources]
    for wire, port in arrivals:
        if port is None:
            names = ", ".join(str(each.name) for each in node.own_inputs)
            yield (
                f'a wire arrives at the port "{wire.target_port}", but its inputs are {names}; '
                "correct its targetHandle"
            )
        elif not _fits(carried := _carried(wire), port.type):
            yield (
                f"{_title('input', port)} expects {port.type}, but {wire.source.node.label} gives "
                f"{carried}. Correct the wire, or convert the value with a data node."
            )
    for port in node.own_inputs:
        count = sum(port is reached for _, reached in arrivals)
        if port.required and not count and node.sources:
            yield Unwired(
                f"required {_title('input', port)} is not wired. Add a wire with the targetHandle "
                f'"in:{port.name}", or mute the node.'
            )
        yield from _too_many("input", port, count)


def _output_problems(node: PlannedNode) -> Iterator[str]:
    if node.reentries and REENTER in node.outputs:
        yield f'a wire from a port named "{REENTER}" would close a loop; rename the port'
    for port in node.own_outputs:
        count = sum(port is _port(node.own_outputs, wire.port) for wire in node.targets)
        yield from _too_many("output", port, count)


def _too_many(side: str, port: Port, count: int) -> Iterator[str]:
    if port.max_wires is not None and count > port.max_wires:
        yield f"{_title(side, port)} takes {port.max_wires} wire(s) but has {count}. Remove some."


def _port(ports: Sequence[Port], name: str | None) -> Port | None:
    if ports and (name is None or ports[0].name is None):
        return ports[0]
    return next((port for port in ports if port.name == name), None)


def _carried(wire: Wire) -> ValueType:
    source = wire.source
    if source.node.muted or source.node.bypassed or source.config is None:
        return "text"
    if port := _port(source.own_outputs, wire.port):
        return port.type
    return source.type.value_type(source.config) if source.type.value_type else "text"


def _fits(carried: ValueType, wanted: ValueType) -> bool:
    # Text, as from an agent, may hold anything, and only the run can tell. Scalars are JSON.
    return wanted in FITS[carried] or carried == "text" or wanted == "json"


def _title(side: str, port: Port) -> str:
    return f'{side} "{port.name}"' if port.name else f"its {side}"

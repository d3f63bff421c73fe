"""What a node gets on stdin, and what its answer means. No I/O."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from threadle import BLANK_LINE, Port, StepError, Value, canonical_text, compact_json, parse_json
from threadle.graph.value_types import js_trim
from threadle.graph.values import Input
from threadle_custom_nodes.manifest import Manifest, as_text


def stdin_for(node_id: str, manifest: Manifest, inputs: Sequence[Input]) -> str:
    ports = manifest.input_ports
    texts: dict[str | None, list[str]] = {port.name: [] for port in ports}
    for value, _, wanted, _ in inputs:
        name = wanted if manifest.inputs and wanted else ports[0].name
        if name not in texts:
            raise _unfit(f'{node_id}: a wire arrives at "{name}", but it has no such input')
        if value.text is not None:
            texts[name].append(value.text)
    values = {name: BLANK_LINE.join(arrived) for name, arrived in texts.items() if arrived}
    for port in ports:
        if port.name not in values:
            if port.required:
                raise _unfit(f'{node_id}: required input "{port.name}" has no value')
            continue
        if why := _mismatch(node_id, "input", "expects", port, values[port.name]):
            raise _unfit(why)
    return compact_json(values) if manifest.inputs else values[None]


def value_from(node_id: str, manifest: Manifest, answer: str, wired: Sequence[str]) -> Value:
    """`wired` are the named ports by which wires leave."""
    ports = manifest.output_ports
    texts: Mapping[str | None, str] = (
        _named(node_id, answer) if manifest.outputs else {None: answer}
    )
    for port in ports:
        if port.name not in texts:
            raise StepError(f'{node_id}: output is missing port "{port.name}"')
        if why := _mismatch(node_id, "output", "declares", port, texts[port.name]):
            raise StepError(why)
    # Any handle stands for a single output.
    named = {port.name: texts[port.name] for port in ports if port.name}
    return Value(texts[ports[0].name], ports=named or dict.fromkeys(wired, answer) or None)


def check_wired_outputs(node_id: str, manifest: Manifest, wired: Sequence[str]) -> None:
    """Check the wires of a node whose ports preflight could not know."""
    names = [port.name for port in manifest.outputs or ()]
    for name in wired if names else ():
        if name not in names:
            raise _unfit(f'{node_id}: a wire leaves by "{name}", but it has {", ".join(names)}')


def _mismatch(node_id: str, side: str, verb: str, port: Port, text: str) -> str | None:
    try:
        canonical_text(text, port.type)
    except ValueError as why:
        if port.name:
            return f'{node_id}: {side} "{port.name}" {verb} {port.type} but {why}'
        return f"{node_id} {verb} {port.type} {side} but {why}"
    return None


def _named(node_id: str, answer: str) -> Mapping[str | None, str]:
    try:
        document = parse_json(js_trim(answer))
    except ValueError:
        document = None
    if not isinstance(document, dict):
        raise StepError(
            f'{node_id} declares named outputs but gave no JSON object of them: "{answer[:80]}"'
        )
    return {name: as_text(value) for name, value in document.items()}


def _unfit(message: str) -> StepError:
    return StepError(message, retry=False)

"""The node type `custom`. Every run imports this, so the rest loads only when a graph has one."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from threadle import Look, NodeType, Picker, ShortForm, config

if TYPE_CHECKING:
    from threadle import Setup, Step, Value
    from threadle_custom_nodes.preflight import Prepared


@config
class Ref:
    name: str


@config
class CustomConfig:
    ref: Ref
    params: dict[str, Any] | None = None


def _prepare(config: CustomConfig, setup: Setup) -> Prepared:
    from threadle_custom_nodes.preflight import prepare

    return prepare(config.ref.name, config.params or {}, setup)


async def _run(prepared: Prepared, step: Step) -> Value | None:
    from threadle_custom_nodes.runner import run

    return await run(prepared, step)


def _complete(data: dict[str, Any]) -> dict[str, Any]:
    from threadle_custom_nodes.manifest import as_text

    params = {name: as_text(value) for name, value in data.get("params", {}).items()}
    return {**data, "params": params} if params else data


_INSTALLED = Picker(
    "/api/custom-nodes",
    {"ref.name": "name"},
    label=("label",),
    detail=("error", "description"),
    palette="Custom nodes",
    defines=True,
)

NODE_TYPE = NodeType(
    "custom",
    "Runs a program or a class of your own.",
    CustomConfig,
    _run,
    _prepare,
    title=lambda prepared: prepared.node.id,
    templates=("params",),
    needs_wire=True,
    complete=_complete,
    short_forms=(ShortForm("uses", {"uses": "ref.name", "with": "params"}),),
    look=Look(
        "Custom node",
        "⌁",
        "Code",
        card=(),
        labels={"ref.name": "Node"},
        pickers={"ref.name": _INSTALLED},
    ),
)

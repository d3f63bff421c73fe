"""What an editor needs to make steps, and to complete their templates."""

from __future__ import annotations

from typing import Annotated, Any

from threadle import App, NodeType, Route, config
from threadle.graph.model import Graph, graph_from
from threadle.graph.templates import RESERVED
from threadle.sdk.short_forms import Form, short_forms
from threadle_web.operations.names import Name, names_in_scope

Row = dict[str, Any]


@config
class StepKind:
    key: str
    """The step's key in a workflow file, such as `agent`."""
    type: str
    summary: str
    text: str | None
    """The key of `data` that has the step's own text, such as a prompt."""
    main: list[str]
    """The keys of `data` that this key of the file sets."""
    keys: list[str]
    """All the keys of `data` that such a step can have."""
    implied: dict[str, Any]
    """By key of `data`: its value where the file gives none."""


@config
class StepRules:
    kinds: list[StepKind]
    reserved: list[str]
    """The words that cannot be a step's id."""
    verbatim: dict[str, list[str]]
    """By node type: the keys of `data` that are no templates."""
    names_steps: dict[str, list[str]]
    """By node type: the keys of `data` that hold a step's id."""


@config
class InStep:
    node: str | None = None
    """Without it, the names are those for the graph's output."""
    at_its_end: bool = False
    """After the block's own steps, as for `until`."""


def get_step_rules(app: App) -> Row:
    """The kinds of step that workflow files have a key for."""
    types = app.registry.all(NodeType)
    forms = short_forms(app.registry)
    return {
        "kinds": [_kind(form) for key, form in forms.items() if key != "uses"],
        "reserved": sorted(RESERVED),
        "verbatim": {name: list(kind.verbatim) for name, kind in types.items()},
        "namesSteps": {name: list(kind.names_steps) for name, kind in types.items()},
    }


def list_names(app: App, query: InStep, body: Annotated[Row, Graph]) -> list[Row]:
    """What a template in that step can refer to."""
    found = names_in_scope(app, graph_from(body), query.node, at_its_end=query.at_its_end)
    return [{"name": name, "detail": detail} for name, detail in found]


def _kind(form: Form) -> Row:
    return {
        "key": form.key,
        "type": form.node_type.id,
        "summary": form.summary,
        "text": form.fields.get(form.key),
        "main": [own for path, own in form.fields.items() if path.partition(".")[0] == form.key],
        "keys": list(form.fields.values()),
        "implied": dict(form.implied),
    }


ROUTES = [
    Route("GET /api/step-rules", get_step_rules, StepRules),
    Route("POST /api/drafts/names", list_names, list[Name]),
]

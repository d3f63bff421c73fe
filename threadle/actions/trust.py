"""Which graphs need the user's word before they run. It is given for content, not for a name."""

from __future__ import annotations

from pathlib import Path

from threadle.actions.targets import Target
from threadle.app import App
from threadle.engine.plan import Plan
from threadle.graph.model import Graph
from threadle.graph.portable import authored, digest
from threadle.store.files import private_folder


def why_unconfirmed(app: App, target: Target, plan: Plan) -> str | None:
    reasons = [_why_graph(app, target, plan), *_unconfirmed_code(app, plan).values()]
    return "; ".join(filter(None, reasons)) or None


def _why_graph(app: App, target: Target, plan: Plan) -> str | None:
    if target.kind == "saved" and target.graph.document.get("origin") == "imported":
        why = "it came in by import"
    elif target.file and any(action.elevated for action in plan.actions):
        why = "it has agents that bypass permissions or the sandbox"
    elif target.kind == "example" and plan.actions:
        why = f"{target.ref} was found by its name, not named as a file"
    else:
        return None
    return None if _receipt(app, target.graph).exists() else why


def manifest(plan: Plan) -> list[str]:
    """What the graph would execute, muted nodes too."""
    return [
        f"{action.node.place}: {action.what}{' (muted)' if action.node.muted else ''}"
        for action in plan.actions
    ] or ["no agent and no program"]


def confirm(app: App, graph: Graph) -> None:
    _sign(_receipt(app, graph))


def confirm_code(app: App, plan: Plan) -> None:
    for receipt in _unconfirmed_code(app, plan):
        _sign(receipt)


def _unconfirmed_code(app: App, plan: Plan) -> dict[Path, str]:
    """The missing receipts, and why each is needed."""
    strangers = dict.fromkeys(action.stranger for action in plan.actions if action.stranger)
    receipts = {app.home / "confirmed" / f"code-{each.digest}": each.why for each in strangers}
    return {receipt: why for receipt, why in receipts.items() if not receipt.exists()}


def _sign(receipt: Path) -> None:
    private_folder(receipt.parent)
    receipt.touch()


def _receipt(app: App, graph: Graph) -> Path:
    # Kept apart from the graph, so that no file can arrive with its own confirmation.
    return app.home / "confirmed" / digest(authored(graph, app.registry.node_types))

"""Which graphs need the user's word before they run. It is given for content, not for a name."""

from __future__ import annotations

from pathlib import Path

from threadle.actions.target import Pull, Target
from threadle.app import App
from threadle.engine.plan import Plan, UntrustedCode
from threadle.graph.model import Graph
from threadle.graph.node_type import NodeType
from threadle.graph.portable import graph_digest
from threadle.store.files import private_folder

_RECEIPTS = "confirmed/v1"
"""A receipt is an empty file named by a digest, so its folder says how that is made."""


def why_unconfirmed(app: App, target: Target, plan: Plan) -> str | None:
    reasons = [_why_graph(app, target, plan), *_unconfirmed_code(app, plan).values()]
    return "; ".join(filter(None, reasons)) or None


def _why_graph(app: App, target: Target, plan: Plan) -> str | None:
    document = target.graph.document
    is_own = target.kind == "inline" or (target.kind == "saved" and "copyOf" not in document)
    if target.kind == "saved" and is_import(target.graph):
        why = "it came in by import"
    elif target.restored:
        why = "its job came from a backup"
    elif target.files and any(action.elevated for action in plan.actions):
        why = "it has agents that bypass permissions or the sandbox"
    elif target.kind in ("example", "project") and plan.actions:
        why = f"{target.ref} was found by its name, not named as a file"
    elif imports := unconfirmed_imports(app, target):
        why = f"{imports[0].line}, which came in by import"
    elif plan.actions and not is_own and (private := [p for p in target.pulls if p.private]):
        why = private[0].line
    else:
        return None
    return None if _receipt(app, target.graph).exists() else why


def unconfirmed_imports(app: App, target: Target) -> list[Pull]:
    return [p for p in target.pulls if p.imported and not _receipt(app, p.imported).exists()]


def manifest(plan: Plan) -> list[str]:
    """What the graph would execute, muted nodes too."""
    return [
        f"{action.node.label}: {action.what}{' (muted)' if action.node.muted else ''}"
        for action in plan.actions
    ] or ["no agent and no program"]


def manifest_rows(plan: Plan) -> list[dict[str, object]]:
    """`manifest` as data."""
    return [
        {"nodeId": node.id, "label": str(node.data.get("label") or node.id), "kind": node.type}
        | {"detail": what, "flags": ["elevated"] * elevated, "muted": node.muted}
        for node, what, elevated, *_ in plan.actions
    ]


def is_import(graph: Graph) -> bool:
    return graph.document.get("origin") == "imported"


def is_confirmed(app: App, graph: Graph) -> bool:
    return _receipt(app, graph).exists()


def confirm(app: App, graph: Graph) -> None:
    _sign(_receipt(app, graph))


def confirm_code(app: App, plan: Plan) -> None:
    for receipt in _unconfirmed_code(app, plan):
        _sign(receipt)


def _unconfirmed_code(app: App, plan: Plan) -> dict[Path, str]:
    """The missing receipts, and why each is needed."""
    untrusted_code = dict.fromkeys(action.untrusted for action in plan.actions if action.untrusted)
    return {
        _code_receipt(app, each): each.why for each in untrusted_code if not is_trusted(app, each)
    }


def is_trusted(app: App, untrusted: UntrustedCode) -> bool:
    return _code_receipt(app, untrusted).exists()


def mark_trusted(app: App, content: UntrustedCode | Graph) -> None:
    """Note that the user has agreed to it, outside a run."""
    _sign(_receipt(app, content) if isinstance(content, Graph) else _code_receipt(app, content))


def _code_receipt(app: App, untrusted: UntrustedCode) -> Path:
    return app.home / _RECEIPTS / f"code-{untrusted.digest}"


def _sign(receipt: Path) -> None:
    private_folder(receipt.parent)
    receipt.touch()


def _receipt(app: App, graph: Graph) -> Path:
    # Kept apart from the graph, so that no file can arrive with its own confirmation.
    return app.home / _RECEIPTS / graph_digest(graph, app.registry.all(NodeType))

"""The picker for a key of a node's data: the type's own, else the one that its name implies."""

from __future__ import annotations

from collections.abc import Collection

from threadle import App, NodeType, Picker, Route

ANY_PROVIDER = "auto"
OWN_CHOICE = "default"


def picker_for(app: App, kind: NodeType, key: str, keys: Collection[str]) -> Picker | None:
    """`keys` are all that the type has."""
    picker = kind.look.pickers.get(key) or _implied(key, keys)
    served = picker and f"GET {picker.route.partition('?')[0]}" in app.registry.all(Route)
    return picker if served else None


def _implied(key: str, keys: Collection[str]) -> Picker | None:
    provider = next((name for name in ("ref.provider", "provider") if name in keys), None)
    of_provider = {provider: "provider"} if provider else {}
    if key == provider:
        first_found = {"id": ANY_PROVIDER, "version": "whichever is installed"}
        extra = () if "ref.sessionId" in keys else (first_found,)
        return Picker("/api/providers", {key: "id"}, ("id",), ("missing", "version"), extra=extra)
    if key == "model":
        own = ({"id": OWN_CHOICE, "about": "the CLI's own choice"},)
        fills, detail = {key: "id", **of_provider}, ("about", "provider")
        return Picker("/api/models", fills, ("id",), detail, extra=own, narrowed_by=provider)
    if (key, provider) in (("ref.name", "ref.provider"), ("agent", "provider")):
        source = {"ref.source": "source"} if key == "ref.name" else {}
        fills = {key: "name", **of_provider, **source}
        return Picker("/api/agents", fills, detail=("provider",), narrowed_by=provider)
    if key == "ref.sessionId":
        fills = {key: "id", **of_provider, "snapshot.title": "title"}
        fills |= {"snapshot.projectDir": "projectDir"}
        return Picker("/api/sessions", fills, ("title", "id"), ("projectDir",))
    if key == "payloadHash":
        return Picker("/api/payloads", {key: "hash", "kind": "kind"}, ("preview",), ("kind",))
    return None

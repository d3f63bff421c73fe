"""The values of a node's params."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from threadle import Refused, compact_json, suggest
from threadle_custom_nodes.manifest import Manifest, as_text

# They travel in one environment variable, and Linux takes none of 128 KiB.
_MAX_BYTES = 131_000


def param_values(
    node_id: str, manifest: Manifest, given: Mapping[str, object], fill: Callable[[str], str]
) -> dict[str, str]:
    """Checked, not normalised. Raises `Refused` with all that is wrong."""
    declared = manifest.params or []
    unset = [param.name for param in declared if given.get(param.name) is None]
    problems = [
        f'{node_id}: it has no param "{name}"{meant}'
        for name in undeclared(manifest, given)
        if (meant := suggest(name, unset)) != "."
    ]
    values = {}
    for param in declared:
        text = param.unset if param.name in unset else fill(as_text(given[param.name]))
        # A lone surrogate has no form that a process could be given.
        values[param.name] = text.encode(errors="replace").decode()
        if why := "holds a NUL character" if "\0" in text else param.problem(text):
            fix = " — it has no default, so give it a value" if param.name in unset else ""
            problems.append(f'{node_id}: param "{param.name}" {why}{fix}')
    if len(compact_json(values).encode()) > _MAX_BYTES:
        longest = max(values, key=lambda name: len(values[name]))
        problems.append(
            f"{node_id}: its params are over {_MAX_BYTES:,} bytes in all. Send the text of "
            f'"{longest}" through an input instead.'
        )
    if problems:
        raise Refused(*problems)
    return values


def undeclared(manifest: Manifest, given: Mapping[str, object]) -> list[str]:
    names = {param.name for param in manifest.params or ()}
    return [name for name in given if name not in names]

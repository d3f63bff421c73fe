"""Finds the node that a graph names, and all that would stop it, before anything is spent."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from threadle import App, NodeType, Port, Problem, Refused, Setup, suggest
from threadle.engine.plan import UntrustedCode
from threadle_custom_nodes.class_fields import known_manifest
from threadle_custom_nodes.content import code_and_loose_files, whole_digest
from threadle_custom_nodes.folder import NodeFolder
from threadle_custom_nodes.launch import Launch, launch_of
from threadle_custom_nodes.library import Library
from threadle_custom_nodes.loose_files import LooseFiles
from threadle_custom_nodes.manifest import Manifest
from threadle_custom_nodes.params import param_values, undeclared


class Prepared(NamedTuple):
    node: NodeFolder
    launch: Launch
    code: str
    loose: LooseFiles
    manifest: Manifest | None
    """None until the run has asked the node's class."""
    untrusted: UntrustedCode | None
    params: Mapping[str, object]
    wired_outputs: list[str]


def prepare(name: str, params: Mapping[str, object], setup: Setup) -> Prepared:
    app = setup.app
    library = setup.shared(Library, lambda: Library(app, setup.options.directory))
    if setup.node.flow and not library.get(name):
        hint = suggest(name, app.registry.all(NodeType))
        if hint != ".":
            raise Refused(Problem.at("data.ref.name", f'there is no node type "{name}"{hint}'))
    found = setup.shared((Prepared, name), lambda: _look_at(app, library.runnable(name)))
    node, manifest = found.node, found.manifest
    what = f'runs the custom node "{node.id}": {found.launch.shown} in {node.path}'
    if node.manifest.env == "inherit":
        what += ", with your whole environment"
    setup.executes(what, code=found.code + found.loose.edits, stranger=found.untrusted)
    if manifest is None:
        setup.ports([], [Port(port) for port in setup.wired_outputs])
    else:
        setup.ports(manifest.input_ports, manifest.output_ports)
        setup.check_with_params(lambda fill: param_values(node.id, manifest, params, fill))
        for stray in undeclared(manifest, params):
            setup.warn(f'{node.id} has no param "{stray}", so its value is dropped')
    return found._replace(params=params, wired_outputs=setup.wired_outputs)


def _look_at(app: App, node: NodeFolder) -> Prepared:
    code, hashes = code_and_loose_files(node)
    loose, untrusted = LooseFiles(app, node, code, hashes), None
    if node.in_project:
        why = f'the project\'s node "{node.id}" in {node.path} is new or has changed'
        untrusted = UntrustedCode(why, whole_digest(node))
    manifest = known_manifest(app, node, code)
    return Prepared(node, launch_of(app, node), code, loose, manifest, untrusted, {}, [])

/** Copies of nodes. A copy is a graph in its own right, so it can be saved as a file or imported. */

import type { Catalog } from "./catalog";
import { type Doc, type GraphNode, isStep, newId, type Point } from "./document";
import { cleared, rounded } from "./edits";
import { linkedFrameOf, withMembers } from "./frames";
import { stepIds, withReferences } from "./steps";

export function copyOf(doc: Doc, ids: Iterable<string>, catalog: Catalog): Doc {
  const chosen = withMembers(doc, ids);
  const nodes = doc.nodes
    .filter((node) => chosen.has(node.id))
    .map((node): GraphNode => {
      const { lastRunId: _run, lastDurationMs: _took, ...own } = cleared(doc, node, catalog);
      if (!chosen.has(node.subOf ?? "")) delete own.subOf;
      if (!chosen.has(linkedFrameOf(doc, node.id)?.id ?? "")) delete own.originId;
      return own;
    });
  const edges = doc.edges.filter((edge) => chosen.has(edge.source) && chosen.has(edge.target));
  const written = JSON.stringify(nodes);
  const params = (doc.params ?? []).filter(({ name }) =>
    [`{{param:${name}}}`, `params.${name}`].some((use) => written.includes(use)),
  );
  return { name: `Part of ${doc.name}`, nodes, edges, ...(params.length > 0 && { params }) };
}

export function cornerOf(copy: Doc): Point {
  const least = (axis: keyof Point) =>
    Math.min(...copy.nodes.map((node) => node.position?.[axis] ?? 0));
  return { x: least("x"), y: least("y") };
}

/** With the copy's corner at `at`. Also gives the ids of the new nodes. */
export function paste(doc: Doc, copy: Doc, at: Point, catalog: Catalog): [Doc, string[]] {
  const stepId = stepIds(doc, catalog);
  const ids = new Map(
    copy.nodes.map((node) => [node.id, isStep(node) ? stepId(node.id) : newId(node.type)]),
  );
  const renamed = (id: string) => ids.get(id) ?? id;
  const corner = cornerOf(copy);
  const nodes = copy.nodes.map((node) => ({
    ...withReferences(node, ids, catalog),
    id: renamed(node.id),
    position: rounded({
      x: (node.position?.x ?? 0) - corner.x + at.x,
      y: (node.position?.y ?? 0) - corner.y + at.y,
    }),
    ...(node.subOf && { subOf: renamed(node.subOf) }),
  }));
  const edges = copy.edges.map((edge) => ({
    ...edge,
    id: newId("e"),
    source: renamed(edge.source),
    target: renamed(edge.target),
  }));
  const declared = doc.params ?? [];
  const params = (copy.params ?? []).filter((p) => !declared.some(({ name }) => name === p.name));
  const pasted = {
    ...doc,
    nodes: [...doc.nodes, ...nodes],
    edges: [...doc.edges, ...edges],
    ...(params.length > 0 && { params: [...declared, ...params] }),
  };
  return [pasted, [...ids.values()]];
}

/** Edits as functions from one document to the next. What they do not touch keeps its identity. */

import { type Catalog, type NodeType, type Picker, shapeOf } from "./catalog";
import {
  type Box,
  type Data,
  type Doc,
  equal,
  type GraphNode,
  getIn,
  isStep,
  keyedEdges,
  newId,
  nodesById,
  type Point,
  setIn,
} from "./document";
import { frameRound, framesAround, linkedFrameOf, linkOf, withMembers } from "./frames";
import { inStepOrder } from "./steps";
import { isInherited } from "./wiring";

export type Flag = "muted" | "bypassed" | "continueOnError";

export const rounded = ({ x, y }: Point): Point => ({ x: Math.round(x), y: Math.round(y) });

export function newNode(type: NodeType, at: Point, data: Data = type.start): GraphNode {
  return { id: newId(type.id), type: type.id, position: rounded(at), data: { ...data } };
}

export function changeNodes(
  doc: Doc,
  ids: Iterable<string>,
  change: (node: GraphNode) => GraphNode,
): Doc {
  const chosen = new Set(ids);
  const nodes = doc.nodes.map((node) => {
    const changed = chosen.has(node.id) ? change(node) : node;
    return equal(changed, node) ? node : changed;
  });
  return nodes.every((node, index) => node === doc.nodes[index]) ? doc : { ...doc, nodes };
}

export function setData(doc: Doc, id: string, key: string, value: unknown): Doc {
  return changeNodes(doc, [id], (node) => setIn(node, `data.${key}`, value));
}

/** On for all, unless all have it already. A frame stands for its members. */
export function toggleFlag(doc: Doc, ids: Iterable<string>, flag: Flag): Doc {
  const chosen = withMembers(doc, ids);
  const on = doc.nodes.some((node) => chosen.has(node.id) && !node[flag]);
  return changeNodes(doc, chosen, (node) => setIn(node, flag, on || undefined));
}

/** The data with a picker's row in it. What was chosen for the old provider does not stay. */
export function withRow(type: NodeType, data: Data, picker: Picker, row: Data): Data {
  let next = data;
  for (const [key, from] of Object.entries(picker.fills)) {
    const value = getIn(row, from);
    if (value !== undefined) next = setIn(next, key, value ?? undefined);
  }
  for (const { key, picker: other } of type.fields) {
    const by = other?.narrowedBy;
    if (by && !(key in picker.fills) && getIn(next, by) !== getIn(data, by)) {
      next = setIn(next, key, getIn(type.start, key));
    }
  }
  return next;
}

/**
 * A frame that is linked or folded goes with its members; any other leaves them behind. What a
 * sub-workflow put there stays while its frame does.
 */
export function remove(doc: Doc, nodeIds: Iterable<string>, edgeKeys: Iterable<string> = []): Doc {
  const own = new Set([...nodeIds].filter((id) => !linkedFrameOf(doc, id)));
  const whole = doc.nodes.filter(
    (node) => own.has(node.id) && (linkOf(node) || node.data?.collapsed),
  );
  const gone = new Set([
    ...own,
    ...withMembers(
      doc,
      whole.map(({ id }) => id),
    ),
  ]);
  const keyed = keyedEdges(doc.edges);
  const cut = new Set([...edgeKeys].map((key) => keyed.get(key)));
  const edges = doc.edges.filter(
    (edge) =>
      !gone.has(edge.source) &&
      !gone.has(edge.target) &&
      (!cut.has(edge) || isInherited(doc, edge)),
  );
  if (!gone.size && edges.length === doc.edges.length) return doc;
  const holder = (id: string) => framesAround(doc, id).find((frame) => !gone.has(frame.id))?.id;
  const nodes = doc.nodes
    .filter((node) => !gone.has(node.id))
    .map((node) => (gone.has(node.subOf ?? "") ? setIn(node, "subOf", holder(node.id)) : node));
  return { ...doc, nodes, edges };
}

/** Those that are not inside another of them. */
export function outermost(doc: Doc, ids: readonly string[]): string[] {
  const chosen = new Set(ids);
  return ids.filter((id) => !framesAround(doc, id).some((frame) => chosen.has(frame.id)));
}

export function group(
  doc: Doc,
  ids: readonly string[],
  boxes: ReadonlyMap<string, Box>,
  frameType: NodeType,
  blockId = "block",
): [Doc, string] {
  const members = outermost(doc, [...new Set(ids.map((id) => linkedFrameOf(doc, id)?.id ?? id))]);
  const { x, y, ...size } = frameRound(members.flatMap((id) => boxes.get(id) ?? []));
  const holder = framesAround(doc, members[0] ?? "").find((frame) =>
    members.every((id) => framesAround(doc, id).includes(frame)),
  );
  // Round steps it is a block, which takes the place of the first of them in their order.
  const first = doc.nodes.findIndex((node) => isStep(node) && members.includes(node.id));
  const made =
    first < 0
      ? newNode(frameType, { x, y }, { ...frameType.start, size })
      : { ...newNode(frameType, { x, y }, {}), id: blockId, flow: {} };
  const frame = setIn(made, "subOf", holder?.id);
  const tagged = changeNodes(doc, members, (node) => ({ ...node, subOf: frame.id }));
  const nodes = tagged.nodes.toSpliced(first < 0 ? doc.nodes.length : first, 0, frame);
  return [{ ...tagged, nodes }, frame.id];
}

/** What follows from any edit: steps stay in order, and none waits for one that was removed. */
export function settled(before: Doc, after: Doc): Doc {
  const isGone = (id: string) => nodesById(before).has(id) && !nodesById(after).has(id);
  const waiting = after.nodes.filter(({ flow }) => flow?.after?.some(isGone)).map(({ id }) => id);
  const freed = (node: GraphNode) =>
    setIn(
      node,
      "flow.after",
      node.flow?.after?.filter((id) => !isGone(id)),
    );
  return inStepOrder(changeNodes(after, waiting, freed));
}

/** With new wires as a file of one line to a wire gives them back, so that undo knows them again. */
export function withBareWires(before: Doc, after: Doc, { rules }: Catalog): Doc {
  if (before.edges === after.edges) return after;
  const edges = after.edges.map(({ id: _id, data, ...edge }) =>
    data?.role === rules.loopPort ? { ...edge, sourceHandle: rules.loopPort } : edge,
  );
  return { ...after, edges };
}

/** Without what a run left in it. */
export function cleared(doc: Doc, node: GraphNode, catalog: Catalog): GraphNode {
  const wired = [node, ...framesAround(doc, node.id)].some(({ id }) =>
    doc.edges.some((edge) => edge.target === id),
  );
  const { type, fields } = shapeOf(node, catalog);
  // With no wire in, a key that has a field holds what the user typed.
  const written = (type?.keeps ?? []).filter((key) => wired || !fields.some((f) => f.key === key));
  const idle = node.status ? { ...node, status: "idle" } : node;
  return written.reduce((rest, key) => setIn(rest, `data.${key}`, undefined), idle);
}

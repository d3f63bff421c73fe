/** Which frame holds which node. */

import { type Catalog, isFrame, isRemark } from "./catalog";
import { type Box, type Doc, type GraphNode, isStep, nodesById, setIn, text } from "./document";
import { orderedAsDrawn } from "./steps";

/** The id of the sub-workflow that a frame is linked to. */
export const linkOf = (frame: GraphNode): string => text(frame.data?.graphId);

/** Innermost first. */
export function framesAround(doc: Doc, id: string): GraphNode[] {
  const nodes = nodesById(doc);
  const chain: GraphNode[] = [];
  let frame = nodes.get(nodes.get(id)?.subOf ?? "");
  while (frame && !chain.includes(frame)) {
    chain.push(frame);
    frame = nodes.get(frame.subOf ?? "");
  }
  return chain;
}

/** The linked frame whose sub-workflow decides this node's data, if there is one. */
export function linkedFrameOf(doc: Doc, id: string): GraphNode | undefined {
  return nodesById(doc).get(id)?.originId ? framesAround(doc, id).findLast(linkOf) : undefined;
}

export function withMembers(doc: Doc, ids: Iterable<string>): Set<string> {
  const chosen = new Set(ids);
  const members = doc.nodes.filter(
    (node) => node.subOf && framesAround(doc, node.id).some((frame) => chosen.has(frame.id)),
  );
  return new Set([...chosen, ...members.map((node) => node.id)]);
}

export function bounds(boxes: readonly Box[]): Box {
  const x = Math.min(...boxes.map((box) => box.x));
  const y = Math.min(...boxes.map((box) => box.y));
  const right = Math.max(...boxes.map((box) => box.x + box.width));
  const bottom = Math.max(...boxes.map((box) => box.y + box.height));
  return { x, y, width: right - x, height: bottom - y };
}

export function frameRound(boxes: readonly Box[]): Box {
  const { x, y, width, height } = bounds(boxes);
  return { x: x - 30, y: y - 50, width: width + 60, height: height + 90 };
}

export function holdsCentre(frame: Box, box: Box): boolean {
  const x = box.x + box.width / 2 - frame.x;
  const y = box.y + box.height / 2 - frame.y;
  return x >= 0 && y >= 0 && x <= frame.width && y <= frame.height;
}

/** Puts each of these nodes in the smallest plain frame that holds its centre, or in none. */
export function retag(
  doc: Doc,
  ids: ReadonlySet<string>,
  boxes: ReadonlyMap<string, Box>,
  catalog: Catalog,
): Doc {
  const open = (node: GraphNode) =>
    isFrame(node, catalog) &&
    !linkOf(node) &&
    !linkedFrameOf(doc, node.id) &&
    !(isStep(node) && node.data?.graphFile);
  const frames = doc.nodes
    .filter((node) => open(node) && !node.data?.collapsed)
    .flatMap(({ id }) => {
      const box = boxes.get(id);
      return box ? [{ id, box, area: box.width * box.height }] : [];
    })
    .sort((a, b) => a.area - b.area);
  const nodes = doc.nodes.map((node) => {
    const box = boxes.get(node.id);
    if (!ids.has(node.id) || !box || isRemark(node, catalog) || linkedFrameOf(doc, node.id)) {
      return node;
    }
    const holder = frames.find(
      (frame) =>
        frame.id !== node.id &&
        holdsCentre(frame.box, box) &&
        (!isFrame(node, catalog) || frame.area > box.width * box.height) &&
        !framesAround(doc, frame.id).includes(node),
    );
    return (node.subOf ?? undefined) === holder?.id ? node : setIn(node, "subOf", holder?.id);
  });
  const moved = nodes.filter((node, index) => node !== doc.nodes[index]).map(({ id }) => id);
  return orderedAsDrawn({ ...doc, nodes }, new Set(moved));
}

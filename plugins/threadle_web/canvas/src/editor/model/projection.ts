/** The document as xyflow's nodes and edges. Whatever is unchanged keeps its identity, and is not redrawn. */

import type { Edge, Node } from "@xyflow/react";
import { type Catalog, isFrame, isRemark, type Port, type Shape, shapeOf } from "./catalog";
import {
  type Box,
  type Doc,
  equal,
  type GraphNode,
  groupBy,
  isStep,
  keyedEdges,
  nodesById,
  type Point,
  type Size,
  sizeOf,
} from "./document";
import { frameRound, framesAround, linkedFrameOf, linkOf } from "./frames";
import { linksOf } from "./steps";
import { type End, endOf, loops, portAt, type Side } from "./wiring";

export const CARD: Size = { width: 220, height: 130 };
const NOTE: Size = { width: 280, height: 110 };
const FOLDED: Size = { width: 220, height: 34 };
const TALLEST = 280;

export type CardData = {
  node: GraphNode;
  shape: Shape;
  /** Its ports, and any others that a wire names. */
  inputs: Port[];
  outputs: Port[];
  /** Its data comes from a sub-workflow. */
  inherited: boolean;
  /** It is a step, or a step names it. */
  linked: boolean;
};
export type FlowNode = Node<CardData, "card" | "frame" | "remark">;
export type Flow = { nodes: FlowNode[]; edges: Edge[] };
export type Places = Readonly<Record<string, Point>>;

export const handleId = (side: Side, port: string | null) => (port ? `${side}:${port}` : side);

export function project(doc: Doc, catalog: Catalog, places: Places, old: Flow): Flow {
  const placeOf = (node: GraphNode): Point => node.position ?? places[node.id] ?? { x: 0, y: 0 };
  const foldedInto = (id: string) => framesAround(doc, id).findLast((f) => f.data?.collapsed)?.id;
  const strays = new Map<string, Port[]>();

  /** Along its own row, where a curve would lie behind the cards and seem to join other ports. */
  function leadsBack(...ends: [End, End]): boolean {
    const [from, to] = ends.map(({ node }) => nodesById(doc).get(node)).map((n) => n && placeOf(n));
    return !!from && !!to && to.x < from.x && Math.abs(to.y - from.y) < CARD.height;
  }

  const oldEdges = new Map(old.edges.map((edge) => [edge.id, edge]));
  const edges = [...keyedEdges(doc.edges)].flatMap(([id, edge]): Edge[] => {
    const drawn = (side: Side): End => {
      const end = endOf(doc, edge, side, catalog);
      const frame = foldedInto(end.node);
      if (frame) return { node: frame, port: null };
      const known = strays.get(side + end.node) ?? [];
      if (!portAt(doc, end, side, catalog) && !known.some(({ name }) => name === end.port)) {
        strays.set(side + end.node, [...known, { name: end.port, type: "unknown", max: 0 }]);
      }
      return end;
    };
    const [from, to] = [drawn("out"), drawn("in")];
    if (from.node === to.node && edge.source !== edge.target) return [];
    const was = oldEdges.get(id);
    const failure = from.port === catalog.rules.errorPort;
    const next: Edge = {
      ...was,
      id,
      type: loops(edge, catalog) ? "loop" : leadsBack(from, to) ? "back" : "default",
      source: from.node,
      target: to.node,
      sourceHandle: handleId("out", from.port),
      targetHandle: handleId("in", to.port),
      className: `ed-type-${failure ? "error" : portAt(doc, from, "out", catalog)?.type}`,
    };
    return [was && equal(was, next) ? was : next];
  });

  const linked = new Set<string>();
  const drawnLinks = new Set<string>();
  for (const { source, target, refers } of linksOf(doc, catalog)) {
    const [from, to] = [foldedInto(source) ?? source, foldedInto(target) ?? target];
    const id = `${from} ${refers ? "used by" : "before"} ${to}`;
    const isWithin = (a: string, b: string) => framesAround(doc, a).some((f) => f.id === b);
    if (from === to || drawnLinks.has(id) || isWithin(from, to) || isWithin(to, from)) continue;
    drawnLinks.add(id);
    linked.add(from).add(to);
    const ends = refers
      ? {
          type: "reference",
          className: "ed-reference",
          sourceHandle: "gives",
          targetHandle: "uses",
        }
      : { className: "ed-order", sourceHandle: "ends", targetHandle: "waits" };
    edges.push(
      oldEdges.get(id) ?? {
        id,
        source: from,
        target: to,
        ariaLabel: id,
        selectable: false,
        ...ends,
      },
    );
  }
  const wired = new Set(edges.flatMap((e) => (drawnLinks.has(e.id) ? [] : [e.source, e.target])));

  const obstacles = groupBy(
    doc.nodes.filter((node) => !foldedInto(node.id)).map(placeOf),
    ({ x }) => Math.floor(x / CARD.width),
  );
  /** How tall a card can grow before it meets the next one down. */
  function roomBelow({ x, y }: Point): number {
    const column = Math.floor(x / CARD.width);
    const gaps = [column - 1, column, column + 1]
      .flatMap((each) => obstacles.get(each) ?? [])
      .filter((other) => Math.abs(other.x - x) < CARD.width && other.y > y)
      .map((other) => other.y - y - 10);
    return Math.round(Math.min(TALLEST, ...gaps));
  }

  /** Files may size a note so that a card begins on it. It is drawn narrower, and so stays whole. */
  function clearOfCards(note: GraphNode): Size {
    const [{ x, y }, { width, height }] = [placeOf(note), sizeOf(note) ?? NOTE];
    const widths = [...obstacles.values()]
      .flat()
      .filter((other) => other.y >= y && other.y < y + height && other.x - x > CARD.width)
      .map((other) => other.x - x - 10);
    return { width: Math.min(width, ...widths), height };
  }

  const oldNodes = new Map(old.nodes.map((node) => [node.id, node]));
  const members = groupBy(doc.nodes, (node) => node.subOf);
  function extent(node: GraphNode, depth = 0): Box {
    const at = placeOf(node);
    if (!isFrame(node, catalog)) {
      return { ...at, ...(sizeOf(node) ?? { ...CARD, ...oldNodes.get(node.id)?.measured }) };
    }
    if (node.data?.collapsed) return { ...at, ...FOLDED };
    // A block fits its steps.
    const own = isStep(node) ? undefined : sizeOf(node);
    const inside = depth < 32 ? (members.get(node.id) ?? []) : [];
    if ((own && !linkOf(node)) || !inside.length) return { ...at, ...(own ?? NOTE) };
    // A sub-workflow may have grown since its frame was sized.
    const needed = frameRound(inside.map((member) => extent(member, depth + 1)));
    const width = Math.max(own?.width ?? 0, needed.x + needed.width - at.x, FOLDED.width);
    return { ...at, width, height: Math.max(own?.height ?? 0, needed.y + needed.height - at.y) };
  }

  const nodes = doc.nodes.map((node): FlowNode => {
    const was = oldNodes.get(node.id);
    const shape = shapeOf(node, catalog);
    // Steps seldom have wires, and show their ports only then.
    const hasPorts = !isStep(node) || wired.has(node.id);
    const data: CardData = {
      node,
      shape,
      inputs: hasPorts ? [...shape.inputs, ...(strays.get(`in${node.id}`) ?? [])] : [],
      outputs: hasPorts ? [...shape.outputs, ...(strays.get(`out${node.id}`) ?? [])] : [],
      linked: isStep(node) || linked.has(node.id),
      inherited: !!linkedFrameOf(doc, node.id),
    };
    const type = isFrame(node, catalog) ? "frame" : isRemark(node, catalog) ? "remark" : "card";
    // A resize or a drag that is under way is not in the document yet.
    const size = was?.resizing
      ? was
      : { frame: extent, remark: clearOfCards, card: sizeOf }[type](node);
    const stayed = was && node.position && equal(was.data.node.position, node.position);
    const next = {
      ...was,
      id: node.id,
      type,
      position: stayed ? was.position : placeOf(node),
      data: was && equal(was.data, data) ? was.data : data,
      width: size?.width ?? CARD.width,
      height: size?.height,
      style: size ? {} : { "--room": `${roomBelow(placeOf(node))}px` },
      hidden: !!foldedInto(node.id),
      zIndex: type === "frame" ? framesAround(doc, node.id).length - 100 : 0,
      ariaLabel: shape.title,
    } as FlowNode;
    return was && equal(was, next) ? was : next;
  });
  return { nodes: same(nodes, old.nodes), edges: same(edges, old.edges) };
}

function same<T>(next: T[], old: T[]): T[] {
  return next.length === old.length && next.every((item, at) => item === old[at]) ? old : next;
}

export function boxesOf(nodes: readonly FlowNode[]): Map<string, Box> {
  return new Map(
    nodes.map(({ id, position, width, height, measured }) => [
      id,
      {
        ...position,
        width: width ?? CARD.width,
        height: height ?? measured?.height ?? CARD.height,
      },
    ]),
  );
}

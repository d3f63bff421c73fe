/** A small catalog and graphs for tests. The types are made up, as the editor knows none by name. */

import type { Catalog, NodeType, WireRules } from "./catalog";
import type { Doc, GraphEdge, GraphNode } from "./document";

type Rule = WireRules["nodeTypes"][string];

const picker = {
  ...{ route: "/api/scripts", fills: { "ref.name": "name" }, label: ["name"], detail: [] },
  ...{ rows: null, extra: [], narrowedBy: null, palette: null, defines: true },
};

const KINDS: Record<string, [Partial<NodeType>, Partial<Rule>]> = {
  source: [{ outputTypeKey: "valueType" }, { maxIn: 0 }],
  step: [{}, { maxIn: 1, maxOut: 1 }],
  hub: [{ outputs: ["err"] }, {}],
  again: [{ outputs: ["reenter"] }, { maxIn: 1 }],
  sink: [{ keeps: ["content"] }, { maxIn: 1 }],
  picky: [{}, { fedBy: ["hub"], neverFeeds: ["sink"], roleIn: "extract" }],
  script: [
    { fields: [{ key: "ref.name", label: "Name", kind: "text", required: true, picker }] },
    {},
  ],
  frame: [{ runs: false, isFrame: true }, {}],
  memo: [{ runs: false }, { maxIn: 0, maxOut: 0 }],
};

const usual = {
  glyph: "",
  category: "",
  summary: "",
  schema: {},
  fields: [],
  start: {},
  keeps: [],
};
const flags = { runs: true, asksUser: false, isOutput: false, isFrame: false, perItem: false };
const ports = { outputs: [], outputType: "text", outputTypeKey: null };
const open = {
  maxIn: null,
  maxOut: null,
  fedBy: null,
  neverFeeds: [],
  roleIn: null,
  roleOut: null,
};
const kinds = Object.entries(KINDS);

export const catalog: Catalog = {
  types: new Map(
    kinds.map(([id, [own]]) => [id, { id, name: id, ...usual, ...flags, ...ports, ...own }]),
  ),
  rules: {
    fits: { text: ["text"], int: ["int", "text", "float"], float: ["float", "text"] },
    loopPort: "reenter",
    errorPort: "err",
    nodeTypes: Object.fromEntries(
      kinds.map(([id, [, own]]) => [
        id,
        { ...open, namedOutputs: [], needsWire: false, isFrame: false, ...own },
      ]),
    ),
  },
  steps: {
    kinds: [],
    reserved: ["params", "previous"],
    verbatim: { step: ["script"] },
    namesSteps: { step: ["session"] },
  },
  rows: {
    "/api/scripts": [
      {
        name: "scale",
        inputs: [
          { name: "by", type: "float" },
          { name: "parts", maxConnections: 2 },
        ],
        params: [{ name: "digits", type: "int", min: 0 }],
      },
    ],
  },
};

/** A node is `id:type` or a record; a wire is `source>target`, with `.port` after either. */
export function graph(nodes: (string | GraphNode)[], ...wires: string[]): Doc {
  return {
    name: "Test",
    nodes: nodes.map((node, index) => {
      if (typeof node !== "string") return node;
      const [id = "", type = "step"] = node.split(":");
      return { id, type, position: { x: index * 300, y: 0 }, data: {} };
    }),
    edges: wires.map((id): GraphEdge => {
      const { from, to } = wire(id);
      return {
        ...{ id, source: from.node, target: to.node },
        ...(from.port && { sourceHandle: `out:${from.port}` }),
        ...(to.port && { targetHandle: `in:${to.port}` }),
      };
    }),
  };
}

export function wire(written: string) {
  const end = (part = "") => ({ node: part.split(".")[0] ?? "", port: part.split(".")[1] ?? null });
  const [from, to] = written.split(">");
  return { from: end(from), to: end(to) };
}

export const ends = (doc: Doc) => doc.edges.map(({ source, target }) => `${source}>${target}`);

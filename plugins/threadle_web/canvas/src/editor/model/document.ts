/** A graph as its file has it. Every edit keeps the keys that it does not know. */

export type Data = Record<string, unknown>;
export type Point = { x: number; y: number };
export type Size = { width: number; height: number };
export type Box = Point & Size;

/** What makes a node a step. */
export type StepFlow = {
  if?: string;
  after?: string[];
  input?: string;
  repeat?: number | string;
  until?: string;
  for?: string;
  as?: string;
  parallel?: number | string;
};

export type GraphNode = {
  id: string;
  type: string;
  data?: Data;
  position?: Point | null;
  muted?: boolean;
  bypassed?: boolean;
  continueOnError?: boolean;
  retry?: number;
  subOf?: string | null;
  originId?: string | null;
  flow?: StepFlow;
  status?: string;
  lastRunId?: string;
  lastDurationMs?: number;
};

export type GraphEdge = {
  id?: string | null;
  source: string;
  target: string;
  sourceHandle?: string | null;
  targetHandle?: string | null;
  data?: Data | null;
};

export type Param = {
  name: string;
  type?: string;
  default?: string | null;
  description?: string | null;
  required?: boolean;
};

export type Doc = {
  name: string;
  kind?: string;
  nodes: GraphNode[];
  edges: GraphEdge[];
  params?: Param[];
  settings?: Data;
  output?: unknown;
};

export const isStep = (node: GraphNode) => !!node.flow;

export function isRecord(value: unknown): value is Data {
  return typeof value === "object" && !!value && Object.getPrototypeOf(value) === Object.prototype;
}

export function getIn(record: unknown, path: string): unknown {
  return path.split(".").reduce((at, key) => (isRecord(at) ? at[key] : undefined), record);
}

/** A copy with the value at `path`; without that key, if the value is undefined. */
export function setIn<T extends Data>(record: T | undefined, path: string, value: unknown): T {
  const [key = "", ...deeper] = path.split(".");
  const old = record?.[key];
  if (value === undefined && getIn(record, path) === undefined) return record ?? ({} as T);
  const inner = deeper.length ? setIn(isRecord(old) ? old : {}, deeper.join("."), value) : value;
  const copy: Data = { ...record, [key]: inner };
  if (inner === undefined) delete copy[key];
  return copy as T;
}

export function equal(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (typeof a !== "object" || typeof b !== "object" || !a || !b) return false;
  const keys = Object.keys(a);
  return (
    Array.isArray(a) === Array.isArray(b) &&
    keys.length === Object.keys(b).length &&
    keys.every((key) => Object.hasOwn(b, key) && equal((a as Data)[key], (b as Data)[key]))
  );
}

export const text = (value: unknown): string => (typeof value === "string" ? value : "");

/** Random, so that two tabs never give one id to different things. */
export function newId(prefix: string): string {
  return `${prefix}-${crypto.randomUUID().slice(0, 6)}`;
}

/** The edges by a key that lasts: a file need not give them ids. */
export function keyedEdges(edges: readonly GraphEdge[]): Map<string, GraphEdge> {
  const keyed = new Map<string, GraphEdge>();
  for (const edge of edges) {
    const { source, sourceHandle, target, targetHandle } = edge;
    let key = edge.id || [source, sourceHandle, target, targetHandle].join("→");
    while (keyed.has(key)) key += "+";
    keyed.set(key, edge);
  }
  return keyed;
}

const indexes = new WeakMap<readonly GraphNode[], Map<string, GraphNode>>();

export function nodesById(doc: Doc): ReadonlyMap<string, GraphNode> {
  const index = indexes.get(doc.nodes) ?? new Map(doc.nodes.map((node) => [node.id, node]));
  indexes.set(doc.nodes, index);
  return index;
}

export function sizeOf(node: GraphNode): Size | undefined {
  const { width, height } = isRecord(node.data?.size) ? node.data.size : ({} as Data);
  return typeof width === "number" && typeof height === "number" ? { width, height } : undefined;
}

/** `JSON.parse` would round a whole number above 2^53, and the next save would change it. */
export function parseExactly(json: string): unknown {
  const { rawJSON } = JSON as { rawJSON?: (source: string) => unknown };
  if (!rawJSON || !/\d{16}/.test(json)) return JSON.parse(json);
  return JSON.parse(json, (_key, value: unknown, context?: { source?: string }) =>
    Number.isInteger(value) && !Number.isSafeInteger(value) && context?.source
      ? rawJSON(context.source)
      : value,
  );
}

export function groupBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key) {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

/** A message without its opening words, which name the node. */
export function aboutNode(message: string, node: GraphNode): string {
  const label = text(node.data?.label);
  const place = `node "${node.id}"${label && ` (${label})`}: `;
  return message.startsWith(place) ? message.slice(place.length) : message;
}

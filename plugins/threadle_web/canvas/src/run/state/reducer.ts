import type { JobSpend, Message } from "./types";

export type NodeStatus =
  | "idle"
  | "queued"
  | "running"
  | "waiting"
  | "success"
  | "reused"
  | "error"
  | "starved"
  | "untaken"
  | "muted";

export interface NodeRun {
  status: NodeStatus;
  /** The event that gave it this status, and its time. */
  eventId?: number;
  since?: number;
  /** The latest event about it or one of its items. */
  touched?: number;
  reason?: string;
  attempts?: number;
  durationMs?: number;
  cause?: string;
  isOutput?: boolean;
  spend?: JobSpend;
  /** The last thing that it said while at work. */
  said?: { lane: string; text: string };
}

export interface ItemRun {
  item: number;
  label: string;
  status: NodeStatus;
  reason?: string;
}

/** A step that is in no graph, since a running workflow has asked for it. */
export interface AddedStep {
  eventId: number;
  title: string;
  /** The node that asked for it; or, if it works for an item, that item's map. */
  parent: string;
  item?: number;
  source: string;
  /** The start of its prompt, command or question. */
  text: string;
}

export interface RunState {
  /** The id of the last event taken in. */
  cursor: number;
  nodes: ReadonlyMap<string, NodeRun>;
  /** By for-each frame, then by item. */
  frames: ReadonlyMap<string, ReadonlyMap<number, ItemRun>>;
  /** In the order in which they were asked for. */
  added: ReadonlyMap<string, AddedStep>;
  spend?: JobSpend;
}

export const NO_RUN: RunState = {
  cursor: 0,
  nodes: new Map(),
  frames: new Map(),
  added: new Map(),
};

const AGENT_LANES = ["text", "thinking", "tool"];

export const isUnderWay = (status: string | undefined) =>
  status === "queued" || status === "running" || status === "waiting";

/** An agent's lines begin with its node's title, after the item's label if there is one. */
export const withoutTitle = (lane: string, line: string) =>
  AGENT_LANES.includes(lane) ? line.replace(/^(\[.*?\] )?.*?: /, "$1") : line;

/** Events that it has seen already change nothing, and a node that none touches keeps its object. */
export function reduce(state: RunState, events: readonly Message[]): RunState {
  let { cursor, spend } = state;
  const nodes = new Map(state.nodes);
  const frames = new Map(state.frames);
  const added = new Map(state.added);
  const copied = new Map<string, Map<number, ItemRun>>();
  for (const event of events) {
    if (event.id == null || event.id <= cursor) continue;
    cursor = event.id;
    if (event.starts) {
      for (const [id, node] of nodes) nodes.set(id, { status: "idle", spend: node.spend });
      frames.clear();
      added.clear();
      copied.clear();
    }
    const id = event.nodeId;
    if (id == null) continue;
    if (event.type === "job.item" && event.item != null) {
      const items = copied.get(id) ?? new Map(frames.get(id));
      // In a loop, a frame starts anew.
      if (event.item === 0 && event.status === "queued") items.clear();
      items.set(event.item, itemAfter(event, event.item));
      copied.set(id, items);
      frames.set(id, items);
    } else if (event.type === "job.added") {
      added.set(id, addedBy(event, cursor));
    } else if (event.type === "job.spend") {
      spend = event.spend ?? spend;
      nodes.set(id, { status: "idle", ...nodes.get(id), spend: event.nodeSpend ?? undefined });
    } else {
      const node = nodeAfter(nodes.get(id), event);
      if (node) nodes.set(id, node);
    }
  }
  return cursor === state.cursor ? state : { cursor, nodes, frames, added, spend };
}

function nodeAfter(node: NodeRun | undefined, event: Message): NodeRun | undefined {
  const eventId = event.id ?? undefined;
  if (event.type === "job.log") {
    const { lane, line } = event;
    if (!node || !isUnderWay(node.status) || !lane || lane === "meta" || !line) return node;
    return { ...node, said: { lane, text: withoutTitle(lane, line) } };
  }
  if (event.type !== "job.node") return node;
  if (event.item != null) return { status: "idle", ...node, touched: eventId };
  return {
    status: statusOf(event),
    eventId,
    touched: eventId,
    since: event.ts ?? undefined,
    reason: event.reason ?? undefined,
    attempts: event.attempts ?? undefined,
    durationMs: event.durationMs ?? undefined,
    cause: event.cause ?? undefined,
    isOutput: event.isOutput ?? undefined,
    spend: node?.spend,
  };
}

const itemAfter = (event: Message, item: number): ItemRun => ({
  item,
  label: event.label ?? "",
  status: statusOf(event),
  reason: event.reason ?? undefined,
});

const addedBy = (event: Message, eventId: number): AddedStep => ({
  eventId,
  title: event.label ?? "",
  parent: event.parent ?? "",
  item: event.item ?? undefined,
  source: event.source ?? "",
  text: event.text ?? "",
});

function statusOf({ status, reason, reused, untaken }: Message): NodeStatus {
  if (untaken) return "untaken";
  if (status === "idle" && (reason === "starved" || reason === "muted")) return reason;
  return status === "success" && reused ? "reused" : (status as NodeStatus);
}

const TALLIED = [
  "success",
  "reused",
  "error",
  "starved",
  "untaken",
  "running",
  "waiting",
  "queued",
] as const;

/** For example "197 done · 3 failed". */
export function tally(runs: Iterable<{ status: NodeStatus }>): string {
  const counts = new Map<NodeStatus, number>();
  for (const { status } of runs) counts.set(status, (counts.get(status) ?? 0) + 1);
  return TALLIED.filter((status) => counts.has(status))
    .map((status) => `${counts.get(status)} ${STATUS_WORDS[status]}`)
    .join(" · ");
}

export const STATUS_WORDS: Record<NodeStatus, string> = {
  idle: "idle",
  queued: "queued",
  running: "running",
  waiting: "waiting",
  success: "done",
  reused: "reused",
  error: "failed",
  starved: "starved",
  untaken: "not taken",
  muted: "muted",
};

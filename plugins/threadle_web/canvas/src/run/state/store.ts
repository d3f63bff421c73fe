import { createContext, use } from "react";
import { createStore, type StoreApi, useStore } from "zustand";
import { type FileName, queryClient } from "../../api";
import { type Catalog, shapeOf } from "../../editor/model/catalog";
import { type GraphNode, text } from "../../editor/model/document";
import type { Launch } from "../launch/launch";
import { NO_RUN, type NodeStatus, type RunState } from "./reducer";
import type { Gate, RunGraph } from "./types";

export interface Watch {
  jobId?: string;
  run: RunState;
  /** The dock's open tab. */
  tab?: string;
  /** The log shows only this node's lines. */
  logNode?: string;
  /** The added step whose details are open. */
  step?: string;
  /** A chat whose agent is still replying. */
  sent?: { gate: Gate; text: string };
  /** The start or resume that the server is being asked for. */
  starting?: Launch["kind"];
  /** The one that the user is being asked about. */
  asking?: Launch;
}

export interface Host {
  graphId?: string;
  /** The project's file to run, in place of a saved graph. */
  file?: FileName;
  graph: RunGraph;
  /** The page has the list of added steps, so the dock needs none. */
  listsSteps?: boolean;
  /** Saves pending edits. */
  beforeRun?: () => unknown;
  onFocusNode: (nodeId: string) => void;
}

/** It never changes, so that the context itself redraws no card. */
export interface Watcher {
  store: StoreApi<Watch>;
  host: Host;
}

export const newWatcher = (host: Host, start: Partial<Watch>): Watcher => ({
  store: createStore<Watch>(() => ({ run: NO_RUN, ...start })),
  host,
});

// A drawing outside any provider shows no run.
export const WatcherContext = createContext(newWatcher({ graph: {}, onFocusNode() {} }, {}));

export const useWatcher = () => use(WatcherContext);

export function useWatch<Part>(select: (watch: Watch) => Part): Part {
  return useStore(useWatcher().store, select);
}

export const useNodeRun = (nodeId: string) => useWatch(({ run }) => run.nodes.get(nodeId));

export const useNodeStatus = (nodeId: string): NodeStatus =>
  useWatch(({ run }) => run.nodes.get(nodeId)?.status ?? "idle");

export function watchJob({ store }: Watcher, jobId: string | undefined) {
  if (store.getState().jobId === jobId) return;
  store.setState({ jobId, run: NO_RUN, sent: undefined, logNode: undefined, step: undefined });
}

/** Brings a node into view: its card, or its row if the run has added it. */
export function showNode({ store, host }: Watcher, nodeId: string) {
  if (!store.getState().run.added.has(nodeId)) host.onFocusNode(nodeId);
  else store.setState({ step: nodeId, ...(!host.listsSteps && { tab: "steps" }) });
}

const indexes = new WeakMap<object, Map<string, GraphNode>>();

export function nodeOf({ host: { graph } }: Watcher, nodeId: string): GraphNode | undefined {
  const nodes = (graph.nodes ?? []) as GraphNode[];
  if (!indexes.has(nodes)) indexes.set(nodes, new Map(nodes.map((node) => [node.id, node])));
  return indexes.get(nodes)?.get(nodeId);
}

/** Its label; else its id if a person chose that, and the title of its card if not. */
export function labelOf(watcher: Watcher, nodeId: string): string {
  const added = watcher.store.getState().run.added.get(nodeId);
  if (added) return added.title;
  const node = nodeOf(watcher, nodeId);
  const catalog = queryClient.getQueryData<Catalog>(["catalog"]);
  if (node && catalog && /[-_](?=[a-z]*\d)[a-z\d]{6,}$|-[a-f]{6}$/.test(nodeId))
    return shapeOf(node, catalog).title;
  return text(node?.data?.label) || nodeId;
}

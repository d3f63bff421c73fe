/** One open graph: its document, how that is drawn, and what the user has selected. */

import { EdgeChangeset, type NodeChangeset } from "@xyflow/react";
import { createContext, useContext } from "react";
import { useStore } from "zustand";
import { createStore, type StoreApi } from "zustand/vanilla";
import type { Schema } from "../../api";
import type { Catalog } from "../model/catalog";
import { type Doc, equal, type Point } from "../model/document";
import { settled, withBareWires } from "../model/edits";
import { type History, NO_HISTORY, record, travel } from "../model/history";
import type { Conflict } from "../model/merge";
import { boxesOf, type Flow, type FlowNode, type Places, project } from "../model/projection";
import { hasSteps } from "../model/steps";
import type { End, Side } from "../model/wiring";
import type { FileState } from "./file";

export type Finding = Schema<"GraphFinding">;

/** What is open over the canvas. Points are in the window's pixels. */
export type Overlay =
  | { kind: "add"; at: Point; wire?: { end: End; side: Side } }
  | { kind: "menu"; at: Point }
  | { kind: "pick"; at: Point; nodeId: string; key: string }
  | { kind: "import"; text?: string | File }
  | { kind: "review" | "subworkflow" | "params" | "versions" | "shortcuts" };

export type InspectorTab = "settings" | "wires" | "run";

export interface EditorState extends Flow {
  doc: Doc;
  catalog: Catalog;
  /** For the nodes that the document gives no position. */
  places: Places;
  history: History;
  selection: string[];
  inspecting: boolean;
  inspectorTab: InspectorTab;
  overlay: Overlay | null;
  fullScreen: boolean;
  /** Set if the graph is one of the project's files. */
  file?: FileState;
  view: "canvas" | "source";
  conflicts: Conflict[];
  findings: ReadonlyMap<string | null | undefined, Finding[]>;
  unconfirmed: boolean;
  saving: "saved" | "pending" | "failed";
  saveError: string;
  /** How many edits have been asked for, and wait for the server or for their code. */
  awaited: number;
}

interface EditOptions {
  /** Edits with one key that follow closely are undone together. */
  key?: string;
  /** It is undone together with the edit before it. */
  completes?: boolean;
  select?: readonly string[];
}

/** A file in another format than JSON holds only what a person would write. */
export const isTerse = (file: FileState | undefined) => !!file && !/\.json$/i.test(file.name.path);

export class Editor {
  readonly store: StoreApi<EditorState>;
  /** Told of each change that the user makes, with the document as it was. */
  onEdit: (before: Doc) => void = () => {};

  constructor(
    doc: Doc,
    catalog: Catalog,
    places: Places,
    readonly readOnly = false,
  ) {
    this.store = createStore<EditorState>(() => ({
      ...project(doc, catalog, places, { nodes: [], edges: [] }),
      doc,
      catalog,
      places,
      history: NO_HISTORY,
      selection: [],
      inspecting: false,
      inspectorTab: "settings",
      overlay: null,
      fullScreen: false,
      view: "canvas",
      conflicts: [],
      findings: new Map(),
      unconfirmed: false,
      saving: "saved",
      saveError: "",
      awaited: 0,
    }));
  }

  get state(): EditorState {
    return this.store.getState();
  }

  get boxes() {
    return boxesOf(this.state.nodes);
  }

  /** The document with every node at the place where it is drawn. */
  get placed(): Doc {
    const { doc, places } = this.state;
    const nodes = doc.nodes.map((node) =>
      node.position ? node : { ...node, position: places[node.id] ?? { x: 0, y: 0 } },
    );
    return { ...doc, nodes };
  }

  set(change: Partial<EditorState>) {
    const next = { ...this.state, ...change };
    if (change.doc || change.catalog || change.places) {
      Object.assign(next, project(next.doc, next.catalog, next.places, next));
    }
    const selection = next.nodes.filter((node) => node.selected && !node.hidden).map((n) => n.id);
    if (!equal(selection, next.selection)) next.selection = selection;
    if (!selection.length) next.inspecting = false;
    this.store.setState(next);
  }

  edit(change: (doc: Doc) => Doc, { key, completes, select }: EditOptions = {}) {
    const { doc: before, file, catalog } = this.state;
    const changed = settled(before, change(before));
    const after = isTerse(file) ? withBareWires(before, changed, catalog) : changed;
    if (this.readOnly || equal(before, after)) return;
    const step = { before, after, key, at: Date.now() };
    this.set({ doc: after, history: record(this.state.history, step, completes) });
    if (select) this.select(select);
    this.onEdit(before);
  }

  /** For work that ends in an edit. Until it has ended, the graph does not count as saved. */
  async awaiting<Result>(work: Promise<Result>): Promise<Result> {
    this.set({ awaited: this.state.awaited + 1 });
    try {
      return await work;
    } finally {
      // After the caller's own next turn, in which it makes the edit.
      setTimeout(() => this.set({ awaited: this.state.awaited - 1 }));
    }
  }

  travel(way: keyof History) {
    const [history, doc] = travel(this.state.history, this.state.doc, way);
    if (history === this.state.history) return;
    this.set({ history, doc });
    this.onEdit(doc);
  }

  select(ids: readonly string[]) {
    const chosen = new Set(ids);
    const marked = <Item extends { id: string; selected?: boolean }>(item: Item, on: boolean) =>
      !!item.selected === on ? item : { ...item, selected: on };
    this.set({
      nodes: this.state.nodes.map((node) => marked(node, chosen.has(node.id))),
      edges: this.state.edges.map((edge) => marked(edge, false)),
    });
  }

  inspect(id: string, inspectorTab = this.state.inspectorTab) {
    this.select([id]);
    this.set({ inspecting: true, inspectorTab });
  }

  open(overlay: Overlay | null) {
    this.set({ overlay });
  }

  applyToNodes = (changes: NodeChangeset<FlowNode>) => {
    const { doc, nodes } = this.state;
    // A block is drawn round its cards as they have been measured.
    const refit = changes.getByType("dimensions").length > 0 && hasSteps(doc);
    this.set({ nodes: changes.applyTo(nodes), ...(refit && { doc }) });
  };

  applyToEdges = (changes: EdgeChangeset) =>
    this.set({ edges: new EdgeChangeset(changes.getByType("select")).applyTo(this.state.edges) });
}

export const EditorContext = createContext<Editor | null>(null);

export function useEditor(): Editor {
  const editor = useContext(EditorContext);
  if (!editor) throw new Error("There is no graph to draw.");
  return editor;
}

export function useEditorState<Slice>(slice: (state: EditorState) => Slice): Slice {
  return useStore(useEditor().store, slice);
}

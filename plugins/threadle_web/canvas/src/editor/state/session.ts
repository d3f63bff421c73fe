/** A saved graph or a project's file, open for editing: its editor, tied to the server and to the page's life. */

import { createContext, useContext } from "react";
import { subscribe } from "../../api";
import { toast, toastError } from "../../ui";
import type { Catalog } from "../model/catalog";
import { type Doc, equal, groupBy, isStep } from "../model/document";
import { linkOf } from "../model/frames";
import { record } from "../model/history";
import { merge } from "../model/merge";
import { hasSteps } from "../model/steps";
import { Autosave } from "./autosave";
import { draftStore } from "./drafts";
import { Editor } from "./editor";
import type { WorkflowFile } from "./file";
import { checkGraph, loadGraph, placesFor, refreshLinks, type Saved, saveGraph } from "./server";

const linksIn = (doc: Doc) =>
  doc.nodes
    .filter((node) => linkOf(node) && !isStep(node))
    .map((node) => `${node.id} ${linkOf(node)}`);

// The banner for a server that is down says enough, and `sync` brings another try.
const quietly = (work: Promise<unknown>) => void work.catch(() => {});

export class Session {
  readonly autosave: Autosave;
  private readonly listening = new AbortController();
  private lastCheck = 0;

  static async open(graphId: string, catalog: Catalog, file?: WorkflowFile): Promise<Session> {
    const saved = await (file ? file.load() : loadGraph(graphId));
    const editor = new Editor(saved.doc, catalog, await placesFor(saved.doc));
    editor.set({ unconfirmed: saved.unconfirmed, file: file?.state });
    const session = new Session(graphId, editor, saved, file);
    await session.autosave.recover();
    await session.syncLinks();
    quietly(session.check());
    return session;
  }

  private constructor(
    readonly graphId: string,
    readonly editor: Editor,
    saved: Saved,
    private readonly file?: WorkflowFile,
  ) {
    const remote = file ?? {
      load: () => loadGraph(graphId),
      save: saveGraph.bind(null, graphId),
    };
    this.autosave = new Autosave(editor, saved, remote, draftStore(file?.state.file ?? graphId));
    this.autosave.onSaved = () => {
      quietly(this.check());
      quietly(this.placeNewNodes());
    };
    editor.onEdit = (before) => {
      this.autosave.edited();
      const known = linksIn(before);
      if (linksIn(editor.state.doc).some((link) => !known.includes(link))) {
        this.syncLinks({ asEdit: true, completes: true }).catch(toastError);
      }
    };
    this.listen();
  }

  /** Gives linked frames their present members. By itself that is no edit, and saves nothing. */
  async syncLinks({ asEdit = false, completes = false } = {}) {
    const { editor } = this;
    const sent = editor.state.doc;
    // In a file, the next save would write lines that the user has not edited.
    if (!linksIn(sent).length || (this.file && !asEdit)) return;
    const { document, warnings } = await editor.awaiting(refreshLinks(sent));
    const places = await editor.awaiting(placesFor(document, editor.state.places));
    const { doc } = merge(sent, editor.state.doc, document);
    editor.set({ places });
    if (asEdit) editor.edit(() => doc, { completes });
    else editor.set({ doc });
    for (const warning of warnings) toast(warning, { tone: "warning" });
  }

  /** Has the server change the saved graph, and takes the change in as a step that can be undone. */
  async onServer<Reply>(change: () => Promise<Reply>): Promise<Reply> {
    await this.autosave.flush();
    const before = this.editor.state.doc;
    const reply = await this.editor.awaiting(change());
    await this.editor.awaiting(this.autosave.pull());
    await this.syncLinks();
    const { doc: after, history } = this.editor.state;
    this.editor.set({ history: record(history, { before, after, at: 0 }) });
    return reply;
  }

  close() {
    this.listening.abort();
    this.autosave.close();
  }

  private async check() {
    const turn = ++this.lastCheck;
    const found = await (this.file?.check() ?? checkGraph(this.graphId));
    if (turn === this.lastCheck) this.editor.set({ findings: groupBy(found, ({ node }) => node) });
  }

  private async placeNewNodes() {
    const { doc, places: known } = this.editor.state;
    // Steps make room for one another.
    const places = await placesFor(doc, hasSteps(doc) ? {} : known);
    const isCurrent = !hasSteps(doc) || doc === this.editor.state.doc;
    if (isCurrent && !equal(places, known)) this.editor.set({ places });
  }

  private listen() {
    const { autosave, editor, listening, file } = this;
    if (file) {
      file.onState = (state) => editor.set({ file: state });
      file.watch(() => autosave.pull(), listening.signal);
    }
    const stop = subscribe(({ type, graphId, exists }) => {
      const changed = type === "graphs.changed" && !file;
      if (changed && graphId === this.graphId && !exists) {
        toast("This graph has been deleted. Its versions can bring it back.", { tone: "warning" });
      } else if (type === "sync" || (changed && graphId === this.graphId)) {
        quietly(autosave.pull());
      }
      if (
        type === "sync" ||
        (changed && editor.state.doc.nodes.some((n) => linkOf(n) === graphId))
      ) {
        quietly(this.syncLinks());
      }
    });
    const { signal } = listening;
    signal.addEventListener("abort", stop);
    const leave = () => {
      autosave.keepDraft();
      quietly(autosave.flush());
    };
    addEventListener("pagehide", leave, { signal });
    document.addEventListener("visibilitychange", () => document.hidden && leave(), { signal });
    addEventListener("beforeunload", (event) => autosave.keepDraft() || event.preventDefault(), {
      signal,
    });
  }
}

export const SessionContext = createContext<Session | null>(null);

export function useSession(): Session {
  const session = useContext(SessionContext);
  if (!session) throw new Error("No graph is open for editing.");
  return session;
}

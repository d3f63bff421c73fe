/** One of the project's own workflow files, as the place where an editor loads and saves. */

import { ApiError, api, type FileName, type Schema, unwrap } from "../../api";
import type { Doc } from "../model/document";
import type { Remote } from "./autosave";
import { exchange, type Saved } from "./server";

/** The file as it was last seen. */
export interface FileState {
  name: FileName;
  file: string;
  text: string;
  /** Why it cannot be loaded. While there are any, it is not written. */
  problems: Schema<"OpenFile">["problems"];
}

type Reply = Omit<Schema<"OpenFile">, "graph"> & { graph: Doc | null };
const LOOK_EVERY_MS = 400;

export class WorkflowFile implements Remote {
  state: FileState;
  /** The id that its jobs have. */
  graphId = "";
  onState: (state: FileState) => void = () => {};
  private seen = "";

  constructor(readonly name: FileName) {
    this.state = { name, file: name.path, text: "", problems: [] };
  }

  load = async (): Promise<Saved> => {
    try {
      return this.take(await exchange<Reply>("GET", this.address()));
    } catch (error) {
      this.noteIfGone(error);
      throw error;
    }
  };

  save = async (graph: Doc, revision: string): Promise<Saved> =>
    this.take(await exchange<Reply>("PUT", this.address(), { graph, revision }));

  check = () => unwrap(api.GET("/api/workflow-file/check", { params: { query: this.name } }));

  /**
   * Calls `changed` when the file is no longer as it was last seen. Asking works for a file in any
   * project, and however an editor or git replaces it.
   */
  async watch(changed: () => Promise<unknown>, signal: AbortSignal) {
    const params = { query: this.name };
    while (!signal.aborted) {
      await new Promise((resolve) => setTimeout(resolve, LOOK_EVERY_MS));
      if (signal.aborted || document.hidden) continue;
      try {
        const { revision } = await unwrap(api.GET("/api/workflow-file/revision", { params }));
        if (revision !== this.seen && !signal.aborted) await changed();
      } catch (error) {
        this.noteIfGone(error);
      }
    }
  }

  private address() {
    const { path, projectDir } = this.name;
    return `workflow-file?${new URLSearchParams({ path, ...(projectDir && { projectDir }) })}`;
  }

  private take({ file, text, problems, graph, graphId, revision }: Reply): Saved {
    this.seen = revision;
    this.show({ file, text, problems });
    if (!graph) throw new Error("The file has errors, so it is not written.");
    this.graphId = graphId ?? "";
    return { doc: graph, revision, unconfirmed: false };
  }

  private noteIfGone(error: unknown) {
    if (!(error instanceof ApiError) || error.status !== 404) return;
    this.seen = "";
    this.show({ problems: [{ message: error.message, line: null }] });
  }

  private show(change: Partial<FileState>) {
    this.state = { ...this.state, ...change };
    this.onState(this.state);
  }
}

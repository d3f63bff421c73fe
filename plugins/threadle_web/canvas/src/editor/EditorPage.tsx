import "./panels/panels.css";
import "./panels/forms.css";
import "./panels/source.css";
import { ReactFlowProvider } from "@xyflow/react";
import { FileQuestion } from "lucide-react";
import { type ReactNode, useCallback, useEffect, useState } from "react";
import { Link } from "wouter";
import { type RunGraph, RunProvider } from "../run";
import { Button, Callout, Empty, Loading, Message } from "../ui";
import { Conflicts } from "./panels/Conflicts";
import { Dock } from "./panels/Findings";
import { GraphTabs } from "./panels/GraphTabs";
import { Inspector } from "./panels/Inspector";
import { Overlays } from "./panels/Overlays";
import { Palette } from "./panels/Palette";
import { FileProblems, Source } from "./panels/Source";
import { TopBar } from "./panels/TopBar";
import { useCommands } from "./state/commands";
import { EditorContext, useEditor, useEditorState } from "./state/editor";
import type { WorkflowFile } from "./state/file";
import { useCatalog } from "./state/queries";
import { Session, SessionContext, useSession } from "./state/session";
import { Surface } from "./surface/Surface";

export default function EditorPage({ graphId, file }: { graphId: string; file?: WorkflowFile }) {
  const { data: catalog, error } = useCatalog();
  const [first, setFirst] = useState(catalog);
  const [session, setSession] = useState<Session | Error>();
  if (catalog && !first) setFirst(catalog);
  useEffect(() => {
    if (!first) return;
    const opening = Session.open(graphId, first, file);
    opening.then(setSession, setSession);
    return () =>
      void opening.then(
        (opened) => opened.close(),
        () => {},
      );
  }, [graphId, first, file]);
  useEffect(() => {
    if (catalog && session instanceof Session) session.editor.set({ catalog });
  }, [catalog, session]);

  if (session instanceof Session) {
    return (
      <SessionContext value={session}>
        <EditorContext value={session.editor}>
          <ReactFlowProvider>
            <WithRuns>
              <Layout />
            </WithRuns>
          </ReactFlowProvider>
        </EditorContext>
      </SessionContext>
    );
  }
  const failure = session ?? error;
  if (!failure) return <Loading />;
  return (
    <Empty
      icon={FileQuestion}
      title="This graph cannot be opened"
      action={<Link href="/">Go to the workflows</Link>}
    >
      <Message text={failure.message} />
    </Empty>
  );
}

function WithRuns({ children }: { children: ReactNode }) {
  const { graphId, autosave } = useSession();
  const doc = useEditorState((state) => state.doc);
  const file = useEditorState((state) => state.file?.name);
  const beforeRun = useCallback(() => autosave.flush(), [autosave]);
  return (
    <RunProvider
      graphId={graphId}
      file={file}
      graph={doc as RunGraph}
      beforeRun={beforeRun}
      onFocusNode={useCommands().focus}
    >
      {children}
    </RunProvider>
  );
}

function Layout() {
  const { graphId } = useSession();
  const fullScreen = useEditorState((state) => state.fullScreen);
  const [wanted, setWanted] = useState({ windowed: true, full: false });
  const isFile = useEditorState((state) => !!state.file);
  const source = useEditorState(({ view, file }) => view === "source" && file);
  const mode = fullScreen ? "full" : "windowed";
  return (
    <div className="ed-page" data-full={fullScreen}>
      {!fullScreen && !isFile && <GraphTabs graphId={graphId} />}
      <TopBar
        palette={wanted[mode]}
        onPalette={() => setWanted({ ...wanted, [mode]: !wanted[mode] })}
      />
      <div className="ed-middle">
        {wanted[mode] && !source && <Palette />}
        <div className="ed-centre">
          <Notices />
          {source ? <Source file={source} /> : <Surface />}
          <Conflicts />
          <Dock />
        </div>
        <Inspector />
      </div>
      <Overlays />
    </div>
  );
}

function Notices() {
  const editor = useEditor();
  const unconfirmed = useEditorState((state) => state.unconfirmed);
  const saveError = useEditorState((state) => state.saveError);
  const file = useEditorState((state) => state.file);
  if (!unconfirmed && !saveError && !file?.problems.length) return null;
  return (
    <div className="ed-notice stack">
      {file && <FileProblems file={file} />}
      {saveError && (
        <Callout tone="danger">{`${saveError} Your edits are kept in this browser until they can be saved.`}</Callout>
      )}
      {unconfirmed && (
        <Callout tone="warning">
          <div className="row">
            <span className="grow">
              This graph was imported. It runs once you have seen what it would execute.
            </span>
            <Button size="small" onClick={() => editor.open({ kind: "review" })}>
              Review
            </Button>
          </div>
        </Callout>
      )}
    </div>
  );
}

/** One of the project's workflow files: in the editor, or as text until it can be loaded. */

import { useEffect, useState } from "react";
import type { FileName } from "../api";
import { ErrorNote, Loading, useTitle } from "../ui";
import { EditButton } from "../views/EditButton";
import EditorPage from "./EditorPage";
import { FileProblems, Source } from "./panels/Source";
import { type FileState, WorkflowFile } from "./state/file";

export default function FilePage(name: FileName) {
  const [file] = useState(() => new WorkflowFile(name));
  const [state, setState] = useState(file.state);
  const [outcome, setOutcome] = useState<"loaded" | Error>();
  useEffect(() => {
    const waiting = new AbortController();
    const load = () =>
      file.load().then(() => {
        waiting.abort();
        setOutcome("loaded");
      }, setOutcome);
    file.onState = setState;
    load().then(() => file.watch(load, waiting.signal));
    return () => waiting.abort();
  }, [file]);
  if (outcome === "loaded") return <EditorPage graphId={file.graphId} file={file} />;
  return outcome ? <Unloadable file={state} error={outcome} /> : <Loading />;
}

function Unloadable({ file, error }: { file: FileState; error: Error }) {
  useTitle(file.name.path);
  return (
    <div className="ed-page">
      <header className="ed-bar">
        <h1 className="ed-name mono">{file.name.path}</h1>
        <EditButton name={file.name.path} path={file.file} />
      </header>
      <div className="ed-notice">
        {file.problems.length ? <FileProblems file={file} /> : <ErrorNote error={error} />}
      </div>
      <Source file={file} />
    </div>
  );
}

import { useQuery } from "@tanstack/react-query";
import { FolderPlus, Plus, Upload } from "lucide-react";
import { useEffect, useState } from "react";
import { useLocation, useSearchParams } from "wouter";
import { api, unwrap, useGraphs, useSettings, useWorkflowFiles } from "../../api";
import { useJobs } from "../../run/state/jobs";
import { Button, Callout, ErrorNote, Loaded, Page, SearchBox, takesFile } from "../../ui";
import { createGraph, saveFolder, useFolders } from "./actions";
import { Catalog } from "./Catalog";
import { FileList } from "./FileList";
import { FirstRun } from "./FirstRun";
import ImportDialog from "./ImportDialog";
import { PlaceDialog, type Placing } from "./PlaceDialog";
import { SavedList } from "./SavedList";
import "./workflows.css";

export default function Workflows() {
  const [, navigate] = useLocation();
  const [query] = useSearchParams();
  const [typed, setTyped] = useState("");
  const [placing, setPlacing] = useState<Placing>();
  const [importing, setImporting] = useState<{ text?: string | File }>();
  const graphs = useGraphs();
  const files = useWorkflowFiles().data ?? [];
  const folders = useFolders();
  const showExamples = useSettings().data?.showExamples !== false;
  const neverRan = useJobs("recent").data?.length === 0;
  const unreadable = useQuery({
    queryKey: ["graphs", "unreadable"],
    queryFn: () => unwrap(api.GET("/api/inventory", { params: { query: { what: "graphs" } } })),
  }).data?.problems;

  const askNew = (folderId?: string) =>
    setPlacing({
      title: "New workflow",
      verb: "Create",
      name: "Untitled",
      folderId,
      save: async (...place) => navigate(`/graph/${await createGraph(...place)}`),
    });
  const askFolder = () =>
    setPlacing({
      title: "New folder",
      verb: "Create",
      save: (...place) => saveFolder(undefined, ...place),
    });

  // The command palette asks through the address.
  useEffect(() => {
    if (!query.has("do")) return;
    if (query.get("do") === "import") setImporting({});
    else askNew();
    navigate("/", { replace: true });
  });

  useEffect(() => {
    const pasted = ({ target, clipboardData }: ClipboardEvent) => {
      const text = clipboardData?.getData("text").trim();
      if (text?.startsWith("{") && !(target as Element).closest("input, textarea, dialog"))
        setImporting({ text });
    };
    addEventListener("paste", pasted);
    return () => removeEventListener("paste", pasted);
  }, []);

  return (
    <div className="wf" {...takesFile((file) => setImporting((open) => open ?? { text: file }))}>
      <Page
        title="Workflows"
        actions={
          <>
            <SearchBox label="Filter workflows" value={typed} onChange={setTyped} />
            <Button icon={FolderPlus} onClick={askFolder}>
              New folder
            </Button>
            <Button icon={Upload} onClick={() => setImporting({})}>
              Import
            </Button>
            <Button icon={Plus} variant="primary" onClick={() => askNew()}>
              New workflow
            </Button>
          </>
        }
      >
        <ErrorNote error={folders.error} />
        {!!unreadable?.length && <Callout tone="warning">{unreadable.join("\n")}</Callout>}
        <Loaded query={graphs}>
          {(saved) => (
            <>
              <FileList files={files} typed={typed} />
              {(saved.length > 0 || !!folders.data?.folders?.length) && (
                <SavedList
                  graphs={saved}
                  folders={folders.data ?? {}}
                  typed={typed}
                  onNew={askNew}
                />
              )}
              {(saved.length + files.length === 0 || neverRan) && !typed && <FirstRun />}
              {showExamples && <Catalog kind="recipes" typed={typed} />}
              {showExamples && <Catalog kind="templates" typed={typed} />}
            </>
          )}
        </Loaded>
      </Page>
      {placing && <PlaceDialog {...placing} onClose={() => setPlacing(undefined)} />}
      {importing && <ImportDialog {...importing} onClose={() => setImporting(undefined)} />}
    </div>
  );
}

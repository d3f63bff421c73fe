import { useQuery } from "@tanstack/react-query";
import { FileQuestion, X } from "lucide-react";
import { lazy, type ReactNode, Suspense, useState } from "react";
import { Link } from "wouter";
import { api, filePage, unwrap, useGraphs, useServerEvents, useWorkflowFiles } from "../api";
import { GraphView } from "../editor/GraphView";
import { Empty, IconButton, Loaded, Message, useTitle } from "../ui";
import { NodeRunDetails } from "./NodeRunDetails";
import { RunControls } from "./RunControls";
import { RunDock } from "./RunDock";
import { RunProvider } from "./RunProvider";
import { ofJob } from "./state/follow";
import { useJob } from "./state/jobs";
import { labelOf, useWatch, useWatcher } from "./state/store";
import type { Job } from "./state/types";

const Steps = lazy(() => import("./steps/Steps"));

/** One job, on the graph as it ran it. */
export default function RunPage({ jobId }: { jobId: string }) {
  const job = useJob(jobId).data;
  const [selected, setSelected] = useState<string>();
  const [focus, setFocus] = useState<{ nodeId: string }>();
  const snapshot = useQuery({
    queryKey: ["snapshot", jobId],
    queryFn: () => unwrap(api.GET("/api/jobs/{job_id}/graph", { params: ofJob(jobId) })),
  });
  useServerEvents((event) => {
    // A resume runs the graph as it is by then.
    if (event.jobId === jobId && event.starts) snapshot.refetch();
  });
  useTitle(job && `Run of ${job.label}`);
  function show(nodeId: string) {
    setSelected(nodeId);
    setFocus({ nodeId });
  }
  if (snapshot.error && !snapshot.data) {
    return (
      <Empty
        icon={FileQuestion}
        title="This run cannot be opened"
        action={<Link href="/?view=runs">Go to the runs</Link>}
      >
        <Message text={snapshot.error.message} />
      </Empty>
    );
  }
  return (
    <Loaded query={snapshot}>
      {(graph) => (
        <RunProvider
          jobId={jobId}
          graph={graph}
          listsSteps={graph.nodes?.length === 1}
          onFocusNode={show}
        >
          <div className="run-page">
            <header className="row">
              {job && <Heading job={job} />}
              <RunControls />
            </header>
            <div className="run-page-graph">
              <StepsOr>
                <GraphView
                  graph={graph}
                  selected={selected}
                  onSelectNode={setSelected}
                  focus={focus}
                />
              </StepsOr>
            </div>
            {selected && <Aside nodeId={selected} onClose={() => setSelected(undefined)} />}
            <RunDock />
          </div>
        </RunProvider>
      )}
    </Loaded>
  );
}

/** Of a graph that is one node, the steps that it adds are all there is to see. */
function StepsOr({ children }: { children: ReactNode }) {
  const { listsSteps } = useWatcher().host;
  const hasSteps = useWatch(({ run }) => run.added.size > 0);
  return <Suspense>{listsSteps && hasSteps ? <Steps /> : children}</Suspense>;
}

function Heading({ job }: { job: Job }) {
  const saved = useGraphs().data?.some(({ id }) => id === job.graphId);
  const file = useWorkflowFiles().data?.find(({ graphId }) => graphId === job.graphId);
  const began = new Date(job.createdAt).toLocaleString("en", {
    dateStyle: "medium",
    timeStyle: "short",
  });
  return (
    <>
      <Link href="/?view=runs">Runs</Link>
      <span className="muted">/</span>
      <h1 className="truncate">{job.label}</h1>
      <span className="grow truncate muted" title={job.directory}>
        as it ran on {began} · <span className="mono">{job.id}</span>
      </span>
      {(file || saved) && (
        <Link className="ui-button" href={file ? filePage(file) : `/graph/${job.graphId}`}>
          Edit workflow
        </Link>
      )}
    </>
  );
}

function Aside({ nodeId, onClose }: { nodeId: string; onClose: () => void }) {
  return (
    <aside aria-label="Node">
      <div className="row">
        <h2 className="grow truncate">{labelOf(useWatcher(), nodeId)}</h2>
        <IconButton label="Close" icon={X} onClick={onClose} />
      </div>
      <NodeRunDetails nodeId={nodeId} />
    </aside>
  );
}

import { skipToken, useQuery } from "@tanstack/react-query";
import { X } from "lucide-react";
import { api, unwrap } from "../../api";
import { IconButton } from "../../ui";
import { EditButton } from "../../views/EditButton";
import { NodeRunDetails } from "../NodeRunDetails";
import { NodeRunStrip } from "../NodeRunStrip";
import { ofJob } from "../state/follow";
import { useJob } from "../state/jobs";
import type { AddedStep } from "../state/reducer";
import { useNodeRun, useWatch, useWatcher } from "../state/store";
import { TextBox } from "../text/TextBox";

export function StepDetails({ nodeId, step }: { nodeId: string; step: AddedStep }) {
  const { store } = useWatcher();
  const jobId = useWatch((watch) => watch.jobId);
  const directory = useJob(jobId).data?.directory;
  const node = useNodeRun(nodeId);
  const query = { at: step.eventId };
  const request = useQuery({
    queryKey: ["request", jobId, query.at],
    queryFn: jobId
      ? () => unwrap(api.GET("/api/jobs/{job_id}/request", { params: { ...ofJob(jobId), query } }))
      : skipToken,
    staleTime: Infinity,
  }).data;
  const file = step.source.replace(/:\d+$/, "");
  return (
    <aside className="run-step-details stack" aria-label="Step">
      <div className="row">
        <h2 className="grow truncate">{step.title}</h2>
        <IconButton label="Close" icon={X} onClick={() => store.setState({ step: undefined })} />
      </div>
      {file && (
        <div className="row">
          <span className="truncate mono" title={step.source}>
            {step.source}
          </span>
          <EditButton name={file} path={file.startsWith("/") ? file : `${directory}/${file}`} />
        </div>
      )}
      {(node?.status === "running" || node?.status === "waiting") && (
        <NodeRunStrip nodeId={nodeId} />
      )}
      {/* An agent's call shows its exact prompt. */}
      {request?.text && !node?.spend?.calls && <TextBox label="Request" value={request.text} />}
      <NodeRunDetails nodeId={nodeId} />
    </aside>
  );
}

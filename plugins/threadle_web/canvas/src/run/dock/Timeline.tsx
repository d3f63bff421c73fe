import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useMemo } from "react";
import { api, type Schema, unwrap } from "../../api";
import { duration, Loaded } from "../../ui";
import { NodeLink } from "../NodeLink";
import { cost, StatusMark } from "../Status";
import { ofJob } from "../state/follow";
import { mayChange } from "../state/jobs";
import { useNodeRun } from "../state/store";
import type { Job } from "../state/types";
import { Rows } from "../text/Rows";

type Data = Schema<"Timeline">;
type Span = Data["spans"][number];

const ROW_PX = 24;
const LOOK_MS = 1000;

export default function Timeline({ job }: { job: Job }) {
  const query = useQuery({
    queryKey: ["timeline", job.id, job.status, job.finishedAt],
    queryFn: () => unwrap(api.GET("/api/jobs/{job_id}/timeline", { params: ofJob(job.id) })),
    // The server reads the whole job for each answer, so a long one is asked for less often.
    refetchInterval: ({ state }) => mayChange(job) && LOOK_MS + (state.data?.spans.length ?? 0),
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  return <Loaded query={query}>{(data) => <Chart {...data} />}</Loaded>;
}

function Chart({ spans, resumes, length }: Data) {
  const lanes = useMemo(() => {
    const byNode = new Map<string, Span[]>();
    for (const span of spans) {
      if (!byNode.get(span.nodeId)?.push(span)) byNode.set(span.nodeId, [span]);
    }
    return [...byNode];
  }, [spans]);
  const share = (ms: number) => `${(100 * ms) / (length || 1)}%`;
  return (
    <div className="run-timeline">
      <div className="run-lane muted">
        <span>Node</span>
        <span>Status</span>
        <span className="run-axis numeric">
          <span>0</span>
          <span>{duration(length / 2)}</span>
          <span className="run-right">{duration(length)}</span>
        </span>
        <span className="run-right">Worked</span>
        <span className="run-right">Cost</span>
      </div>
      <Rows label="Timeline" count={lanes.length} height={() => ROW_PX}>
        {(index) => {
          const [nodeId, own] = lanes[index] ?? ["", []];
          return <Lane {...{ nodeId, resumes, share }} spans={own} />;
        }}
      </Rows>
    </div>
  );
}

function Lane(props: {
  nodeId: string;
  spans: Span[];
  resumes: number[];
  share: (ms: number) => string;
}) {
  const { nodeId, spans, resumes, share } = props;
  const node = useNodeRun(nodeId);
  const worked = spans.reduce(
    (ms, span) => ms + (span.phase === "running" ? span.end - span.start : 0),
    0,
  );
  return (
    <div className="run-lane">
      <span className="truncate">
        <NodeLink nodeId={nodeId} />
      </span>
      <StatusMark
        status={node?.status ?? "idle"}
        word={node?.status === "idle" ? node.reason : undefined}
      />
      <span className="run-track">
        {resumes.map((at) => (
          <b key={at} title="Resumed" style={{ left: share(at) }} />
        ))}
        {[...spans.entries()].map(([place, { phase, outcome, start, end }]) => (
          <i
            key={place}
            data-phase={phase}
            data-run={phase === "waiting" ? phase : (outcome ?? phase)}
            title={`${phase} for ${duration(end - start)}${outcome ? `: ${outcome}` : ""}`}
            style={{ left: share(start), width: share(end - start) }}
          />
        ))}
      </span>
      <span className="run-right numeric muted">{duration(worked)}</span>
      <b className="run-right numeric">{node?.spend && cost(node.spend)}</b>
    </div>
  );
}

import { memo } from "react";
import { duration, tokens } from "../ui";
import { NodeLink } from "./NodeLink";
import { cost, StatusMark, Stopwatch, usage } from "./Status";
import { SteerBox } from "./SteerBox";
import { useJob } from "./state/jobs";
import { isUnderWay, type NodeRun, tally } from "./state/reducer";
import { useNodeRun, useNodeStatus, useWatch, useWatcher } from "./state/store";
import type { JobSpend } from "./state/types";

const SAID_CHARS = 160;
/** A tool's first argument, such as its command or its file, says the most. */
const FIRST_ARGUMENT = /\{"\w+": "((?:[^"\\]|\\.)*).*/s;

/** The foot of a card. */
export const NodeRunStrip = memo(({ nodeId }: { nodeId: string }) => {
  const node = useNodeRun(nodeId);
  const items = useWatch(({ run }) => run.frames.get(nodeId));
  if (!node || (node.status === "idle" && !node.reason && !node.spend)) return null;
  const { status, reason, since, durationMs, attempts = 0, spend, said } = node;
  const plain = status === "idle" || reason === "bypassed";
  const hasAgentAtWork = (status === "running" || status === "waiting") && Boolean(spend?.calls);
  return (
    <div className="run-strip">
      <div className="run-strip-line">
        <StatusMark status={status} word={plain ? reason : undefined} />
        {status === "starved" && node.cause && <Cause nodeId={node.cause} />}
        {status === "untaken" && node.cause && (
          <span className="run-cause truncate">
            {" at "}
            <NodeLink nodeId={node.cause} />
          </span>
        )}
        {items && <span className="truncate">{tally(items.values())}</span>}
        {attempts > 1 && <span className="numeric">{attempts} tries</span>}
        <span className="grow" />
        <span className="numeric">
          {isUnderWay(status) && status !== "queued" && since ? (
            <Stopwatch key={since} since={since} />
          ) : (
            durationMs !== undefined && status !== "reused" && duration(durationMs)
          )}
        </span>
        {spend && (
          <b className="numeric" title={usage(spend)}>
            {spend.usd || !isUnderWay(status) ? cost(spend) : unpriced(spend)}
          </b>
        )}
      </div>
      {status === "running" && reason && <p className="run-strip-text">{reason}</p>}
      {status === "running" && !reason && said && <Said said={said} />}
      {status === "waiting" && <Waiting nodeId={nodeId} reason={reason} />}
      {hasAgentAtWork && <SteerBox nodeId={nodeId} />}
      {status === "error" && !items && (
        <p className="run-strip-text" data-run="error">
          {reason}
        </p>
      )}
    </div>
  );
});

/** A call whose price is not in yet must not read as free. */
const unpriced = (spend: JobSpend) => (spend.tokens ? `${tokens(spend.tokens)} tokens` : "");

function Cause({ nodeId }: { nodeId: string }) {
  const status = useNodeStatus(nodeId);
  return (
    <span className="run-cause truncate" data-run={status === "error" ? status : "starved"}>
      {" by "}
      <NodeLink nodeId={nodeId} />
    </span>
  );
}

function Said({ said: { lane, text } }: { said: NonNullable<NodeRun["said"]> }) {
  const long = text.length > SAID_CHARS;
  return (
    <p className="run-strip-text" data-lane={lane}>
      {lane === "tool"
        ? text.replace(FIRST_ARGUMENT, "$1")
        : long
          ? `…${text.slice(-SAID_CHARS)}`
          : text}
    </p>
  );
}

function Waiting({ nodeId, reason }: { nodeId: string; reason?: string }) {
  const { store } = useWatcher();
  const gates = useJob(useWatch(({ jobId }) => jobId)).data?.gates;
  if (!gates?.some(({ node }) => node === nodeId))
    return <p className="run-strip-text">{reason}</p>;
  return (
    <button
      type="button"
      className="run-link nodrag"
      onClick={() => store.setState({ tab: "gates" })}
    >
      Needs your answer
    </button>
  );
}

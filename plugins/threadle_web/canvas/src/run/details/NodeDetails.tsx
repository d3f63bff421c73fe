import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Activity, ScrollText } from "lucide-react";
import { useState } from "react";
import { api, type Schema, unwrap } from "../../api";
import { Button, Callout, duration, Empty, Field, Loaded, plural } from "../../ui";
import { NodeLink, WithNodeLinks } from "../NodeLink";
import { cost, StatusMark } from "../Status";
import { ofJob } from "../state/follow";
import { type ItemRun, STATUS_WORDS, tally } from "../state/reducer";
import { labelOf, nodeOf, useNodeRun, useWatch, useWatcher } from "../state/store";
import { Rows } from "../text/Rows";
import { Calls } from "./Calls";
import { Changes } from "./Changes";
import { Value } from "./Value";

type Inspection = Schema<"NodeInspection">;

export default function NodeDetails({ nodeId }: { nodeId: string }) {
  const watcher = useWatcher();
  const jobId = useWatch((watch) => watch.jobId);
  const node = useNodeRun(nodeId);
  const items = useWatch(({ run }) => run.frames.get(nodeId));
  if (!jobId || !node?.touched) {
    return (
      <Empty icon={Activity} title={jobId ? "This run has not reached it" : "It has not run yet"}>
        Its exact input and output will show here.
      </Empty>
    );
  }
  const { status, reason, cause, durationMs, attempts, spend } = node;
  const facts = [
    durationMs && status !== "reused" && duration(durationMs),
    attempts && attempts > 1 && plural(attempts, "attempt"),
    spend && cost(spend),
  ];
  return (
    <div className="run-details stack">
      <div className="row">
        <StatusMark status={status} word={status === "idle" ? reason : undefined} />
        <span className="grow muted numeric">{facts.filter(Boolean).join(" · ")}</span>
        <Button
          size="small"
          icon={ScrollText}
          onClick={() => watcher.store.setState({ tab: "log", logNode: nodeId })}
        >
          Its log
        </Button>
      </div>
      {status === "error" && (
        <Callout tone="danger">
          <WithNodeLinks text={reason ?? ""} />
        </Callout>
      )}
      {status === "waiting" && <Callout tone="warning">{`Waits for ${reason}`}</Callout>}
      {status === "reused" && (
        <p className="muted">It took an earlier result, and was not paid for again.</p>
      )}
      {status === "starved" && cause && (
        <p>
          It did not run, because nothing came from <NodeLink nodeId={cause} />.
        </p>
      )}
      {status === "untaken" && cause && (
        <p>
          It was not needed: <NodeLink nodeId={cause} /> took another branch.
        </p>
      )}
      {items ? (
        <Items items={[...items.values()]} />
      ) : (
        <Passes key={jobId} {...{ jobId, nodeId }} version={[node.touched, spend?.calls]} />
      )}
    </div>
  );
}

function Passes({ jobId, nodeId, version }: { jobId: string; nodeId: string; version: unknown }) {
  const watcher = useWatcher();
  const [at, setAt] = useState<number>();
  const query = useQuery({
    queryKey: ["node", jobId, nodeId, at, version],
    queryFn: ({ signal }) =>
      unwrap(
        api.GET("/api/jobs/{job_id}/node", {
          params: { ...ofJob(jobId), query: { node: nodeId, at } },
          signal,
        }),
      ),
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  return (
    <Loaded query={query}>
      {({ passes, at: shown, inputs, output, calls }) => (
        <>
          {passes.length > 1 && (
            <Field label="Pass">
              <select
                value={at ?? ""}
                onChange={({ target }) => setAt(Number(target.value) || undefined)}
              >
                <option value="">Latest</option>
                {passes.map(
                  (pass, place) =>
                    pass.status in ENDED && (
                      <option key={pass.id} value={pass.id}>
                        {nameOf(pass, place)}
                      </option>
                    ),
                )}
              </select>
            </Field>
          )}
          {inputs.length > 0 && <h3>Input</h3>}
          {inputs.map(({ source, port, targetPort, value }, place) => (
            <Value
              key={place}
              label={`Input from ${labelOf(watcher, source)}`}
              heading={
                <>
                  from <NodeLink nodeId={source} />
                  {port && ` · ${port}`}
                  {targetPort && ` → ${targetPort}`}
                </>
              }
              value={value}
            />
          ))}
          {output && <h3>Output</h3>}
          {output && (
            <Value
              label="Output"
              value={output}
              mode={nodeOf(watcher, nodeId)?.data?.renderMode ?? "text"}
            />
          )}
          {shown !== null && !!output?.attachments.length && <Changes jobId={jobId} at={shown} />}
          {calls.length > 0 && <Calls calls={calls} nodeId={nodeId} />}
        </>
      )}
    </Loaded>
  );
}

const ENDED = { success: STATUS_WORDS.success, error: STATUS_WORDS.error, idle: "not run" };

function nameOf({ item, label, status }: Inspection["passes"][number], place: number) {
  const ending = ENDED[status as keyof typeof ENDED];
  return `${place + 1}: ${item === null ? "" : `${label ?? `item ${item + 1}`}, `}${ending}`;
}

function Items({ items }: { items: ItemRun[] }) {
  const [onlyFailed, setOnlyFailed] = useState(false);
  const failed = items.filter(({ status }) => status === "error");
  const shown = (onlyFailed && failed.length ? failed : items).toSorted((a, b) => a.item - b.item);
  return (
    <>
      <div className="row">
        <h3 className="grow">{tally(items)}</h3>
        {failed.length > 0 && (
          <Button size="small" aria-pressed={onlyFailed} onClick={() => setOnlyFailed(!onlyFailed)}>
            Only failed
          </Button>
        )}
      </div>
      <Rows className="run-items" label="Items" count={shown.length} height={() => 29}>
        {(index) => shown[index] && <Item {...shown[index]} />}
      </Rows>
    </>
  );
}

const Item = ({ label, status, reason }: ItemRun) => (
  <div className="run-item">
    <div className="row">
      <span className="grow truncate" title={label}>
        {label}
      </span>
      <StatusMark status={status} />
    </div>
    {reason && (
      <p className="muted">
        <WithNodeLinks text={reason} />
      </p>
    )}
  </div>
);

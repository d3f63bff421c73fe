import { ChevronDown, ChevronUp, SquareArrowOutUpRight } from "lucide-react";
import { lazy, type ReactNode, Suspense, useEffect, useRef, useState } from "react";
import { Link } from "wouter";
import { age, Callout, Empty, IconButton, Loading, Tabs } from "../ui";
import { Resizer } from "./dock/Resizer";
import { WithNodeLinks } from "./NodeLink";
import { cost } from "./Status";
import { useJob, useJobs } from "./state/jobs";
import { isUnderWay, tally } from "./state/reducer";
import { useWatch, useWatcher, watchJob } from "./state/store";
import type { Job } from "./state/types";

const Gates = lazy(() => import("./dock/Gates"));
const Outputs = lazy(() => import("./dock/Outputs"));
const JobLog = lazy(() => import("./dock/JobLog"));
const Steps = lazy(() => import("./steps/Steps"));
const Timeline = lazy(() => import("./dock/Timeline"));

export interface DockTab {
  id: string;
  label: string;
  count?: number;
  content: ReactNode;
}

export function RunDock({ extraTabs = [] }: { extraTabs?: DockTab[] }) {
  const { store, host } = useWatcher();
  const jobId = useWatch((watch) => watch.jobId);
  const wanted = useWatch((watch) => watch.tab);
  const replying = useWatch(
    ({ sent, run }) => sent && isUnderWay(run.nodes.get(sent.gate.node)?.status),
  );
  const hasSteps = useWatch(({ run }) => run.added.size > 0) && !host.listsSteps;
  const job = useJob(jobId).data;
  const [height, setHeight] = useState<number>();
  const gates = job?.gates ?? [];
  const none = <Empty title="No run yet">Press Run, and watch it here.</Empty>;
  const tabs: DockTab[] = [
    ...(job && (gates.length || replying)
      ? [{ id: "gates", label: "Needs you", count: gates.length, content: <Gates job={job} /> }]
      : []),
    ...(hasSteps ? [{ id: "steps", label: "Steps", content: <Steps key={jobId} /> }] : []),
    { id: "log", label: "Log", content: jobId ? <JobLog key={jobId} jobId={jobId} /> : none },
    { id: "outputs", label: "Outputs", content: jobId ? <Outputs /> : none },
    { id: "timeline", label: "Timeline", content: job ? <Timeline job={job} /> : none },
    ...extraTabs,
  ];
  const open = wanted === undefined ? undefined : (tabs.find(({ id }) => id === wanted) ?? tabs[0]);
  const show = (tab: string | undefined) => store.setState({ tab });

  const seen = useRef(new Set<string>());
  useEffect(() => {
    const keys = gates.map(({ key }) => jobId + key);
    if (keys.some((key) => !seen.current.has(key))) show("gates");
    seen.current = new Set(keys);
  });

  // One card tells little of a run that adds its steps as it goes.
  useEffect(() => {
    if (hasSteps) store.setState(({ tab }) => ({ tab: tab === "gates" ? tab : "steps" }));
  }, [store, hasSteps]);

  // Not every failure has a red node: a ceiling's is told only here.
  const failedAt = job?.status === "failed" && job.finishedAt;
  useEffect(() => {
    if (failedAt) store.setState(({ tab }) => ({ tab: tab ?? "log" }));
  }, [store, failedAt]);

  return (
    <section
      className="run-dock"
      aria-label="Run"
      data-tab={open?.id}
      style={open && height ? { height } : undefined}
    >
      {open && <Resizer onResize={setHeight} />}
      <Tabs label="Run" tabs={tabs} value={open?.id} onChange={show}>
        {open && (
          <>
            {job && !extraTabs.includes(open) && <Trouble job={job} />}
            <Suspense fallback={<Loading />}>{open.content}</Suspense>
          </>
        )}
      </Tabs>
      <div className="run-dock-tools row">
        <Tally />
        {job && host.graphId && <JobPicker job={job} graphId={host.graphId} />}
        <IconButton
          size="small"
          label={open ? "Fold the dock" : "Unfold the dock"}
          icon={open ? ChevronDown : ChevronUp}
          onClick={() => show(open ? undefined : tabs[0]?.id)}
        />
      </div>
    </section>
  );
}

function Tally() {
  return <span className="muted truncate">{useWatch(({ run }) => tally(run.nodes.values()))}</span>;
}

function Trouble({ job }: { job: Job }) {
  if (job.status === "failed" && job.error) {
    return (
      <Callout tone="danger">
        <WithNodeLinks text={job.error} />
      </Callout>
    );
  }
  if (job.status === "interrupted" || (job.status === "waiting" && !job.live)) {
    const states = job.leftRunning.map(({ state }) => state);
    if (states.includes("running") || states.includes("paused")) {
      return (
        <Callout tone="warning">
          The process that ran this job has died, and the work that it had begun is{" "}
          {states.includes("running") ? "still going on" : "paused"}. Resume goes on with it, and
          Stop ends it.
        </Callout>
      );
    }
    return (
      <Callout tone="warning">
        No process runs this job now. Resume keeps all that it has finished.
      </Callout>
    );
  }
  return null;
}

function JobPicker({ job, graphId }: { job: Job; graphId: string }) {
  const watcher = useWatcher();
  const jobs = useJobs("recent", graphId).data ?? [];
  return (
    <>
      <select
        aria-label="Run shown"
        value={job.id}
        onChange={({ target }) => watchJob(watcher, target.value)}
      >
        {(jobs.some(({ id }) => id === job.id) ? jobs : [job, ...jobs]).map((each) => (
          <option key={each.id} value={each.id}>
            {age(each.createdAt)} · {each.status} · {each.rehearsal ? "dry run" : cost(each.spend)}
          </option>
        ))}
      </select>
      <Link
        href={`/run/${job.id}`}
        className="ui-button ui-icon-button"
        data-variant="ghost"
        data-size="small"
        aria-label="Open this run's page"
        title="Open this run's page"
      >
        <SquareArrowOutUpRight size={13} />
      </Link>
    </>
  );
}

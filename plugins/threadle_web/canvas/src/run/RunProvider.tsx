import { lazy, type ReactNode, Suspense, useEffect, useState } from "react";
import { api, unwrap, useServerEvents } from "../api";
import { follow, ofJob } from "./state/follow";
import { isActive, lacksRunner, useJob, useJobs } from "./state/jobs";
import { NO_RUN, reduce } from "./state/reducer";
import {
  type Host,
  newWatcher,
  useWatch,
  useWatcher,
  WatcherContext,
  watchJob,
} from "./state/store";
import "./run.css";

const LaunchDialog = lazy(() => import("./launch/LaunchDialog"));

/** Follows that job, or else the graph's latest. */
export function RunProvider({
  jobId,
  children,
  ...host
}: Host & { jobId?: string; children?: ReactNode }) {
  const tab = host.listsSteps ? "log" : "timeline";
  const [watcher] = useState(() => newWatcher(host, jobId ? { jobId, tab } : {}));
  watcher.host = host;
  return (
    <WatcherContext value={watcher}>
      {children}
      <Following pinned={jobId} graphId={host.graphId} />
    </WatcherContext>
  );
}

function Following({ pinned, graphId }: { pinned?: string; graphId?: string }) {
  const watcher = useWatcher();
  const jobId = useWatch((watch) => watch.jobId);
  const asking = useWatch((watch) => watch.asking);
  const job = useJob(jobId).data;
  const choosing = !pinned && graphId !== undefined;
  const jobs = useJobs("recent", graphId, choosing);
  // A cached list may be from before the latest run.
  const known = choosing && jobs.isFetchedAfterMount ? jobs.data : undefined;
  const first = (known?.find(isActive) ?? known?.[0])?.id;

  useEffect(() => {
    if (pinned) watchJob(watcher, pinned);
    else if (!jobId) watchJob(watcher, first);
  }, [watcher, pinned, jobId, first]);

  useServerEvents((event) => {
    // A run that was started from anywhere takes the stage, unless one is on it.
    if (choosing && event.starts && event.graphId === graphId && !isActive(job)) {
      watchJob(watcher, event.jobId);
    }
  });

  const killed = lacksRunner(job) && JSON.stringify([job?.leftRunning, job?.spend]);
  // Only a new look tells what has become of a killed job's nodes.
  useEffect(() => {
    if (!jobId) return;
    const { store } = watcher;
    return follow(jobId, {
      async catchUp(signal) {
        const { cursor, events } = await unwrap(
          api.GET("/api/jobs/{job_id}/progress", { params: ofJob(jobId), signal }),
        );
        if (store.getState().jobId !== jobId) return;
        store.setState({ run: { ...reduce(NO_RUN, events), cursor } });
      },
      take: (events) =>
        store.setState((now) => (now.jobId === jobId ? { run: reduce(now.run, events) } : now)),
    });
  }, [watcher, jobId, killed]);

  return <Suspense>{asking && <LaunchDialog launch={asking} />}</Suspense>;
}

import { useMemo } from "react";
import { ApiError, api, queryClient, type Schema, unwrap } from "../../api";
import { toastError } from "../../ui";
import { ofJob } from "../state/follow";
import { knownJob, refreshJobs } from "../state/jobs";
import { type Host, useWatcher, type Watcher, watchJob } from "../state/store";
import type { Job } from "../state/types";

export type Choices = Omit<Schema<"RunRequest">, "graphId">;
export type Preview = Schema<"Preview">;

export interface Launch {
  kind: "run" | "detached" | "changed" | "dry" | "from" | "test" | "resume";
  nodeId?: string;
  /** The job to resume, or to build on. */
  job?: Job;
  /** Show the dialog even if nothing is missing. */
  ask?: boolean;
  preview?: Preview;
  refusal?: ApiError;
}

export const buildsOnEarlier = ({ kind }: Launch) => ["changed", "from", "test"].includes(kind);

export function requestFor(launch: Launch, { graphId, file }: Host, choices: Choices = {}) {
  const { kind, nodeId = "", job } = launch;
  const flag = kind === "dry" ? "dry-run" : kind === "changed" ? "reuse" : undefined;
  return {
    ...(file ? { workflowFile: file } : { graphId }),
    projectDir: (buildsOnEarlier(launch) && job?.directory) || file?.projectDir,
    fromNodes: kind === "from" ? [nodeId] : undefined,
    scope: kind === "test" ? [nodeId] : undefined,
    ...choices,
    extra: { ...choices.extra, ...(flag && { [flag]: true }) },
  };
}

export const previewOf = (body: Schema<"RunRequest">) =>
  unwrap(api.POST("/api/run/preview", { body }));

export async function start(watcher: Watcher, launch: Launch, choices: Choices = {}) {
  const { jobId } = await unwrap(
    launch.kind === "resume" && launch.job
      ? api.POST("/api/jobs/{job_id}/resume", { params: ofJob(launch.job.id), body: choices })
      : api.POST("/api/run/workflow", { body: requestFor(launch, watcher.host, choices) }),
  );
  watchJob(watcher, jobId);
  watcher.store.setState(({ tab }) => ({ asking: undefined, tab: tab ?? "log" }));
  await refreshJobs();
}

/** Starts at once if there is nothing to ask; else opens the dialog. */
export async function begin(watcher: Watcher, launch: Launch) {
  const { store } = watcher;
  if (store.getState().starting) return;
  store.setState({ starting: launch.kind });
  try {
    await watcher.host.beforeRun?.();
    const preview =
      launch.kind === "resume" ? undefined : await previewOf(requestFor(launch, watcher.host));
    if (preview?.gates.length) askToNotify();
    if (hasQuestions(launch, preview)) store.setState({ asking: { ...launch, preview } });
    else await start(watcher, launch);
  } catch (error) {
    const refused = error instanceof ApiError && (error.status === 400 || error.status === 428);
    if (refused) store.setState({ asking: { ...launch, refusal: error } });
    else toastError(error);
  } finally {
    store.setState({ starting: undefined });
  }
}

/** Asked only when it matters: this run will wait for the user. */
function askToNotify() {
  const settings = queryClient.getQueryData<{ notifications?: boolean }>(["settings"]);
  if (settings?.notifications !== false && window.Notification?.permission === "default") {
    Notification.requestPermission();
  }
}

function hasQuestions(launch: Launch, preview: Preview | undefined): boolean {
  if (launch.ask || launch.kind === "detached" || launch.kind === "changed") return true;
  if (!preview) return hitItsCeiling(launch.job);
  const params = preview.params.filter(({ problem }) => problem || !buildsOnEarlier(launch));
  return params.length > 0 || preview.problems.length > 0 || preview.consent !== null;
}

export const hitItsCeiling = (job: Job | undefined) =>
  job?.ceiling != null && job.spend.usd >= job.ceiling;

export function useRunActions() {
  const watcher = useWatcher();
  return useMemo(() => {
    const partly = (kind: Launch["kind"]) => (nodeId: string) =>
      void begin(watcher, { kind, nodeId, job: knownJob(watcher.store.getState().jobId) });
    return { runFrom: partly("from"), test: partly("test") };
  }, [watcher]);
}

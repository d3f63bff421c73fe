/** Jobs as the server describes them, kept fresh by its events. */
import { skipToken, useQuery } from "@tanstack/react-query";
import { api, queryClient, subscribe, unwrap } from "../../api";
import { ofJob } from "./follow";
import type { Job } from "./types";

const GATHER_MS = 60;
/** A process that is killed sends no last event. */
const LOOK_MS = 2500;

export const isActive = (job: Job | undefined) =>
  job?.status === "running" || job?.status === "waiting";

export const lacksRunner = (job: Job | undefined) =>
  job?.status === "interrupted" || (job?.status === "waiting" && !job.live);

/** Its agents or programs may still change, though no runner sends events for them. */
export const mayChange = (job: Job | undefined) =>
  isActive(job) || (job?.leftRunning.some(({ state }) => state !== "ended") ?? false);

export const canResume = (job: Job | undefined) =>
  job !== undefined && job.status !== "done" && !(isActive(job) && job.live);

let due: number | undefined;

export const refreshJobs = () => queryClient.invalidateQueries({ queryKey: ["jobs"] });

subscribe(({ type }) => {
  if (due || !["sync", "job.progress", "job.done", "job.error"].includes(type)) return;
  due = setTimeout(() => {
    due = undefined;
    refreshJobs();
  }, GATHER_MS);
});

export function useJobs(which: "recent" | "all" | "unfinished", graphId?: string, enabled = true) {
  return useQuery({
    queryKey: ["jobs", which, graphId],
    queryFn: () => unwrap(api.GET("/api/jobs", { params: { query: { which, graphId } } })),
    refetchInterval: ({ state }) => (state.data?.some(mayChange) ? LOOK_MS : false),
    enabled,
  });
}

export function useJob(jobId: string | undefined) {
  return useQuery({
    queryKey: ["jobs", "one", jobId],
    queryFn: jobId
      ? () => unwrap(api.GET("/api/jobs/{job_id}", { params: ofJob(jobId) }))
      : skipToken,
    refetchInterval: ({ state }) => (mayChange(state.data) ? LOOK_MS : false),
  });
}

export async function stopJob(jobId: string) {
  await api.DELETE("/api/jobs/{job_id}", { params: ofJob(jobId) }).finally(refreshJobs);
}

export const knownJob = (jobId: string | undefined) =>
  queryClient.getQueryData<Job>(["jobs", "one", jobId]);

import { useQuery } from "@tanstack/react-query";
import { Activity } from "lucide-react";
import { useState } from "react";
import { Link, useSearchParams } from "wouter";
import { api, unwrap } from "../api";
import { age, Badge, Button, dollars, duration, Empty, Loaded, Page, plural, Tabs } from "../ui";
import { LogLines } from "./dock/LogLines";
import { cost, JobBadge, usage } from "./Status";
import { isActive, useJobs } from "./state/jobs";
import type { Job } from "./state/types";
import "./run.css";

const RECENT = 200;
const LOG_LINES = 5000;
const LOOK_MS = 2000;
const STATUSES: Job["status"][] = [
  "running",
  "waiting",
  "done",
  "failed",
  "cancelled",
  "interrupted",
];

export default function RunsView() {
  const [query, setQuery] = useSearchParams();
  const view = query.get("view") === "logs" ? "logs" : "runs";
  const tabs = [
    { id: "runs", label: "Runs" },
    { id: "logs", label: "All logs" },
  ];
  return (
    <Page title="Runs" about="Every run, whether it began here, in a terminal or by a trigger.">
      <div className="stack">
        <Tabs label="Runs" tabs={tabs} value={view} onChange={(id) => setQuery({ view: id })}>
          {view === "logs" ? <AllLogs /> : <Jobs />}
        </Tabs>
      </div>
    </Page>
  );
}

function Jobs() {
  const [most, setMost] = useState(RECENT);
  const [words, setWords] = useState("");
  const [status, setStatus] = useState("");
  const recent = useJobs("recent");
  const hasOlder = recent.data?.length === RECENT;
  const all = useJobs("all", undefined, hasOlder && (most > RECENT || Boolean(words || status)));
  const query = all.isEnabled && all.data ? all : recent;
  const matches = (job: Job) =>
    (!status || job.status === status) &&
    `${job.label} ${job.id} ${job.directory}`.toLowerCase().includes(words.toLowerCase());
  return (
    <Loaded query={query}>
      {(jobs) => {
        if (!jobs.length) {
          return (
            <Empty
              icon={Activity}
              title="No runs yet"
              action={<Link href="/">Choose a workflow to run</Link>}
            />
          );
        }
        const found = jobs.filter(matches);
        const usd = found.reduce((sum, job) => sum + (job.rehearsal ? 0 : job.spend.usd), 0);
        return (
          <div className="stack">
            <div className="row">
              <input
                type="search"
                aria-label="Filter runs"
                placeholder="Filter"
                onChange={({ target }) => setWords(target.value)}
              />
              <select aria-label="Status" onChange={({ target }) => setStatus(target.value)}>
                <option value="">Any status</option>
                {STATUSES.map((each) => (
                  <option key={each}>{each}</option>
                ))}
              </select>
              <span className="grow muted numeric run-right">
                {plural(found.length, "run")} · {found.some((job) => job.spend.estimate) && "≈"}
                {dollars(usd)}
              </span>
            </div>
            <div className="panel">
              <table className="table run-jobs" aria-label="Runs">
                <thead>
                  <tr>
                    <th>Status</th>
                    <th>Workflow</th>
                    <th>Started</th>
                    <th className="run-right">Took</th>
                    <th className="run-right">Cost</th>
                  </tr>
                </thead>
                <tbody>
                  {found.slice(0, most).map((job) => (
                    <JobRow key={job.id} job={job} />
                  ))}
                </tbody>
              </table>
            </div>
            {(found.length > most || (hasOlder && query === recent)) && (
              <Button onClick={() => setMost(most + RECENT)}>Show older runs</Button>
            )}
          </div>
        );
      }}
    </Loaded>
  );
}

function JobRow({ job }: { job: Job }) {
  const waits = job.waitingFor.length ? [`waits for ${job.waitingFor.join("; ")}`] : [];
  const left = job.leftRunning.map(({ node, state }) => `${node}: ${state}`);
  const note = job.status === "failed" ? job.error : [...waits, ...left].join(", ");
  return (
    <tr>
      <td>
        <JobBadge job={job} />
      </td>
      <td className="truncate">
        <Link href={`/run/${job.id}`}>{job.label || job.id}</Link>{" "}
        {job.rehearsal && <Badge>dry run</Badge>}
        <p className="muted truncate">{note || job.directory}</p>
      </td>
      <td className="muted numeric" title={new Date(job.createdAt).toLocaleString()}>
        {age(job.createdAt)}
      </td>
      <td className="muted numeric run-right">
        {job.status === "waiting" ? "–" : duration(job.elapsedMs)}
      </td>
      <td className="numeric run-right" title={usage(job.spend)}>
        {job.rehearsal || !job.spend.calls ? "–" : cost(job.spend)}
        {job.ceiling !== null && <span className="muted"> of {dollars(job.ceiling)}</span>}
      </td>
    </tr>
  );
}

function AllLogs() {
  const busy = useJobs("unfinished").data?.some(isActive);
  const query = useQuery({
    queryKey: ["jobs", "log"],
    queryFn: () =>
      unwrap(api.GET("/api/jobs/logs/all", { params: { query: { limit: LOG_LINES } } })),
    refetchInterval: busy ? LOOK_MS : false,
  });
  return (
    <div className="panel run-all-logs">
      <Loaded query={query}>
        {(lines) => (
          <LogLines
            lines={lines}
            note={lines.length === LOG_LINES ? ", the latest" : ""}
            source={({ jobId, label }) => <Link href={`/run/${jobId}`}>{label}</Link>}
          />
        )}
      </Loaded>
    </div>
  );
}

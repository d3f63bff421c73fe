import { FileCode } from "lucide-react";
import { Link } from "wouter";
import { filePage, type Schema } from "../../api";
import { JobBadge } from "../../run/Status";
import { useJobs } from "../../run/state/jobs";
import { age, Badge, matches, plural, Section } from "../../ui";

export function FileList({ files, typed }: { files: Schema<"FileRow">[]; typed: string }) {
  const jobs = useJobs("recent").data;
  const shown = files.filter(({ name, path }) => matches(typed, `${name} ${path}`));
  if (!shown.length) return null;
  return (
    <Section title="In this project">
      <ul className="wf-list panel" aria-label="Workflow files">
        {shown.map(({ path, name, graphId, nodeCount, updatedAt, problemCount }) => {
          const job = jobs?.find((each) => each.graphId === graphId);
          return (
            <li key={path} className="wf-file">
              <Link href={filePage({ path })} className="wf-name">
                <FileCode size={15} />
                <span className="truncate">{name}</span>
                <span className="truncate muted mono">{path}</span>
              </Link>
              {problemCount > 0 && <Badge tone="danger">{plural(problemCount, "error")}</Badge>}
              {job && (
                <Link href={`/run/${job.id}`} title="Its latest run">
                  <JobBadge job={job} />
                </Link>
              )}
              <span className="wf-fact">{!problemCount && plural(nodeCount, "node")}</span>
              <span className="wf-fact">{age(updatedAt)}</span>
            </li>
          );
        })}
      </ul>
    </Section>
  );
}

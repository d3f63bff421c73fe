import { Button } from "../../ui";
import { NodeLink } from "../NodeLink";
import type { Gate, Job } from "../state/types";
import { useAnswer } from "./answering";

/** Its candidates are only the possible answers to the question in its text. */
export function isDecision({ candidates }: Gate): boolean {
  return Boolean(
    candidates?.length && candidates.every(({ text, evidence }) => !text && !evidence?.length),
  );
}

export function Decision({ job, gate }: { job: Job; gate: Gate }) {
  const answer = useAnswer(job, gate);
  return (
    <section className="run-gate" aria-label={`Gate ${gate.title}`}>
      <h3 className="truncate">
        <NodeLink nodeId={gate.node} /> waits for your decision
      </h3>
      {[...gate.text.split(/\n+/).entries()].map(([place, line]) => (
        <p key={place}>{line}</p>
      ))}
      <div className="run-candidates">
        {[...(gate.candidates ?? []).entries()].map(([pick, { label }]) => (
          <Button
            key={pick}
            disabled={answer.isPending}
            onClick={() => answer.mutate({ approved: true, text: null, pick })}
          >
            {label.charAt(0).toUpperCase() + label.slice(1)}
          </Button>
        ))}
      </div>
    </section>
  );
}

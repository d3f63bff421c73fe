import { Check, CheckCheck, X } from "lucide-react";
import { Button } from "../../ui";
import { NodeLink } from "../NodeLink";
import type { Gate, Job } from "../state/types";
import { TextBox } from "../text/TextBox";
import { useAnswer, useDraft } from "./answering";

export function Permission({ job, gate }: { job: Job; gate: Gate }) {
  const [reason, setReason] = useDraft(job, gate, "reason");
  const answer = useAnswer(job, gate);
  return (
    <section className="run-gate" aria-label={`Permission ${gate.title}`}>
      <div className="row">
        <h3 className="truncate">
          <NodeLink nodeId={gate.node} /> needs a permission
        </h3>
        <input
          className="grow"
          aria-label="Reason for a denial"
          placeholder="If not: why, or what should it do instead?"
          value={reason ?? ""}
          onChange={({ target }) => setReason(target.value)}
        />
        <Button
          variant="danger"
          icon={X}
          disabled={answer.isPending}
          onClick={() => answer.mutate({ approved: false, text: reason })}
        >
          Deny
        </Button>
        <Button
          icon={CheckCheck}
          disabled={answer.isPending}
          onClick={() => answer.mutate({ approved: true, forJob: true })}
        >
          Allow for this job
        </Button>
        <Button
          variant="primary"
          icon={Check}
          disabled={answer.isPending}
          onClick={() => answer.mutate({ approved: true })}
        >
          Allow once
        </Button>
      </div>
      <p className="muted truncate">
        For this job, it would allow{" "}
        {gate.permission === gate.text ? "the same again" : gate.permission}.
      </p>
      <div className="run-gate-body">
        <TextBox label="Request" value={gate.text} />
        {gate.evidence?.map(({ title, text }) => (
          <TextBox key={title} label={title} value={text} />
        ))}
      </div>
    </section>
  );
}

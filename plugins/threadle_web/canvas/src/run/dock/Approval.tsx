import { Check, CornerUpLeft, X } from "lucide-react";
import { useId, useState } from "react";
import { Button, Callout, dollars, RichText } from "../../ui";
import { NodeLink } from "../NodeLink";
import type { Evidence, Gate, Job } from "../state/types";
import { DiffView } from "../text/DiffView";
import { TextBox } from "../text/TextBox";
import { useAnswer, useDraft } from "./answering";

/** A longer text would make each keystroke slow. */
const MOST_EDITABLE = 200_000;

const diffsFirst = (a: Evidence, b: Evidence) =>
  Number(b.kind === "diff") - Number(a.kind === "diff");

export function Approval({ job, gate }: { job: Job; gate: Gate }) {
  const candidates = gate.candidates ?? [];
  const [pick, setPick] = useState<number>();
  const [comment, setComment] = useDraft(job, gate, "comment");
  const answer = useAnswer(job, gate);
  const group = useId();
  const shown = pick === undefined ? undefined : candidates[pick];
  const evidence = [...(shown?.evidence ?? []), ...(gate.evidence ?? [])].sort(diffsFirst);
  const mustPick = candidates.length > 0 && !shown;
  const original = shown?.text ?? gate.text;
  const [draft, setDraft] = useDraft(job, gate, `text ${pick}`);
  const sendsBack = gate.takesComment && Boolean(comment?.trim());
  return (
    <section className="run-gate" aria-label={`Gate ${gate.title}`}>
      <div className="row">
        <h3 className="truncate">
          <NodeLink nodeId={gate.node} /> waits for your {candidates.length ? "pick" : "approval"}
        </h3>
        <span className="grow muted numeric">
          {gate.spendUsd ? `${dollars(gate.spendUsd)} spent so far` : ""}
        </span>
        {gate.takesComment && (
          <input
            className="grow"
            aria-label="Comment for the agent"
            placeholder="What should the agent change?"
            value={comment ?? ""}
            onChange={({ target }) => setComment(target.value)}
          />
        )}
        <Button
          variant={sendsBack ? "default" : "danger"}
          icon={sendsBack ? CornerUpLeft : X}
          disabled={answer.isPending}
          onClick={() => answer.mutate({ approved: false, text: sendsBack ? comment : null })}
        >
          {sendsBack ? "Send back" : "Reject"}
        </Button>
        <Button
          variant="primary"
          icon={Check}
          disabled={mustPick || answer.isPending}
          onClick={() => answer.mutate({ approved: true, text: draft, pick })}
        >
          {draft === null ? "Approve" : "Approve with edits"}
        </Button>
      </div>
      {gate.question && <RichText text={gate.question} mode="text" />}
      {gate.parked && <Callout tone="warning">{gate.parked}</Callout>}
      {candidates.length > 0 && (
        <div className="run-candidates" role="radiogroup" aria-label="Candidates">
          {[...candidates.entries()].map(([place, { label }]) => (
            <label key={place} className="ui-button">
              <input
                type="radio"
                name={group}
                checked={pick === place}
                onChange={() => setPick(place)}
              />
              {place + 1}. {label}
            </label>
          ))}
        </div>
      )}
      <div className="run-gate-body">
        {mustPick ? (
          <p className="muted">Choose a candidate to see its text and its changes.</p>
        ) : original.length > MOST_EDITABLE ? (
          <TextBox label="Too long to edit here" value={original} />
        ) : (
          <label className="run-gate-text">
            <span className="muted">Text to pass on. You may edit it.</span>
            <textarea
              aria-label="Text to pass on"
              className="mono"
              value={draft ?? original}
              onChange={({ target }) => setDraft(target.value === original ? null : target.value)}
            />
          </label>
        )}
        {evidence.length > 0 && <EvidenceList key={pick} evidence={evidence} />}
      </div>
    </section>
  );
}

function EvidenceList({ evidence }: { evidence: Evidence[] }) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls by keyboard
    <section className="run-evidence stack" aria-label="Evidence" tabIndex={0}>
      {[...evidence.entries()].map(([place, { kind, title, text }]) =>
        kind === "diff" ? (
          <div key={place}>
            <h4>{title}</h4>
            <DiffView diff={text} />
          </div>
        ) : (
          <TextBox key={place} label={title} value={text} />
        ),
      )}
    </section>
  );
}

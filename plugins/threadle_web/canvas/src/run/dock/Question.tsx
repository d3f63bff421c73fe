import { SendHorizontal, X } from "lucide-react";
import { Button, RichText } from "../../ui";
import { NodeLink } from "../NodeLink";
import type { Gate, Job } from "../state/types";
import { useAnswer, useDraft } from "./answering";

export function Question({ job, gate }: { job: Job; gate: Gate }) {
  const [draft, setDraft] = useDraft(job, gate, "answer");
  const answer = useAnswer(job, gate);
  const canSend = !answer.isPending && (Boolean(draft?.trim()) || gate.default != null);
  const choices = gate.choices ?? [];
  const send = (text: string | null) => answer.mutate({ approved: true, text });
  return (
    <section className="run-gate" aria-label={`Question ${gate.title}`}>
      <div className="row">
        <h3 className="grow truncate">
          <NodeLink nodeId={gate.node} /> waits for your answer
        </h3>
        <Button
          variant="danger"
          icon={X}
          disabled={answer.isPending}
          onClick={() => answer.mutate({ approved: false, text: null })}
        >
          {gate.fromAgent ? "Leave unanswered" : "Abort"}
        </Button>
      </div>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls by keyboard */}
      <section className="run-chat" aria-label="Question" tabIndex={0}>
        <RichText text={gate.text} mode={gate.fromAgent ? "text" : "markdown"} />
      </section>
      {choices.length > 0 && (
        <div className="run-candidates">
          {choices.map((choice) => (
            <Button
              key={choice}
              variant={choice === gate.default ? "primary" : "default"}
              disabled={answer.isPending}
              onClick={() => send(choice)}
            >
              {choice}
            </Button>
          ))}
        </div>
      )}
      {(choices.length === 0 || gate.fromAgent) && (
        <div className="row">
          <textarea
            className="grow run-grows"
            rows={1}
            aria-label="Answer"
            placeholder={gate.default || "Enter sends; Shift+Enter starts a new line"}
            value={draft ?? ""}
            onChange={({ target }) => setDraft(target.value)}
            onKeyDown={(event) => {
              if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
              event.preventDefault();
              if (canSend) send(draft);
            }}
          />
          <Button
            variant="primary"
            icon={SendHorizontal}
            disabled={!canSend}
            onClick={() => send(draft)}
          >
            Answer
          </Button>
        </div>
      )}
    </section>
  );
}
